"""Uploading a file, and fetching its translation."""

import asyncio
import gzip
import json
import tempfile
from urllib.parse import unquote

import pytest

from fairseq_pivot.server import downloads
from fairseq_pivot.server.uploads import Translated

GIRL, GIRL_EN = "Une fille cherche un miroir.", "A girl seeks a mirror."
SISTER = "Une sœur a montré la jupe."


def upload(client, name, content, **fields):
    fields = {"source": "fr", "target": "en", **fields}
    return client.post("/translate_file", data=fields, files={"file": (name, content)})


def fetched(client, response):
    assert response.status_code == 200, response.text
    file = client.get(response.json()["translatedFileUrl"])
    assert file.headers["content-type"] == "application/octet-stream"
    name = file.headers["content-disposition"].removeprefix("attachment; filename*=utf-8''")
    return unquote(name), file.content


@pytest.mark.parametrize(
    ("name", "new_name", "layout", "encoding"),
    [
        ("été #1.txt", "été #1.en.txt", "{0}\r\n\r\n  {0}", "utf-8-sig"),
        ("text.fr", "text.en", "{0}\n", "utf-16"),
        ("../../notes", "notes.en", "{0}\n", "utf-8"),
        ("film.fr.SRT", "film.en.SRT", "1\n00:00:01,000 --> 00:00:02,000\n{0}\n", "utf-8"),
        ("a.md", "a.en.md", "# {0}\n\n    une fille\n", "utf-8"),
        ("a.html", "a.en.html", "<script>une(fille)</script><p>{0}</p>", "utf-8"),
    ],
)
def test_a_file_keeps_its_form(client, name, new_name, layout, encoding, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    response = upload(client, name, layout.format(GIRL).encode(encoding), source="auto")
    assert fetched(client, response) == (new_name, layout.format(GIRL_EN).encode(encoding))
    assert not list(tmp_path.iterdir())


def test_a_review_lists_the_lines_and_corrections_replace_them(client):
    catalog = f'msgid "{GIRL}"\nmsgstr ""\n\nmsgid "{SISTER}"\nmsgstr ""\n'.encode()
    lines = upload(client, "app.pot", catalog, review="true").json()["lines"]
    assert [line["source"] for line in lines] == [GIRL, SISTER]
    corrections = json.dumps({SISTER: 'A "nun".'})
    name, content = fetched(client, upload(client, "app.pot", catalog, corrections=corrections))
    assert name == "app.en.po"
    assert f'msgstr "{GIRL_EN}"' in content.decode() and rb'msgstr "A \"nun\"."' in content


def test_the_client_hears_of_what_stays_untranslated(client):
    line = 'Une <g id="1">fille</g> cherche.'
    corrections = json.dumps({line: "No tags."})
    response = upload(client, "a.md", b"Une *fille* cherche.\n", corrections=corrections)
    [warning] = response.json()["warnings"]
    assert warning.startswith("a.md: 1 of 1 passages stay untranslated")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.docx", b"PK", "a.docx: .docx files cannot be translated"),
        ("a.txt.gz", gzip.compress(b"Une fille", mtime=0), "a.txt.gz is compressed"),
        ("a.txt", "Une fille\nété".encode("cp1252"), "a.txt, line 2: not valid utf-8"),
        ("a.txt", "Une fille".encode("utf-16-le"), "a.txt, line 1: not text"),
        ("a.txt", b" \n", "a.txt is empty"),
        ("a.xlf", b"<xliff", "a.xlf, line 1: refused as XML"),
        ("a.html", b'<html lang="it">Ciao</html>', "a.html, line 1: the file's source language"),
    ],
)
def test_a_refusal_names_the_file_as_the_client_does(client, name, content, message):
    response = upload(client, name, content)
    assert response.status_code == 400 and response.json()["error"].startswith(message)


def test_a_missing_file_and_an_unclear_source_are_refused(client):
    response = client.post("/translate_file", data={"source": "fr", "target": "en"})
    assert "parameter file is missing" in response.json()["error"]
    response = upload(client, "a.txt", GIRL.encode(), source="auto", target="de")
    assert response.json() == {"error": "Name the source: en, fr."}
    assert client.get("/download_file/guessed/a.txt").status_code == 404


def test_downloads_go_when_they_are_old_or_too_many(monkeypatch):
    monkeypatch.setattr(downloads, "KEPT_BYTES", 100_000)
    monkeypatch.setattr(downloads, "KEPT_MINUTES", 0)

    async def kept():
        store = downloads.Downloads()
        tokens = [store.add(Translated("a", bytes(40_000), [])) for _ in range(3)]
        at_first = [bool(store.get(token)) for token in tokens]
        await asyncio.sleep(0.01)
        return at_first, any(map(store.get, tokens))

    assert asyncio.run(kept()) == ([False, True, True], False)
