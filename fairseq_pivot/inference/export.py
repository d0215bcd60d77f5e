"""From checkpoints to a bundle."""

import argparse
import math
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import shown_path
from fairseq_pivot.inference import bundle, export_pretrained
from fairseq_pivot.inference.shortlist import count_pieces, write_shortlist
from fairseq_pivot.inference.subword_check import fits_dictionary, fits_text, has_further_merges
from fairseq_pivot.inference.words import write_words
from fairseq_pivot.models.families import LSTM, TRANSFORMER, family_of
from fairseq_pivot.models.reversal import as_bidirectional
from fairseq_pivot.pretrained.network import Weights, tie_equal_tables
from fairseq_pivot.text.marks import SPECIALS
from fairseq_pivot.text.subwords import Subwords, load_subwords
from fairseq_pivot.transfer.checkpoint import RECORD_KEY, SIDES, Checkpoint, Record
from fairseq_pivot.transfer.pretrained import description_in

# With no training text to measure, assume ordinary sentences and a wordy target language.
USUAL_LONGEST_SENTENCE = 100
USUAL_LENGTH_RATIO = 1.5


def export_bundle(
    checkpoints: Sequence[Path],
    out: Path,
    source_subwords: Path | None = None,
    target_subwords: Path | None = None,
    provenance: Mapping[str, Any] | None = None,
    training_text: tuple[Path, Path] | None = None,
    earlier_source_texts: Sequence[Path] = (),
) -> None:
    """Write the bundle `out` from the mean of `checkpoints`, whole or not at all.

    `training_text` is the segmented source and target text. It gives the bundle a shortlist, and
    tells which words and how long a sentence the model knows. An encoder from a parent also knows
    those of earlier stages: `earlier_source_texts` is their segmented source text.

    The checkpoint of a public model holds its subwords, and gets no shortlist.
    """
    with bundle.drafted(out) as draft:
        checkpoint, record, weights = _average(checkpoints)
        history = {
            "training": checkpoint.stage,
            "checkpoints": [path.name for path in checkpoints],
            **(provenance or {}),
        }
        if checkpoint.is_pretrained:
            _write_fine_tuned(record, weights, draft, history, training_text)
            return
        if not (source_subwords and target_subwords):
            raise PivotError("Name the subword model of the training text with --subwords.")
        source, target = record["source_lang"], record["target_lang"]
        symbols = record["symbols"]
        options = _stock_options(checkpoint)
        if checkpoint.options("model").get("reverse_source"):
            weights = as_bidirectional(weights, options)
        engine = bundle.ENGINE if options["arch"] == TRANSFORMER.name else "fairseq"
        models = load_subwords(source_subwords), load_subwords(target_subwords)
        _write_vocabularies(record, models, draft)
        # This is only likely, so it is not held against a caller who knows where the model is from.
        for model, side in zip(models, SIDES, strict=True):
            if not (training_text or provenance) and has_further_merges(model, symbols[side]):
                raise PivotError(
                    f"{shown_path(model.path)} seems larger than this checkpoint's subword model. "
                    "Give the one of its training; if this is it, add --training-text."
                )
        task = {"source_lang": source, "target_lang": target}
        task |= {key: options[key] for key in ("max_source_positions", "max_target_positions")}
        # Plain values only: torch's safe loader reads this with no allow-list, so with no plugin.
        stock = {
            "args": None,
            "cfg": {"model": options, "task": {"_name": "translation", "data": ".", **task}},
            "model": weights,
            "task_state": {RECORD_KEY: record},
            "optimizer_history": [{"num_updates": checkpoint.updates, "lr_scheduler_state": {}}],
            "extra_state": {},
        }
        torch.save(stock, draft / bundle.CHECKPOINT)
        if engine == bundle.ENGINE:
            _convert(weights, options | task, draft, draft.with_name("convertible.pt"))

        longest, ratio = USUAL_LONGEST_SENTENCE, USUAL_LENGTH_RATIO
        if training_text:
            counts = count_pieces(training_text, symbols["encoder"], symbols["decoder"])
            for model, text, side in zip(models, training_text, SIDES, strict=True):
                if not fits_text(model, text, symbols[side]):
                    raise PivotError(
                        f"{shown_path(model.path)} is not the subword model that split "
                        f"{shown_path(text)}. Give the one of this checkpoint's training."
                    )
            if engine == bundle.ENGINE:
                inherited = "decoder" in record["parents"]
                write_shortlist(*counts, symbols["encoder"], symbols["decoder"], inherited, draft)
            source_lengths, target_lengths = (side.sum(axis=1) for side in counts)
            longest = _longest_usual(source_lengths)
            if "encoder" in record["parents"] and not earlier_source_texts:
                longest = max(longest, USUAL_LONGEST_SENTENCE)
            else:
                write_words(models[0], [training_text[0], *earlier_source_texts], draft)
            ratio = round(float(target_lengths.sum() / source_lengths.sum()), 3)
        for text in earlier_source_texts:
            with text.open("rb") as lines:
                longest = max(longest, _longest_usual([len(line.split()) for line in lines] or [0]))
        bundle.Manifest(
            source_lang=source,
            target_lang=target,
            max_source_pieces=min(longest, options["max_source_positions"] - 1),
            max_target_pieces=options["max_target_positions"] - 1,
            length_ratio=ratio,
            engine=engine,
            provenance={
                "architecture": checkpoint.arch,
                "versions": {p: version(p) for p in ("fairseq-pivot", "torch", "ctranslate2")},
                **history,
            },
        ).write(draft)


