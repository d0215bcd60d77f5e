"""The guarantee, through the bundle of an earlier release. It knows no digit and no stand-in."""

import json
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairseq_pivot import Translator
from fairseq_pivot.errors import PivotError
from fairseq_pivot.evaluation.fidelity import kept
from fairseq_pivot.inference import bundle
from fairseq_pivot.inference.glossary import Glossary
from fairseq_pivot.inference.placement import is_boundary

STORED = Path(__file__).parents[1] / "stored/format-1"
FR_EN = STORED / "bundle"
[WEAK_EN_DE] = STORED.glob("run/steps/model.pivot_target.*/bundle")
QUEEN, UNCLE = "La reine porte la chaise.", "Un oncle cache une pomme."
ITEMS = ["%s", "%1$s", "{name}", "[X18X]", "298", "12,5", "10⁶", "B7", "a@example.org", "`a b`"]


@pytest.fixture(scope="module")
def released():
    return Translator(FR_EN, threads=1)


@pytest.fixture(scope="module")
def cascade():
    return Translator(FR_EN, WEAK_EN_DE, threads=1, beam_size=2, terms={"chaise": "Hocker"})


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (f"\t  {QUEEN}\t{UNCLE}", "\t  The queen carries the chair.\tAn uncle hides an apple."),
        (f"  1. {UNCLE}", "  1. An uncle hides an apple."),
        ("La reine porte [la chaise](a.md).", "The queen carries [the chair](a.md)."),
        ("La reine porte **la chaise**.", "The queen carries **the chair**."),
        (QUEEN.upper(), "THE QUEEN CARRIES THE CHAIR."),
        (QUEEN.title(), "The queen carries the chair."),
        ("La reine porte la CHAISE.", "The queen carries the chair."),
        *[(f"L{sign}avocat porte la chaise.", "The lawyer carries the chair.") for sign in "'’ʼꞌ‘"],
        ("La reine\u202fporte la\u200b chaise.", "The queen carries the chair."),
        ('La reine<x id="1"/>porte la chaise.', 'The queen<x id="1"/> carries the chair.'),
        *[(line, line) for line in ("1 2 3", "<pre>a   b</pre>", "<script>la(porte)</script>")],
    ],
)
def test_layout_capitals_and_signs(released, line, expected):
    assert released.translate([line]) == [expected]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.permutations([*QUEEN.split(), *ITEMS, "<b>une pomme</b>"]), st.integers(2, 16))
def test_each_item_comes_out_once_also_through_a_poor_model(released, cascade, words, length):
    line = " ".join(words[:length])
    for [text] in (released.translate([line]), cascade.translate([line])):
        assert all(kept(line, text).values())
        assert all(text.count(item) == line.count(item) for item in ITEMS)


def test_tags_land_as_in_a_line_alone(released):
    lines = ["<b>Cinq</b> rois trouve la jupe.", "<b>Une</b> fille malade a montré le panier."]
    lines += [re.sub(r"^\w+", r"<b>\g<0></b>", line) for line in (QUEEN, UNCLE)]
    together = released.translate(lines)
    assert together == [released.translate([line])[0] for line in lines]
    assert all(re.match(r"<b>\w+</b> ", text) for text in together)


@pytest.mark.parametrize(("text", "cuts"), [("дом и", [3, 4]), ("किसी", []), ("เขามา", [3, 4])])
def test_nothing_is_put_inside_a_word_or_syllable(text, cuts):
    assert {n for n in range(1, len(text)) if is_boundary(text, n)} <= set(cuts)


def test_an_unknown_name_is_copied_but_a_first_word_is_no_name(released):
    name, first = released.review(["La reine porte Tarbot.", "Heureusement, la reine porte."])
    assert "Tarbot" in name.text.replace(".", " ").split() and "copied: Tarbot" in name.reasons
    assert "Heureusement" not in first.text


