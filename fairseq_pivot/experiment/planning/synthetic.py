"""Planning synthetic data: one side of a text, translated by models."""

from collections.abc import Sequence
from dataclasses import replace

from fairseq_pivot.experiment.layout import HYPOTHESES
from fairseq_pivot.experiment.planning.texts import Sides, Text
from fairseq_pivot.experiment.steps.bundles import BundleStep
from fairseq_pivot.experiment.steps.translation import Translate

# A shard is one step, whose work is lost if it is interrupted.
LINES_PER_SHARD = 100_000
_FEWEST_LINES = 500  # batches hold lines of one length, so fewer would leave them nearly empty
_WORK_ON_A_CPU = 4e6  # tokens times the models' cost: about ten minutes of one core
_LENGTH_PENALTY = 1.6  # beam search writes too little, and a student would write less again
PUBLIC_BEAM_SIZE = 2  # a public model costs tens of times as much a line


def with_translation(text: Text, models: Sequence[BundleStep], valid_too: bool, gpu: bool) -> Text:
    """`text` with one more side: the one that the first model reads, translated by all in turn."""
    old, new = models[0].source, models[-1].target
    public = models[-1].public
    work_per_line = text.tokens * sum(model.cost for model in models) / text.size
    lines = LINES_PER_SHARD
    if not gpu and lines * work_per_line > _WORK_ON_A_CPU:
        lines = min(max(int(_WORK_ON_A_CPU / work_per_line), _FEWEST_LINES), lines)

    def extended(sides: Sides, size: int) -> Sides:
        shards = (
            Translate(
                label=f"translate.{old}-{new}",
                work=work_per_line * min(size - start, lines),
                bundles=[model.bundle for model in models],
                text=sides[old],
                start=start,
                lines=lines,
                beam_size=PUBLIC_BEAM_SIZE if public else 5,
                length_penalty=1 if public else _LENGTH_PENALTY,
            )
            for start in range(0, size, lines)
        )
        return sides | {new: tuple(shard / HYPOTHESES for shard in shards)}

    valid = extended(text.valid, text.valid_size) if valid_too and text.valid else {}
    return replace(text, train=extended(text.train, text.size), valid=valid, origin="synthetic")
