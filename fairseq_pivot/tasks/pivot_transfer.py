"""The task `pivot_transfer`: translation that starts from the halves of other models.

Kim et al. (2019), "Pivot-based Transfer Learning for Neural Machine Translation between
Non-English Languages".
"""

from argparse import Namespace
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Optional

import torch
from fairseq import utils
from fairseq.criterions import FairseqCriterion
from fairseq.criterions.cross_entropy import CrossEntropyCriterion
from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterion
from fairseq.data import Dictionary, FairseqDataset
from fairseq.dataclass import ChoiceEnum
from fairseq.models import BaseFairseqModel
from fairseq.optim import FairseqOptimizer
from fairseq.tasks import register_task
from fairseq.tasks.translation import TranslationConfig, TranslationTask
from omegaconf import DictConfig

from fairseq_pivot.errors import PivotError, check_format
from fairseq_pivot.models.reversal import apply_direction
from fairseq_pivot.pretrained.description import Description
from fairseq_pivot.text.normalise import normalise
from fairseq_pivot.training.anchoring import Anchor
from fairseq_pivot.training.batching import Sample, StepResult, keep_last_batch
from fairseq_pivot.training.denoising import Denoising
from fairseq_pivot.training.encoding import load_quick_dictionary
from fairseq_pivot.training.loop import Loop
from fairseq_pivot.training.muon import mark_matrices
from fairseq_pivot.training.new_pieces import NewPieces
from fairseq_pivot.training.noise import Rates
from fairseq_pivot.training.pretrained.step import PretrainedStep
from fairseq_pivot.transfer.checkpoint import PRETRAINED_FORMAT_VERSION, RECORD_KEY, SIDES
from fairseq_pivot.transfer.pretrained import description_in
from fairseq_pivot.transfer.start import copy_of_parents, start_model

# fairseq cannot parse `str | None` in a config.
OptionalPath = Optional[str]  # noqa: UP045
Embeddings: Any = ChoiceEnum(["auto", "frozen", "trained"])
Precision: Any = ChoiceEnum(["auto", "bf16", "fp32"])


def _flag(default: Any, description: str) -> Any:
    return field(default=default, metadata={"help": description})


@dataclass
class PivotTransferConfig(TranslationConfig):
    encoder_checkpoint: OptionalPath = _flag(None, "start the encoder from this checkpoint's")
    decoder_checkpoint: OptionalPath = _flag(None, "start the decoder from this checkpoint's")
    encoder_dictionary: OptionalPath = _flag(
        None, "the source dictionary of a stock --encoder-checkpoint, if it cannot be found"
    )
    decoder_dictionary: OptionalPath = _flag(
        None, "the target dictionary of a stock --decoder-checkpoint, if it cannot be found"
    )
    pretrained: OptionalPath = _flag(
        None, "the public model to fine-tune: its name on the hub, its folder, or its bundle"
    )
    pretrained_revision: OptionalPath = _flag(None, "the branch, tag or commit of --pretrained")
    related_languages: OptionalPath = _flag(
        None, "where each language that --pretrained lacks starts from, as in br=cy,gl=pt"
    )
    pretrained_embeddings: Embeddings = _flag(
        "auto", "auto trains them only if a language's tag or many letters were added"
    )
    freeze_encoder: bool = _flag(False, "train neither the encoder nor its embeddings")
    freeze_decoder: bool = _flag(
        False, "train neither the decoder nor its embeddings and output layer"
    )
    continue_schedule: bool = _flag(
        False, "start the learning-rate schedule at the step where the parent's ended"
    )
    adapter_data: OptionalPath = _flag(
        None,
        "the binarized source-pivot corpus: rotate the encoder's output to suit the decoder",
    )
    denoise: bool = _flag(False, "also train to restore each target sentence from a noisy copy")
    noise_drop: float = _flag(0.1, "the share of words that --denoise drops")
    noise_blank: float = _flag(0.1, "the share of words that --denoise hides behind <unk>")
    noise_move: int = _flag(3, "the most places that --denoise moves a word")
    anchor_text: OptionalPath = _flag(
        None, "the prefix of segmented pairs on which the model keeps its parents' predictions"
    )
    anchor_weight: float = _flag(1.0, "the weight of --anchor-text beside the training text")
    new_piece_rate: float = _flag(
        1.0, "a factor on the learning rate of the pieces that the parents lack"
    )
    reverse_source: bool = _flag(False, "have an LSTM encoder read each sentence backwards")
    no_tuned_step: bool = _flag(False, "train with fairseq's own, slower step")
    cpu_precision: Precision = _flag(
        "auto", "the tuned step's matrix products; auto takes bf16 where the CPU computes it"
    )


