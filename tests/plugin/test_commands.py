"""The task and its architectures in each of fairseq's commands."""

import re
import shutil
import sys

import pytest
import sacrebleu
from toy import SMALL, TASK, call, logged, train

from fairseq_pivot.text.subwords import load_subwords
from fairseq_pivot.transfer.checkpoint import Checkpoint


def lines(path):
    return path.read_text(encoding="utf-8").splitlines()


def translations(output):
    found = (line[2:].split("\t") for line in output.splitlines() if line.startswith("D-"))
    return [text for _, _, text in sorted(found, key=lambda fields: int(fields[0]))]


@pytest.mark.parametrize(
    ("arch", "shape"),
    [
        ("pivot_transfer", (3, 256, 2048, 8, 0.3)),
        ("pivot_transfer_compact", (2, 160, 256, 4, 0.1)),
        ("pivot_transfer_tiny", (3, 128, 512, 4, 0.15)),
        ("pivot_transfer_base", (6, 512, 2048, 8, 0.1)),
    ],
)
def test_each_architecture_trains(toy, tmp_path, arch, shape):
    train(
        toy.fr_de,
        tmp_path,
        "--disable-validation",
        "--no-save-optimizer-state",
        arch=arch,
        updates=1,
    )
    options = Checkpoint.read(tmp_path / "checkpoint_last.pt").options("model")
    names = ("layers", "embed_dim", "ffn_embed_dim", "attention_heads")
    for side in ("encoder", "decoder"):
        assert (*(options[f"{side}_{name}"] for name in names), options["dropout"]) == shape
        assert options[f"{side}_normalize_before"]


def test_validate_gives_the_score_that_training_saw(toy, fr_en):
    log = call(
        *("fairseq-validate", toy.fr_en, *TASK, "--path", fr_en),
        *("--max-tokens", 2000, "--log-format", "json"),
        cold=True,
    )
    scores = logged(log, "valid")[-1]
    best = Checkpoint.read(fr_en).record["best_score"]
    assert float(scores["valid_loss"]) == pytest.approx(best, abs=0.0011)
    assert float(scores["valid_accuracy"]) > 80
    assert float(scores["valid_bsz"]) == 60  # stock fairseq leaves out the longest four


def test_generate_and_interactive_give_the_same_raw_text(toy, fr_en, tmp_path):
    flags = [*TASK, "--path", fr_en, *load_subwords(toy.subwords).fairseq_flags()]
    generated = translations(call("fairseq-generate", toy.fr_en, *flags, cold=True))
    assert sacrebleu.corpus_bleu(generated, [lines(toy.text / "test.en")]).score > 60

    # The checkpoint brings its dictionaries, and input is normalised as in training.
    typed = "\n".join(lines(toy.text / "test.fr")).replace("é", "e\u0301").replace(" ", "\u00a0 ")
    output = call("fairseq-interactive", tmp_path, *flags, "--buffer-size", 99, input=typed)
    assert translations(output) == generated


def test_from_pretrained_needs_only_the_checkpoint(toy, fr_en, tmp_path):
    shutil.copy(fr_en, tmp_path / "model.pt")
    program = f"""
import fairseq_pivot.tasks
from fairseq.models.transformer import TransformerModel

pieces = {str(load_subwords(toy.subwords).path)!r}
model = TransformerModel.from_pretrained(".", bpe="sentencepiece", sentencepiece_model=pieces)
print(model.translate("La fille cherche un livre."))
"""
    output = call(sys.executable, "-c", program, cwd=tmp_path)
    assert "The girl seeks a book." in output.splitlines()


def test_text_binarized_with_another_dictionary_is_refused(shuffled, fr_en):
    log = call("fairseq-generate", shuffled, *TASK, "--path", fr_en, fails=True)
    assert "trained with another dictionary" in log


def test_a_checkpoint_with_bleu_meters_loads_safely(toy, fr_en, tmp_path):
    flags = ["--encoder-checkpoint", fr_en, "--decoder-checkpoint", fr_en, "--eval-bleu"]
    flags += ["--best-checkpoint-metric", "bleu", "--maximize-best-checkpoint-metric"]
    train(toy.fr_en, tmp_path, *flags)
    log = train(toy.fr_en, tmp_path, *flags, updates=5)
    assert "Loaded checkpoint" in log
    assert Checkpoint.read(tmp_path / "checkpoint_last.pt").record["best_score"] > 50


def test_an_empty_data_folder_is_named(tmp_path):
    assert "holds no dictionaries" in train(tmp_path, tmp_path / "out", *SMALL, fails=True)


def test_preprocess_writes_what_stock_fairseq_does(toy, tmp_path):
    flags = ["-s", "fr", "-t", "de", "--trainpref", toy.fr_de / "train.fr-de"]
    flags += ["--srcdict", toy.fr_de / "target", "--tgtdict", toy.fr_de / "target"]
    logs, files = [], []
    for name, task in {"stock": [], "ours": TASK, "two": [*TASK, "--workers", 2]}.items():
        log = call("fairseq-preprocess", *task, *flags, "--destdir", tmp_path / name, cold=True)
        logs.append(re.findall(r"\d+ sents, .* replaced", log))
        files.append({file.name: file.read_bytes() for file in (tmp_path / name).glob("train.*")})
    assert logs[0] == logs[1] == logs[2]
    assert " 0.0%" not in logs[0][0]  # French has pieces that German lacks
    assert files[0] == files[1] == files[2]
    assert len(files[0]) == 4
