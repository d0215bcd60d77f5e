"""A step that times a model's real steps on a sample of the text, for a few seconds."""

import runpy
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from time import perf_counter as clock
from typing import Any

from fairseq_pivot.experiment.estimation.amounts import tokens_in
from fairseq_pivot.experiment.layout import BUNDLE
from fairseq_pivot.experiment.steps.pretrained import ImportModel
from fairseq_pivot.experiment.steps.step import File, Resources, Step
from fairseq_pivot.experiment.steps.subwords import Binarize, LearnSubwords, Segment
from fairseq_pivot.experiment.steps.training import Train
from fairseq_pivot.files import read_written_lines, write_json

TIMES = "times.json"
OUT_OF_GPU_MEMORY = "The GPU has too little memory for this training."

_FEWEST_UPDATES = 9  # of a training, unless they take more than:
_MOST_SECONDS = 60
_OWN_LOGS = "--log-file=log", "--wandb-project=", "--aim-repo="  # whatever the user's flags name


class _Enough(BaseException):
    """Ends a training."""


class Pilot(Step):
    """Run the steps that are given in this one folder, and write their seconds to `times.json`."""

    version = 1

    copy_number: int  # several run side by side, as the real steps will
    resources: Resources
    seconds: float  # to time a training for
    model: ImportModel | None = None
    subwords: LearnSubwords | None = None
    segment: Segment | None = None
    training: Train | None = None
    to_translate: File | None = None  # with `model`
    beam_size: int = 5

    def run(self) -> None:
        times: dict[str, Any] = {}
        if self.model:
            self.model.run()
        if self.segment and self.training:
            binarize = Binarize(languages=self.segment.languages, text=File(Path()))
            import fairseq_pivot.tasks  # noqa: F401 (so that its import is not timed)

            started = clock()
            for step in filter(None, (self.subwords, self.segment)):
                step.run()
            self._call(binarize)
            times["text"] = clock() - started
            times["update"] = self._time_an_update(self.training)
        if self.to_translate:
            times["translation"] = self._time_a_translation(self.to_translate.path)
        write_json(Path(TIMES), times)

    def _call(self, step: Step, *flags: str) -> None:
        sys.argv = [*step.command(self.resources), *flags]
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)

    def _time_an_update(self, training: Train) -> float:
        import torch
        from fairseq.trainer import Trainer

        stock: Callable[..., Any] = Trainer.train_step
        ends = [clock()]

        def train_step(trainer: Trainer, *args: Any, **kwargs: Any) -> Any:
            log = stock(trainer, *args, **kwargs)
            # fairseq only skips a batch that does not fit.
            if trainer.cuda and torch.cuda.memory_stats().get("num_ooms"):
                sys.exit(OUT_OF_GPU_MEMORY)
            ends.append(clock())
            limit = self.seconds if len(ends) > _FEWEST_UPDATES else _MOST_SECONDS
            if ends[-1] - ends[1] > limit:
                raise _Enough
            return log

        Trainer.train_step = train_step
        with suppress(_Enough):
            self._call(training, "--disable-validation", "--no-save", *_OWN_LOGS)
        warm = ends[min(max(len(ends) // 3, 1), len(ends) - 2) :]  # the first ones set up kernels
        return (warm[-1] - warm[0]) / (len(warm) - 1)

    def _time_a_translation(self, text: Path) -> dict[str, float]:
        """Of full batches of typical lines. A batch holds lines of one length."""
        from fairseq_pivot.inference.bundle import SOURCE_SUBWORDS
        from fairseq_pivot.inference.engine import BATCH_PIECES
        from fairseq_pivot.inference.translator import Translator
        from fairseq_pivot.text.subwords import load_subwords

        lines, by_length = read_written_lines(text), defaultdict(list)
        encoded = load_subwords(Path(BUNDLE, SOURCE_SUBWORDS)).encode(lines)
        for line, pieces in zip(lines, encoded, strict=True):
            by_length[len(pieces) + 1].append(line)
        typical = sum(len(pieces) ** 2 for pieces in encoded) / sum(map(len, encoded))
        threads, gpus = self.resources.threads, self.resources.gpus
        lengths = sorted(by_length, key=lambda length: abs(length - typical))
        batches = [
            by_length[length][: max(BATCH_PIECES["cuda" if gpus else "cpu"] // length, 1)]
            for length in lengths[: 2 if gpus else 2 * threads]
        ]
        chosen = [line for batch in batches for line in batch]
        translator = Translator(BUNDLE, threads=threads, beam_size=self.beam_size)
        translator.translate(lines[:1])
        started = clock()
        translator.translate(chosen)
        seconds, tokens = clock() - started, tokens_in("\n".join(chosen).encode())
        return {"seconds": seconds, "lines": len(chosen), "tokens": tokens, "batches": len(batches)}