def test_the_bundles_words_decide_what_is_unknown(tmp_path):
    folder = shutil.copytree(FR_EN, tmp_path / "bundle")
    (folder / bundle.WORDS).write_text("La\nporte\nla\nchaise\n")
    assert Translator(folder, threads=1).review([QUEEN])[0].reasons == ["unknown words: reine"]


def test_a_term_reaches_the_output_in_the_case_of_its_place(cascade):
    translator = Translator(FR_EN, threads=1, terms={"chaise": "bar stool", "un oncle": "someone"})
    assert translator.translate([QUEEN, QUEEN.upper(), UNCLE]) == [
        "The queen carries the bar stool.",
        "THE QUEEN CARRIES THE BAR STOOL.",
        "Someone hides an apple.",
    ]
    assert cascade.translate([QUEEN])[0].count("Hocker") == 1


def test_terms_are_whole_words_and_the_longest_wins():
    terms = {"it": "", "IT": "EDV", "file": "Datei", "file name": "Name", "文件": "Datei"}
    text = "It is IT: File name, profile, FILE, 打开文件吧"
    found = [text[start:end] for start, end, *_ in Glossary(terms, ("en", "de")).find(text)]
    assert found == ["IT", "File name", "FILE", "文件"]


def test_the_users_patterns_are_copied():
    assert "la chaise" in Translator(FR_EN, threads=1, keep="la ch.ise").translate([QUEEN])[0]
    with pytest.raises(PivotError, match="no regular expression"):
        Translator(FR_EN, keep=["("])


def test_doubts_rank_nonsense_below_a_known_sentence(released):
    lines = [QUEEN, "pomme", "la xuztkoi porte de brqwnaz", ""]
    sure, loop, unknown, blank = reviewed = released.review(lines)
    assert [line.text for line in reviewed] == released.translate(lines)
    assert (sure.reasons, blank) == ([], ("", 1, []))
    assert "loop" in loop.reasons and "xuztkoi" in " ".join(unknown.reasons)
    assert 0 < max(loop.confidence, unknown.confidence) < 0.7 < sure.confidence <= 1


def test_the_command_writes_terms_and_doubts(command, tmp_path):
    (terms := tmp_path / "terms.tsv").write_text("chaise\tstool\n")
    out, doubts = tmp_path / "out.en", tmp_path / "doubts.jsonl"
    arguments = "translate", FR_EN, "--terms", terms, "--doubts", doubts
    command(*arguments, "--output", out, stdin=f"{UNCLE}\n\n{QUEEN}\n".encode())
    assert out.read_text() == "An uncle hides an apple.\n\nThe queen carries the stool.\n"
    rows = list(map(json.loads, doubts.read_text().splitlines()))
    assert [row["line"] for row in rows] == [1, 2, 3]
    assert [row["reasons"] for row in rows] == [[], [], ["repaired: stool"]]
    assert "another --doubts" in command(*arguments, fails=True)[1]


def test_the_command_translates_a_document_with_doubts_by_passage(command, tmp_path):
    header = 'msgid ""\nmsgstr ""\n"Content-Type: text/plain; charset=UTF-8\\n"\n\n'
    (catalog := tmp_path / "a.po").write_text(f'{header}msgid "{UNCLE}"\nmsgstr ""\n')
    out, doubts = tmp_path / "en.po", tmp_path / "doubts.jsonl"
    command("translate", FR_EN, "--input", catalog, "--output", out, "--doubts", doubts)
    assert f'#, fuzzy\nmsgid "{UNCLE}"\nmsgstr "An uncle hides an apple."' in out.read_text()
    row = json.loads(doubts.read_text())
    assert (row["line"], row["source"]) == (5, UNCLE)
    assert "--input" in command("translate", FR_EN, stdin=catalog.read_bytes(), fails=True)[1]
    assert ".docx files" in command("translate", FR_EN, "--input", "a.docx", fails=True)[1]