def _write_fine_tuned(
    record: Record,
    tensors: dict[str, torch.Tensor],
    draft: Path,
    provenance: Mapping[str, Any],
    training_text: tuple[Path, Path] | None,
) -> None:
    """The bundle of a fine-tuned public model, whose checkpoint holds its subwords."""
    description, ratio = description_in(record), export_pretrained.LENGTH_RATIO
    if training_text:
        source, target = count_pieces(training_text, description.pieces, description.pieces)
        ratio = round(float(target.sum() / source.sum()), 3)
    weights = Weights(description, tie_equal_tables(tensors))
    languages = record["source_lang"], record["target_lang"]
    export_pretrained.write_pretrained(weights, *languages, draft, provenance, ratio)


def _longest_usual(lengths: ArrayLike) -> int:
    """The length that all but one sentence in a thousand stay within."""
    return math.ceil(np.percentile(np.asarray(lengths), 99.9))


def _average(paths: Sequence[Path]) -> tuple[Checkpoint, Record, dict[str, torch.Tensor]]:
    """The checkpoint that was trained longest, its record, and the mean weights in fp32."""
    if not paths:
        raise PivotError("Name at least one checkpoint to export.")
    latest = first = Checkpoint.read(paths[0])
    record = first.record
    if record is None:
        raise PivotError(
            f"{first.path} was not trained with --task pivot_transfer, so it holds no dictionaries."
        )
    # In double precision the mean of equal tensors is exact, so a frozen part stays bit for bit.
    totals = dict(first.state["model"])
    if len(paths) > 1:
        totals = {name: tensor.double().clone() for name, tensor in totals.items()}
    for other in map(Checkpoint.read, paths[1:]):
        if _identity(other) != _identity(first):
            raise PivotError(
                f"{other.path} and {first.path} differ in languages, dictionaries or size. "
                "Only checkpoints of one training can be averaged."
            )
        for name, tensor in other.state["model"].items():
            totals[name] += tensor
        latest = max(latest, other, key=lambda checkpoint: checkpoint.updates)
    means: dict[int, torch.Tensor] = {}  # by address, so that tied weights stay one tensor
    weights = {}
    for name, tensor in first.state["model"].items():
        weights[name] = means.setdefault(tensor.data_ptr(), (totals[name] / len(paths)).float())
        if not name.endswith("._float_tensor") and not weights[name].isfinite().all():
            raise PivotError(f"{name} holds NaN or infinity: the training diverged.")
    return latest, record, weights


def _identity(checkpoint: Checkpoint) -> tuple[Any, ...]:
    shapes = {name: tensor.shape for name, tensor in checkpoint.state["model"].items()}
    record: Mapping[str, Any] = checkpoint.record or {}
    keys = "source_lang", "target_lang", "symbols", "pretrained_source"
    return shapes, *(record.get(key) for key in keys)


def _stock_options(checkpoint: Checkpoint) -> dict[str, Any]:
    """The options of fairseq's own model, with none of the plugin's and no path."""
    given, family = checkpoint.options("model"), family_of(checkpoint.arch)
    parser = argparse.ArgumentParser()
    family.model.add_args(parser)
    known = {name for name in vars(parser.parse_args([])) if not name.endswith("_path")}
    options = argparse.Namespace(**{k: given[k] for k in known if given.get(k) is not None})
    family.complete(options)
    task = checkpoint.options("task")
    positions = {k: task.get(k) or 1024 for k in ("max_source_positions", "max_target_positions")}
    own = {"criterion": "cross_entropy"} if family is LSTM else {}  # which its builder asks for
    return vars(options) | positions | own | dict.fromkeys(("_name", "arch"), family.name)


def _write_vocabularies(record: Record, models: Sequence[Subwords], draft: Path) -> None:
    """Each side's dictionary and subword model. They must fit, or the output would be nonsense."""
    symbols = record["symbols"]
    for subwords, language, side, folder in (
        (models[0], record["source_lang"], symbols["encoder"], bundle.SOURCE_SUBWORDS),
        (models[1], record["target_lang"], symbols["decoder"], bundle.TARGET_SUBWORDS),
    ):
        pieces = side[len(SPECIALS) :]
        joined = symbols["encoder"] == symbols["decoder"]
        if not fits_dictionary(models if joined else [subwords], pieces):
            raise PivotError(
                f"{shown_path(subwords.path)} is not the {language} subword model of this "
                "checkpoint: the dictionary has other pieces. Give the one of its training."
            )
        subwords.save(draft / folder)
        bundle.write_dictionary(draft, language, pieces)


def _convert(
    weights: dict[str, torch.Tensor], options: dict[str, Any], draft: Path, scratch: Path
) -> None:
    """CTranslate2's converter wants its options as a Namespace, in a checkpoint file."""
    from ctranslate2.converters import FairseqConverter

    torch.save(
        {"args": argparse.Namespace(task="translation", **options), "model": weights}, scratch
    )
    try:
        FairseqConverter(str(scratch), str(draft)).convert(str(draft / bundle.ENGINE))
    except ValueError as error:
        raise PivotError(f"CTranslate2 cannot run this model. {error}") from error
