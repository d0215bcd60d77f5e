"""The report's page and files, in which users' text stays text."""

import base64
import csv
import json
import re
import shutil
import subprocess

import pytest
from lxml import etree, html
from markdown_it import MarkdownIt
from written_runs import AWKWARD, WrittenRun

from fairseq_pivot.experiment.results.publishing import remove_report, write_report
from fairseq_pivot.experiment.results.report import score_tables
from fairseq_pivot.experiment.results.report.standings import Standings


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The folder of a reported run with one of everything, and one system unfinished."""
    run = WrittenRun(tmp_path_factory.mktemp("run"))
    first = run.training("first", 90, [(5, 900)], optimizer="muon", learning_rate=0.0004)
    second = run.training("second", 30, optimizer="muon", learning_rate=0.01, flags=AWKWARD)
    run.add("alone", 10, variant="plain")
    run.add("ceiling", 40, variant="plain")
    run.add("chain", 20, variant="plain")
    run.add("chain", 17, variant="plain", pivots=["es"])
    run.add("_mine", 5, 50, variant="plain")
    run.add("_mine", 20.01, variant="plain")
    run.add("_mine", 24, variant=AWKWARD, trainings=[first, second], pretrained=["maker/model"])
    run.add("_mine", 12, variant="plain", source="de", target="fr")
    run.add("later", 1, variant="plain", bundles=["steps/missing"])
    write_report(run.read())
    return run.folder


def rows(file):
    return list(csv.DictReader(file.read_text(encoding="utf-8-sig").splitlines()))


def test_the_page_is_one_file_also_for_half_a_run(written):
    page = html.parse(written / "report.html").getroot()
    words = page.body.text_content()
    assert "8 of its 9 systems are done" in words
    assert "first fr-de (steps/train.first): validation accuracy is 5% beside 55%" in words
    assert f"best system from fr to de is _mine via en ({AWKWARD})" in words
    assert "best system from de to fr is _mine via en (plain)" in words
    assert [line.text for line in page.xpath("//dd[@lang='fr']")][-1] == AWKWARD
    assert not page.xpath("//script")
    figures = list((written / "report").glob("*.pdf"))
    assert [link[:5] for _, _, link, _ in page.iterlinks()] == ["data:"] * len(figures)


def test_what_is_kept_is_in_the_rows_and_the_page_with_the_worst_lines(run):
    kept = {"numbers": {"score": 75, "lines": 4}, "tags": {"score": None, "lines": 0}}
    worst = [{"line": 3, "confidence": 0.125, "reasons": [AWKWARD]}]
    step = run.folder / run.add("mine", 20).tests["news"]
    (step / "fidelity.json").write_text(json.dumps({"kept": kept, "worst": worst}))
    write_report(results := run.read())
    assert [(row["numbers_kept"], row["tags_kept"]) for row in results.rows()] == [(75, None)]
    assert float(rows(run.folder / "report/fidelity.news.csv")[0]["Numbers (%)"]) == 75
    page = html.parse(run.folder / "report.html").getroot()
    [lines] = page.xpath("//details[starts-with(summary, 'The worst lines')]")
    assert [cell.text for cell in lines.iter("dd")] == [
        f"fr {AWKWARD}",
        AWKWARD,
        f"0.12; {AWKWARD}",
    ]


def test_a_method_has_one_colour_in_every_table_and_figure(written):
    page = html.parse(written / "report.html").getroot()
    swatches = {(s.tail.split()[0], s.get("style")[-7:].lower()) for s in page.find_class("swatch")}
    colours = dict(swatches)
    assert len(swatches) == len(colours) == len(set(colours.values())) == 4
    for image in page.iter("img"):
        svg = base64.b64decode(image.get("src").partition(",")[2])
        text = " ".join(etree.fromstring(svg).itertext())
        named = {method for method in colours if method in text}
        assert named == {method for method, colour in colours.items() if colour.encode() in svg}
        assert named


def test_systems_have_their_architecture_settings_and_time(written):
    (system,) = (row for row in rows(written / "report/systems.csv") if row["Stages"])
    wanted = ("Architecture", "Pretrained", "Training minutes", "Stages")
    assert [system[key] for key in wanted] == ["tiny", "maker/model", "2.0", "#1 #2"]
    stages = rows(written / "report/stages.csv")
    assert [(row["#"], row["learning_rate"]) for row in stages] == [("1", "0.0004"), ("2", "0.01")]
    words = html.parse(written / "report.html").getroot().body.text_content()
    assert (words.count("muon"), words.count("0.0004")) == (1, 1)


def test_text_stays_text_in_each_format(written):
    assert rows(written / "report/inputs.csv")[0]["Input"] == "'" + AWKWARD
    markdown = (written / "report/scores.news.md").read_text(encoding="utf-8")
    rendered = html.fromstring(MarkdownIt().enable("table").render(markdown))
    assert (AWKWARD, 0) in [(cell.text, len(cell)) for cell in rendered.iter("td")]
    assert next(rendered.iter("strong")).text == "24.0 ± 1.9"
    latex = (written / "report/paper.news.tex").read_text()
    assert r"a\textbar{}b\_c \$x\^{}2\$ 50\% \textbackslash{}input\{f\}" in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_latex_table_compiles(written, tmp_path):
    body = "\n".join(file.read_text() for file in (written / "report").glob("*.tex"))
    head = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "all.tex").write_text(head + body + r"\end{document}")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout[-2000:]


def test_the_best_score_is_bold_and_only_significant_gains_are_marked(run):
    for method, bleu in {"alone": 10, "chain": 20, "level": 20.01, "best": 24, "worse": 5}.items():
        run.add(method, bleu)
    run.add("ceiling", 40)
    (standings,) = Standings.all_of(run.read())
    latex = score_tables.for_paper(score_tables.scores(standings)).latex()
    head, *lines = (line.split(" & ") for line in latex.splitlines() if " & " in line)
    assert head == ["Method", "BLEU", "chrF", r"TER \\"]
    found = {
        method: {" ".join(re.findall(r"textbf|(?<!phantom{\\)\bd?dag", cell)) for cell in cells}
        for method, *cells in lines
    }
    assert found == {  # each the same in all three metrics, although a lower TER is better
        **{method: {""} for method in ("alone", "worse", "ceiling")},
        **{method: {"dag"} for method in ("chain", "level")},
        "best": {"textbf dag ddag"},
    }


def test_removing_a_report_leaves_the_users_files(written, tmp_path):
    copy = shutil.copytree(written, tmp_path / "copy")
    (mine := copy / "report/scores.final.tex").write_text("my own")
    remove_report(copy)
    assert list(copy.glob("report*")) + list(copy.glob("report/*")) == [copy / "report", mine]


def test_a_run_with_nothing_done_or_nothing_to_score_has_a_report(run):
    system = run.add("mine", 20, tests={}, valid=None)
    write_report(run.read())
    assert "there are no test scores" in (run.folder / "report.html").read_text()
    shutil.rmtree(run.folder / system.bundles[0])
    shutil.rmtree(run.folder / system.text)
    write_report(run.read())
    assert "No system is done yet" in (run.folder / "report.html").read_text()
