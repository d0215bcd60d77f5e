"""Which pairs go into which set."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairseq_pivot.corpus.settings import CorpusKey, DataSettings, Languages
from fairseq_pivot.corpus.splits import Splits, input_files, write_sample, write_splits
from fairseq_pivot.errors import PivotError

LANGUAGES = Languages(source="fr", pivot="en", target="de")
CORPORA = {"source_pivot": "fr-en", "pivot_target": "en-de", "source_target": "fr-de"}


def save(root, prefix, numbers, languages=None, **more):
    """Sentence N of a language is "LANG N"; `more` adds lines."""
    for code in (languages or prefix).split("-"):
        lines = [*(f"{code} {number}" for number in numbers), *more.get(code, [])]
        (root / f"{prefix}.{code}").write_bytes("".join(f"{line}\n" for line in lines).encode())


def lines(folder, pattern):
    texts = (file.read_bytes().decode() for file in sorted(folder.glob(pattern)))
    return [line for text in texts for line in text.split("\n")[:-1]]


def split(root, name="splits", earlier=(), **data):
    write_splits(LANGUAGES, DataSettings(root=root, **CORPORA | data), root / name, earlier)
    return Splits.read(root / name)


def sizes(splits):
    return {key.name: size for key, size in splits.train.items()}


def content(splits):
    files = (file for file in splits.folder.rglob("*") if file.is_file())
    return {file.relative_to(splits.folder): file.read_bytes() for file in files}


def direct_sets(splits):
    return [set(lines(splits.folder, f"{s}.fr")) for s in ("test/*", "valid.fr-de", "train.fr-de")]


@pytest.fixture
def root(tmp_path):
    """Three corpora that share no sentence."""
    for prefix, start in zip(CORPORA.values(), (1000, 2000, 3000), strict=True):
        save(tmp_path, prefix, range(start, start + 100))
    return tmp_path


def test_held_out_sets_are_small_and_seeded(root):
    save(root, "fr-de", range(3000, 5000))
    splits = split(root)
    held_out = splits.tests["heldout"], splits.valid["fr-de"]
    assert held_out == pytest.approx((200, 200), abs=40)
    assert splits.train[CorpusKey(("fr", "de"))] == 2000 - sum(held_out)
    assert content(split(root, "again")) == content(splits)
    first, other = direct_sets(splits)[0], direct_sets(split(root, "other", heldout_seed=2))[0]
    assert len(first & other) < 40
    sized = split(root, "sized", test_size=3, valid_size=2)
    assert sizes(sized)["fr-de"] == 1995
    assert direct_sets(sized)[0] < first


def test_adding_removing_and_reordering_pairs_moves_no_other_pair(root):
    save(root, "fr-de", range(3000, 3900))
    before = direct_sets(split(root))
    save(root, "fr-de", range(3030, 3930)[::-1])
    after = direct_sets(split(root, "after"))
    common = {f"fr {number}" for number in range(3030, 3900)}
    assert [rows & common for rows in before] == [rows & common for rows in after]


def test_a_capped_set_does_not_depend_on_the_order_of_pairs(root):
    rows = [(f"fr {number // 3}", f"de {number}") for number in range(900)]
    tests = []
    for order in (rows, rows[::-1]):
        fr, de = zip(*order, strict=True)
        save(root, "fr-de", [], fr=fr, de=de)
        tests.append(set(lines(split(root, test_size=10).folder, "test/*")))
    assert tests[0] == tests[1]


def test_rows_that_share_a_sentence_never_straddle_sets(root):
    numbers = range(3000, 3600)
    save(
        root,
        "fr-de",
        [],
        fr=[f"fr {n // 2}" for n in numbers],
        de=[f"de {n // 3}" for n in numbers],
    )
    folder = split(root).folder
    sets = [set(lines(folder, f"{name}.*")) for name in ("test/*", "valid.fr-de", "train.fr-de")]
    assert all(sets) and len(set.union(*sets)) == sum(map(len, sets))


def test_earlier_tests_stay_out_of_training_and_validation_and_move_no_test_pair(root):
    for prefix in CORPORA.values():
        save(root, prefix, range(400))
    earlier = split(root, "earlier", heldout_seed=2)
    files = sorted((earlier.folder / "test").iterdir())
    fresh, guarded = split(root, "fresh"), split(root, "guarded", files)
    assert lines(guarded.folder, "test/*") == lines(fresh.folder, "test/*")

    def numbers(splits, *patterns):
        return {line.split()[1] for name in patterns for line in lines(splits.folder, name)}

    assert numbers(earlier, "test/*") & numbers(fresh, "train.*")
    assert not numbers(earlier, "test/*") & numbers(guarded, "train.*", "valid.*")


def test_a_splits_own_tests_as_earlier_tests_change_nothing(root):
    save(root, "t", [1001, 2002], "fr-de", fr=["a &amp;amp;amp; b\u2028c"], de=[" x\r"])
    first = split(root, test="t", test_size=5)
    own = sorted((first.folder / "test").iterdir())
    assert content(split(root, "second", own, test="t", test_size=5)) == content(first)


def test_a_given_test_set_is_kept_as_it_is(root):
    (root / "t.fr").write_bytes("\ufeffe\u0301 &amp;  <b>\r\n\r\nmême\r\nmême\r\na\rb".encode())
    (root / "t.de").write_bytes("x\u2028y\n\nmême\nmême\n\n".encode("utf-16"))
    splits = split(root, test={"news": "t"})
    assert splits.tests == {"news": 5}
    assert lines(splits.folder, "test/*.fr") == ["e\u0301 &amp;  <b>", "", "même", "même", "a b"]
    assert lines(splits.folder, "test/*.de") == ["x\u2028y", "", "même", "même", ""]


def test_a_shifted_test_set_gets_a_warning(root):
    words = [number**2 % 23 + 1 for number in range(60)]
    fr, de = ["oui " * size for size in words], ["ja " * size for size in words]
    save(root, "t", [], "fr-de", fr=fr, de=de[5:] + de[:5])
    assert "warning: t: the two sides look misaligned near pair 1." in split(root, test="t").notes


def test_leaks_go_whatever_their_case_spacing_punctuation_or_side(root):
    save(root, "t", [], "fr-de", fr=["L'été, c'est ça&nbsp;!"], de=["Die Straße."])
    save(root, "fr-en", range(9), fr=["l’ÉTÉ c est ca", "L’ÉTÉ C'ESTÇA"], en=["kept", "Summer!"])
    save(root, "en-de", range(9), en=["DIE STRASSE", "summer"], de=["verkehrt", "Der Sommer"])
    save(root, "v", [900], "fr-en-de")
    splits = split(root, test="t", valid="v")
    assert sizes(splits) == {"fr-en": 10, "en-de": 9, "fr-de": 100}
    counts = json.loads((splits.folder / "counts.json").read_text())
    assert counts["leaked"] == {"fr-en": 1, "en-de": 1, "fr-de": 0}
    assert counts["leaked_through_pivot"] == {"fr-en": 0, "en-de": 1}
    assert any(
        "removing 1 that hold" in note and "1 that hold the pivot" in note for note in splits.notes
    )


def test_a_sentence_inside_a_longer_row_goes_with_its_pivot_translation(root):
    save(root, "t", [], "fr-de", fr=["Le train part à midi."], de=["Der Zug fährt um zwölf."])
    fr = ["Le train part à midi.", "Vite, le train part à midi !"]
    save(root, "fr-en", range(9), fr=fr, en=["The train leaves at noon.", "Off it goes at 12!"])
    en = ["Run, the train leaves at noon.", "Off it goes at 12!", "He says it leaves."]
    de = ["Lauf, er fährt mittags.", "Ab geht es um 12!", "Er sagt: der Zug fährt um zwölf"]
    save(root, "en-de", range(9), en=en, de=de)
    save(root, "v", [900], "fr-en-de")
    assert sizes(split(root, test="t", valid="v")) == {"fr-en": 9, "en-de": 9, "fr-de": 100}


def test_test_lines_of_punctuation_alone_remove_nothing(root):
    save(root, "t", [1], "fr-de", fr=["...", "❤️"], de=["…", "?"])
    save(root, "fr-en", range(10, 20), fr=["!!", "☀️"], en=["* * *", "Sun"])
    save(root, "en-de", range(10, 20), en=["---", "Sun"], de=["Ende", "Sonne"])
    save(root, "v", [900], "fr-en-de")
    assert sizes(split(root, test="t", valid="v")) == {"fr-en": 12, "en-de": 12, "fr-de": 100}


def test_given_validation_loses_what_gives_a_test_set_away(root):
    save(root, "t", [1, 1000], "fr-de", fr=["Le train part à midi."], de=["Der Zug fährt."])
    save(root, "v", [1, 2], "fr-de", fr=["Vite, le train part à midi !"], de=["Schnell, er fährt!"])
    save(root, "w", [3], "en-de", en=["en 1000"], de=["anders"])
    splits = split(root, test="t", valid=["v", "w"])
    assert lines(splits.folder, "valid.*-de.de") == ["de 3", "de 2"]
    assert "fr-de: removed 2 validation pairs that overlap a test set." in splits.notes


def test_held_out_validation_holds_no_test_sentence(root):
    save(root, "t", [], "fr-de", fr=["Le train part à midi."], de=["Der Zug fährt."])
    longer = [f"{number} fois, le train part à midi." for number in range(100)]
    save(
        root,
        "fr-de",
        range(100),
        fr=longer,
        de=[f"{number} Mal fährt er." for number in range(100)],
    )
    valid = lines(split(root, test="t").folder, "valid.fr-de.fr")
    assert valid and set(valid).isdisjoint(longer)


def test_a_validation_set_that_is_the_test_set_gives_way_to_a_held_out_one(root):
    save(root, "t", range(9), "fr-de")
    splits = split(root, test="t", valid="t")
    assert set(lines(splits.folder, "valid.fr-de.fr")) < set(lines(root, "fr-de.fr"))
    assert any(note.startswith("warning: all fr-de text in data.valid") for note in splits.notes)


def test_a_test_sets_own_pivot_side_is_protected(root):
    save(root, "t", [], "fr-en-de", fr=["autre"], en=["EN 1000"], de=["anders"])
    assert "en 1000" not in lines(split(root, test="t").folder, "train.*")
    assert root / "t.en" in input_files(LANGUAGES, DataSettings(root=root, test="t", **CORPORA))


def test_a_stage_validates_on_the_given_set_that_has_its_languages(root):
    save(root, "v", [1, 2, 1000], "fr-en")
    (root / "v.tsv").write_text("un\teins\n\tleer\n")
    splits = split(root, valid=["v", "v.tsv"])
    assert splits.valid == {"fr-en": 3, "fr-de": 1, "en-de": 100 - sizes(splits)["en-de"]}
    assert sizes(splits)["fr-en"] == 99


def test_zero_resource_has_no_direct_files(root):
    splits = split(root, source_target=None)
    assert (set(sizes(splits)), set(splits.valid), splits.tests) == (*[{"fr-en", "en-de"}] * 2, {})
    assert not lines(splits.folder, "*fr-de*")


def test_pivot_validation_spares_the_direct_pairs(tmp_path):
    for prefix, size in zip(CORPORA.values(), (500, 500, 100), strict=True):
        save(tmp_path, prefix, range(size))
    splits = split(tmp_path)
    assert sizes(splits)["fr-de"] + splits.valid["fr-de"] + splits.tests["heldout"] == 100


def test_a_sentence_that_fills_a_corpus_is_not_held_out(root):
    save(root, "fr-en", range(10), fr=["Oui."] * 90, en=[f"yes {n}" for n in range(90)])
    for seed in range(15):
        assert lines(split(root, heldout_seed=seed).folder, "train.fr-en.fr").count("Oui.") == 90


def test_a_corpus_too_small_to_hold_out_says_so(root):
    save(root, "fr-de", range(3))
    splits = split(root)
    assert (sizes(splits)["fr-de"], splits.valid["fr-de"], splits.tests) == (3, 3, {})
    assert splits.notes[-1].startswith("warning: fr-de has too few pairs")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"test": "fr-de"}, "every fr-de training pair shares a sentence"),
        ({"test": "fr-en"}, "fr-en holds no fr-de pairs"),
        ({"valid": "absent"}, r"no corpus at .*absent"),
        ({"pivot_target": ["en-de", "fr-de"]}, r"fr-de\.en and .*Found only fr-de\.de, fr-de\.fr"),
    ],
)
def test_a_refusal_leaves_nothing(root, data, message):
    before = set(root.iterdir())
    with pytest.raises(PivotError, match=message):
        split(root, **data)
    assert set(root.iterdir()) == before


@settings(derandomize=True, deadline=None, max_examples=20)
@given(
    st.lists(st.sets(st.integers(0, 59), min_size=30), min_size=3, max_size=3), st.integers(0, 9)
)
def test_a_multi_parallel_corpus_leaks_nothing_and_stays_aligned(corpora, seed):
    def numbers(pattern):
        return [line.split()[1] for line in lines(splits.folder, pattern)]

    with tempfile.TemporaryDirectory() as folder:
        for prefix, members in zip(CORPORA.values(), corpora, strict=True):
            save(Path(folder), prefix, sorted(members))
        splits = split(Path(folder), heldout_seed=seed)
        training = set(lines(splits.folder, "train.*"))
        assert training.isdisjoint(lines(splits.folder, "valid.*") + lines(splits.folder, "test/*"))
        assert set(numbers("test/*")).isdisjoint(numbers("train.*") + numbers("valid.*"))
        assert set(numbers("valid.fr-de.*")).isdisjoint(numbers("train.*"))
        for name, members in zip(CORPORA.values(), corpora, strict=True):
            first, second = name.split("-")
            assert numbers(f"train.{name}.{first}") == numbers(f"train.{name}.{second}")
            assert len(numbers(f"train.{name}.{first}")) == sizes(splits)[name] > 0
            assert 0 < splits.valid[name] < len(members) / 2


def test_samples_are_seeded_nested_aligned_and_independent(root):
    def sample(size, seed, corpus="fr-en"):
        outputs = [root / "samples" / f"s.{code}" for code in ("fr", "en")]
        write_sample([root / "fr-en.fr", root / "fr-en.en"], size, seed, corpus, outputs)
        fr, en = (lines(root / "samples", output.name) for output in outputs)
        assert [line.replace("fr", "en") for line in fr] == en == sorted(en)
        return set(fr)

    assert set() == sample(0, 1) < sample(10, 1) < sample(50, 1) < sample(500, 1)
    assert sample(10, 1) == sample(10, 1) != sample(10, 2)
    assert (len(sample(10, 1)), len(sample(500, 1))) == (10, 100)
    assert len(sample(20, 1) & sample(20, 1, "en-de")) < 10


def test_language_codes_are_made_safe_for_fairseqs_file_names():
    languages = Languages(source="pt-BR", pivot="no", target="pt-PT")
    assert (languages.source, languages.pivot) == ("pt_BR", ("no",))
    with pytest.raises(ValueError, match="in quotes"):
        Languages(source="pt", pivot=False, target="de")


@pytest.mark.parametrize("target", ["FR", "fr-CA", "fra", "d.e", "../de", ""])
def test_languages_are_distinct_and_plain(target):
    with pytest.raises(ValueError, match=r"same language|not a language code"):
        Languages(source="fr", pivot="en", target=target)


def test_a_test_sets_name_is_a_plain_file_name():
    with pytest.raises(ValueError, match="cannot name a test set"):
        DataSettings(test={"../t": "t"}, **CORPORA)
