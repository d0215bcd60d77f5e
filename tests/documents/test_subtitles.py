import pytest

from fairseq_pivot.errors import PivotError

SRT = "1\n00:00:01,000 --> 00:00:03,500 X1:1\n{}\n\n2\n00:00:04,000 --> 00:00:06,000\n42\n"
VTT = (
    "WEBVTT\nLanguage: {}\n\nSTYLE\n::cue {{ color: red }}\n\nNOTE une note\n\n"
    "nom\n00:01.000 --> 00:03.500 align:start\n{}\n"
)


@pytest.mark.parametrize(
    ("cue", "model", "expected"),
    [
        (
            "La reine porte\nla chaise.",
            {"La reine porte la chaise.": "Die Königin trägt den Stuhl."},
            "Die Königin\nträgt den Stuhl.",
        ),
        ("La reine\nporte.", {"La reine porte.": "Sie trägt."}, "Sie trägt."),
        ("{\\an8}<i>Un oncle.</i>", {"Un oncle.": "Onkel."}, "{\\an8}<i>Onkel.</i>"),
        ("<i>La</i>\n<i>reine.</i>", {"La reine.": "Sie."}, "<i>Sie.</i>"),
        ("- Oui.\n-Non.", {"Oui.": "Ja.", "Non.": "Nein."}, "- Ja.\n-Nein."),
        ("<i>- Oui.\n- Non.</i>", {"Oui.": "Ja.", "Non.": "Nein."}, "<i>- Ja.\n- Nein.</i>"),
        ("[rires]\nOui.", {"rires": "lacht", "Oui.": "Ja."}, "[lacht]\nJa."),
        ("♪ Oui ♪", {"Oui": "Ja"}, "♪ Ja ♪"),
        ("\nOui.", {"Oui.": "Ja."}, "\nJa."),
        ("Oui.", {"Oui.": "<b>1 --> 2\n\n{\\an8}"}, "‹b›1 → 2 (⧵an8)"),
        ("女王は\n椅子を運ぶ。", {"女王は椅子を運ぶ。": "Sie trägt."}, "Sie trägt."),
        (
            "a\nb",
            {"a b": "女王把椅子搬进塔里，叔叔藏起了一个苹果。"},
            "女王把椅子搬进塔里，\n叔叔藏起了一个苹果。",
        ),
        ("a\nb", {"a b": "ราชินียกเก้าอี้ ลุงซ่อนแอปเปิล"}, "ราชินียกเก้าอี้\nลุงซ่อนแอปเปิล"),
        ("a", {"a": "eins zwei " * 5}, "eins zwei eins zwei eins\nzwei eins zwei eins zwei"),
    ],
)
def test_a_cue_of_srt(translated, cue, model, expected):
    assert translated("srt", SRT.format(cue), model) == SRT.format(expected)


def test_a_cue_ends_at_the_next_even_with_no_blank_line(translated):
    content = SRT.format("Oui").replace("\n\n", "\n")
    assert translated("srt", content) == content.replace("Oui", "OUI")
    assert translated.lines == ["Oui"]


@pytest.mark.parametrize(
    ("cue", "model", "expected"),
    [
        ("a &amp; b", {"a & b": "<b> --> &"}, "&lt;b&gt; --&gt; &amp;"),
        ("<v Anne>Oui\n<v Luc>Non", {"Oui": "Ja", "Non": "Nein"}, "<v Anne>Ja\n<v Luc>Nein"),
        ("a <c.x>b</c>", {'a <g id="1">b</g>': '<g id="1">B</g> A'}, "<c.x>B</c> A"),
        (  # times must rise
            "a<00:01.500> b<00:02.000> c",
            {'a<x id="1"/> b<x id="2"/> c': 'A<x id="2"/> B<x id="1"/> C'},
            "a<00:01.500> b<00:02.000> c",
        ),
    ],
)
def test_a_cue_of_webvtt(translated, cue, model, expected):
    assert translated("vtt", VTT.format("fr", cue), model) == VTT.format("de", expected)


@pytest.mark.parametrize(
    ("suffix", "content", "problem"),
    [
        ("srt", "Du texte sans temps.\n", "no text"),
        ("vtt", SRT.format("Oui"), "starts with WEBVTT"),
        ("vtt", VTT.format("ru", "Да"), "line 2: .* is ru"),
    ],
)
def test_refusals(translated, suffix, content, problem):
    with pytest.raises(PivotError, match=problem):
        translated(suffix, content)
