"""Planning synthetic data: one side of a text, translated by models."""

from collections.abc import Sequence
from dataclasses import replace

from fairseq_pivot.experiment.layout import HYPOTHESES
from fairseq_pivot.experiment.planning.texts import Sides, Text
from fairseq_pivot.experiment.steps.bundles import BundleStep
from fairseq_pivot.experiment.steps.translation import Translate

LINES_PER_SHARD = 100_000  # a shard is one step, whose work is lost if it is interrupted
_LENGTH_PENALTY = 1.6  # beam search writes too little, and a student would write less again
PUBLIC_BEAM_SIZE = 2  # a public model costs tens of times as much a line


def with_translation(text: Text, models: Sequence[BundleStep], valid_too: bool) -> Text:
    """`text` with one more side: the one that the first model reads, translated by all in turn."""
    old, new = models[0].source, models[-1].target
    public = models[-1].public
    work_per_line = text.tokens * sum(model.cost for model in models) / text.size

    def extended(sides: Sides, size: int) -> Sides:
        shards = (
            Translate(
                label=f"translate.{old}-{new}",
                work=work_per_line * min(size - start, LINES_PER_SHARD),
                bundles=[model.bundle for model in models],
                text=sides[old],
                start=start,
                lines=LINES_PER_SHARD,
                beam_size=PUBLIC_BEAM_SIZE if public else 5,
                length_penalty=1 if public else _LENGTH_PENALTY,
            )
            for start in range(0, size, LINES_PER_SHARD)
        )
        return sides | {new: tuple(shard / HYPOTHESES for shard in shards)}

    valid = extended(text.valid, text.valid_size) if valid_too and text.valid else {}
    return replace(text, train=extended(text.train, text.size), valid=valid, origin="synthetic")
