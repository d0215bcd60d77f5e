"""Steps that end in a bundle."""

import shutil
from pathlib import Path
from typing import Any

from pydantic import Field

from fairseq_pivot.experiment.layout import BUNDLE
from fairseq_pivot.experiment.steps.step import File, Step, paths, threads
from fairseq_pivot.experiment.steps.subwords import Side
from fairseq_pivot.experiment.steps.translation import read_side


class BundleStep(Step):
    """A step that writes the folder `bundle`: a model, ready to translate."""

    source: str
    target: str
    cost: float = Field(default=1, exclude=True)  # of one token, with the tiny model's as 1
    public: bool = Field(default=False, exclude=True)  # of a public model's architecture

    @property
    def bundle(self) -> File:
        return self / BUNDLE


class Export(BundleStep):
    """Make a bundle of one checkpoint's encoder and the same or another's decoder."""

    version = 3

    encoder: File
    decoder: File
    subwords: tuple[File, File]
    training_text: tuple[File, File] | None = None  # segmented, for the shortlist
    earlier_source_texts: tuple[File, ...] = ()  # what else the encoder has learnt to read
    adapter_data: File | None = None
    valid: tuple[Side, Side] | None = None  # raw text, on which to choose the length penalty
    provenance: dict[str, Any]

    def run(self) -> None:
        import fairseq_pivot.tasks  # noqa: F401
        from fairseq_pivot.inference.export import export_bundle
        from fairseq_pivot.inference.length_penalty import choose_length_penalty
        from fairseq_pivot.transfer.joining import join

        shutil.rmtree(BUNDLE, ignore_errors=True)  # in a replay
        checkpoint, joined = self.encoder.path, Path("joined.pt")
        if self.encoder != self.decoder:
            adapter_data = self.adapter_data.path if self.adapter_data else None
            checkpoint = join(self.encoder.path, self.decoder.path, joined, adapter_data)
        text = self.training_text
        export_bundle(
            [checkpoint],
            Path(BUNDLE),
            self.subwords[0].path,
            self.subwords[1].path,
            provenance=self.provenance,
            training_text=(text[0].path, text[1].path) if text else None,
            earlier_source_texts=paths(self.earlier_source_texts),
        )
        joined.unlink(missing_ok=True)
        if self.valid:
            sources, references = (list(read_side(side)) for side in self.valid)
            choose_length_penalty(Path(BUNDLE), sources, references, threads())
