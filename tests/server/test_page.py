"""The page, in Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from fairseq_pivot.corpus.reader import read_pairs
from fairseq_pivot.corpus.reading_settings import ReadingSettings

pytestmark = pytest.mark.slow

EASY = "Le frère a cherché la voiture."
EASY_EN = "The brother has sought the car."
ODD = "Le zygomatique vrombit jusqu'au kiosque."
PHONE = {"viewport": {"width": 320, "height": 640}, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="module")
def browser():
    assert shutil.which("chromium"), "These tests need Debian's chromium."
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        # No name resolves, so the browser itself calls no other host either.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[offline])


@pytest.fixture
def visit(browser):
    """visit(client) opens the server's page. It must raise no error, and stay on that server."""
    problems = []

    def visited(client, **options):
        page, address = browser.new_context(**options).new_page(), str(client.base_url)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda said: "Policy" in said.text and problems.append(said.text))
        page.on("request", lambda asked: address in asked.url or problems.append(asked.url))
        page.goto(address)
        expect(page.locator("#target option").first).to_be_attached()
        return page

    yield visited
    for context in browser.contexts:
        context.close()
    assert not problems


def translate(page, text):
    page.get_by_label("Text", exact=True).fill(text)
    page.get_by_role("button", name="Translate", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("translated")


def line(page, number):
    return page.get_by_label(f"Translation of line {number}", exact=True)


def download(page, button, folder):
    with page.expect_download() as started:
        page.get_by_role("button", name=button).press("Enter")
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def corrections(page, folder, languages=("fr", "en")):
    path = download(page, "Download corrections", folder)
    return dict(read_pairs(str(path), languages, ReadingSettings(), guess=False))


def test_lines_are_translated_and_corrected_by_keyboard_alone(visit, client, tmp_path):
    page = visit(client, permissions=["clipboard-read", "clipboard-write"])
    keys = page.keyboard
    for _ in ("From", "To", "Text"):
        keys.press("Tab")
    keys.insert_text(f"{EASY}\n\n  {ODD}\n{EASY}")
    keys.press("Control+Enter")
    expect(page.get_by_role("status")).to_have_text("2 lines translated, 1 doubtful.")
    expect(page.locator("li.doubtful")).to_contain_text(re.compile(f"{ODD}.*Doubtful: ", re.S))
    for _ in ("Translate", "Choose a file", "Copy", "Download", "Only doubtful", "line 1"):
        keys.press("Tab")
    expect(line(page, 1)).to_be_focused()
    for key in ("Tab", "Space", "Shift+Tab", "Enter", "Control+a"):  # approve one, correct one
        keys.press(key)
    keys.type("It hums.")
    whole = f"{EASY_EN}\n\n  It hums.\n{EASY_EN}"
    assert download(page, "Download translation", tmp_path).read_text() == whole
    page.get_by_role("button", name="Copy").press("Enter")
    assert page.evaluate("navigator.clipboard.readText()") == whole

    page.reload()
    assert corrections(page, tmp_path) == {EASY: EASY_EN, ODD: "It hums."}
    translate(page, ODD)
    expect(line(page, 1)).to_have_value("It hums.")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Forget them").press("Enter")
    expect(page.locator("#corrections")).to_have_text("None yet.")


@pytest.mark.parametrize("languages", [("fr", "en"), ("id", "no"), ("mylang", "zho_Hant")])
def test_text_stays_text_in_the_page_and_in_a_spreadsheet(
    visit, serve, relabelled, languages, tmp_path
):
    pairs = {
        '<img src="x" onerror="alert(1)"> Une fille': "</textarea><script>alert(1)</script>",
        "=1+1": '=HYPERLINK("x"),=A1;+A1 -A1\t@A1',
        "__proto__": 'a "\\" 𞤀 -\u200c\u2028b',
    }
    page = visit(serve([relabelled(*languages)]))
    translate(page, "\n".join(pairs))
    assert page.locator("#lines .source").all_text_contents() == list(pairs)
    for number, correction in enumerate(pairs.values(), 1):
        line(page, number).fill(correction)
    assert page.locator("main img, main script").count() == 0
    assert corrections(page, tmp_path, languages) == pairs
    [file] = tmp_path.iterdir()
    assert not re.search(r'(?:^|[\s,;"])[=+@-]', file.read_text("utf-8"))


def test_a_dropped_file_comes_back_with_its_corrections(visit, serve, french, tmp_path):
    page = visit(serve([french], api_key="key"))
    cues = "1\n00:00:01,000 --> 00:00:02,000\n{}\n\n2\n00:00:03,000 --> 00:00:04,000\n{}\n"
    dragged = page.evaluate_handle(
        "text => { const d = new DataTransfer(); d.items.add(new File([text], 'été.srt')); "
        "return d }",
        cues.format(EASY, ODD),
    )
    page.dispatch_event("body", "drop", {"dataTransfer": dragged})
    expect(page.get_by_role("alert")).to_have_text("An API key is needed.")
    expect(page.get_by_label("API key")).to_be_focused()
    page.keyboard.type("key")
    page.dispatch_event("body", "drop", {"dataTransfer": dragged})
    page.get_by_label("Only doubtful lines").check()
    expect(page.locator("#lines li")).to_have_count(1)
    line(page, 2).fill("It hums.")
    file = download(page, "Download translation", tmp_path)
    assert file.read_text() == cues.format(EASY_EN, "It hums.")
    page.locator("#file").set_input_files({"name": "a.pdf", "mimeType": "", "buffer": b"%PDF"})
    expect(page.get_by_role("alert")).to_contain_text("a.pdf: .pdf files cannot be translated")
    assert corrections(page, tmp_path) == {ODD: "It hums."}


def test_a_long_text_is_shown_in_parts_and_a_full_storage_loses_nothing(visit, client, tmp_path):
    page = visit(client)
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full') } }")
    translate(page, "\n".join(map(str, range(1, 202))))
    expect(page.locator("#lines li")).to_have_count(200)
    line(page, 200).press("Enter")
    expect(line(page, 201)).to_be_focused()
    line(page, 201).fill("two hundred and one")
    expect(page.get_by_role("alert")).to_contain_text("Download them before you leave")
    assert corrections(page, tmp_path) == {"201": "two hundred and one"}


def test_a_phone_shows_right_to_left_text_within_its_width(visit, serve, relabelled):
    page = visit(serve([relabelled("arb_Arab", "en")]), **PHONE)
    translate(page, "%s ملفات في المجلد\n" + "ب" * 200)
    line(page, 1).fill("%s files in the folder")
    sides = page.locator("#text, #lines .source, #lines textarea")
    directions = sides.evaluate_all("all => all.map(own => getComputedStyle(own).direction)")
    assert directions == ["rtl", "rtl", "ltr", "rtl", "ltr"]
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
