"""Made-up hypotheses for the segments of a model that knows stand-ins. A piece is a word."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairseq_pivot.inference.marked import MarkedLine
from fairseq_pivot.inference.placement import Kept, Word, joined
from fairseq_pivot.inference.proxies import Shown
from fairseq_pivot.inference.repair import Checked
from fairseq_pivot.inference.segments import Segment
from fairseq_pivot.inference.separators import with_separators
from fairseq_pivot.text.stand_ins import FOR_OTHERS, STAND_IN


def repaired(source, hypothesis, links=(), score=-1):
    """In `hypothesis`, A and B stand in for the first two items. `links` align its words."""
    line = MarkedLine(source)
    proxies = dict(zip(line.items, FOR_OTHERS, strict=False))
    words = line.text.split()
    shown = tuple(
        Shown(marker, proxies[marker], place, place + 1, item.kind, item.text, item.is_unnumbered)
        for place, marker in enumerate(words)
        if (item := line.items.get(marker))
    )
    pieces = tuple(proxies.get(word, word) for word in words)
    written = hypothesis.translate(str.maketrans("AB", FOR_OTHERS[:2])).split()
    checked = Checked(Segment(" ".join(pieces), pieces, shown), written, score, " ".join)
    if checked.needs_attention:
        links = links or [min(n, len(pieces) - 1) for n in range(len(written))]
        checked.mend([[float(n == link) for n in range(len(pieces))] for link in links])
    return line.restored(checked.text, ("en", "de")), checked.faults


@pytest.mark.parametrize(
    ("source", "hypothesis", "links", "expected"),
    [
        ("{a} of {b}", "B von A", (), ("{b} von {a}", 0)),
        ("%s of %d", "B von A", (), ("%s von %d", 1)),
        ("{a} of {b}", "A von A", (), ("{a} von {b}", 1)),
        ("open {a} now", "öffne jetzt", (0, 2), ("öffne {a} jetzt", 1)),
        ("open {a} now", "jetzt ding öffnen", (2, 1, 0), ("jetzt {a} öffnen", 1)),
        ("open 298 now", "öffne 289 jetzt", (), ("öffne 298 jetzt", 1)),
        ("open {a}", "öffne A A", (), ("öffne {a}", 1)),
        ("open it", "öffne %s A", (), ("öffne", 2)),
        ("twelve of {a}", "12 von A", (), ("12 von {a}", 1)),
        ("size of {a}", "3.13 von A", (), ("von {a}", 1)),
        ("12 and 34", "AB", (), ("12 34", 0)),
        ("12 and 34", "A,B", (), ("12, 34", 0)),
        ("of $name", "As", (), ("$name s", 0)),
        ("in 2019", "Aan", (), ("2019an", 0)),
        ("we go", "nous nous allons", (), ("nous nous allons", 0)),
        ("we go", "wir gehen gehen gehen", (), ("wir gehen", 1)),
        ("go go go", "los los los los los", (), ("los los los", 1)),
        ("apple", "apfel apfel", (), ("apfel", 1)),
    ],
)
def test_repairs(source, hypothesis, links, expected):
    assert repaired(source, hypothesis, links) == expected


def test_a_word_that_the_model_is_sure_of_may_be_doubled():
    assert repaired("slowly", "pole pole", score=-0.1) == ("pole pole", 0)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.text("AB%{}s9.,字", min_size=1, max_size=3), min_size=1, max_size=8))
def test_whatever_the_model_writes_each_item_is_there_once(words):
    text, _ = repaired("give %1$s the 4711 things", " ".join(words))
    assert re.findall(r"%\S?\$?s?|[{}]", text) == ["%1$s"]
    assert len(re.findall(r"(?<!\d)(?<!\d[.,])4711(?![.,]?\d)", text)) == 1
    assert not STAND_IN.search(text)


@pytest.mark.parametrize(
    ("kept", "expected"),
    [
        (
            [Kept(1, " <b>", frozenset("b"), True), Kept(3, "</b>", is_markup=True)],
            "a <b>red cat</b>.",
        ),
        (
            [Kept(2, " <b>", frozenset("b"), True), Kept(3, "</b>", is_markup=True)],
            "a <b>red</b> cat.",
        ),
        ([Kept(1, " 🙂 ")], "a 🙂 red cat."),
        ([Kept(3, "🙂")], "a red cat🙂."),
    ],
)
def test_what_went_round_the_model_follows_the_attention(kept, expected):
    # "un chat rouge ." becomes "a red cat ."
    links = [("", "a", 0), (" ", "red", 2), (" ", "cat", 1), ("", ".", 3)]
    words = [Word(space, text, [n == link for n in range(4)]) for space, text, link in links]
    assert joined(words, kept) == expected


@pytest.mark.parametrize(
    ("number", "languages", "expected"),
    [
        ("10,000", "en de", "10.000"),
        ("1,234.5", "eng_Latn fr", "1\u202f234,5"),
        ("3.400.221", "de en", "3,400,221"),
        *[(number, "en de", number) for number in ("3.5", "1.250", "1,2", "0,125")],
        *[(number, "de en", number) for number in ("1.250", "192.168.100.200")],
        *[("10,000", languages, "10,000") for languages in ("en zh", "fr en", "en qaa")],
    ],
)
def test_only_sure_thousands_take_the_targets_separators(number, languages, expected):
    assert with_separators(number, *languages.split()) == expected
