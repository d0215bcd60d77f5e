"""`fairseq-pivot run`, from raw text to scores."""

import json
import shutil
import signal
import subprocess

import pytest
from runs import results, run, running, wait_for
from toy import call, same, weights

from fairseq_pivot import Translator

LEARNS = [
    *("training.max_updates=300", "training.learning_rate=0.01", "training.dropout=0.05"),
    *("training.stages.finetune={max_updates: 150, dropout: 0.2}", "subwords.size=1000"),
    "training.stages.direct={max_updates: 150, dropout: 0.2}",
]


def to_do(config, out, *overrides):
    lines = run(config, out, "--dry-run", *overrides).splitlines()
    return {line.split()[-1].rsplit(".", 1)[0] for line in lines if line.startswith("  to do")}


@pytest.fixture(scope="session")
def finished(once, config):
    def build(folder):
        output = run(config, folder / "Mes données (l'été)", *LEARNS)
        (folder / "output.txt").write_text(output)

    return once("finished", build) / "Mes données (l'été)"


@pytest.fixture
def moved(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "moved")


def test_transfer_beats_direct(finished):
    bleu = {method: row["bleu"] for method, row in results(finished).items()}
    assert list(bleu) == ["direct", "cascade", "merge", "stepwise"]
    assert bleu["direct"] > 5
    assert min(bleu["merge"], bleu["stepwise"]) > bleu["direct"] + 10
    assert bleu["cascade"] > 70


def test_the_output_says_what_was_picked_and_ends_with_a_table(finished, toy_text):
    output = (finished.parent / "output.txt").read_text()
    assert "Model: compact, chosen for this data and hardware" in output
    assert "frozen_encoder en-de: 300 updates of 512 tokens" in output
    assert "source: " + (toy_text / "test.fr").read_text().splitlines()[0] in output
    for method, row in results(finished).items():
        assert [method, f"{row['bleu']:.1f}"] in [line.split()[:2] for line in output.splitlines()]


def test_results_are_sacrebleus_for_what_the_moved_models_say(moved, toy_text):
    source = (toy_text / "test.fr").read_text().splitlines()
    for method, row in results(moved).items():
        hypotheses = moved / row["hypotheses"]
        translator = Translator(*(moved / bundle for bundle in row["models"]))
        assert translator.translate(source) == hypotheses.read_text().splitlines()
        metrics = ("-m", "bleu", "chrf", "ter", "-w", 4, "-f", "json")
        expected = json.loads(call("sacrebleu", toy_text / "test.de", "-i", hypotheses, *metrics))
        for key, theirs in zip(("bleu", "chrf", "ter"), expected, strict=True):
            assert row[key] == pytest.approx(theirs["score"], abs=1e-4)
            assert theirs["signature"] in row["signature"]
        sizes = (0 if method == "direct" else 2500, 150, 1, "toy")
        assert (row["pivot_size"], row["direct_size"], row["seed"], row["test"]) == sizes
        assert len(row["models"]) == 1 + (method == "cascade")
        assert (row["zero_shot_bleu"] is None) == (method in ("direct", "cascade"))
        assert row["valid_bleu"] > 0


def test_methods_share_stages_and_the_frozen_encoder_is_its_parents(finished):
    stages = {path.parent.name.split(".")[1]: path for path in finished.glob("steps/train.*/*.pt")}
    assert len(list(finished.glob("steps/train.*/*.pt"))) == 6
    assert same(*(weights(stages[name], "encoder") for name in ("source_pivot", "frozen_encoder")))


def test_a_second_run_does_only_what_is_missing_or_changed(config, moved, toy_text, tmp_path):
    before = results(moved)
    assert "0 of 33 steps to do" in run(config, moved, *LEARNS)

    shutil.rmtree(moved / before["direct"]["models"][0])
    expected = {"model.direct.fr-de", "score.direct.valid", "score.direct.toy"}
    assert to_do(config, moved, *LEARNS) == expected
    run(config, moved, *LEARNS)
    assert results(moved) == before

    changed = to_do(config, moved, *LEARNS, "training.stages.finetune.max_updates=9")
    assert {name for name in changed if name.startswith("train")} == {"train.finetune.fr-de"}

    text = shutil.copytree(toy_text, tmp_path / "text")
    assert not to_do(config, moved, *LEARNS, f"data.root={text}")
    english = text / "train.fr-en.en"
    english.write_text(english.read_text().replace("girl", "lass", 1))
    changed = to_do(config, moved, *LEARNS, f"data.root={text}")
    assert "train.source_pivot.fr-en" in changed
    assert not any("direct" in name for name in changed)


def test_the_report_is_rebuilt_from_a_moved_run_and_leaves_out_what_is_gone(moved):
    before, best = (moved / "report.html").read_bytes(), results(moved)["cascade"]
    assert f"It scores {best['bleu']:.1f} ±".encode() in before
    (mine := moved / "report/mine.tex").write_text("my own")
    call("fairseq-pivot", "report", moved)
    assert (moved / "report.html").read_bytes() == before

    shutil.rmtree(moved / best["models"][0])
    call("fairseq-pivot", "report", moved)
    assert "3 of its 4 systems are done" in (moved / "report.html").read_text()
    assert "cascade" not in (moved / "report/scores.toy.csv").read_text()
    assert not (moved / "report/training.cascade.pdf").exists()
    assert mine.exists()
    assert "no run has begun" in call("fairseq-pivot", "report", moved / "steps", fails=True)


