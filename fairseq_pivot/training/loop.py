"""What the task changes in the loop of `fairseq-train`.

fairseq shows a task neither its trainer nor its validation scores. This module is the one place
that reaches into the loop for them, and only in a process that trains with our task.
"""

import logging
import math
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from fairseq import checkpoint_utils
from fairseq.file_io import PathManager
from fairseq.trainer import Trainer
from omegaconf import DictConfig

from fairseq_pivot.errors import PivotError
from fairseq_pivot.installation import check_private_parts
from fairseq_pivot.training import muon, schedule
from fairseq_pivot.training.divergence import divergence_error, stop_on_divergence
from fairseq_pivot.training.pretrained.step import PretrainedStep
from fairseq_pivot.training.tuned.sharing import CoreSharing
from fairseq_pivot.training.tuned.step import TunedStep
from fairseq_pivot.training.updates import speed_up
from fairseq_pivot.transfer.checkpoint import Record

logger = logging.getLogger(__name__)

_TRAIN = "fairseq_cli.train"
_stock_load = checkpoint_utils.load_checkpoint
_stock_copy = PathManager.copy


class Loop:
    """Adds early stopping that resumes, the schedule, the tuned step and a divergence check."""

    trainer: Trainer

    def __init__(self, task: object, record: Record) -> None:
        self.task = task
        self.record = record
        self.tuned_step: TunedStep | PretrainedStep | None = None
        self.cores = CoreSharing()
        # fairseq calls this once, with the trainer, before the optimizer exists.
        checkpoint_utils.load_checkpoint = self._load_checkpoint

    def _load_checkpoint(self, options: DictConfig, trainer: Trainer, **kwargs: Any) -> Any:
        checkpoint_utils.load_checkpoint = _stock_load
        if trainer.task is not self.task:
            return _stock_load(options, trainer, **kwargs)
        self.trainer = trainer
        self._configure(trainer.cfg)
        _replace_early_stopping(self._after_validation)
        stop_on_divergence(trainer)
        is_tuned = self._choose_step(trainer)
        restored = _stock_load(options, trainer, **kwargs)  # builds a new optimizer and scheduler

        if is_tuned:
            speed_up(trainer.optimizer)
        if self.record["first_step"]:
            self._start_schedule_at(self.record["first_step"])
        if 0 < trainer.cfg.optimization.max_update <= trainer.get_num_updates() or self._stalled():
            logger.info("this training is finished; raise --max-update or --patience to go on")
            trainer.cfg.optimization.max_epoch = -1  # else fairseq makes one more update
        return restored

    def _choose_step(self, trainer: Trainer) -> bool:
        """Take the fastest step that covers this training. Return whether it is one of ours."""
        if "pretrained" in self.record:
            self.tuned_step = public = PretrainedStep.for_trainer(trainer)
            return public.packed
        self.tuned_step = TunedStep.for_trainer(trainer)
        return self.tuned_step is not None

    def _configure(self, cfg: DictConfig) -> None:
        saving = cfg.checkpoint
        saving.finetune_from_model = None  # already loaded, by token
        saving.continue_once = cfg.model.continue_once
        saving.load_checkpoint_on_all_dp_ranks = True  # torch's safe loader refuses the broadcast
        if saving.reset_optimizer or saving.reset_meters:
            self.record["best_score"], self.record["stale_validations"] = None, 0
        if cfg.dataset.validate_interval_updates > 0 and saving.save_interval_updates <= 0:
            # A best score with no checkpoint would keep every later one from being the best.
            saving.save_interval_updates = cfg.dataset.validate_interval_updates
            saving.keep_interval_updates = max(saving.keep_interval_updates, 1)
        if cfg.optimizer._name == muon.NAME:
            cfg.common.fp16_no_flatten_grads = True  # it needs each matrix's shape
        if cfg.lr_scheduler._name == schedule.NAME:
            schedule.apply_thesis_defaults(cfg, cfg.model.encoder_embed_dim)

        PathManager.copy = staticmethod(_copy_whole)
        # On a full disk fairseq tries again behind what it has written, which no one could load.
        check_private_parts("fairseq")
        checkpoint_utils._torch_persistent_save = torch.save

    def _start_schedule_at(self, first_step: int) -> None:
        scheduler = self.trainer.lr_scheduler
        rate_at: Callable[[int], float] = scheduler.step_update
        last_step = first_step + max(self.trainer.cfg.optimization.max_update - 1, 0)
        if rate_at(last_step) <= 0:
            raise PivotError(
                f"--continue-schedule starts at step {first_step}, and the rate is zero "
                f"by step {last_step}. Lengthen it, or use --lr-scheduler {schedule.NAME}."
            )
        scheduler.step_update = lambda updates: rate_at(first_step + updates)
        self.trainer.lr_step_update()
        logger.info("the schedule runs on from step %d", first_step)

    def _after_validation(self, cfg: DictConfig, score: float | None) -> bool:
        """Count a validation and say whether to stop. fairseq saves after this, the count too."""
        if score is None:
            return False
        if not math.isfinite(score):  # before fairseq saves these weights
            raise divergence_error(
                self.trainer, f"its validation {cfg.checkpoint.best_checkpoint_metric} is {score}"
            )
        record, scheduler = self.record, self.trainer.lr_scheduler
        sign = -1 if cfg.checkpoint.maximize_best_checkpoint_metric else 1
        if record["best_score"] is None or sign * score < sign * record["best_score"]:
            record["best_score"], record["stale_validations"] = float(score), 0
        else:
            record["stale_validations"] += 1

        stale = record["stale_validations"]
        if isinstance(scheduler, schedule.NoamPlateau) and scheduler.decay_if_due(stale):
            rate = self.trainer.lr_step_update()
            logger.info("no better score in %d validations: the rate falls to %.3g", stale, rate)
        if self._stalled():
            logger.info("early stop: no better score in %d validations", stale)
        return self._stalled()

    def _stalled(self) -> bool:
        return 0 < self.trainer.cfg.checkpoint.patience <= self.record["stale_validations"]


def _replace_early_stopping(rule: Callable[[DictConfig, float | None], bool]) -> None:
    """Put `rule` in the place of `should_stop_early` in fairseq-train."""
    # Under `python -m` the module is named __main__, and a spawned worker has only a copy of its
    # names. Its functions lead to the names that are in use.
    mains = [
        module.main
        for module in map(sys.modules.get, (_TRAIN, "__main__", "__mp_main__"))
        if module and getattr(module.__spec__, "name", None) == _TRAIN
    ]
    if not mains or any("should_stop_early" not in main.__globals__ for main in mains):
        raise PivotError(
            f"The task pivot_transfer cannot find {_TRAIN}.should_stop_early. Train with the "
            f"command fairseq-train, `python -m {_TRAIN}` or {_TRAIN}.main of fairseq 0.12."
        )
    for main in mains:
        main.__globals__["should_stop_early"] = rule


def _copy_whole(source: str, destination: str, overwrite: bool = False) -> bool:
    """Copy a checkpoint atomically. fairseq does so only for the first of its names."""
    if not PathManager.supports_rename(destination):
        return _stock_copy(source, destination, overwrite)
    partial = os.fspath(destination) + ".tmp"
    _stock_copy(source, partial, overwrite=True)
    Path(partial).replace(destination)
    return True
