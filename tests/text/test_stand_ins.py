import pytest

from fairseq_pivot.text import segmenting, stand_ins
from fairseq_pivot.text.learning import learn_subwords
from fairseq_pivot.text.settings import SubwordSettings
from fairseq_pivot.text.stand_ins import FOR_NUMBERS, FOR_OTHERS, STAND_IN, StandIns

ALL = FOR_NUMBERS + FOR_OTHERS


def encoded(source, target, known=ALL):
    """What 100 copies of a pair become, apart from those that stay raw."""
    pairs = list(StandIns(known, ALL).in_pairs([(source, target)] * 100, {"Ana"}))
    assert pairs.count((source, target)) >= 10
    return set(pairs) - {(source, target)}


def test_only_what_both_sides_hold_is_replaced():
    source = "Ana moved 2 of 1,500 and 17 from %s to B7"
    target = "Ana hat aus %s 2 von 1.500 und siebzehn nach B8"
    (name, placeholder), number = FOR_OTHERS[:2], FOR_NUMBERS[0]
    assert encoded(source, target) == {
        (
            f"{name} moved 2 of {number} and 17 from {placeholder} to B7",
            f"{name} hat aus {placeholder} 2 von {number} und siebzehn nach B8",
        )
    }


def test_only_stand_ins_of_both_dictionaries_are_used():
    [(source, target)] = encoded("%a %b %c", "%c %b %a", known=FOR_OTHERS[:2])
    assert source == target == " ".join(FOR_OTHERS[:2] + FOR_OTHERS[0])
    assert not encoded("%a", "%a", known="")


def test_a_text_with_few_items_teaches_none():
    lines = ["a dog runs"] * 1900 + ["dog 12 runs"] * 60
    assert stand_ins.learnable({"en": lines, "de": lines}) == {"en": {}, "de": {}}
    assert stand_ins.learnable({"en": lines[1000:]}) == {"en": {FOR_NUMBERS[0]: 60}}


@pytest.mark.parametrize("kind", ["sentencepiece", "subword_nmt"])
def test_segmented_pairs_hold_only_pieces_of_the_dictionary(tmp_path, kind):
    lines = [f"open file {n}, then (%s) or {n + 1} {{name}}" for n in range(100, 200)]
    (text := tmp_path / "text").write_text("".join(f"{line}\n" for line in lines))
    model = learn_subwords([text], tmp_path, SubwordSettings(kind=kind, size=40), 1)
    known = segmenting.count_pieces(model, [text])
    known += stand_ins.dictionary_entries(model, stand_ins.learnable({"en": lines})["en"])
    pairs = list(segmenting.segmented_pairs([[text], [text]], [model] * 2, [known] * 2))
    assert all(source == target for source, target in pairs)
    pieces = {piece for source, _ in pairs for piece in source.split()}
    assert set(filter(STAND_IN.search, pieces)) <= known.keys()
    texts = [model.decode(source.split()) for source, _ in pairs]
    coded = "open file {}, then ({}) or {} {}".format(*(ALL[n] for n in (0, 8, 1, 9)))
    assert texts.count(coded) > 70
    assert all(text in (line, coded) for text, line in zip(texts, lines, strict=True))
