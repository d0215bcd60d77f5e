import random
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairseq_pivot.corpus.sentences import tidy, tidy_all
from fairseq_pivot.errors import PivotError


def files(pairs):
    sides = ("".join(f"{line}\n" for line in side) for side in zip(*pairs, strict=True))
    return dict(zip(("c.fr", "c.de"), sides, strict=True))


def translations(count):
    draw = random.Random(1)
    lengths = [draw.randint(3, 9) for _ in range(count)]
    return [
        (f"{n} " + "le chat dort ici " * k, f"{n} " + "die Katze schläft " * (k + n % 2))
        for n, k in enumerate(lengths)
    ]


@pytest.mark.parametrize(
    ("raw", "right"),
    [
        ("l&#39;&eacute;t&eacute; &amp;amp; AT&T;", "l'été & AT&T;"),
        ('<p class="x">un<br/>d<EM>eu</EM>x</p><!-- note -->', "un deux"),
        ("&lt;i&gt;titre&lt;/i&gt;&nbsp;!", "titre !"),
        ("cafÃ© dâ€™abord", "café d’abord"),
        ("Ä°zmir geniÅŸ, AbÉ”fra, Ð”Ð¾Ð¼", "İzmir geniş, Abɔfra, Дом"),
        ("Â«Â\xa0OUIÂ\xa0Â» voilÃ\xa0", "« OUI » voilà"),
        ("Â\xa0ka, CAFÉ\xa0!", "Â ka, CAFÉ !"),
        ("ﬁn \x1b[32mverte\x1b[0m", "fin verte"),
    ],
)
def test_markup_and_damage_are_mended(raw, right):
    assert tidy(raw) == right


@pytest.mark.parametrize(
    "text",
    ["a <b et c> d", "<s> </s> <unk> <pad> @@", "?a=1&copy=2;", "„Ja“ « oui » l’été", "SÃO Â ici"],
)
def test_text_that_looks_like_markup_stays(text):
    assert tidy(text) == text


@pytest.mark.parametrize(
    "text", ["diz «ROMÃ».", "“LÃ”", "ATÉ AMANHÃ…", "Viel Spaß…", "un café…»", "NESCAFÉ®", "Úžasný"]
)
def test_text_that_looks_twice_encoded_stays(text):
    assert tidy(text) == text


PIECES = [*"a |ក្éÃÐ”©\t\xa0\u200b\u0301\u1100\u1161ﬁ\u212b", "&amp;", "<b>", "Ä°", "à¤•"]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.lists(st.sampled_from(PIECES) | st.characters(), max_size=5).map("".join)))
def test_lines_are_tidied_together_as_they_are_alone(lines):
    assert tidy_all(lines) == list(map(tidy, lines))


def test_each_drop_is_counted_once_by_its_reason(clean):
    good = [("Salut.", "Einen schönen guten Morgen!"), ("Salut.", "Hallo.")]
    junk = [("", "allein"), ("seul", " "), ("", ""), ("OK 1", "OK  1"), ("a" * 1001, "b" * 900)]
    junk += [("Oui.", "Ja, das ist ganz gewiss und wahrhaftig so."), ("<b>Salut.</b>", "Hallo.")]
    pairs, [report] = clean(files(good + junk))
    assert pairs == good
    assert report.lines() == [
        "c: kept 2 of 9 pairs; dropped 3 empty, 1 copied, 1 too long, 1 length ratio, 1 duplicate.",
        "warning: c: most of it was dropped. Check its languages and alignment.",
    ]
    assert len(clean(files(good + junk), max_length=2000, max_ratio=9)[0]) == 4


@pytest.mark.parametrize(
    "line",
    [
        "委员会明天将讨论这项提案。",
        "委員会は明日この提案を議論する。",
        "위원회는 내일 이 제안을 논의한다.",
        "คณะกรรมการจะหารือข้อเสนอนี้ในวันพรุ่งนี้",
    ],
)
def test_the_limits_suit_scripts_without_spaces(clean, line):
    good = ("La commission discutera de cette proposition demain.", line)
    pairs, [report] = clean(files([good, ("Oui.", line), (good[0] * 19, line * 40)]))
    assert pairs == [good]
    assert (report.dropped["length ratio"], report.dropped["too long"]) == (1, 1)


def test_several_inputs_make_one_corpus_without_duplicates(clean):
    inputs = {"a.tsv": "un\teins\ndeux\tzwei\n", "b.csv": "de,fr\nzwei,deux\ndrei,trois\n"}
    pairs, reports = clean(inputs, "a.tsv", "b.csv")
    assert pairs == [("un", "eins"), ("deux", "zwei"), ("trois", "drei")]
    assert [report.dropped["duplicate"] for report in reports] == [0, 1]


def test_a_shift_in_the_middle_is_located(clean):
    fr, de = map(list, zip(*translations(1000), strict=True))
    assert clean(files(zip(fr, de, strict=True)))[1][0].warnings == []
    de.append(de.pop(600))
    [report] = clean(files(zip(fr, de, strict=True)))[1]
    assert report.warnings == ["the two sides look misaligned near pair 601."]


def test_a_corpus_sorted_by_length_does_not_look_misaligned(clean):
    pairs = sorted(translations(2000), key=lambda pair: len(pair[0]))
    assert clean(files(pairs))[1][0].warnings == []


@pytest.mark.parametrize("languages", [("de", "fr"), ("qaa", "fr")])
def test_swapped_sides_are_noticed_if_one_language_is_known(clean, languages):
    table = "".join(f"{fr}\t{de}\n" for fr, de in translations(10))
    [report] = clean({"c.tsv": table}, languages=languages)[1]
    assert report.warnings == [f"the {' and '.join(languages)} sides look swapped."]


def test_a_failure_keeps_the_earlier_output(clean, tmp_path):
    clean({"c.tsv": "un\teins\n"})
    with pytest.raises(PivotError):
        clean({"c.tsv": "deux\tzwei\nseul\n"})
    assert {f.name: f.read_text() for f in (tmp_path / "out").iterdir()} == {
        "c.fr": "un\n",
        "c.de": "eins\n",
    }


def command(folder, arguments):
    (folder / "c.fr").write_bytes(b"\xe9t\xe9\n\xe9t\xe9\n")
    (folder / "c.de").write_bytes(b"Sommer\nSommer\n")
    line = [sys.executable, "-m", "fairseq_pivot", "clean", "c", *arguments.split()]
    return subprocess.run(line, cwd=folder, capture_output=True, text=True)


def test_the_command_writes_both_sides_and_the_counts(tmp_path):
    done = command(tmp_path, "--languages FR de-DE --out new/x --encoding latin-1")
    assert "kept 1 of 2 pairs; dropped 1 duplicate" in done.stderr
    assert (tmp_path / "new/x.FR").read_bytes() == "été\n".encode()
    assert (tmp_path / "new/x.de-DE").read_bytes() == b"Sommer\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--languages fr de --out c", "c.fr is an input"),
        ("--languages fr fr-FR --out x", "name the same language"),
        ("--languages fr ../de --out x", "not a language code"),
        ("--languages fr de --out x --encoding ansii", "--encoding: unknown encoding"),
    ],
)
def test_the_command_refuses_in_one_line(tmp_path, arguments, message):
    done = command(tmp_path, arguments)
    assert done.returncode == 1
    assert message in done.stderr and done.stderr.count("\n") == 1
    assert sorted(file.stat().st_size for file in tmp_path.iterdir()) == [8, 14]
