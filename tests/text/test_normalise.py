import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairseq_pivot.text.normalise import normalise


@pytest.mark.parametrize(
    ("raw", "right"),
    [
        ("e\u0301te\u0301", "été"),
        (" a\tb\rc\x85d\u2028e\x0cf\n", "a b c d e f"),
        ("5\xa0000\u202f€  net", "5 000 € net"),
        ("\ufeffsilen\xadce\0 \x07 \u200b", "silence"),
        ("e\u200b\u0301", "é"),
        ("می\u200cخواهم 👨\u200d🔬", "می\u200cخواهم 👨\u200d🔬"),
        ("\u202b\u200fسلام\u202c \x93oui\x94\x81", "سلام “oui”"),
        ("\u200d \u200c", ""),
        ("\u200bខ្ញុំ\u200b\u200bទៅ\u200b ផ្សារ\u200b", "ខ្ញុំ\u200bទៅ ផ្សារ"),
        ("a\u200bb 中\u200b文", "ab 中文"),
        ("ᠨᠣᠮ\u202fᠠᠴᠠ \u202fᠬᠠᠷ\u180eᠠ\u202f!", "ᠨᠣᠮ\u202fᠠᠴᠠ ᠬᠠᠷ\u180eᠠ !"),
        ("½ ｆ ² « <b> » &amp;", "½ ｆ ² « <b> » &amp;"),
    ],
)
def test_normalise(raw, right):
    assert normalise(raw) == right


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.text(
        st.sampled_from("ក្ᠠ \u200b\u202f")
        | st.characters()
        | st.characters(categories=["Cc", "Cs", "Cf", "Z", "Mn"])
    )
)
def test_any_text_becomes_one_stable_line(text):
    line = normalise(text)
    assert line == normalise(line)
    assert line.replace("\u202f", " ") == " ".join(line.split())
    assert unicodedata.is_normalized("NFC", line)
    assert not {unicodedata.category(character) for character in line} & {"Cc", "Cs", "Zl", "Zp"}


def test_a_long_run_of_marks_is_put_in_the_standard_order():
    text = "ệ" + "\u0301\u0316\u0f73\u0344" * 600 + " 한e\u0301"
    assert normalise(text) == unicodedata.normalize("NFC", text)
