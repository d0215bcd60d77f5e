"""The one reader of a run folder. The JSON, the console and the report all show what it finds."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, TypeAdapter

from fairseq_pivot.evaluation import FIDELITY_NAMES, METRIC_NAMES
from fairseq_pivot.experiment import layout
from fairseq_pivot.experiment.results.outline import Outline, PlannedSystem, PlannedTraining
from fairseq_pivot.files import digest_of, read_json, read_written_lines, shown_path

Row = dict[str, Any]
Direction = tuple[str, str]  # source and target

_DRAWS = TypeAdapter(dict[str, list[float]])
_DAMAGE = (OSError, ValueError, KeyError, TypeError)


class Setup(NamedTuple):
    """What systems that differ only in their seed have in common."""

    method: str
    role: layout.Role | None
    direction: Direction
    pivots: tuple[str, ...]
    variant: str | None
    pivot_size: int
    direct_size: int

    @classmethod
    def of(cls, system: PlannedSystem) -> Setup:
        direction, sizes = (system.source, system.target), (system.pivot_size, system.direct_size)
        return cls(
            system.method, system.role, direction, tuple(system.pivots), system.variant, *sizes
        )


@dataclass(frozen=True)
class TestSet:
    """A test set in one direction. Variants share one only if their text for it is the same."""

    __test__ = False  # for pytest

    name: str
    direction: Direction
    source: Path
    reference: Path


class Kept(BaseModel):
    score: float | None  # the percentage of `lines`, which are those with such items
    lines: int


class BadLine(BaseModel):
    line: int
    confidence: float
    reasons: list[str]


class Fidelity(BaseModel):
    """What translations keep of their source. Both parts are empty in a run of format 1."""

    kept: dict[str, Kept] = {}
    worst: list[BadLine] = []


@dataclass(frozen=True)
class Scored:
    """One system's scores on one text. Each mapping is by metric."""

    scores: dict[str, float]
    resamples: dict[str, list[float]]  # the score on draws of lines that all systems share
    signatures: dict[str, str]
    hypotheses: str  # the file, within the run
    lines: int
    fidelity: Fidelity = field(default_factory=Fidelity)


@dataclass(frozen=True)
class Training:
    """A training that has begun."""

    plan: PlannedTraining
    folder: str  # within the run
    seconds: float | None  # None until it has finished

    @property
    def label(self) -> str:
        return f"{self.plan.stage} {self.plan.source}-{self.plan.target}"


@dataclass(frozen=True)
class SystemResult:
    """One finished system."""

    plan: PlannedSystem
    valid_bleu: float | None
    valid_text: str  # equal for systems that were validated on the same text
    tests: dict[TestSet, Scored]
    zero_shot_bleu: dict[str, float]  # by test set

    @property
    def bundles(self) -> list[str]:
        return [f"{step}/{layout.BUNDLE}" for step in self.plan.bundles]

    def rows(self) -> list[Row]:
        """One row for each test set; with no test set, one with no scores."""
        return [self._row(t.name, scored) for t, scored in self.tests.items()] or [self._row()]

    def _row(self, test: str | None = None, scored: Scored | None = None) -> Row:
        keys = ("method", "source", "target", "pivots", "variant", "pivot_size", "direct_size")
        scores, signatures = (scored.scores, scored.signatures) if scored else ({}, {})
        kept = scored.fidelity.kept if scored else {}
        return {
            **self.plan.model_dump(include={*keys, "seed"}),
            "test": test,
            **{metric: scores.get(metric) for metric in METRIC_NAMES},
            **{f"{n}_kept": kept[n].score if n in kept else None for n in FIDELITY_NAMES},
            "valid_bleu": self.valid_bleu,
            "zero_shot_bleu": self.zero_shot_bleu.get(test or ""),
            "signature": " ".join(f"{METRIC_NAMES[m]}|{s}" for m, s in signatures.items()) or None,
            "hypotheses": scored.hypotheses if scored else None,
            "models": self.bundles,
        }


