"""Each kind of subwords, from raw text through `run` to the bundle and to fairseq-interactive."""

import json

import pytest
from toy import SMALL, call

from fairseq_pivot import Translator
from fairseq_pivot.text.learning import learn_subwords
from fairseq_pivot.text.settings import SubwordSettings
from fairseq_pivot.text.subwords import load_subwords

PAIRS = [("un </s>", "eins </s>"), ("<unk> deux", "<unk> zwei"), ("trois@@ ici", "drei@@ hier")]
PAIRS += [(f"{fr} et {fr}", f"{de} und {de}") for fr, de in [("un", "eins"), ("deux", "zwei")]]
FLAGS = list(map(str, SMALL))


def run(folder, subwords, valid=("un deux", "eins zwei"), **options):
    def table(name, rows):
        (folder / name).write_text("".join(f"{a}\t{b}\n" for a, b in rows), encoding="utf-8")
        return name

    config = {
        "languages": {"source": "fr", "pivot": "en", "target": "de"},
        "data": {
            "source_pivot": table("fr-en.tsv", [("oui", "yes")]),
            "pivot_target": table("en-de.tsv", [("yes", "ja")]),
            "source_target": table("fr-de.tsv", PAIRS),
            "valid": table("valid.tsv", [valid]),
            "test": table("test.tsv", [("deux un", "zwei eins")]),
        },
        "methods": "direct",
        "subwords": subwords,
        "training": {"max_updates": 150, "validate_every": 150, "dropout": 0, "flags": FLAGS},
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    return call("fairseq-pivot", "run", "config.yaml", "--out", "run", cwd=folder, **options)


@pytest.mark.parametrize(
    "subwords",
    [{"model": "mine"}, {"kind": "subword_nmt"}, {"kind": "fastbpe", "model": "codes"}],
    ids=["the user's SentencePiece model", "subword_nmt", "fastbpe with the user's codes"],
)
def test_special_symbols_are_learnt_as_plain_text(subwords, tmp_path):
    if subwords.get("kind") == "fastbpe":
        pytest.importorskip("fastBPE")
    (tmp_path / "codes").write_text("@ @</w> 9\n< / 8\n</ s 7\n</s ></w> 6\nu n 5\ne t 4\n")
    (tmp_path / "text").write_text("\n".join(map(" ".join, PAIRS * 20)))
    learn_subwords([tmp_path / "text"], tmp_path / "mine", SubwordSettings(size=60), seed=1)
    run(tmp_path, subwords)
    [result] = json.loads((tmp_path / "run/results.json").read_text())
    bundle = tmp_path / "run" / result["models"][0]
    model = load_subwords(bundle / "source_subwords")
    assert model.kind == subwords.get("kind", "sentencepiece")

    sources, references = map(list, zip(*PAIRS, strict=True))
    # Translator takes the first two sources' symbols for tags, and carries them past the model.
    closing, opening, *others = Translator(bundle).translate(sources)
    assert closing.endswith("</s>") and opening.startswith("<unk>")
    assert others == references[2:]
    typed = call(
        *("fairseq-interactive", bundle, "--path", bundle / "model.pt", *model.fairseq_flags()),
        *("-s", "fr", "-t", "de", "--cpu", "--buffer-size", 99, "--batch-size", 99),
        input="\n".join(sources),
    )
    assert [line.split("\t")[2] for line in typed.splitlines() if line[:2] == "D-"] == references


def test_unknown_validation_text_stops_the_run_before_training(tmp_path):
    printed = run(tmp_path, {}, valid=("Это не французский", "eins zwei drei"), fails=True)
    assert "never occur in the training text" in printed
    assert not list(tmp_path.rglob("*.pt"))
