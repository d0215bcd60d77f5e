"""Plain text, word lists, synthetic pairs, the upper bound's corpus, and joined pairs."""

import pytest

from fairseq_pivot.corpus.reader import locate
from fairseq_pivot.corpus.settings import CorpusKey, DataSettings, Languages
from fairseq_pivot.corpus.splits import Splits, input_files, write_splits
from fairseq_pivot.errors import PivotError

LANGUAGES = Languages(source="fr", pivot="en", target="de")


@pytest.fixture
def split(tmp_path):
    for name, numbers in {
        "a": range(50),
        "b": range(50, 100),
        "c": range(100, 150),
        "big": range(100, 200),
    }.items():
        for language in ("fr", "en", "de"):
            (tmp_path / f"{name}.{language}").write_text(
                "".join(f"{language} satz {n}\n" for n in numbers)
            )

    def write(out="out", earlier=(), **more):
        given = {"source_pivot": "a", "pivot_target": "b", "source_target": "c"} | more
        data = DataSettings(root=tmp_path, **given)
        assert all(file.is_file() for file in input_files(LANGUAGES, data))
        write_splits(LANGUAGES, data, tmp_path / out, earlier)
        return Splits.read(tmp_path / out)

    return write


def lines(splits, name):
    return (splits.folder / name).read_text().splitlines()


def test_they_lose_what_is_held_out_and_have_no_say_in_it(split, tmp_path):
    plain = split("plain")
    held = lines(plain, "test/heldout.de") + lines(plain, "valid.fr-de.de")
    text = ["Schön  &amp; gut", "", "Schön & gut", "x" * 1001, held[0].upper() + "!", "Ende"]
    (tmp_path / "news.de").write_bytes("\r\n".join(text).encode("utf-8-sig"))
    (tmp_path / "words.tsv").write_text(f"USB\tUSB\nchat\tKatze\nautre\t{held[0]}\n")
    both = split(upper_bound="big", synthetic="big", word_list="words.tsv", target_text="news.de")
    for file in filter(lambda file: file.suffix in (".fr", ".en", ".de"), plain.folder.rglob("*")):
        assert file.read_bytes() == (both.folder / file.relative_to(plain.folder)).read_bytes()
    assert both.train == plain.train | {
        CorpusKey(("fr", "de"), "upper_bound"): 100 - len(held),
        CorpusKey(("fr", "de"), "synthetic"): 100 - len(held),
        CorpusKey(("fr", "de"), "word_list"): 2,
        CorpusKey(("de",), "plain"): 2,
    }
    assert set(lines(both, "train.upper_bound.fr-de.de")).isdisjoint(held)
    assert set(lines(both, "train.synthetic.fr-de.de")).isdisjoint(held)
    assert lines(both, "train.word_list.fr-de.de") == ["USB", "Katze"]
    assert lines(both, "train.plain.de.de") == ["Schön & gut", "Ende"]
    assert "news.de: kept 3 of 6 lines; dropped 1 empty, 1 too long, 1 duplicate." in both.notes


def test_word_lists_and_synthetic_pairs_are_never_held_out(split):
    splits = split(source_target=None, word_list="c", synthetic="big")
    assert (set(splits.valid), splits.tests) == ({"fr-en", "en-de"}, {})
    assert splits.train[CorpusKey(("fr", "de"), "word_list")] == 50


def test_plain_text_in_every_language_is_guarded(split, tmp_path):
    (tmp_path / "t.tsv").write_text("fr satz 7\tDer Zug fährt um zwölf.\n")
    (tmp_path / "p.en").write_text("en satz 7\nstays\n")
    (tmp_path / "p.de").write_text("Sie sagt, der Zug fährt um zwölf ab.\nbleibt\n")
    (tmp_path / "p.fr").write_text("Fr satz 7 !\nreste\n")
    splits = split(test="t.tsv", source_text="p.fr", pivot_text="p.en", target_text="p.de")
    kept = [lines(splits, f"train.plain.{code}.{code}") for code in ("fr", "en", "de")]
    assert kept == [["reste"], ["stays"], ["bleibt"]]


def test_test_size_holds_a_set_out_beside_the_given_ones(split):
    assert split("given", test={"t": "a"}, source_pivot="b").tests == {"t": 50}
    assert split(test={"t": "a"}, source_pivot="b", test_size=3).tests == {"t": 50, "heldout": 3}


def test_mistakes_are_named(split, tmp_path):
    (tmp_path / "blank.de").write_text("\n\n")
    for settings, message in [
        ({"target_text": "missing.de"}, "there is no file at"),
        ({"target_text": "blank.de"}, "nothing of plain.de is left"),
        ({"upper_bound": "big", "source_target": None}, "needs fr-de text in data.valid"),
        (
            {"pivot_target": None, "source_target": None, "join_on_pivot": True},
            "needs source_pivot",
        ),
    ]:
        with pytest.raises(PivotError, match=message):
            split(**settings)
    with pytest.raises(PivotError, match=r"sacreBLEU's fr-de sets are: .*wmt19"):
        locate("sacrebleu:wmt1", ("fr", "de"), DataSettings(source_pivot="a", pivot_target="b"))


def test_pairs_joined_on_the_pivot_are_held_out_like_any_others(split):
    both = {"source_pivot": ["a", "b"], "pivot_target": ["b", "c"], "join_on_pivot": True}
    splits = split(**both, source_target=None)
    sets = ("train.fr-de", "valid.fr-de", "test/heldout")
    pairs = [
        pair
        for name in sets
        for pair in zip(lines(splits, f"{name}.fr"), lines(splits, f"{name}.de"), strict=True)
    ]
    assert len(pairs) > 40
    assert set(pairs) <= {(f"fr satz {n}", f"de satz {n}") for n in range(50, 100)}
    tested = {line.split()[-1] for line in lines(splits, "test/heldout.fr")}
    for name in ("train.fr-en.en", "train.en-de.en", "train.fr-de.de"):
        assert tested and tested.isdisjoint(line.split()[-1] for line in lines(splits, name))
    with pytest.raises(PivotError, match="no fr-de pairs are left"):
        split(source_target=None, join_on_pivot=True)


def test_a_pair_joined_on_the_translation_of_an_earlier_test_goes(split, tmp_path):
    (tmp_path / "more.tsv").write_text("autrement dit\ten satz 60\n")
    (tmp_path / "old.fr").write_text("autrement dit\n")
    (tmp_path / "t.tsv").write_text("un\teins\n")
    data = {"source_pivot": ["b", "more.tsv"], "join_on_pivot": True}
    data |= {"test": "t.tsv", "valid": "a"}
    assert "de satz 60" in lines(split("fresh", **data), "train.fr-de.de")
    assert "de satz 60" not in lines(split(earlier=[tmp_path / "old.fr"], **data), "train.fr-de.de")
