"""How the fine-tuning of a public model begins: from that model or from checkpoints."""

import logging
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Mapping
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import torch
from fairseq.data import Dictionary

from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import shown_path
from fairseq_pivot.models.pretrained import PretrainedModel
from fairseq_pivot.pretrained import extending, hub, network
from fairseq_pivot.pretrained.defaults import ARCH
from fairseq_pivot.pretrained.description import Description
from fairseq_pivot.pretrained.families import ROLES
from fairseq_pivot.pretrained.network import Tensors, Weights
from fairseq_pivot.transfer.checkpoint import (
    PRETRAINED_FORMAT_VERSION,
    SIDES,
    Checkpoint,
    Record,
    Side,
)
from fairseq_pivot.transfer.freezing import freeze
from fairseq_pivot.transfer.resuming import checkpoint_to_resume

logger = logging.getLogger(__name__)

MAX_UNKNOWN_SHARE = 0.01  # of the training text's pieces
MANY_LETTERS = 0.01  # the share of added letters from which the embeddings are trained
_NOT_FOR_PUBLIC_MODELS = ("adapter_data", "denoise", "reverse_source", "ignore_prefix_size")
_POSITIONS = ("embed_positions.weight", "relative_attention_bias.weight")


def description_in(record: Record) -> Description:
    """The description of the public model that a checkpoint holds."""
    return Description(
        {name: data.numpy().tobytes() for name, data in record["pretrained"].items()}
    )


def weights_in(checkpoint: Checkpoint) -> Weights:
    if not (checkpoint.record and checkpoint.is_pretrained):
        raise PivotError(
            f"{checkpoint.path} holds a {checkpoint.arch} model, and --arch {ARCH} can start only "
            "from its own checkpoints."
        )
    tensors = network.tie_equal_tables(checkpoint.state["model"])
    return Weights(description_in(checkpoint.record), tensors)


def start_pretrained(
    task: Any,
    args: Namespace,
    record: Record,
    paths: Mapping[Side, Path],
    build: Callable[[Namespace], PretrainedModel],
) -> tuple[PretrainedModel, Record]:
    """`start_model` for a public model. `paths` are the checkpoints of earlier stages, by side."""
    for flag in _NOT_FOR_PUBLIC_MODELS:
        if getattr(args, flag, None):
            raise PivotError(f"--{flag.replace('_', '-')} does not work with --arch {ARCH}.")
    record["format"] = PRETRAINED_FORMAT_VERSION
    if resumed := checkpoint_to_resume(args, record):
        logger.info("resuming from %s; no parent is loaded", resumed.path)
        weights, record = weights_in(resumed), resumed.record or record
        _check_same_source(args, record, resumed.path)
    else:
        weights = _child_of(_parents(args, record, paths), task, args)
        record["pretrained"] = {
            name: torch.from_numpy(np.frombuffer(content, np.uint8).copy())
            for name, content in weights.description.files.items()
        }
    task.pretrained, notes = weights.description, weights.description.notes
    logger.info(
        "%s, revision %s, licence: %s", notes.name, notes.revision, notes.licence or "none stated"
    )

    if args.pretrained_embeddings == "auto":
        grown = notes.tags or notes.letter_share >= MANY_LETTERS
        args.pretrained_embeddings = "trained" if grown else "frozen"
    logger.info("the embeddings are %s", args.pretrained_embeddings)
    args.encoder_embed_dim = weights.tensors[network.ENCODER_TABLE].size(1)  # for the schedule
    model = build(args)
    _fill(model, weights.tensors, args.pretrained_embeddings == "trained", record["frozen"])
    return model, record


def _parents(args: Namespace, record: Record, paths: Mapping[Side, Path]) -> dict[Side, Weights]:
    """Each side's parent: its checkpoint, or else --pretrained. They are noted in `record`."""
    read = {path: Checkpoint.read(path) for path in set(paths.values())}
    record["parents"] = {side: read[path].stage for side, path in paths.items()}
    if args.continue_schedule:
        if not read:
            raise PivotError("--continue-schedule needs a parent whose schedule can run on.")
        record["first_step"] = max(parent.last_step for parent in read.values())
    parents = {side: weights_in(read[path]) for side, path in paths.items()}
    if len(parents) == len(SIDES):
        return parents
    if not args.pretrained:
        raise PivotError(f"--arch {ARCH} needs --pretrained NAME, or a checkpoint for each side.")
    located = hub.locate(args.pretrained, args.pretrained_revision)
    if not located.is_public:
        raise PivotError(
            f"{args.pretrained} is a bundle of one of our own architectures. Start from it with "
            f"--arch pivot_transfer --finetune-from-model {shown_path(located.folder)}/model.pt."
        )
    if not parents:  # a checkpoint may know languages that --pretrained does not
        hub.check_languages(located, record["source_lang"], record["target_lang"], _related(args))
    on_gpu = torch.cuda.is_available() and not args.cpu
    memory = torch.cuda.mem_get_info()[1] if on_gpu else None
    hub.check_room_to_train(located, Path(args.save_dir), memory)
    record["pretrained_source"] = {"name": located.name, "identity": located.identity}
    public = Weights.read(located.description, located.model_folder)
    return {side: parents.get(side, public) for side in SIDES}


