"""`fairseq-pivot serve` as a process."""

import os
import re
import signal
import socket
import subprocess
import sys

import httpx
import pytest

GIRL = "Une fille cherche un miroir."


def command(*arguments, prelude="pass"):
    program = f"import sys; {prelude}; from fairseq_pivot.cli import main; main()"
    return [sys.executable, "-c", program, "serve", *map(str, arguments)]


def refusal(*arguments, **options):
    done = subprocess.run(command(*arguments, **options), capture_output=True, timeout=120)
    assert done.returncode == 1 and done.stderr.startswith(b"error: "), done.stderr
    return done.stderr.decode()


def test_it_serves_without_torch_logs_no_text_and_stops_on_ctrl_c(french, tmp_path):
    (terms := tmp_path / "terms.tsv").write_text("miroir\tlooking glass\n")
    without_torch = "sys.modules['torch'] = sys.modules['fairseq'] = None"
    with subprocess.Popen(
        command(french, "--port", 0, "--terms", terms, "--threads", 1, prelude=without_torch),
        env=os.environ | {"FAIRSEQ_PIVOT_API_KEY": "secret"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as server:
        try:
            assert re.fullmatch(r"fr to en: .*bundle, with 1 term\n", server.stdout.readline())
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            asked = {"q": GIRL, "source": "auto", "target": "en", "api_key": "secret"}
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                assert "looking glass" in client.get("/translate", params=asked).text
                assert client.post("/translate", json=asked | {"api_key": ""}).status_code == 403
                file = {"file": ("private.po", b'msgid "fille"\nmsgstr "girl"\n')}
                assert client.post("/translate_file", data=asked, files=file).json()["warnings"]
                broken = {"content-type": "multipart/form-data; boundary=x"}
                assert client.post("/translate", content=GIRL, headers=broken).status_code == 400
            server.send_signal(signal.SIGINT)
            assert server.communicate(timeout=60)[0].strip() == ""
        finally:
            server.kill()


def test_a_taken_port_is_named(french):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}: Address already in use." in refusal(french, "--port", port)


@pytest.mark.parametrize(
    ("flags", "prelude", "message"),
    [
        (["--allow-host", "mt.example"], "pass", "or let anyone use it with --no-api-key"),
        ([], "sys.modules['fastapi'] = None", "pip install 'fairseq-pivot[serve]'"),
    ],
)
def test_it_does_not_start_unguarded_or_without_its_extra(french, flags, prelude, message):
    assert message in refusal(french, "--port", 0, *flags, prelude=prelude)