@register_task("pivot_transfer", dataclass=PivotTransferConfig)
class PivotTransferTask(TranslationTask):
    """Translation, with each side of the model optionally inherited and frozen."""

    cfg: PivotTransferConfig
    loop: Loop | None = None  # set in training only
    denoising: Denoising | None = None
    anchor: Anchor | None = None
    new_pieces: NewPieces | None = None
    pretrained: Description | None = None  # of the public model, if that is what is built

    @classmethod
    def setup_task(cls, cfg: PivotTransferConfig, **kwargs: Any) -> PivotTransferTask:
        if any(Path(utils.split_paths(cfg.data)[0]).glob("dict.*.txt")):
            return super().setup_task(cfg, **kwargs)
        return cls(cfg, Dictionary(), Dictionary())  # for a checkpoint to fill

    @classmethod
    def load_dictionary(cls, filename: str) -> Dictionary:
        return load_quick_dictionary(filename)

    def load_dataset(self, split: str, *args: Any, **kwargs: Any) -> None:
        super().load_dataset(split, *args, **kwargs)
        # Training batches stay stock fairseq's, so that one seed gives both tasks the same run.
        if not (self.loop and split == self.cfg.train_subset):
            keep_last_batch(self.datasets[split])
            return
        cfg, pairs = self.cfg, self.datasets[split]
        if cfg.denoise:
            rates = Rates(cfg.noise_drop, cfg.noise_blank, cfg.noise_move)
            self.denoising = Denoising(pairs, rates)
            self.datasets[split] = self.denoising.dataset

    def get_batch_iterator(self, dataset: FairseqDataset, *args: Any, **options: Any) -> Any:
        # fairseq groups sentences once, seeded by the epoch that it starts in. A resumed training
        # needs the first epoch's groups, and then sets the iterator's position itself.
        regroups = options.get("disable_iterator_cache") or options.get("update_epoch_batch_itr")
        if "epoch" in options and not regroups:
            options["epoch"] = 1
        return super().get_batch_iterator(dataset, *args, **options)

    def build_model(self, cfg: Namespace, from_checkpoint: bool = False) -> BaseFairseqModel:
        # On an H100 or later torch prefers cuDNN's attention, which compiles a kernel for each
        # new shape of batch. Batches of sentences come in hundreds of shapes.
        torch.backends.cuda.enable_cudnn_sdp(False)
        if len(self.src_dict) == self.src_dict.nspecial and not self.pretrained:
            raise PivotError(
                f"{self.cfg.data} holds no dictionaries; fairseq-preprocess makes them."
            )
        if from_checkpoint:
            return apply_direction(super().build_model(cfg, from_checkpoint), cfg)
        if not isinstance(cfg, Namespace):
            raise PivotError("The task pivot_transfer trains with fairseq-train, not with hydra.")
        model, record = start_model(self, cfg, super().build_model)
        self.loop = Loop(self, record)
        mark_matrices(model)
        model = apply_direction(model, cfg)
        if self.cfg.anchor_text or self.cfg.new_piece_rate != 1:
            start, known = copy_of_parents(model, cfg)
            self.new_pieces = NewPieces(model, known, self.cfg.new_piece_rate)
            if self.cfg.anchor_text:
                self.anchor = Anchor(self, cfg, start, known["decoder"])
        return model

    def build_criterion(self, cfg: DictConfig, *args: Any, **kwargs: Any) -> FairseqCriterion:
        criterion = super().build_criterion(cfg, *args, **kwargs)
        if type(criterion) is CrossEntropyCriterion:  # the same loss, but it can report accuracy
            criterion = LabelSmoothedCrossEntropyCriterion(self, criterion.sentence_avg, 0.0)
        if isinstance(criterion, LabelSmoothedCrossEntropyCriterion):
            criterion.report_accuracy = True
        return criterion

    def train_step(
        self,
        sample: Sample,
        model: BaseFairseqModel,
        criterion: FairseqCriterion,
        optimizer: FairseqOptimizer,
        update_num: int,
        ignore_grad: bool = False,
    ) -> StepResult:
        if self.loop:
            self.loop.cores.look()
        if self.denoising:
            sample = self.denoising.with_noise(sample)
        if tuned_step := self.loop and self.loop.tuned_step:
            loss, sample_size, log = tuned_step(model, sample)
            optimizer.backward(loss * 0 if ignore_grad else loss)
        else:
            loss, sample_size, log = super().train_step(
                sample, model, criterion, optimizer, update_num, ignore_grad
            )
        if self.anchor:
            drift = self.anchor.loss(model, update_num, tuned_step.dtype if tuned_step else None)
            optimizer.backward(drift * (0 if ignore_grad else sample_size))
        return loss, sample_size, log

    def optimizer_step(
        self, optimizer: FairseqOptimizer, model: BaseFairseqModel, update_num: int
    ) -> None:
        with self.new_pieces.hastened(model, optimizer) if self.new_pieces else nullcontext():
            super().optimizer_step(optimizer, model, update_num)

    def valid_step(
        self, sample: Sample, model: BaseFairseqModel, criterion: FairseqCriterion
    ) -> StepResult:
        tuned_step = self.loop.tuned_step if self.loop else None
        if self.pretrained and not tuned_step:  # in fairseq-validate
            tuned_step = PretrainedStep(criterion)
        return super().valid_step(sample, model, tuned_step or criterion)

    def get_interactive_tokens_and_lengths(
        self, lines: list[str], encode_fn: Callable[[str], str]
    ) -> Any:
        return super().get_interactive_tokens_and_lengths(list(map(normalise, lines)), encode_fn)

    def state_dict(self) -> dict[str, Any]:
        return {RECORD_KEY: self.loop.record} if self.loop else {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take the checkpoint's dictionaries, or check the data folder's against them."""
        if (record := state_dict.get(RECORD_KEY)) is None:
            return
        check_format(record["format"], PRETRAINED_FORMAT_VERSION, "The checkpoint")
        self.cfg.source_lang = self.cfg.source_lang or record["source_lang"]
        self.cfg.target_lang = self.cfg.target_lang or record["target_lang"]
        if "pretrained" in record:  # it maps the pieces of any dictionary
            self.pretrained = description_in(record)
            return
        for side, dictionary in zip(SIDES, (self.src_dict, self.tgt_dict), strict=True):
            symbols = record["symbols"][side]
            if len(dictionary) == dictionary.nspecial:
                for symbol in symbols[dictionary.nspecial :]:
                    dictionary.add_symbol(symbol, overwrite=True)
            if dictionary.symbols != symbols:
                raise PivotError(
                    f"The checkpoint's {side} was trained with another dictionary than the one in "
                    f"{self.cfg.data}. Preprocess the text with the dictionaries of its training."
                )