def _child_of(parents: Mapping[Side, Weights], task: Any, args: Namespace) -> Weights:
    """One parent's encoder and the other's decoder, with all the pieces that the data needs."""
    descriptions = [parent.description for parent in parents.values()]
    if len(origins := {(d.notes.name, d.notes.revision) for d in descriptions}) > 1:
        both = " and ".join(f"{name} ({revision[:12]})" for name, revision in sorted(origins))
        raise PivotError(f"The two sides must descend from one public model, not from {both}.")
    model = reduce(extending.joined, descriptions)
    languages = task.cfg.source_lang, task.cfg.target_lang
    model = extending.with_languages(model, *languages, _related(args))
    counts = dict(zip(ROLES, map(_counts, (task.src_dict, task.tgt_dict)), strict=True))
    # Binarized text cannot be split again, so only a letter that stands alone can be added.
    usable = {
        role: Counter({p: n for p, n in side.items() if p in model.ids or len(p) == 1})
        for role, side in counts.items()
    }
    for role in ROLES:
        _check_unknown(counts[role] - usable[role], counts[role].total(), model, role)
    model = extending.with_letters(model, usable)
    learnt = {
        role: sorted({language, *parents[side].description.notes.learnt.get(role, [])})
        for role, side, language in zip(ROLES, SIDES, languages, strict=True)
    }
    model = model.with_notes(learnt=learnt)
    tensors = {
        name: tensor
        for side, parent in parents.items()
        for name, tensor in parent.extended(model).tensors.items()
        if name.startswith(f"{side}.")
    }
    return Weights(model, network.tie_equal_tables(tensors))


def _counts(dictionary: Dictionary) -> Counter[str]:
    entries = zip(dictionary.symbols, dictionary.count, strict=True)
    return +Counter(dict(list(entries)[dictionary.nspecial :]))


def _check_unknown(unknown: Counter[str], total: int, model: Description, role: str) -> None:
    if not unknown:
        return
    found = (
        f"{unknown.total() / total:.2%} of the {role} text is pieces that {model.notes.name} "
        f"lacks ({' '.join(piece[:20] for piece, _ in unknown.most_common(5))})"
    )
    if unknown.total() > MAX_UNKNOWN_SHARE * total:
        raise PivotError(
            f"{found}. Make a bundle with `fairseq-pivot export --text`, segment the text with "
            "its subwords, and name it after --pretrained."
        )
    logger.warning("%s. They are read as <unk>; `fairseq-pivot export --text` adds them.", found)


def _related(args: Namespace) -> dict[str, str]:
    return extending.parse_related((args.related_languages or "").split(","))


def _check_same_source(args: Namespace, record: Record, path: Path) -> None:
    """Refuse to resume under another --pretrained. A branch of the hub may have moved on since."""
    stored = record.get("pretrained_source")
    if not (stored and args.pretrained):
        return
    is_local = Path(args.pretrained).expanduser().exists()
    if args.pretrained == stored["name"] and not (is_local or args.pretrained_revision):
        return
    if hub.locate(args.pretrained, args.pretrained_revision).identity != stored["identity"]:
        raise PivotError(
            f"{path} belongs to another training: it did not start from what {args.pretrained} "
            "now holds. Choose a new --save-dir, or leave --pretrained out to resume it."
        )


def _fill(model: PretrainedModel, tensors: Tensors, train_tables: bool, frozen: list[Side]) -> None:
    """Give `model` its weights, and choose which of them learn."""
    if train_tables and frozen:  # else one side would change or freeze the other's embeddings
        tensors = tensors | {network.ENCODER_TABLE: tensors[network.ENCODER_TABLE].clone()}
    model.adopt(tensors)
    for name, parameter in model.named_parameters(remove_duplicate=False):
        learns = train_tables if name in network.TABLES else not name.endswith(_POSITIONS)
        parameter.requires_grad_(learns)
    for side in frozen:
        freeze(model, side)
    output = model.get_parameter(network.OUTPUT_TABLE)
    if model.description.config["model_type"] == "marian" and output.requires_grad:
        # Marian starts from this row, which converters take to be zeros. The output would move it.
        padding = model.description.special("pad")

        def keep_padding(table: Any) -> None:
            table.grad[padding] = 0

        output.register_post_accumulate_grad_hook(keep_padding)
