"""Which pairs are served, under which codes, and with which terms."""

import pytest

from fairseq_pivot import PivotError
from fairseq_pivot.server.directions import Directions, language_name

GIRL = "Une fille cherche un miroir."


def served(*bundles, **options):
    return Directions(bundles, threads=1, **options)


def test_a_direct_bundle_beats_a_cascade_and_chains_may_be_long(french, english, relabelled):
    direct, breton = relabelled("fr", "de"), relabelled("br", "fra_Latn")
    chains = {(d.source, d.target): d.bundles for d in served(english, french, breton).all}
    assert chains["br", "de"] == (breton, french, english) and len(chains) == 6
    assert served(french, english, direct).find("fr", "de").bundles == (direct,)


def test_two_bundles_for_one_pair_are_refused(french, relabelled):
    with pytest.raises(PivotError, match="both translate fr to en"):
        served(french, relabelled("fra", "eng"))
    assert len(served(french, french).all) == 1


def test_codes_are_matched_by_language_script_and_region(relabelled):
    targets = ("zho_Hant", "zho_Hans", "pt_BR", "sr")
    directions = served(*(relabelled("arb_Arab", target) for target in targets))
    assert directions.languages == ["ar", "zh-Hant", "zh-Hans", "pt-BR", "sr"]
    expected = {
        **{"zh": "zh-Hans", "zh-CN": "zh-Hans", "zt": "zh-Hant", "ZH_tw": "zh-Hant"},
        **{"pb": "pt-BR", "pt": "pt-BR", "pt-PT": None, "sr-Cyrl": "sr", "sr@latin": None},
    }
    found = {code: getattr(directions.find("ar", code), "target", None) for code in expected}
    assert found == expected
    assert list(map(language_name, ("pt-BR", "mylang"))) == ["Portuguese (Brazil)", "mylang"]


def test_terms_go_to_the_pairs_that_they_name(french, english, tmp_path):
    (named := tmp_path / "named.tsv").write_text("en\tfr\nlooking glass\tmiroir\n")
    (bare := tmp_path / "bare.tsv").write_text("miroir\tSpiegelein\n")
    directions = served(french, english, terms=[named, bare])
    assert [direction.term_count for direction in directions.all] == [1, 0, 1]
    assert "looking glass" in directions.find("fr", "en").translator.translate([GIRL])[0]
    assert "Spiegelein" in directions.find("fr", "de").translator.translate([GIRL])[0]


def test_terms_of_unclear_languages_are_refused(french, relabelled, tmp_path):
    (bare := tmp_path / "bare.tsv").write_text("miroir\tlooking glass\n")
    with pytest.raises(PivotError, match="header row fr<TAB>en"):
        served(french, relabelled("en", "fr"), terms=[bare])
    with pytest.raises(PivotError, match=r"no corpus at .*absent"):
        served(french, relabelled("en", "fr"), terms=[tmp_path / "absent.tsv"])
