"""Copying one parent's encoder and another's decoder into a new model."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path

from fairseq import utils
from fairseq.data import Dictionary, data_utils
from fairseq.models import BaseFairseqModel
from torch import Tensor

from fairseq_pivot.errors import PivotError
from fairseq_pivot.transfer.checkpoint import ROW_PER_TOKEN, Checkpoint, Side
from fairseq_pivot.transfer.vocabulary import TokenMap

logger = logging.getLogger(__name__)

# fairseq 0.12.2 stores a second, untrained copy of these weights in each encoder layer.
_DUPLICATE = re.compile(r"encoder\.layers\.\d+\.(in_proj|out_proj|fc1|fc2)_(weight|bias)")


def merge(
    model: BaseFairseqModel,
    parents: Mapping[Side, Checkpoint],
    dictionary_files: Mapping[Side, str | None],
) -> None:
    """Load each side of `model` from its parent. Every tensor must find its counterpart."""
    fresh = model.state_dict()
    merged = {name: tensor for name, tensor in fresh.items() if name.split(".")[0] not in parents}
    for side, parent in parents.items():
        merged.update(_tensors_of(side, parent, fresh))
    model.upgrade_state_dict(merged)

    for side, parent in parents.items():
        symbols = parent_symbols(side, parent, dictionary_files[side])
        tokens = TokenMap.between(symbols, getattr(model, side).dictionary.symbols)
        for name in (f"{side}.{table}" for table in ROW_PER_TOKEN):
            if name in merged and merged[name].shape[1:] == fresh[name].shape[1:]:
                merged[name] = tokens.carry(merged[name], fresh[name])
        logger.info(
            "%s: %d tensors from %s (%s-%s, %d updates); %d tokens copied, %d new ones started "
            "from the pieces that spell them, %d at random",
            side,
            sum(name.startswith(side) for name in merged),
            parent.path,
            parent.stage["source_lang"] or "?",
            parent.stage["target_lang"] or "?",
            parent.updates,
            tokens.copied,
            tokens.spelt,
            tokens.fresh,
        )
    try:
        model.load_state_dict(merged, strict=True)
    except RuntimeError as error:
        paths = " and ".join(sorted({str(parent.path) for parent in parents.values()}))
        raise PivotError(f"The tensors of {paths} do not fit this model. {error}") from error


def _tensors_of(side: Side, parent: Checkpoint, child: Mapping[str, Tensor]) -> dict[str, Tensor]:
    tensors = {k: v for k, v in parent.state["model"].items() if k.startswith(f"{side}.")}
    if f"{side}.embed_tokens.weight" not in tensors:
        raise PivotError(f"{parent.path} has no {side} to start from.")
    duplicates = {name for name in tensors if _DUPLICATE.fullmatch(name) and name not in child}
    if duplicates:
        logger.info("%s: left out %d duplicate tensors of fairseq 0.12.2", side, len(duplicates))
    return {name: tensor for name, tensor in tensors.items() if name not in duplicates}


def parent_symbols(side: Side, parent: Checkpoint, given: str | None) -> list[str]:
    """The tokens that the rows of a parent's embeddings stand for."""
    if parent.record:
        return parent.record["symbols"][side]
    flag = f"--{side}-dictionary"
    files = [Path(given)] if given else _dictionaries_of(side, parent)
    if not files:
        raise PivotError(
            f"{parent.path} is a stock checkpoint, and no dictionary that is surely its {side}'s "
            f"lies beside it or in its data folder. Name that file with {flag}."
        )
    if not files[0].is_file():
        raise PivotError(f"{flag}: there is no file at {files[0]}.")
    symbols, *others = (Dictionary.load(str(file)).symbols for file in files)
    if any(other != symbols for other in others):
        raise PivotError(
            f"{files[0]} and {files[1]} differ, and either could be the dictionary of "
            f"{parent.path}. Name the right one with {flag}."
        )
    rows = len(parent.state["model"][f"{side}.embed_tokens.weight"])
    if len(symbols) != rows:
        raise PivotError(
            f"{files[0]} has {len(symbols)} tokens, but the {side} of {parent.path} has {rows}. "
            f"Name the dictionary that it was trained with, using {flag}."
        )
    logger.info("%s: the dictionary of %s is %s", side, parent.path, files[0])
    return symbols


def _dictionaries_of(side: Side, parent: Checkpoint) -> list[Path]:
    """Where a stock parent's dictionary may be: beside it, and in its data folder."""
    task = parent.options("task")
    data = Path(utils.split_paths(task.get("data") or str(parent.path.parent))[0])
    languages = (task.get("source_lang"), task.get("target_lang"))
    if None in languages and data.is_dir():
        languages = data_utils.infer_language_pair(str(data))
    name = f"dict.{languages[side == 'decoder']}.txt"
    beside, in_data = parent.path.with_name(name), data / name
    # A data folder rebuilt since the training, or another one of the same relative name, can
    # hold as many tokens in another order.
    unchanged = in_data.is_file() and in_data.stat().st_mtime <= parent.path.stat().st_mtime
    return [file for file, usable in ((beside, beside.is_file()), (in_data, unchanged)) if usable]
