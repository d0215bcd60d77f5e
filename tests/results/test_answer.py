"""The report says what the numbers bear out."""

import random

import numpy as np
import pytest
from written_runs import draws, log_text

from fairseq_pivot.demo.grammar import sentences
from fairseq_pivot.evaluation.scores import gather_statistics
from fairseq_pivot.evaluation.significance import paired_bootstrap, resample
from fairseq_pivot.experiment.results import selection
from fairseq_pivot.experiment.results.reader import Scored
from fairseq_pivot.experiment.results.report import answer
from fairseq_pivot.experiment.results.report.curves import Curves
from fairseq_pivot.experiment.results.report.intervals import estimate
from fairseq_pivot.experiment.results.report.standings import Standings


def said(run):
    found = Standings.all_of(run.read())
    best = selection.best_setup(found[0].groups)
    return " ".join(line for standings in found for line in answer.statements(standings, best))


def scored(bleu, resampled):
    return Scored({"bleu": bleu}, {"bleu": list(resampled)}, {}, "", 500)


def test_one_seed_gives_the_p_value_of_score_and_more_seeds_widen_it():
    references, luck = [text.de for text in sentences(60)], random.Random(1)
    systems = [
        [" ".join(w for w in line.split() if luck.random() > loss) for line in references]
        for loss in (0.2, 0.16)
    ]
    expected = paired_bootstrap(systems, [references], "de", ["bleu"], 1)
    counted = [gather_statistics(s, [references], "de", ["bleu"], 1)["bleu"] for s in systems]
    first, second = (scored(c.score, resample([c])[0].round(3)) for c in counted)  # as stored
    gain = estimate([second], "bleu", minus=[first])
    assert 0.002 < gain.p_value == expected[1]["bleu"].p_value
    assert estimate([first], "bleu").margin == pytest.approx(expected[0]["bleu"].margin, abs=1e-3)

    def with_seeds(spread):
        bleu, resampled = second.scores["bleu"], np.array(second.resamples["bleu"])
        seeds = [scored(bleu + shift, resampled + shift) for shift in (-spread, 0, spread)]
        return estimate(seeds, "bleu", minus=[first])

    same, wider, widest = map(with_seeds, (0, 5, 15))
    assert gain.p_value == same.p_value < wider.p_value < widest.p_value
    assert gain.margin == pytest.approx(same.margin)
    assert same.margin < wider.margin < widest.margin


def test_the_order_of_two_systems_does_not_change_the_p_value():
    one, other = ([scored(b, draws(b, n)) for b in (20, 21, 22 + n)] for n in (0, 1))
    assert estimate(one, "bleu", other).p_value == estimate(other, "bleu", one).p_value


def test_intervals_hold_the_truth_in_about_19_of_20_experiments():
    luck, held = np.random.default_rng(1), 0
    for _ in range(300):
        better, worse = (
            [scored(bleu, draws(bleu, mean)) for bleu in luck.normal(mean, 0.5, 3)]
            for mean in (21, 20)
        )
        gain = estimate(better, "bleu", minus=worse)
        held += gain.low <= 1 <= gain.high
        assert gain.is_significant or gain.low < 0.05
    assert 0.92 < held / 300 < 0.99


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
def test_levelled_off_needs_an_interval_that_rules_out_a_useful_gain(run, smaller, larger, verdict):
    for size, scores in ((400, smaller), (800, larger)):
        for seed, bleu in enumerate(scores):
            run.add("mine", bleu, size, seed=seed)
    assert f"pairs: {verdict}." in said(run)


def test_a_gain_is_for_one_doubling(run):
    run.add("mine", 20, 100)
    run.add("mine", 23, 400)
    assert "gave +1.5 ±" in said(run)


def test_the_best_is_chosen_on_validation_text_and_compared_on_the_same_text(run):
    run.add("alone", 10)
    run.add("ceiling", 40)
    run.add("chain", 5, 50)
    run.add("chain", 20.02, valid_bleu=19)
    run.add("mine", 20, valid_bleu=21)
    text = said(run)
    assert "It scores 20.0 ± 1.9 BLEU" in text
    assert "10.0 ± 0.1 above alone: significant over sentences, with one seed" in text
    assert "0.0 ± 0.1 below chain: not significant" in text


def test_with_no_validation_text_each_method_is_compared_and_none_is_the_best(run):
    run.add("chain", 20, valid=None)
    run.add("mine", 23, valid=None)
    assert "direct pairs scores 23.0 ± 1.9 BLEU. That is 3.0 ± 0.1 above chain: sig" in said(run)


def test_a_few_test_lines_give_no_verdict(run):
    run.lines = 9
    run.add("chain", 20)
    run.add("mine", 35)
    assert "15.0 above chain, but the test set is too short to tell" in said(run)


def test_validation_text_says_which_pivot_is_worth_most(run):
    run.add("chain", 15, 900, pivots=["en"])
    run.add("chain", 14, 300, pivots=["es"], valid_bleu=16)
    run.add("mine", 20, 900, pivots=["en", "es"])
    text = said(run)
    assert "6.0 ± 0.1 above chain via es" in text
    assert "worth most is es, judged by chain on validation text" in text
    assert "chain via es is 1.0 ± 0.1 below chain via en" in text


def test_a_variant_is_compared_with_its_own_baseline_and_with_the_first_variant(run):
    for variant, alone, mine in (("plain", 10, 20), ("wide", 8, 22)):
        run.add("alone", alone, variant=variant, text=run.text(variant))
        run.add("mine", mine, variant=variant, text=run.text(variant))
    text = said(run)
    assert "14.0 ± 0.1 above alone (wide)" in text
    assert "mine (wide) is 2.0 ± 0.1 above mine (plain)" in text


def test_scores_on_different_text_are_never_compared(run):
    run.add("mine", 20, variant="a")
    run.add("mine", 30, variant="b", text=run.text("b", valid="easier"))
    run.add("mine", 40, variant="c", text=run.text("c", test="easier"), valid_bleu=10)
    run.add("mine", 50, variant="a", source="de", target="fr")
    found = Standings.all_of(run.read())
    assert {s.name: [setup.variant for setup in s.groups] for s in found} == {
        "news": ["a", "b"],
        "news@2": ["c"],
        "news@de-fr": ["a"],
    }
    assert selection.best_setup(found[0].groups).variant == "a"


def test_a_pretrained_system_with_no_text_of_its_own_is_no_baseline(run):
    run.add("alone", 10)
    run.add("chain", 15)
    run.add("public", 30, 0, direct_size=0, pretrained=["maker/model"])
    text = said(run)
    assert "20.0 ± 0.1 above alone" in text
    assert "15.0 ± 0.1 above chain" in text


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
    (log := tmp_path / "log.txt").write_text(log_text(train, valid))
    found = Curves.read(log).trouble
    assert found is None if trouble is None else trouble in found
