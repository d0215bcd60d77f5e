import json

import pytest
from toy import call

from fairseq_pivot.evaluation.fidelity import kept


@pytest.mark.parametrize(
    ("source", "hypothesis", "expected"),
    [
        ("no items", "7 %s", {}),
        ("298 cells", "289 Zellen", {"numbers": False}),
        ("cell B7", "Zelle B8", {"numbers": False}),
        ("12 cells", "12 12 Zellen", {"numbers": False}),
        ("10⁶", "106", {"numbers": False}),
        ("12.5", "125", {"numbers": False}),
        ("12.5", "5,12", {"numbers": False}),
        ("1,500.25 in May", "5月 1 500,25", {"numbers": True}),
        ("34", "٣٤", {"numbers": True}),
        ("%1$s of %2$s", "%2$s: %1$s", {"placeholders": True}),
        ("%s of %d", "%d: %s", {"placeholders": False}),
        ("{a}", "{a} {a}", {"placeholders": False}),
        ('<h1 id="a2">x</h1>', '<h1 id="a2">y</h1>', {"tags": True}),
        ("<b>x</b>", "</b>y<b>", {"tags": False}),
        ("<b>x</b> y", "<b></b>x y", {"tags": False}),
        ("<b>x</b><i>y</i>", "<i>y</i><b>x</b>", {"tags": True}),
    ],
)
def test_verdicts(source, hypothesis, expected):
    assert kept(source, hypothesis) == expected


def test_score_counts_the_lines_given_the_source(tmp_path):
    texts = {
        "source": "a 12\nb 34 %s\nc\n",
        "system": "a 12\nb 43 %s\nc\n",
        "reference": "a\nb\nc\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    source, system, reference = (tmp_path / name for name in texts)
    command = "fairseq-pivot", "score", system, "-r", reference, "--source", source
    assert "Numbers: kept in 1 of 2 lines (50.0%)" in call(*command)
    [row] = json.loads(call(*command, "--json"))
    assert row["placeholders"] == {"score": 100, "lines": 1}
    assert row["tags"] == {"score": None, "lines": 0}
