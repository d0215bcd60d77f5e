"""The manual's commands run, its links lead somewhere, and it leaves nothing out."""

import dataclasses
import re
from pathlib import Path
from typing import get_args

import pytest
import typer
from pydantic import BaseModel
from runs import results
from toy import call

from fairseq_pivot import cli
from fairseq_pivot.demo.files import write_corpus
from fairseq_pivot.experiment import config
from fairseq_pivot.experiment.planning.choices import STAGES
from fairseq_pivot.experiment.planning.recipes import METHODS
from fairseq_pivot.tasks.pivot_transfer import PivotTransferConfig
from fairseq_pivot.training.muon import MuonConfig
from fairseq_pivot.training.schedule import NoamPlateauConfig

ROOT = Path(__file__).parents[1]
PAGES = {page: page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[ROOT / page], re.MULTILINE | re.DOTALL)


def undocumented(names):
    code = " ".join(re.findall(r"`+[^`]+`+", "".join(PAGES.values())))
    return {name for name in names if not re.search(rf"(?<![\w-]){name}(?![\w-])", code)}


def settings_of(kind):
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        for name, field in kind.model_fields.items():
            yield name
            if name != "variants":  # each of which is a whole config
                yield from settings_of(field.annotation)
    for inner in get_args(kind):
        yield from settings_of(inner)


def test_every_setting_method_and_stage_is_documented():
    settings = set(settings_of(config.Config))
    assert {"max_ratio", "effort", "max_jobs"} < settings
    assert not undocumented([*settings, *METHODS, *STAGES])


def test_every_flag_is_documented():
    flags = {
        "--" + field.name.replace("_", "-")
        for kind in (PivotTransferConfig, MuonConfig, NoamPlateauConfig)
        for field in dataclasses.fields(kind)
        if field.name in kind.__annotations__
    }
    for command in typer.main.get_command(cli.app).commands.values():
        flags |= {p.opts[0] for p in command.params if p.opts[0].startswith("--")}
    assert {"--freeze-encoder", "--beam-size"} < flags
    assert not undocumented(flags)


def test_every_link_leads_to_a_page_and_its_heading():
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / file).resolve() if file else page
            assert target.exists(), (page, file)
            headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.MULTILINE)
            anchors = {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}
            assert not anchor or anchor in anchors, (page, file, anchor)


@pytest.mark.slow
def test_the_tutorial_runs_and_the_demo_shows_what_the_pivot_gives(tmp_path):
    script = "".join(blocks("docs/tutorial.md", "sh"))
    output = call("bash", "-eo", "pipefail", "-c", script, cwd=tmp_path)
    assert {"Das Mädchen sucht ein Buch.", "Die Tochter sucht ein Buch."} <= {*output.splitlines()}
    bleu = {method: row["bleu"] for method, row in results(tmp_path / "runs/demo").items()}
    assert min(bleu["cascade"], bleu["combined"]) > max(bleu["direct"] + 20, 70)
    assert f"BLEU {bleu['combined']:6.2f}" in output


@pytest.mark.slow
def test_the_readme_runs_on_your_own_files(tmp_path):
    write_corpus(tmp_path, {"train.fr-en": 20, "train.en-de": 20, "train.fr-de": 20, "text": 5})
    (tmp_path / "text.de").unlink()
    (tmp_path / "mine.yaml").write_text(blocks("README.md", "yaml")[0])
    lines = "".join(blocks("README.md", "sh")).splitlines()
    script = "\n".join(line for line in lines if line.startswith("fairseq-pivot "))
    call("bash", "-ec", script, cwd=tmp_path)
    assert list(results(tmp_path / "runs/mine")) == ["direct", "cascade", "combined"]
    assert (tmp_path / "text.de").read_text().count("\n") == 5
