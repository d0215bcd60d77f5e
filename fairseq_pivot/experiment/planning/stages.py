"""Planning one training, and the export of its model."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from fairseq_pivot.experiment.layout import BEST
from fairseq_pivot.experiment.planning.choices import ModelDefaults
from fairseq_pivot.experiment.steps.bundles import BundleStep, Export
from fairseq_pivot.experiment.steps.pretrained import origins
from fairseq_pivot.experiment.steps.step import File
from fairseq_pivot.experiment.steps.subwords import Segment, Vocabulary
from fairseq_pivot.experiment.steps.training import Train

# fairseq writes to what these name, so their content cannot be an input.
_OUTPUT_FLAGS = ("--log-file", "--tensorboard-logdir", "--aim-repo", "--results-path")


@dataclass(frozen=True)
class Stage:
    """A planned training: its step, and what it learns from."""

    step: Train
    segmented: Segment
    size: int  # of its training text, in lines
    model: ModelDefaults
    corpora: Mapping[str, int]  # the user's corpora that it and its parents have seen
    encoder_parent: Stage | None

    @property
    def source(self) -> str:
        return self.step.languages[0]

    @property
    def target(self) -> str:
        return self.step.languages[1]

    @property
    def reads(self) -> Vocabulary:
        return self.segmented.vocabularies[0]

    @property
    def writes(self) -> Vocabulary:
        return self.segmented.vocabularies[1]

    @property
    def checkpoint(self) -> File:
        return self.step / BEST

    def training_text(self, language: str) -> File:
        return self.segmented / f"train.{language}"


@dataclass(frozen=True)
class System:
    """What a method builds: one bundle, or two for a cascade."""

    bundles: list[BundleStep]
    zero_shot: BundleStep | None = None  # the bundle before fine-tuning


def export(encoder: Stage, decoder: Stage, adapter: bool, name: str | None) -> Export:
    """Plan a bundle of one stage's encoder and the same or another's decoder."""
    source, target = encoder.source, decoder.target
    one_pair = encoder == decoder and not any(part.tag for part in encoder.segmented.train)
    text = (encoder.training_text(source), encoder.training_text(target)) if one_pair else None
    earlier, parent = [], encoder.encoder_parent
    while parent and one_pair:
        earlier.append(parent.training_text(parent.source))
        parent = parent.encoder_parent
    provenance = {"pairs": {**encoder.corpora, **decoder.corpora}, "seed": decoder.step.seed}
    if pretrained := origins([encoder.step, decoder.step]):
        provenance["pretrained"] = pretrained
    valid = decoder.segmented.valid
    is_ours_alone = encoder == decoder and not decoder.model.public
    return Export(
        label=f"model.{name or decoder.step.stage}.{source}-{target}",
        source=source,
        target=target,
        cost=decoder.model.cost,
        public=decoder.model.public,
        encoder=encoder.checkpoint,
        decoder=decoder.checkpoint,
        subwords=(encoder.reads.subwords, decoder.writes.subwords),
        training_text=text,
        earlier_source_texts=tuple(file for file in earlier if not text or file != text[0]),
        adapter_data=encoder.step.data if adapter else None,
        valid=valid.sides if is_ours_alone and not valid.tag else None,
        provenance=provenance,
    )


def files_in(flags: tuple[str, ...]) -> dict[str, File]:
    """The files that a user's flags name, so that a step's name covers their content."""
    return {
        word: File.given(Path(word))
        for flag, word in pairwise(flags)
        if flag not in _OUTPUT_FLAGS and Path(word).is_absolute() and Path(word).exists()
    }
