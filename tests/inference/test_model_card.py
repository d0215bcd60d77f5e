import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from fairseq_pivot.experiment.results.publishing import read_results, write_results
from fairseq_pivot.inference.bundle import Manifest, add_scores
from fairseq_pivot.inference.model_card import converted_card
from fairseq_pivot.pretrained import card, hub

STORED = Path(__file__).parents[1] / "stored/format-1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED / "bundle", tmp_path / "bundle")


def test_a_run_tells_its_method_data_and_scores(tmp_path):
    run = shutil.copytree(STORED / "run", tmp_path / "run")
    write_results(read_results(run))
    [text] = (file.read_text("utf-8") for file in run.glob("steps/model.direct*/bundle/README.md"))
    for fact in (
        *("# French (fr) to German (de)", "Method: direct.", "fr-de, 200 updates"),
        *("| fr-de | 150 |", "| toy | 0.2 | 8.8 | 122.5 |", "    BLEU|nrefs:1|case:mixed"),
        *("up to 37 subwords", "numbers, placeholders and tags"),
    ):
        assert fact in text
    assert "/" not in text


def test_parents_and_their_licences_are_named_as_plain_text(folder):
    name = "<b>org</b>/a_b|*c*\n# [x](y)"
    parents = [{"name": name, "revision": "abc", "licence": "cc-by-nc-4.0"}]
    manifest = Manifest.read(folder)
    replace(manifest, source_lang="no", provenance={"pretrained": parents}).write(folder)
    files = {"README.md": (folder / "README.md").read_bytes()}
    assert (card.licence(files), card.languages(files)) == ("cc-by-nc-4.0", ["no", "en"])
    page = MarkdownIt().enable("table").render(files["README.md"].decode())
    assert ">&lt;b&gt;org&lt;/b&gt;/a_b|*c* # [x](y)</td>" in page
    assert "no commercial use" in page


def test_the_card_follows_the_scores_until_the_user_edits_it(folder):
    identity, file = hub.locate(str(folder)).identity, folder / "README.md"
    for bleu in (11, 22):
        add_scores(folder, {"news": {"bleu": bleu}})
        assert f"| news | {bleu}.0 |" in file.read_text("utf-8")
    assert hub.locate(str(folder)).identity == identity
    file.write_bytes(edited := file.read_bytes().replace(b"## Limits", b"Ask us.\n\n## Limits"))
    add_scores(folder, {"news": {"bleu": 33}})
    assert file.read_bytes() == edited
    assert converted_card(folder, Manifest.read(folder), "## Use", "").startswith(edited)
