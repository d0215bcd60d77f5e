"""Downloads, against a server of the test's own on loopback."""

import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import yaml

from fairseq_pivot.corpus import opus
from fairseq_pivot.corpus.settings import DataSettings, Languages
from fairseq_pivot.corpus.splits import Splits, input_files, write_splits
from fairseq_pivot.errors import PivotError

ADDRESS = "/OPUS-Books/v1/moses/de-fr.txt.zip"
CACHED = "cache/fairseq-pivot/opus/Books/v1/de-fr.txt.zip"


def archive(*languages, count=1):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as file:
        file.writestr("README", "About this corpus")
        for code in languages:
            lines = "".join(f"{code} é {number}\n" for number in range(count))
            file.writestr(f"Books.{'-'.join(languages)}.{code}", lines)
    return out.getvalue()


WHOLE = archive("de", "fr")
GOOD = (200, WHOLE, len(WHOLE))
FAULTS = {
    "cut off": (200, WHOLE[:100], len(WHOLE)),
    "damaged": (200, WHOLE.replace("fr é".encode(), b"fr xx"), len(WHOLE)),
    "a web page": (200, b"<html>", 6),
    "busy": (503, b"", 0),
}
PAIRS = [("fr é 0", "de é 0")]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        answers = self.server.answers.get(self.path)
        status, body, length = answers.pop(0) if answers else (404, b"", 0)
        self.send_response(status)
        self.send_header("Content-Length", length)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(opus, "RETRY_PAUSES", (0, 0))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answers, server.asked = {}, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def download(clean, server):
    return lambda entry="opus:Books/v1", **more: clean({}, entry, opus_url=server.url, **more)[0]


def test_a_corpus_is_downloaded_once_and_is_always_utf_8(server, download):
    server.answers[ADDRESS] = [GOOD]
    assert download() == download(encoding="cp1252") == PAIRS
    assert server.asked == [ADDRESS]


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_fault_is_retried_and_never_cached(server, download, tmp_path, fault):
    server.answers[ADDRESS] = [fault] * 4 + [GOOD]
    with pytest.raises(PivotError, match=f"(?s)cannot download .*{ADDRESS}.*{CACHED}"):
        download()
    assert not list((tmp_path / CACHED).parent.iterdir())
    assert download() == PAIRS


def test_a_missing_corpus_is_asked_for_once_in_each_order(server, download):
    with pytest.raises(PivotError, match=rf"{ADDRESS} \(404\)"):
        download()
    assert server.asked == [ADDRESS, ADDRESS.replace("de-fr", "fr-de")]


def offer(server, *codes):
    for code in codes:
        pair = sorted(["en", code])
        address, body = ADDRESS.replace("de-fr", "-".join(pair)), archive(*pair)
        server.answers[address] = [(200, body, len(body))]


@pytest.mark.parametrize(
    ("code", "filed"),
    [
        ("fr-fr", "fr"),
        ("deu_Latn", "de"),
        ("pt-BR", "pt_br"),
        ("zho_Hant", "zh_tw"),
        ("sr@latin", "sr_Latn"),
        ("swh", "sw"),
        ("fil", "tl"),
    ],
)
def test_another_spelling_of_the_variety_is_found_once(server, download, code, filed):
    offer(server, filed)
    assert download(languages=("en", code)) == [("en é 0", f"{filed} é 0")]
    server.asked.clear()
    assert download(languages=(code, "en")) == [(f"{filed} é 0", "en é 0")]
    assert server.asked == []


@pytest.mark.parametrize(
    ("code", "other"),
    [("pt_br", "pt"), ("zh_tw", "zh"), ("prs", "fa"), ("swc", "sw"), ("srp_Cyrl", "sr")],
)
def test_another_variety_never_stands_in(server, download, code, other):
    offer(server, other)
    download(languages=("en", other))
    with pytest.raises(PivotError, match="404"):
        download(languages=("en", code))


def test_the_exact_code_wins_over_a_cached_equivalent(server, download):
    offer(server, "tl", "fil")
    download(languages=("en", "tl"))
    assert download(languages=("en", "fil")) == [("en é 0", "fil é 0")]


def test_latest_is_explained(download):
    with pytest.raises(PivotError, match="no folder 'latest'"):
        download("opus:Books/latest")


def test_with_no_network_the_message_says_where_to_put_the_file(server, download):
    server.shutdown()
    server.server_close()
    with pytest.raises(PivotError, match=server.url + ADDRESS) as refusal:
        download()
    Path(str(refusal.value).partition("save it as ")[2]).write_bytes(WHOLE)
    assert download() == PAIRS


@pytest.mark.parametrize("entry", ["opus:Books", "opus:../v1", "opus:Books/v1/../.."])
def test_an_entry_needs_a_plain_name_and_version(server, download, entry):
    with pytest.raises(PivotError, match="as in opus:Europarl/v8"):
        download(entry)
    assert server.asked == []


def test_the_tatoeba_config_gives_splits(server, tmp_path):
    config = yaml.safe_load((Path(__file__).parents[2] / "configs/tatoeba.yaml").read_text())
    corpus = config["data"]["source_pivot"].removeprefix("opus:")
    for pair, count in {("en", "fr"): 300, ("de", "en"): 300, ("de", "fr"): 100}.items():
        body = archive(*pair, count=count)
        server.answers[f"/OPUS-{corpus}/moses/{'-'.join(pair)}.txt.zip"] = [(200, body, len(body))]
    languages = Languages(**config["languages"])
    data = DataSettings(**config["data"], opus_url=server.url)
    assert len(input_files(languages, data)) == 3
    write_splits(languages, data, tmp_path / "splits")
    assert 0 < Splits.read(tmp_path / "splits").tests["heldout"] < 20
    assert len(server.asked) == 3
