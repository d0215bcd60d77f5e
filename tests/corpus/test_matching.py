"""The rule for when a line gives a held-out line away."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairseq_pivot.corpus.folding import FoldedFile
from fairseq_pivot.corpus.matching import Matcher
from fairseq_pivot.corpus.search import SubstringSearch
from fairseq_pivot.corpus.sentences import tidy


def levels(tmp_path, lines_by_level, rows):
    file = tmp_path / "rows"
    file.write_bytes("".join(f"{tidy(row)}\n" for row in rows).encode())
    matcher = Matcher({level: list(map(tidy, lines)) for level, lines in lines_by_level.items()})
    return matcher.levels(FoldedFile(file)).tolist()


@pytest.mark.parametrize(
    ("held_out", "leaks", "harmless"),
    [
        ("Yes.", ["YES!"], ["Yes, I do.", "Yes. I do.", "Eyes"]),
        ("Open", ["open…"], ["Open the door.", "Error: open"]),
        ("Benutzereinstellungen", [], ["Öffne die Benutzereinstellungen jetzt."]),
        (
            "Il pleut fort.",
            ["Reste. Il pleut fort.", "Il dit « il pleut fort »"],
            ["S'il pleut fort, reste."],
        ),
        (
            "The train leaves at noon.",
            ["He says the train leaves at noon today"],
            ["The train leaves."],
        ),
        ("Please turn to page 1", ["Please turn to page 1, 2 or 3."], ["Please turn to page 12"]),
        (
            "Hi! The train leaves at noon. Run.",
            ["Hi.", "Go! The train leaves at noon."],
            ["Run home."],
        ),
        ("It is late. Mr. Li has left.", ["Mr. Li has left."], ["Mr. Li has arrived."]),
        ("It costs 3.50 now", [], ["50 now"]),
        ("Tusaatsiarunnanngittualuujunga.", ["Ii. Tusaatsiarunnanngittualuujunga."], []),
        ("Поезд уходит в полдень.", ["Скорее, ПОЕЗД уходит в полдень!"], ["Поезд уходит."]),
        ("İSTANBUL'A YARIN GİDİYORUM", ["Evet, istanbul'a yarın gidiyorum."], []),
        ("火车12点出发。", ["他说火车１２点出发了"], ["火车13点出发。"]),
        ("下雨了。我们明天再去公园。", ["我们明天再去公园。", "下雨了！"], ["我们明天再去。"]),
        ("打开", ["打开。"], ["请打开文件。", "打开。关闭。"]),
        ("รถไฟออกตอนเที่ยงวัน ฉันต้องรีบไปสถานี", ["เขาบอกว่ารถไฟออกตอนเที่ยงวันนี้"], ["รถไฟออกแล้ว"]),
        ("ខ្ញុំចង់ទៅផ្សារនៅថ្ងៃស្អែក។ បាទ។", ["គាត់ថាខ្ញុំចង់\u200bទៅផ្សារនៅថ្ងៃស្អែក"], ["បាទលោក"]),
        ("ባቡሩ እኩለ ቀን ላይ ይነሳል። ፈጠን በል።", ["ባቡሩ እኩለ ቀን ላይ ይነሳል።"], ["ባቡሩ ይነሳል።"]),
        ("?!", [], ["...", "?!", "Why?!", ""]),
    ],
)
def test_the_rule(tmp_path, held_out, leaks, harmless):
    found = levels(tmp_path, {1: [held_out]}, leaks + harmless)
    assert found == [1] * len(leaks) + [0] * len(harmless)


def test_a_line_gets_its_highest_level_anywhere_in_a_long_file(tmp_path):
    low, high = "the train leaves at noon", "nobody has bought a ticket"
    rows = [*["Une ligne sans intérêt, pour remplir."] * 9000, f"So {low}.", f"{high}, yet {low}"]
    assert levels(tmp_path, {2: [high], 1: [low, high]}, rows) == [0] * 9000 + [1, 2]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.text("abé", min_size=1, max_size=90), max_size=5), st.data())
def test_the_search_finds_what_a_plain_one_does(texts, data):
    patterns = [text.encode() for text in {*texts, *(text * 8 for text in texts)}]
    parts = st.sampled_from([*patterns, b"a", b"xyz", b"\n"])
    text = b"".join(data.draw(st.lists(parts, max_size=12))) + b"\n"
    expected = [
        (number, row, start, start + len(pattern))
        for number, pattern in enumerate(patterns)
        for row, line in enumerate(text.split(b"\n"))
        for start in range(len(line))
        if line.startswith(pattern, start)
    ]
    assert sorted(SubstringSearch(patterns).find(text)) == expected


def test_a_pattern_of_any_length_is_found_at_any_offset():
    patterns = [bytes(range(size + 11, 2 * size + 11)) for size in range(8, 80)]
    search = SubstringSearch(patterns)
    for number, pattern in enumerate(patterns):
        for start in range(8):
            found = search.find(b"\0" * start + pattern + b"\n")
            assert (number, 0, start, start + len(pattern)) in found
