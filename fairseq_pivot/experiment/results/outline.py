"""`plan.json`: the steps that make up each system, so that results can be read with no config."""

import shlex
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, model_validator

from fairseq_pivot.errors import PivotError, check_format
from fairseq_pivot.experiment import layout
from fairseq_pivot.files import read_json, shown_path, write_json

TrainingSettings = dict[str, str | int | float]


class PlannedTraining(BaseModel):
    """One run of `fairseq-train`. The report shows whichever `settings` it has."""

    stage: str
    source: str
    target: str
    architecture: str | None
    settings: TrainingSettings


class PlannedSystem(BaseModel):
    """One system, and the folders of its steps. All paths are relative to the run folder."""

    method: str
    role: layout.Role | None  # which baseline it is, if any
    source: str
    target: str
    pivots: list[str]  # those that it uses
    variant: str | None
    pivot_size: int
    direct_size: int
    seed: int
    text: str  # the folder of its clean text
    bundles: list[str]
    valid: str | None
    tests: dict[str, str]  # the step that scores it, by test set
    zero_shot: dict[str, str]  # the same, before fine-tuning
    trainings: list[str]  # all that it rests on, parents and teachers first
    pretrained: list[str] = Field(default_factory=list)  # the public models that it rests on

    def is_done(self, run: Path) -> bool:
        steps = [*self.bundles, self.valid, *self.tests.values(), *self.zero_shot.values()]
        return all(layout.is_done(run / step) for step in steps if step)


class Outline(BaseModel):
    """All that the latest `run` command planned."""

    source: str
    pivots: list[str]
    target: str
    systems: list[PlannedSystem]
    trainings: dict[str, PlannedTraining]  # by folder
    versions: dict[str, str]  # by package

    @model_validator(mode="after")
    def _trainings_are_described(self) -> Outline:
        if missing := {t for s in self.systems for t in s.trainings} - self.trainings.keys():
            raise ValueError(f"`trainings` lacks {', '.join(sorted(missing))}")
        return self

    @classmethod
    def read(cls, run: Path) -> Outline:
        if not (run / layout.OUTLINE).is_file():
            raise PivotError(f"no run has begun in {shown_path(run)}: it has no {layout.OUTLINE}.")
        path = run / layout.MANIFEST
        try:
            check_format(read_json(path)["format"], layout.FORMAT_VERSION, shown_path(run))
            path = run / layout.OUTLINE
            stored = read_json(path)
            # run.json is upgraded before the plan is, so the plan's own keys tell its format.
            return cls.model_validate(_from_format_1(stored, run) if "text" in stored else stored)
        except FileNotFoundError, ValueError, KeyError, TypeError:
            raise PivotError(
                f"{shown_path(path)} is damaged. Run the experiment again: finished steps are kept."
            ) from None

    def write(self, run: Path) -> None:
        write_json(run / layout.OUTLINE, self.model_dump())

    def is_stored_in(self, run: Path) -> bool:
        """Whether `run` has this plan already. Its versions stay those that did the work."""
        try:
            return Outline.read(run).model_copy(update={"versions": self.versions}) == self
        except PivotError:
            return False


def _from_format_1(stored: dict[str, Any], run: Path) -> dict[str, Any]:
    """Migrate a plan of format 1: one pivot, one direction, and baselines known by their name."""
    source, pivot, target = (stored["languages"][key] for key in ("source", "pivot", "target"))
    common = {"source": source, "target": target, "variant": None, "text": stored["text"]}
    systems, trainings = [], {}
    for system in stored["systems"]:
        method = system["method"]
        role = method if method in ("direct", "cascade", "upper_bound") else None
        pivots = [pivot] if system["pivot_size"] else []
        systems.append(system | common | {"role": role, "pivots": pivots})
        for folder in system["trainings"]:
            if folder not in trainings:
                trainings[folder] = _format_1_training(run / folder, (source, pivot, target))
    return stored | common | {"pivots": [pivot], "systems": systems, "trainings": trainings}


def _format_1_training(folder: Path, languages: tuple[str, ...]) -> PlannedTraining:
    """Describe a training from its folder's name and, once it has begun, its `command.sh`."""
    _, stage, pair, _ = folder.name.split(".")
    source, target = {f"{a}-{b}": (a, b) for a in languages for b in languages}[pair]
    try:
        script = (folder / layout.COMMAND).read_text(encoding="utf-8", errors="replace")
        words = shlex.split(script.replace("\\\n", ""))
        words = words[: words.index("--save-dir")]
        after_ours = words[words.index("--skip-invalid-size-inputs-valid-test") + 1 :]
    except OSError, ValueError:
        words, after_ours = [], []
    given = dict(pairwise(words))  # the last value of a flag counts
    settings: TrainingSettings = {}
    for key, flag, parse in (
        ("optimizer", "--optimizer", str),
        ("schedule", "--lr-scheduler", lambda name: "noam" if "noam" in name else "linear"),
        ("max_updates", "--max-update", int),
        ("batch_tokens", "--max-tokens", int),
        ("learning_rate", "--lr", lambda rates: float(rates.split(",")[0].strip("[]"))),
        ("dropout", "--dropout", float),
    ):
        if flag in given:
            settings[key] = parse(given[flag])
    parents = ("--encoder-checkpoint", "--decoder-checkpoint")
    if flags := list(takewhile(lambda word: word not in parents, after_ours)):
        settings["flags"] = shlex.join(flags)
    return PlannedTraining(
        stage=stage,
        source=source,
        target=target,
        architecture=given.get("--arch"),
        settings=settings,
    )
