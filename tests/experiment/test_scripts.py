"""`fairseq-pivot prepare`, and the scripts in shell/ that start from it."""

from pathlib import Path

import pytest
from runs import results, run
from toy import call, same, weights

SHELL = Path(__file__).parents[2] / "shell"


def prepare(config, out, *overrides, **options):
    return call("fairseq-pivot", "prepare", config, "--out", out, *overrides, **options)


def test_a_second_prepare_replaces_its_own_files_and_never_the_users(config, tmp_path):
    prepare(config, tmp_path, "pivot_sizes=200")
    (mine := tmp_path / "segmented/mine.txt").write_text("my own")
    prepare(config, tmp_path, "pivot_sizes=100", "data.source_target=null")
    assert (tmp_path / "segmented/train.fr-en.fr").read_text().count("\n") == 100
    assert not (tmp_path / "segmented/train.fr-de.fr").exists()
    assert mine.read_text() == "my own"

    (edited := tmp_path / "settings.sh").write_text(edited.read_text() + "MINE=1\n")
    assert "settings.sh is in the way" in prepare(config, tmp_path, "pivot_sizes=200", fails=True)
    assert edited.read_text().endswith("MINE=1\n")
    assert (tmp_path / "segmented/train.fr-en.fr").read_text().count("\n") == 100


@pytest.mark.slow
def test_the_scripts_train_the_same_models_and_start_again_after_a_change(config, tmp_path):
    out = tmp_path / "l'été"
    prepare(config, out)
    run(config, tmp_path / "run", "methods=[merge, stepwise]")
    for method, row in results(tmp_path / "run").items():
        call(SHELL / f"{method}.sh", out)
        scripted = weights(out / "checkpoints" / method / "checkpoint_best.pt")
        assert same(scripted, weights(tmp_path / "run" / row["models"][0] / "model.pt"))

    prepare(config, out, "training.stages.finetune.max_updates=30")
    for script in ("generate.sh", "interactive.sh"):
        assert "has not been trained on" in call(SHELL / script, out, "merge", fails=True)
    call(SHELL / "merge.sh", out)
    (old,) = (out / "checkpoints").glob("*.old-*")  # and both parents are kept
    assert not same(*(weights(f / "checkpoint_best.pt") for f in (old, old.with_name("merge"))))


@pytest.mark.slow
def test_the_combined_script_learns_to_translate_with_no_direct_pairs(config, tmp_path):
    learns = ["training.max_updates=300", "training.dropout=0.05", "subwords.size=1000"]
    learns.append("training.stages.cooldown={}")
    prepare(config, tmp_path, "data.source_target=null", "data.valid=null", *learns)
    call(SHELL / "combined.sh", tmp_path)
    assert "BLEU" in call(SHELL / "generate.sh", tmp_path, "combined")
    (tests,) = tmp_path.glob("steps/split.*/text/test")
    generated = tmp_path / "generated/combined.toy.de"
    assert float(call("sacrebleu", tests / "toy.de", "-i", generated, "-b")) > 30
    source = (tests / "toy.fr").read_text().splitlines()
    typed = call(SHELL / "interactive.sh", tmp_path, "combined", input="\n".join(source[:12]))
    assert typed.splitlines()[-12:] == generated.read_text().splitlines()[:12]
