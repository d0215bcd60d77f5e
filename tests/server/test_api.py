"""The routes, as LibreTranslate's clients call them."""

import re
from urllib.error import HTTPError

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from libretranslatepy import LibreTranslateAPI

from fairseq_pivot import Translator
from fairseq_pivot.server import texts

GIRL, SISTER = "Une fille cherche un miroir.", "Une sœur a montré la jupe."
GIRL_EN, SISTER_EN = "A girl seeks a mirror.", "A sister has shown the skirt."
FR_EN = {"source": "fr", "target": "en"}


def translate(client, q, status=200, **fields):
    response = client.post("/translate", json={"q": q, **FR_EN, **fields})
    assert response.status_code == status, response.text
    return response.json()


def test_libretranslatepy_translates_detects_and_lists(serve, french, sentences, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    address = str(serve([french], api_key="clé secrète").base_url)
    library = LibreTranslateAPI(address, "clé secrète")
    assert {line: library.translate(line, "fr", "en") for line in sentences} == sentences
    assert library.translate(SISTER, "auto", "en") == SISTER_EN
    assert [library.detect(line)[0]["language"] for line in (GIRL, SISTER_EN)] == ["fr", "en"]
    assert [(own["code"], own["name"]) for own in library.languages()] == [
        ("fr", "French"),
        ("en", "English"),
    ]
    with pytest.raises(HTTPError, match="403"):
        LibreTranslateAPI(address, "wrong").translate(GIRL, "fr", "en")


def test_weblate_can_save_the_service_whatever_its_languages(serve, french):
    client = serve([french], api_key="key")
    assert [own["code"] for own in client.get("/languages").json()] == ["fr", "en"]  # with no key
    probe = {"source": "en", "target": "de", "api_key": "key"}
    assert translate(client, ["test"], **probe) == {"translatedText": ["test"]}
    assert "en to de is not supported" in translate(client, ["A test"], 400, **probe)["error"]
    translate(client, ["test"], 403, **probe | {"api_key": ""})


def test_weblate_gets_its_placeholders_and_outer_spaces_back(client):
    sources = ["Une fille cherche [X18X].", "[X0X] a montré la jupe de [X26X].", f" {GIRL}\n", ""]
    found = translate(client, sources * 5, api_key="")["translatedText"]
    assert found == found[:4] * 5
    assert [re.findall(r"\[X\d+X\]", line) for line in found[:2]] == [
        ["[X18X]"],
        ["[X0X]", "[X26X]"],
    ]
    assert "girl" in found[0] and found[2:4] == [f" {GIRL_EN}\n", ""]


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_omegat_sends_a_query_or_a_form_and_keeps_its_tags(client, method):
    def ask(text):
        fields = {"params" if method == "GET" else "data": {"q": text, **FR_EN}}
        return client.request(method, "/translate", **fields).json()

    assert ask(SISTER) == {"translatedText": SISTER_EN}
    tagged = ask("Une <i0>fille</i0> cherche un miroir.<br1/>")["translatedText"]
    assert re.findall("<.*?>", tagged) == ["<i0>", "</i0>", "<br1/>"] and "mirror" in tagged


def test_mastodon_sends_html_with_no_language(client):
    emoji = '<span translate="no">:une_fille:</span>'
    posts = [f"<p>{SISTER}</p><p>{emoji}</p>", "", emoji]
    answer = translate(client, posts, source="auto", format="html", api_key=None)
    assert answer["translatedText"] == [f"<p>{SISTER_EN}</p><p>{emoji}</p>", "", emoji]
    assert [own["language"] for own in answer["detectedLanguage"]] == ["fr"] * 3


def test_html_keeps_its_code_and_its_escapes(client):
    page = f'<meta charset="latin1"><p title="{GIRL}">{SISTER}</p><code>&lt;une fille&gt;</code>'
    assert translate(client, page, format="html")["translatedText"] == (
        f'<meta charset="UTF-8"><p title="{GIRL_EN}">{SISTER_EN}</p><code>&lt;une fille&gt;</code>'
    )


@pytest.mark.parametrize(
    "request_",
    [
        {"content": f"q={SISTER}&source=fr&target=en"},  # as curl sends it, with no escapes
        {"content": f'{{"q": "{SISTER}", "source": "FR", "target": "en-GB"}}'},
        {
            "content": f'\ufeff{{"q": "{SISTER}", "source": "fra", "target": "eng_Latn"}}',
            "headers": {"Content-Type": "application/json; charset=utf-8"},
        },
        {"files": {"q": (None, SISTER), "source": (None, "fr"), "target": (None, "en")}},
        {"params": FR_EN, "data": {"q": SISTER, "format": "", "alternatives": "0"}},
    ],
)
def test_parameters_come_in_any_form(client, request_):
    assert client.post("/translate", **request_).json() == {"translatedText": SISTER_EN}


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({}, "is missing"),
        ({"json": FR_EN | {"q": ""}}, "parameter q is missing"),
        ({"json": FR_EN | {"q": []}}, "parameter q is missing"),
        ({"json": {"q": "a", "source": "fr"}}, "parameter target is missing"),
        ({"json": FR_EN | {"q": ["a", 1]}}, "q: Input should be"),
        ({"json": FR_EN | {"q": "a", "format": "pdf"}}, "'text' or 'html'"),
        ({"json": FR_EN | {"q": "a", "alternatives": "some"}}, "alternatives"),
        ({"json": {"q": "a", "source": "de", "target": "fr"}}, "This server has fr to en"),
        ({"json": {"q": "a", "source": "xx", "target": "xx"}}, "xx to xx is not supported"),
        ({"json": {"q": "a", "source": "auto", "target": "-@"}}, "not supported"),
        ({"json": ["q"]}, "must be an object"),
        ({"content": '{"q": "a" "api_key": "b"}'}, "neither JSON nor a form"),
        ({"content": '{"q":' * 50_000}, "neither JSON nor a form"),
        ({"content": r'{"q": "\ud83d", "source": "fr", "target": "en"}'}, "q: Input should be"),
        ({"content": "q=%E9t%E9&source=fr&target=en"}, "not UTF-8"),
        ({"content": "x", "headers": {"Content-Type": "multipart/form-data"}}, "boundary"),
    ],
)
def test_a_bad_request_is_told_why(client, request_, message):
    response = client.post("/translate", **request_)
    assert response.status_code == 400
    assert list(response.json()) == ["error"] and message in response.json()["error"]