def test_with_no_direct_text_models_are_built_and_nothing_is_scored(config, toy_text, tmp_path):
    nothing = [f"data.{key}=null" for key in ("source_target", "valid", "test")]
    output = run(config, tmp_path, *nothing, "methods=[direct, stepwise]", "training.schedule=noam")
    assert "`direct` is left out" in output
    assert "Nothing is scored, because there is no fr-de test text" in output
    (row,) = results(tmp_path).values()
    assert (row["method"], row["bleu"], row["direct_size"]) == ("stepwise", None, 0)
    translator = Translator(tmp_path / row["models"][0])
    assert (translator.source_lang, translator.target_lang) == ("fr", "de")


def test_a_sweep_plans_each_system_once(config, tmp_path):
    sweep = ["pivot_sizes=[0, 100, 200]", "seeds=[1, 2]", "methods=[direct, stepwise]"]
    plan = run(config, tmp_path, "--dry-run", *sweep)
    assert (plan.count(" train.direct."), plan.count(" train.finetune.")) == (2, 4)
    assert plan.count(" subwords.pivot.") == 4


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("methods=[stepwize]", "did you mean 'stepwise'?"),
        ("data.source_pivot=missing", "missing"),
        ("training.stages.fine_tune.effort=2", "did you mean 'finetune'?"),
        ("data.pivot_target=null", "data.pivot_target must name the en-de corpus"),
        ("data.tests=x", "did you mean 'test'?"),
        ("pivot_sizes=[9000]", "9,000 is more than the 2,499 fr-en training pairs"),
    ],
)
def test_a_bad_config_gets_a_short_message_before_any_training(config, tmp_path, override, message):
    output = run(config, tmp_path, override, fails=True)
    assert message in output.splitlines()[-1]
    assert "Traceback" not in output
    assert not list(tmp_path.glob("steps/train.*"))


def test_a_mistyped_flag_of_a_late_stage_is_found_before_any_training(config, tmp_path):
    output = run(config, tmp_path, "training.stages.finetune.flags=--no-such-flag", fails=True)
    assert "the flags of finetune: error: unrecognized arguments: --no-such-flag" in output
    assert not list(tmp_path.glob("steps/train.*"))


def test_replaying_a_finished_stage_keeps_its_model(moved):
    (folder,) = moved.glob("steps/train.direct.*")
    before = weights(folder / "checkpoint_best.pt")
    assert "Loaded checkpoint" in call(folder / "command.sh")
    assert same(weights(folder / "checkpoint_best.pt"), before)


def test_a_stage_begun_on_a_gpu_starts_again_on_a_cpu_and_loses_nothing(config, moved):
    before = results(moved)
    (folder,) = moved.glob("steps/train.direct.*")
    (folder / "command.sh").write_text("fairseq-train --fp16")
    (folder / "done.json").unlink()
    shutil.rmtree(moved / before["direct"]["models"][0])
    assert "cannot resume across a CPU and a GPU" in run(config, moved, *LEARNS)
    assert len(list(moved.glob("steps/train.direct.*/checkpoint_best.pt"))) == 2
    assert results(moved) == before


def test_a_failed_step_shows_its_log_and_spares_the_others(config, moved):
    output = run(
        config,
        moved,
        *LEARNS,
        "training.stages.direct.flags=--encoder-attention-heads 7",
        fails=True,
    )
    assert "embed_dim must be divisible by num_heads" in output
    assert "error: train.direct.fr-de failed" in output
    assert list(results(moved)) == ["cascade", "merge", "stepwise"]


def test_a_killed_run_goes_on_to_the_same_model(config, tmp_path):
    flags = ["methods=direct", "training.max_updates=300", "training.validate_every=20"]
    out = tmp_path / "killed"
    with running(config, out, *flags, stderr=subprocess.PIPE) as interrupted:
        wait_for(lambda: list(out.glob("steps/train.*/log.txt")))
        interrupted.send_signal(signal.SIGINT)
        assert b"Traceback" not in interrupted.communicate()[1]
    with running(config, out, *flags) as first:
        wait_for(lambda: list(out.glob("steps/train.*/checkpoint_last.pt")))
        first.send_signal(signal.SIGSTOP)
        refusal = run(config, out, *flags, fails=True)
    assert "another run is using" in refusal

    for folder in (out, tmp_path / "unbroken"):
        run(config, folder, *flags)
    assert "Loaded checkpoint" in next(out.glob("steps/train.*/log.txt")).read_text()
    models = [
        next(f.glob("steps/train.*/checkpoint_best.pt")) for f in (out, tmp_path / "unbroken")
    ]
    assert same(*map(weights, models))
