"""Who is refused, and how much is too much."""

import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest

from fairseq_pivot import PivotError
from fairseq_pivot.server.settings import Settings

ASKED = {"q": "Une fille cherche un miroir.", "source": "fr", "target": "en"}


def status(client, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    response = client.post("/translate", json=ASKED, headers=headers)
    assert ("error" in response.json()) == (response.status_code != 200)
    return response.status_code


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"host": "localhost:5000", "origin": "http://localhost:5000"}, 200),
        ({"host": "[::1]:8000"}, 200),
        ({"host": "other.example"}, 403),
        ({"host": "other.example", "origin": "http://other.example"}, 403),
        ({"host": "127.0.0.1.other.example"}, 403),
        ({"host": "["}, 403),
        ({"origin": "https://other.example"}, 403),
        ({"host": "localhost:5000", "origin": "http://localhost:3000"}, 403),
        ({"origin": "null"}, 403),
        ({"sec_fetch_mode": "no-cors", "sec_fetch_site": "cross-site"}, 403),
    ],
)
def test_loopback_answers_only_to_its_own_names_and_its_own_page(client, headers, expected):
    assert status(client, **headers) == expected


def test_named_hosts_and_origins_are_let_in(serve, french):
    site = "https://cat.example"
    client = serve([french], allowed_hosts=("MT.example",), allowed_origins=(site,))
    assert status(client, host="mt.example:8443") == 200
    assert status(client, origin="https://mt.example") == 200
    assert status(client, origin="https://other.example") == 403
    preflight = {"origin": site, "access-control-request-method": "POST"}
    for response in (
        client.options("/translate", headers=preflight),
        client.post("/translate", json=ASKED, headers={"origin": site}),
    ):
        assert response.status_code == 200
        assert response.headers["access-control-allow-origin"] == site


@pytest.mark.parametrize(
    "exposure",
    [
        {"host": "0.0.0.0"},
        {"host": "::"},
        {"host": ""},
        {"allowed_hosts": ("mt.example",)},
        {"allowed_origins": ("*",)},
    ],
)
def test_being_open_to_others_takes_a_key_or_a_waiver(exposure):
    with pytest.raises(PivotError, match="Others could reach"):
        Settings(**exposure).check()
    with pytest.raises(PivotError, match="not empty"):
        Settings(**exposure, api_key=" ").check()
    Settings(**exposure, api_key="key").check()
    Settings(**exposure, no_api_key=True).check()


def test_on_another_address_any_name_will_do_but_no_other_site(serve, french):
    client = serve([french], host="0.0.0.0", no_api_key=True)
    assert status(client, host="office-pc:5000", origin="http://office-pc:5000") == 200
    assert status(client, host="office-pc:5000", origin="https://other.example") == 403
    assert client.post("/translate", content=bytes(5_000_000)).status_code == 400


def test_every_route_that_takes_text_needs_the_key(serve, french):
    client = serve([french], api_key="key")
    for path in ("/translate", "/review", "/detect", "/translate_file"):
        file = {"file": ("a.txt", b"Une fille")}
        keys = ({}, {"api_key": "ke"}, {"api_key": "kéy"}, {"api_key": "key"})
        found = [client.post(path, data=ASKED | key, files=file).status_code for key in keys]
        assert found == [403, 403, 403, 200]
    assert client.get("/frontend/settings").json()["keyRequired"]


def test_too_much_is_refused(serve, french):
    client = serve([french], max_characters=100, max_file_mb=1)

    def refusal(path, **request):
        response = client.post(path, **request)
        return response.status_code, response.json().get("error", "").split(".")[0]

    too_long = 400, "A request may hold 100 characters"
    assert refusal("/translate", data=ASKED | {"q": "𞤀" * 100}) == (200, "")
    assert refusal("/translate", json=ASKED | {"q": ["a" * 50, "a" * 51]}) == too_long
    assert refusal("/translate", content=iter([b"q=", b"a" * 100_000])) == too_long  # in chunks
    assert "1,000 texts" in refusal("/translate", json=ASKED | {"q": [""] * 1001})[1]
    file = {"file": ("a.txt", b"a" * 1_000_001)}
    assert refusal("/translate_file", data=ASKED, files=file) == (413, "A file may have 1 MB")


def test_a_body_that_says_that_it_is_too_large_is_not_waited_for(client):
    connection = HTTPConnection(client.base_url.host, client.base_url.port, timeout=60)
    connection.request("POST", "/translate_file", headers={"Content-Length": str(10**12)})
    assert connection.getresponse().status == 413
    connection.close()


def test_a_client_that_is_still_sending_sees_its_refusal(client):
    connection = HTTPConnection(client.base_url.host, client.base_url.port, timeout=60)
    connection.request("POST", "/translate", bytes(20_000_000), {"Connection": "close"})
    assert b"100,000 characters" in connection.getresponse().read()


def test_a_full_queue_refuses_at_once_and_recovers(serve, french):
    client = serve([french], max_queue=1)
    translator = client.directions.all[0].translator
    real, started, released = translator.translate, threading.Event(), threading.Event()

    def held(lines):
        started.set()
        released.wait(60)
        return real(lines)

    translator.translate = held
    with ThreadPoolExecutor() as pool:
        first = pool.submit(status, client)
        started.wait(60)
        refused, health = client.post("/translate", json=ASKED), client.get("/health")
        released.set()
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    assert "busy" in refused.json()["error"]
    assert (health.status_code, first.result(), status(client)) == (200, 200, 200)


def test_a_failure_keeps_the_text_out_of_the_log(serve, french, caplog, monkeypatch):
    client = serve([french])
    monkeypatch.setattr(client.directions.all[0].translator, "translate", lambda q: {}[q[0]])
    assert status(client) == 500
    assert "KeyError" in caplog.text and "miroir" not in caplog.text


def test_the_page_may_load_nothing_from_other_hosts(client):
    response = client.get("/")
    assert "default-src 'self'" in response.headers["content-security-policy"]
    assert response.headers["content-type"] == "text/html; charset=utf-8"