def test_the_other_routes(client):
    assert client.get("/health").json() == {"status": "ok"}
    targets = {own["code"]: own["targets"] for own in client.get("/languages").json()}
    assert targets == {"fr": ["en", "de", "fr"], "en": ["de", "en"], "de": ["de"]}
    front = client.get("/frontend/settings").json()
    assert front["language"]["source"] == {"code": "fr", "name": "French"}
    assert ".po" in front["supportedFilesFormat"] and not front["keyRequired"]
    for method, path, status in ("POST", "/suggest", 403), ("GET", "/docs", 404), ("PUT", "/", 405):
        response = client.request(method, path)
        assert (response.status_code, list(response.json())) == (status, ["error"])


def test_a_cascade_is_that_of_translate_and_equal_languages_copy(client, french, english):
    expected = Translator(french, english, threads=1).translate([GIRL, SISTER])
    assert translate(client, [GIRL, SISTER], target="de")["translatedText"] == expected
    assert translate(client, GIRL, target="fra")["translatedText"] == GIRL


def test_alternatives_differ_from_the_best_and_keep_the_lines(client):
    answer = translate(client, f"{GIRL}\r\n\r\n{SISTER}", alternatives=2)
    assert answer["translatedText"] == f"{GIRL_EN}\r\n\r\n{SISTER_EN}"
    assert len({answer["translatedText"], *answer["alternatives"]}) == 3
    assert all(other.count("\r\n\r\n") == 1 for other in answer["alternatives"])
    many, none = translate(client, [GIRL, ""], alternatives=99)["alternatives"]
    assert 0 < len(many) < 5 and none == []


def test_auto_chooses_a_source_copies_the_target_and_refuses_the_rest(client):
    def detected(text, target):
        answer = translate(client, text, source="auto", target=target)
        return answer["detectedLanguage"]["language"], answer["translatedText"] == text

    assert detected(SISTER, "de") == ("fr", False)
    assert detected(SISTER_EN, "de") == ("en", False)
    assert detected(SISTER_EN, "en") == ("en", True)
    assert detected("12", "de")[1]
    japanese = "女の子が鏡を探しています。"
    assert "seems to be Japanese" in translate(client, japanese, 400, source="auto")["error"]
    assert client.post("/detect", data={"q": japanese}).json()[0]["confidence"] < 1


def test_auto_does_not_guess_at_a_language_that_it_does_not_know(serve, french, relabelled):
    client = serve([french, relabelled("dsb", "en"), relabelled("dsb", "de")])
    assert "Lower Sorbian cannot be told" in translate(client, GIRL, 400, source="auto")["error"]
    only_source = translate(client, GIRL, source="auto", target="de")
    assert only_source["detectedLanguage"]["language"] == "dsb"
    sorbian = "Wšykne luźe su lichotne roźone a jadnake po dostojnosći a pšawach."
    found = [client.post("/detect", data={"q": q}).json()[0]["language"] for q in (sorbian, GIRL)]
    assert found == ["dsb", "fr"]


def test_review_marks_the_doubtful_lines(client):
    easy = "Le frère a cherché la voiture dans un village."
    odd = "Le zygomatique vrombit jusqu'au kiosque."
    lines = client.post("/review", json={"q": f"{easy}\n\n {odd}", **FR_EN}).json()["lines"]
    assert [(line["source"], line["doubtful"]) for line in lines] == [(easy, False), (odd, True)]
    assert "brother" in lines[0]["text"] and lines[1]["reasons"]
    assert 1 >= lines[0]["confidence"] > lines[1]["confidence"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(" \t\r\n\x0b\x1c\x85\xa0\u2028ab"))
def test_only_the_words_of_a_text_change(text):
    assert texts.with_lines(text, map(str.upper, texts.lines_of([text]))) == text.upper()
