"""The report says what the numbers bear out, and keeps users' text as text."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from lxml import html
from markdown_it import MarkdownIt

from fairseq_pivot.evaluation.report import answer
from fairseq_pivot.evaluation.report.curves import Curves
from fairseq_pivot.evaluation.report.findings import Findings, Point, Result, Scored, Training
from fairseq_pivot.evaluation.report.formats import Table
from fairseq_pivot.evaluation.report.intervals import estimate
from fairseq_pivot.evaluation.report.page import write_report

AWKWARD = '=1+1 <script>x</script> a|b_c $x^2$ 50% \\input{f} [l](u) *s* {{ 7 }} & "q"'
COMMON_LUCK = np.random.default_rng(0).normal(0, 1, 1000)  # of the sentences, for all systems


def result(
    method, pivot_size, bleu, seed=1, valid=None, own_luck=0.05, text=None, trainings=(), lines=500
):
    luck = np.random.default_rng([seed, pivot_size, len(method)]).normal(0, own_luck, 1000)
    scores = dict.fromkeys(("bleu", "chrf", "ter"), bleu)
    resamples = dict.fromkeys(scores, bleu + COMMON_LUCK + luck)
    scored = Scored(scores, resamples, {"bleu": "nrefs:1"}, text, lines)
    point = Point(method, pivot_size, 100)
    return Result(point, seed, valid or bleu, {"news": scored}, list(trainings), ["steps/m/bundle"])


def findings(results, **more):
    counts = {"inputs": [], "train": {}, "extra": {}, "notes": []}
    languages = {"source": "fr", "pivot": "en", "target": "de"}
    return replace(Findings(languages, results, len(results), [], {}, counts, {}), **more)


def seeds(method, size, scores):
    return [result(method, size, score, seed) for seed, score in enumerate(scores, 1)]


def said(*results):
    return " ".join(answer.statements(findings(list(results)).by_point(), "news"))


@pytest.mark.parametrize(
    ("smaller", "larger", "verdict"),
    [
        ([20.0, 20.1, 19.9], [20.1, 20.0, 20.05], "levelled off"),
        ([20.0, 20.1, 19.9], [22.0, 22.1, 21.8], "still gaining"),
        ([19.0, 21.0, 20.0], [19.1, 21.1, 20.0], "cannot tell"),
        ([1.0, 1.1, 0.9], [1.1, 1.0, 1.05], "BLEU is too low to tell"),
        ([22.48], [22.29], "one seed is too few to tell"),
    ],
)
def test_levelled_off_needs_an_interval_that_rules_out_a_useful_gain(smaller, larger, verdict):
    text = said(*seeds("stepwise", 400, smaller), *seeds("stepwise", 800, larger))
    assert f"pairs: {verdict}." in text


def test_a_gain_is_for_one_doubling():
    assert "gave +1.5 ±" in said(result("stepwise", 100, 20), result("stepwise", 400, 23))


def test_intervals_hold_the_truth_in_about_19_of_20_experiments():
    draw, held = np.random.default_rng(1), 0
    for _ in range(400):
        sides = [seeds("a", n, draw.normal(mean, 0.5, 3)) for n, mean in ((1, 21), (2, 20))]
        gain = estimate(sides[0], "news", minus=sides[1])
        held += gain.low <= 1 <= gain.high
        assert (gain.p_value < 0.05) == (gain.low > 0 or gain.high < 0)
    assert 0.92 < held / 400 < 0.99


def test_the_best_is_chosen_on_validation_text_and_compared_on_the_same_sentences():
    text = said(
        *(result("direct", 0, 10), result("upper_bound", 0, 40)),
        *(result("cascade", 100, 20.05, valid=19), result("combined", 100, 20, valid=21)),
    )
    assert "It scores 20.0 ± 1.9 BLEU" in text
    assert "10.0 ± 0.1 above direct: significant over sentences, with one seed" in text
    assert "below cascade: not significant" in text


def test_with_no_validation_text_each_method_is_compared_and_none_is_the_best():
    both = result("cascade", 100, 20), result("combined", 100, 23)
    text = said(*(replace(system, valid_bleu=None) for system in both))
    assert "direct pairs scores 23.0 ± 1.9 BLEU. That is 3.0 ± 0.1 above cascade: sig" in text


def test_a_few_test_lines_give_no_verdict():
    text = said(result("cascade", 100, 20, lines=9), result("combined", 100, 35, lines=9))
    assert "15.0 above cascade, but the test set is too short to tell" in text


def log(folder, train, valid):
    entries = [("train_inner", "", 20 * n, train, 9) for n in range(1, 11)]
    entries += [("valid", "valid_", 50 * n, *scores) for n, scores in enumerate(valid, 1)]
    lines = [
        f"t | INFO | {tag} | "
        + json.dumps({f"{p}num_updates": str(n), f"{p}accuracy": str(a), f"{p}ppl": str(ppl)})
        for tag, p, n, a, ppl in entries
    ]
    (folder / "log.txt").write_text("\n".join([*lines, lines[0][:40] + "}"]))
    return folder / "log.txt"


@pytest.mark.parametrize(
    ("train", "valid", "trouble"),
    [
        (60, [(40, 20), (50, 12), (49, 13)], None),
        (85, [(40, 20), (45, 25), (46, 30)], None),  # a small corpus
        (55, [(5.1, 900), (5.7, 800), (5.6, 850)], "6% beside 55% in training"),
        (55, [(90, 2), (95, 1.5)], "in the training text"),
        (60, [(50, 12), (49, 13), (48, 14)], "never improved"),
    ],
)
def test_a_validation_that_cannot_be_right_is_flagged(tmp_path, train, valid, trouble):
    found = Curves.read(log(tmp_path, train, valid)).trouble
    assert found is None if trouble is None else trouble in found


def test_text_stays_text_in_each_format():
    table = Table(
        "t", "T", ["Input", "Gain"], [[AWKWARD, estimate([result("a", 1, -2.0)], "news")]]
    )
    head, row = csv.reader(table.csv().splitlines())
    assert (head, row[:2]) == (["Input", "Gain", "Gain low", "Gain high"], ["'" + AWKWARD, "-2.0"])
    rendered = html.fromstring(MarkdownIt().enable("table").render(table.markdown()))
    assert [(cell.text, len(cell)) for cell in rendered.iter("td")] == [
        (AWKWARD, 0),
        ("-2.0 ± 1.9", 0),
    ]
    assert r"a\textbar{}b\_c \$x\^{}2\$ 50\% \textbackslash{}input\{f\}" in table.latex()


def test_the_page_is_one_file_also_for_half_a_run(tmp_path):
    (text := tmp_path / "text").write_text(AWKWARD + "\n")
    stage = Training("finetune fr-de", "steps/t", log(tmp_path, 55, [(5, 900)]), 61.0)
    results = [
        result(method, size, 20 + size / 100, text=text, trainings=[stage])
        for method, size in (
            ("direct", 0),
            ("upper_bound", 0),
            ("stepwise", 100),
            ("stepwise", 200),
        )
    ]
    found = findings(results, planned=9, trainings=[stage], tests={"news": (text, text)})
    found.counts["inputs"].append({"name": AWKWARD, "read": 2, "kept": 1, "dropped": {"empty": 1}})
    warnings = write_report(found, tmp_path / "report.html", tmp_path / "report")

    page = html.parse(tmp_path / "report.html").getroot()
    words = page.body.text_content()
    assert "4 of its 9 systems are done" in words
    assert warnings[0] in words
    assert words.count(AWKWARD) == 6  # source, reference, three methods, and the input's name
    assert not page.xpath("//script")
    assert [link[:5] for _, _, link, _ in page.iterlinks()] == ["data:"] * 6
    assert (
        "| stepwise | 200 | 100 | 1 | 22.0 ± 1.9 |"
        in (tmp_path / "report/scores.news.md").read_text()
    )
    assert len(list((tmp_path / "report").glob("*.pdf"))) == 6

    write_report(findings([], planned=9), tmp_path / "report.html", tmp_path / "report")
    assert "No system is done yet" in (tmp_path / "report.html").read_text()
