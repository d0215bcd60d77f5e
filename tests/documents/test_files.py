"""What holds for every format: suffixes, encodings, line ends, the output, and a real model."""

import gzip
import os
from pathlib import Path

import pytest

from fairseq_pivot import Translator
from fairseq_pivot.documents import is_document, translate_document, writing
from fairseq_pivot.errors import PivotError

SENTENCE = "La reine porte la chaise."
SAMPLES = {
    "po": f'msgid ""\nmsgstr ""\n"Language: en\\n"\n\nmsgid "{SENTENCE}"\nmsgstr ""\n',
    "xlf": '<xliff version="2.0" srcLang="fr">\n<file><unit><segment>\n'
    f"<source>{SENTENCE}</source>\n</segment></unit></file></xliff>\n",
    "srt": f"1\n00:00:01,000 --> 00:00:03,500\n{SENTENCE}\n",
    "vtt": f"WEBVTT\n\n00:01.000 --> 00:03.500\n{SENTENCE}\n",
    "md": f"# 1\n\n- {SENTENCE}\n".replace("porte ", "porte\n  "),
    "html": f"<p>\n{SENTENCE}\n</p>\n".replace("porte ", "porte\n  "),
}


def test_the_suffix_tells_a_document_from_plain_text(tmp_path):
    documents = ["a.po", "a.POT", "a.fr.srt", "a.md", "a.xliff", "a.vtt.gz", "a.htm"]
    plain = ["a", "-", "a.txt", "a.fr", "a.pl", "a.sl", "a.ts", "a.md.fr", "a.fr.gz"]
    assert [name for name in documents + plain if is_document(Path(name))] == documents
    assert not is_document(Path("a.pot"), "pot")
    (tmp_path / "a.ts").write_text('<?xml version="1.0"?>\n<!DOCTYPE TS>\n')
    for name in ["a.docx", "a.PDF", "a.json", "a.mo", "a.tmx.gz", "a.ts"]:
        with pytest.raises(PivotError, match=f"{name}: .* cannot be translated"):
            is_document(tmp_path / name)


@pytest.mark.parametrize("suffix", SAMPLES)
@pytest.mark.parametrize(
    ("mark", "encoding", "end"),
    [("", "utf-8", "\r"), ("\ufeff", "utf-8", "\r\n"), ("\ufeff", "utf-16-be", "\r\n")],
)
def test_line_ends_and_byte_order_marks_stay(translated, suffix, mark, encoding, end):
    def saved(text):
        return (mark + text.replace("\n", end)).encode(encoding)

    plain = translated(suffix, SAMPLES[suffix], target="en")
    assert translated(suffix, saved(SAMPLES[suffix]), target="en") == saved(plain)


def test_mixed_line_ends_stay(translated):
    assert translated("md", "a\r\n\nb\r\nc\n\r\nd\r") == "A\r\n\nB C\n\r\nD\r"


def test_another_encoding_must_be_named(translated):
    with pytest.raises(PivotError, match=r"line 2: not valid utf-8 .* --encoding"):
        translated("md", "\nété".encode("cp1252"))
    assert translated("md", "été".encode("cp1252"), encoding="cp1252") == "ÉTÉ".encode()


def test_a_huge_paragraph_is_refused(translated):
    with pytest.raises(PivotError, match="line 3: a passage of over"):
        translated("md", "a\n\n" + "mot " * 30_000)


@pytest.mark.parametrize("suffix", SAMPLES)
def test_a_real_model(translated, stored_bundle, suffix):
    translator = Translator(stored_bundle, threads=1)
    [expected] = translator.translate([SENTENCE])
    result = translated(suffix, SAMPLES[suffix], lambda line: translator.translate([line])[0], "en")
    assert expected != SENTENCE
    assert expected in result


def test_the_output_has_the_format_of_the_input(tmp_path, capfd):
    source = tmp_path / "a.md"
    source.write_text("oui")
    with pytest.raises(PivotError, match=r"suffix \.md"):
        translate_document(source, tmp_path / "a.html", list, "fr", "de")
    for output in None, tmp_path / "de" / "a.md.gz":
        translate_document(source, output, lambda _: ["ja"], "fr", "de")
    assert capfd.readouterr().out == "ja"
    assert gzip.decompress(output.read_bytes()) == b"ja"


def test_no_file_with_content_is_replaced(tmp_path):
    source, reviewed = tmp_path / "in", tmp_path / "reviewed"
    source.write_text("oui")
    reviewed.write_text("ja")
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    problems = dict.fromkeys(["in", "soft", "hard"], "is the input")
    for name, problem in (problems | {"reviewed": "exists", "": "is a folder"}).items():
        with pytest.raises(PivotError, match=problem), writing(source, tmp_path / name):
            pytest.fail("refused too late")
    with pytest.raises(PivotError, match="exists"), writing(source, tmp_path / "new"):
        (tmp_path / "new").write_text("saved meanwhile")
    assert (source.read_text(), reviewed.read_text()) == ("oui", "ja")
    assert (tmp_path / "new").read_text() == "saved meanwhile"


def test_the_output_appears_whole_or_not_at_all(tmp_path):
    output = tmp_path / "out"
    with pytest.raises(KeyboardInterrupt), writing(Path("-"), output) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
    output.touch(0o600)
    with writing(Path("-"), output) as stream:
        stream.write(b"whole")
    assert (output.read_bytes(), output.stat().st_mode & 0o777) == (b"whole", 0o600)


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with writing(Path("-"), pipe) as stream:
        stream.write(b"ja")
    assert os.read(reader, 9) == b"ja"
    os.close(reader)