@dataclass(frozen=True)
class Results:
    """All that has been finished in a run folder."""

    run: Path
    outline: Outline
    systems: list[SystemResult]
    trainings: dict[str, Training]  # by folder
    warnings: list[str]  # about damaged steps, whose systems are left out

    def rows(self) -> list[Row]:
        """The rows of `results.json`."""
        return [row for system in self.systems for row in system.rows()]

    @property
    def directions(self) -> list[Direction]:
        """Those with a finished system, the config's own first."""
        found = dict.fromkeys(Setup.of(system.plan).direction for system in self.systems)
        return sorted(found, key=lambda direction: direction[0] != self.outline.source)

    def systems_for(self, direction: Direction) -> list[SystemResult]:
        return [system for system in self.systems if Setup.of(system.plan).direction == direction]

    @property
    def test_sets(self) -> list[TestSet]:
        found = dict.fromkeys(test for system in self.systems for test in system.tests)
        return sorted(found, key=lambda test: test.direction[0] != self.outline.source)

    def counts(self) -> dict[str, dict[str, Any]]:
        """What cleaning and splitting counted, for each folder of clean text that is whole."""
        found = {}
        for text in dict.fromkeys(system.text for system in self.outline.systems):
            try:
                found[text] = read_json(self.run / text / "counts.json")
            except _DAMAGE:
                continue
        return found

    def samples(self, test: TestSet, systems: Iterable[SystemResult]) -> dict[int, list[str]]:
        """By line number: the source, the reference and each system's translation."""
        files = [test.source, test.reference]
        files += [self.run / system.tests[test].hypotheses for system in systems]
        try:
            lines = list(zip(*map(read_written_lines, files), strict=True))
        except _DAMAGE:  # the clean text is gone, but the scores still hold
            return {}
        return {number: list(texts) for number, texts in enumerate(lines, 1) if texts[0].strip()}


class _DamagedStep(Exception):
    """A step is marked done, but one of its files cannot be read."""


def read_results(run: Path) -> Results:
    """Read a run folder, finished or not."""
    outline = Outline.read(run)
    digest = cache(lambda file: digest_of(file) if file.is_file() else str(file))
    test_sets: dict[tuple[str, ...], TestSet] = {}

    def test_set(plan: PlannedSystem, name: str) -> TestSet:
        direction = plan.source, plan.target
        source, reference = (run / plan.text / "test" / f"{name}.{side}" for side in direction)
        key = name, *direction, digest(source), digest(reference)
        return test_sets.setdefault(key, TestSet(name, direction, source, reference))

    def result(plan: PlannedSystem) -> SystemResult:
        sides = outline.source, outline.target
        valid = (run / plan.text / f"valid.{'-'.join(sides)}.{side}" for side in sides)
        return SystemResult(
            plan,
            _read_scored(run, plan.valid).scores["bleu"] if plan.valid else None,
            " ".join(map(digest, valid)),
            {test_set(plan, name): _read_scored(run, step) for name, step in plan.tests.items()},
            {name: _read_scored(run, step).scores["bleu"] for name, step in plan.zero_shot.items()},
        )

    systems, warnings = [], []
    for plan in outline.systems:
        try:
            if plan.is_done(run):
                systems.append(result(plan))
        except _DamagedStep as error:
            warnings.append(
                f"{error} is damaged, so {plan.method} is left out. "
                "Delete that folder and run the experiment again."
            )
    trainings = {
        folder: Training(plan, folder, layout.seconds_of(run / folder))
        for folder, plan in outline.trainings.items()
        if (run / folder / layout.LOG).is_file() or layout.is_done(run / folder)
    }
    return Results(run, outline, systems, trainings, list(dict.fromkeys(warnings)))


def _read_scored(run: Path, step: str) -> Scored:
    hypotheses, fidelity = f"{step}/{layout.HYPOTHESES}", run / step / layout.FIDELITY
    try:
        stored = read_json(run / step / layout.SCORES)
        draws = _DRAWS.validate_json((run / step / layout.RESAMPLES).read_bytes())
        metrics = [name for name in METRIC_NAMES if name == "bleu" or stored[name] is not None]
        return Scored(
            {name: float(stored[name]) for name in metrics},
            {name: draws[name] for name in metrics},
            {name: stored["signatures"][name] for name in metrics},
            hypotheses,
            (run / hypotheses).read_bytes().count(b"\n"),
            Fidelity.model_validate(read_json(fidelity) if fidelity.exists() else {}),
        )
    except _DAMAGE:
        raise _DamagedStep(shown_path(run / step)) from None
