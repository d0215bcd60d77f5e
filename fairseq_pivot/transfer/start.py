"""How a training begins: from scratch, from its parents, or from its own last checkpoint."""

import logging
from argparse import Namespace
from collections.abc import Callable, Mapping
from copy import deepcopy
from pathlib import Path

from fairseq.models import BaseFairseqModel
from fairseq.tasks.translation import TranslationTask

from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import digest_of
from fairseq_pivot.models.families import family_of
from fairseq_pivot.pretrained.defaults import ARCH as PRETRAINED_ARCH
from fairseq_pivot.transfer.adapter import adapt
from fairseq_pivot.transfer.checkpoint import FORMAT_VERSION, SIDES, Checkpoint, Record, Side
from fairseq_pivot.transfer.freezing import freeze, save_unrounded
from fairseq_pivot.transfer.merging import merge, parent_symbols
from fairseq_pivot.transfer.pretrained import start_pretrained
from fairseq_pivot.transfer.resuming import checkpoint_to_resume
from fairseq_pivot.transfer.shape import inherit_shape, stored_shape

logger = logging.getLogger(__name__)


def start_model(
    task: TranslationTask, args: Namespace, build: Callable[[Namespace], BaseFairseqModel]
) -> tuple[BaseFairseqModel, Record]:
    """Build the model to train, and the record that its checkpoints will carry.

    `args` is fairseq's namespace of all flags. It is changed in place, so that checkpoints store
    the shape that the model really has.
    """
    paths = _parent_paths(args)
    record = Record(
        format=FORMAT_VERSION,
        source_lang=task.cfg.source_lang,
        target_lang=task.cfg.target_lang,
        symbols={"encoder": [*task.src_dict.symbols], "decoder": [*task.tgt_dict.symbols]},
        frozen=[side for side in SIDES if getattr(args, f"freeze_{side}")],
        parents={},
        parent_digests={side: digest_of(path) for side, path in paths.items() if path.is_file()},
        first_step=0,
        best_score=None,
        stale_validations=0,
    )
    _check_flags(args, record["frozen"])
    if args.arch == PRETRAINED_ARCH:
        return start_pretrained(task, args, record, paths, build)

    if resumed := checkpoint_to_resume(args, record):
        logger.info("resuming from %s; no parent is loaded", resumed.path)
        inherit_shape(args, dict.fromkeys(SIDES, resumed))
        args.share_all_embeddings = _is_tied(resumed)
        model, record = build(args), resumed.record or record
    else:
        read = {path: Checkpoint.read(path) for path in set(paths.values())}
        parents = {side: read[path] for side, path in paths.items()}
        model = _child_of(parents, args, record, build)

    for side in record["frozen"]:
        freeze(model, side)
        if args.fp16 or args.bf16:
            save_unrounded(model, side, resumed.state["model"] if resumed else model.state_dict())
    return model, record


def copy_of_parents(
    model: BaseFairseqModel, args: Namespace
) -> tuple[BaseFairseqModel, dict[Side, set[str]]]:
    """`model` as its parents start it, also in a resumed training, and the pieces of each."""
    paths = _parent_paths(args)
    if len(paths) < len(SIDES) or args.adapter_data or args.arch == PRETRAINED_ARCH:
        raise PivotError(
            "--anchor-text and --new-piece-rate need a checkpoint for each side, "
            "and work neither with --adapter-data nor with a public model."
        )
    parents = {side: Checkpoint.read(path) for side, path in paths.items()}
    copy, files = deepcopy(model), {side: getattr(args, f"{side}_dictionary") for side in SIDES}
    merge(copy, parents, files)
    return copy, {side: set(parent_symbols(side, parents[side], files[side])) for side in SIDES}


def _child_of(
    parents: Mapping[Side, Checkpoint],
    args: Namespace,
    record: Record,
    build: Callable[[Namespace], BaseFairseqModel],
) -> BaseFairseqModel:
    for side in record["frozen"]:
        if side not in parents:
            raise PivotError(
                f"--freeze-{side} would freeze random weights: add --{side}-checkpoint."
            )
    if args.adapter_data and len(parents) < len(SIDES):
        raise PivotError("--adapter-data needs --encoder-checkpoint and --decoder-checkpoint.")
    if not parents:
        if args.continue_schedule:
            raise PivotError("--continue-schedule needs a parent whose schedule can run on.")
        return build(args)

    inherit_shape(args, parents)
    if args.share_all_embeddings and (record["frozen"] or not _one_tied_parent(parents)):
        logger.warning(
            "--share-all-embeddings is off: one side would freeze or overwrite the other"
        )
        args.share_all_embeddings = False
    model = build(args)
    merge(model, parents, {side: getattr(args, f"{side}_dictionary") for side in SIDES})
    if args.adapter_data:
        tensors = model.state_dict()
        adapt(tensors, parents, Path(args.adapter_data), args.encoder_dictionary)
        model.load_state_dict(tensors)
    for side in SIDES:
        if side not in parents:
            logger.info("%s: starts at random", side)

    record["parents"] = {side: parent.stage for side, parent in parents.items()}
    if args.continue_schedule:
        record["first_step"] = max(parent.last_step for parent in parents.values())
    return model


def _one_tied_parent(parents: Mapping[Side, Checkpoint]) -> bool:
    return parents.get("encoder") is parents.get("decoder") and _is_tied(parents["encoder"])


def _is_tied(checkpoint: Checkpoint) -> bool:
    return stored_shape(checkpoint, family_of(checkpoint.arch))["share_all_embeddings"]


def _parent_paths(args: Namespace) -> dict[Side, Path]:
    """`--finetune-from-model` names the parent of both sides, so it too is loaded by token."""
    given = {side: getattr(args, f"{side}_checkpoint") for side in SIDES}
    if args.finetune_from_model:
        if any(given.values()):
            raise PivotError(
                "--finetune-from-model would overwrite what --encoder-checkpoint or "
                "--decoder-checkpoint loads. Use one or the other."
            )
        given = dict.fromkeys(SIDES, args.finetune_from_model)
    if "" in given.values():
        raise PivotError("--encoder-checkpoint or --decoder-checkpoint was given an empty path.")
    return {side: Path(path) for side, path in given.items() if path}


def _check_flags(args: Namespace, frozen: list[Side]) -> None:
    if args.arch != PRETRAINED_ARCH:
        family_of(args.arch)
        if args.pretrained:
            raise PivotError(f"--pretrained needs --arch {PRETRAINED_ARCH}.")
    if args.adapter_data and "decoder" in frozen:
        raise PivotError("--adapter-data changes the decoder, which --freeze-decoder forbids.")
    if len(frozen) == len(SIDES):
        raise PivotError("--freeze-encoder with --freeze-decoder leaves nothing to train.")
    if getattr(args, "merge_src_tgt_embed", False):
        raise PivotError(
            "--merge-src-tgt-embed changes what the target ids mean. Preprocess with "
            "--joined-dictionary and train with --share-all-embeddings."
        )
