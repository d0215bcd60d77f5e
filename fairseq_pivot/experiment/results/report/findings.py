"""What a report is made from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np


class Point(NamedTuple):
    """What the systems of several seeds have in common."""

    method: str
    pivot_size: int
    direct_size: int

    def __str__(self) -> str:
        sizes = {"pivot": self.pivot_size, "direct": self.direct_size}
        given = " and ".join(f"{size:,} {kind}" for kind, size in sizes.items() if size)
        return f"{self.method} with {given} pairs"


@dataclass(frozen=True)
class Scored:
    """One system on one test set. Each mapping is by metric."""

    scores: dict[str, float]
    resamples: dict[str, np.ndarray]  # the score on draws of lines that all systems share
    signatures: dict[str, str]
    hypotheses: Path
    lines: int


@dataclass(frozen=True)
class Training:
    label: str
    folder: str  # within the run
    log: Path
    seconds: float | None  # None until it has finished


@dataclass(frozen=True)
class Result:
    """One finished system."""

    point: Point
    seed: int
    valid_bleu: float | None
    tests: dict[str, Scored]
    trainings: list[Training]  # all that it rests on, parents and teachers first
    bundles: list[str]


@dataclass(frozen=True)
class Findings:
    languages: dict[str, str]  # source, pivot and target
    results: list[Result]
    planned: int  # systems, the unfinished ones included
    trainings: list[Training]  # those that have begun
    tests: dict[str, tuple[Path, ...]]  # each set's source and reference
    counts: dict[str, Any]  # what cleaning and splitting counted
    versions: dict[str, str]

    def by_point(self) -> dict[Point, list[Result]]:
        groups: dict[Point, list[Result]] = {}
        for result in self.results:
            groups.setdefault(result.point, []).append(result)
        methods = [point.method for point in groups]
        rank = {"direct": -1, "upper_bound": len(methods)}

        def place(point: Point) -> tuple[int, int, int]:
            turn = rank.get(point.method, methods.index(point.method))
            return turn, point.direct_size, point.pivot_size

        return {point: groups[point] for point in sorted(groups, key=place)}
