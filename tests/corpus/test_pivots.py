"""Several pivots, and corpora keyed by their languages and origin."""

import pytest

from fairseq_pivot.corpus.settings import PATH_KEYS, CorpusKey, DataSettings, Languages
from fairseq_pivot.corpus.splits import Splits, input_files, write_splits
from fairseq_pivot.errors import PivotError

LANGUAGES = Languages(source="br", pivot=["fr", "en"], target="de")


@pytest.fixture
def split(tmp_path):
    for name, numbers in {"all": range(100), "v": [200], "t": [7]}.items():
        for code in ("br", "de") if name == "t" else ("br", "fr", "en", "de"):
            (tmp_path / f"{name}.{code}").write_text("".join(f"{code} {n}\n" for n in numbers))

    def write(**given):
        data = DataSettings(root=tmp_path, **given)
        input_files(LANGUAGES, data)
        write_splits(LANGUAGES, data, tmp_path / "out")
        return Splits.read(tmp_path / "out")

    return write


def test_corpora_are_keyed_by_languages_and_origin():
    data = DataSettings(
        source_pivot="all", pivot_target={"fr": ["a", "b"]}, pivot_text={"en": "p"}, word_list="w"
    )
    corpora = data.corpora(LANGUAGES)
    assert {key.name: entries for key, entries in corpora.items()} == {
        "br-fr": ("all",),
        "br-en": ("all",),
        "fr-de": ("a", "b"),
        "word_list.br-de": ("w",),
        "plain.en": ("p",),
    }
    assert [CorpusKey.from_name(key.name) for key in corpora] == list(corpora)
    assert DataSettings.model_validate_json(data.model_dump_json()) == data
    assert set(PATH_KEYS) < set(DataSettings.model_fields)


def test_a_pivot_is_spelled_in_a_mapping_as_in_languages():
    languages = Languages(source="br", pivot=["no", "pt-BR"], target="de")
    corpora = DataSettings(source_pivot={"no": "a", "pt-BR": "b"}).corpora(languages)
    assert [key.name for key in corpora] == ["br-no", "br-pt_BR"]


@pytest.mark.parametrize("pivots", [[], ["fr", "fr"], ["fr", "de"]])
def test_pivots_are_given_and_distinct(pivots):
    with pytest.raises(ValueError, match=r"at least one|same language"):
        Languages(source="br", pivot=pivots, target="de")


def test_a_test_sentence_is_protected_through_every_pivot(split, tmp_path):
    for pivot in ("fr", "en"):
        (tmp_path / f"{pivot}.tsv").write_text(f"{pivot}\tde\n{pivot} 7\tanders\n{pivot} 8\tacht\n")
    by_pivot = {"fr": "fr.tsv", "en": "en.tsv"}
    splits = split(
        source_pivot="all", pivot_target=by_pivot, pivot_text={"en": "all.en"}, test="t", valid="v"
    )
    sizes = {key.name: size for key, size in splits.train.items()}
    assert sizes == {"br-fr": 99, "br-en": 99, "fr-de": 1, "en-de": 1, "plain.en": 99}
    assert set(splits.valid) == {"br-fr", "br-en", "fr-de", "en-de", "br-de"}


def test_pairs_are_joined_on_every_pivot(split, tmp_path):
    for pivot, number in {"fr": 1, "en": 2}.items():
        (tmp_path / f"{pivot}.tsv").write_text(f"{pivot}\tde\n{pivot} {number}\tZahl {number}\n")
    by_pivot = {"fr": "fr.tsv", "en": "en.tsv"}
    splits = split(source_pivot="all", pivot_target=by_pivot, join_on_pivot=True, valid="v")
    assert (splits.folder / "train.br-de.br").read_text() == "br 1\nbr 2\n"


def test_a_pivot_corpus_may_be_left_out(split):
    assert set(split(source_pivot={"en": "all"}).valid) == {"br-en"}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"source_pivot": {"es": "all"}}, r"source_pivot names 'es', .*\(fr, en\)"),
        ({"pivot_text": "all.fr"}, r"which language each file is in, as in \{fr: all.fr\}"),
        ({"source_pivot": "unlabelled.tsv"}, r"write \{fr: PATH, en: PATH\}"),
        ({"source_pivot": "t"}, r"write \{fr: PATH, en: PATH\}"),
    ],
)
def test_text_is_never_given_to_the_wrong_pivot(split, tmp_path, data, message):
    (tmp_path / "unlabelled.tsv").write_text("demat\tbonjour\nkenavo\tau revoir\n")
    with pytest.raises(PivotError, match=message):
        split(**data)
