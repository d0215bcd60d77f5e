"""`plan.json`: which steps make up each system, so that results can be read with no config."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError

from fairseq_pivot.errors import PivotError
from fairseq_pivot.experiment.plan import Entry
from fairseq_pivot.experiment.run_folder import OUTLINE
from fairseq_pivot.experiment.steps import in_order, is_done
from fairseq_pivot.installation import FAIRSEQS, installed_versions

_PACKAGES = ("fairseq-pivot", *FAIRSEQS, "torch", "ctranslate2", "sacrebleu")


class PlannedSystem(BaseModel):
    """Each string but `method` is a step's folder within the run."""

    method: str
    pivot_size: int
    direct_size: int
    seed: int
    bundles: list[str]
    valid: str | None
    tests: dict[str, str]
    zero_shot: dict[str, str]
    trainings: list[str]

    def is_done(self, run: Path) -> bool:
        steps = [*self.bundles, self.valid, *self.tests.values(), *self.zero_shot.values()]
        return all(is_done(run / step) for step in steps if step)


class Outline(BaseModel):
    languages: dict[str, str]
    text: str  # the folder of the clean text
    systems: list[PlannedSystem]
    versions: dict[str, str]

    @classmethod
    def of(cls, entries: Sequence[Entry]) -> "Outline":
        trial = entries[0].trial
        return cls(
            languages=dict(trial.config.languages),
            text=trial.text.place,
            systems=list(map(_planned, entries)),
            versions=installed_versions(*_PACKAGES),
        )

    @classmethod
    def read(cls, run: Path) -> "Outline":
        if not (run / OUTLINE).is_file():
            raise PivotError(f"no run has begun in {run}: it has no {OUTLINE}.")
        try:
            return cls.model_validate_json((run / OUTLINE).read_bytes())
        except ValidationError:
            raise PivotError(f"{run / OUTLINE} is damaged. Run the experiment again.") from None

    def is_stored_in(self, run: Path) -> bool:
        """The versions stay those that did the work."""
        try:
            return Outline.read(run).model_copy(update={"versions": self.versions}) == self
        except PivotError:
            return False


def _planned(entry: Entry) -> PlannedSystem:
    trial, bundles = entry.trial, entry.system.bundles
    return PlannedSystem(
        method=entry.method,
        pivot_size=trial.pivot_size,
        direct_size=trial.direct_size,
        seed=trial.seed,
        bundles=[step.place for step in bundles],
        valid=entry.valid.place if entry.valid else None,
        tests={name: step.place for name, step in entry.tests.items()},
        zero_shot={name: step.place for name, step in entry.zero_shot.items()},
        trainings=[step.place for step in in_order(bundles) if step.updates],
    )
