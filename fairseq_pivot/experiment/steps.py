"""A step is one process, run in a folder named after all that decides its result."""

import hashlib
import json
import os
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from fairseq_pivot.files import digest_of, read_json, write_json, write_whole

STEPS = "steps"
LOG = "log.txt"
COMMAND = "command.sh"
ARGUMENTS = "arguments.json"
DONE = "done.json"
SLURM = "slurm"
BEST = "checkpoint_best.pt"
PLUGIN = Path(__file__).parents[1]
_LONGEST_SENTENCE = 1024  # in tokens; a batch must hold it
_OTHER_PRECISIONS = frozenset({"--bf16", "--memory-efficient-bf16", "--amp"})


@dataclass(frozen=True)
class Resources:
    """What a step runs on. Its name does not depend on this."""

    threads: int
    gpus: int = 0  # on all nodes together
    visible: str | None = ""  # CUDA_VISIBLE_DEVICES; None leaves that to Slurm


@dataclass(frozen=True)
class Input:
    """A file that is known by its content, so a step outlives a change of its place."""

    path: str  # absolute, or as seen from a step's folder
    digest: str

    @classmethod
    def of(cls, path: Path) -> "Input":
        return cls(str(path.absolute()), digest_of(path))


@dataclass(frozen=True)
class Output:
    """What another step writes: `step / "name"`."""

    step: "Step"
    name: str


@dataclass(frozen=True, eq=False)
class Step:
    """A function of `actions.py` with its arguments, or a fairseq command with its flags.

    Arguments may hold an `Input` or an `Output` at any depth; the process gets their paths.
    """

    label: str
    program: Callable[..., None] | str
    arguments: Mapping[str, Any] | list[Any]
    updates: int = 0  # at most, for a training
    work: float = 0  # the arithmetic of a long step, for its turn, its cores and the time left
    batch_tokens: int = 0  # of a training

    def __truediv__(self, name: str) -> Output:
        return Output(self, name)

    @cached_property
    def name(self) -> str:
        """Equal for steps that give the same result, on whatever machine and in whatever run."""
        program = self.program if isinstance(self.program, str) else self.program.__name__
        identity = self._rendered(lambda given: given.digest)
        key = hashlib.sha256(json.dumps([program, identity], sort_keys=True).encode())
        return f"{self.label}.{key.hexdigest()[:10]}"

    @cached_property
    def needs(self) -> list["Step"]:
        found: dict[str, Step] = {}
        _replaced(self.arguments, str, found)
        return list(found.values())

    @property
    def most_gpus(self) -> int:
        """They share each batch, so that their number does not change the training."""
        return max(self.batch_tokens // _LONGEST_SENTENCE, 1)

    @property
    def place(self) -> str:
        return f"{STEPS}/{self.name}"

    def folder(self, run: Path) -> Path:
        return run / self.place

    def words(self, gpus: int) -> list[str]:
        """What follows `python -m`."""
        if not isinstance(self.program, str):
            return ["fairseq_pivot.experiment.actions", self.program.__name__]
        words = [f"fairseq_cli.{self.program}", *map(str, self._given), "--user-dir", str(PLUGIN)]
        # Our task only makes fairseq-preprocess quicker, so it is no part of that step's name.
        return words + (self._device_flags(gpus) if self.updates else ["--task", "pivot_transfer"])

    def write_command(self, run: Path, resources: Resources) -> None:
        """Write `command.sh`, which runs the step or replays it."""
        folder = self.folder(run)
        if not isinstance(self.program, str):
            (folder / ARGUMENTS).write_text(json.dumps(self._given, indent=2), encoding="utf-8")
        command = shlex.quote(sys.executable) + " -m"
        for word in self.words(resources.gpus):
            command += (" \\\n  " if word.startswith("--") else " ") + shlex.quote(word)
        variables = thread_variables(resources.threads)
        if resources.visible is not None:
            variables["CUDA_VISIBLE_DEVICES"] = resources.visible
        exported = " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items())
        script = [
            "#!/bin/sh",
            'cd "$(dirname "$0")" || exit',
            f"export {exported}",
            f"exec {command}\n",
        ]
        write_whole(folder / COMMAND, os.fsencode("\n".join(script)))
        (folder / COMMAND).chmod(0o755)

    def mark_done(self, run: Path, seconds: float) -> None:
        """A finished training keeps its best checkpoint alone."""
        folder = self.folder(run)
        spare = (
            set(folder.glob("checkpoint*")) - {folder / BEST} if (folder / BEST).exists() else ()
        )
        outputs = [
            path.relative_to(folder).as_posix()
            for path in sorted(folder.rglob("*"))
            if path.is_file() and path not in spare and not _is_side_file(path.relative_to(folder))
        ]
        write_json(folder / DONE, {"seconds": round(seconds, 1), "outputs": outputs})
        for path in spare:
            path.unlink()

    def _device_flags(self, gpus: int) -> list[str]:
        if not gpus:
            return ["--cpu"]
        precision = ["--fp16"] * _OTHER_PRECISIONS.isdisjoint(self._given)
        if gpus == 1:
            return precision
        share = self.batch_tokens // gpus
        port = 20000 + int(self.name[-4:], 16) % 10000
        options = {"max-tokens": share, "distributed-world-size": gpus, "distributed-port": port}
        return [*precision, *(f"--{name}={value}" for name, value in options.items())]

    @property
    def _given(self) -> Any:
        return self._rendered(lambda given: given.path)

    def _rendered(self, of_input: Callable[[Input], str]) -> Any:
        return to_jsonable_python(_replaced(self.arguments, of_input, {}))


def thread_variables(threads: int) -> dict[str, str]:
    """Both, since torch prefers MKL's, which clusters often set."""
    return dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(threads))


def is_done(folder: Path) -> bool:
    """Whether a step has finished and all that it wrote is still there."""
    if not (folder / DONE).is_file():
        return False
    return all((folder / name).is_file() for name in read_json(folder / DONE)["outputs"])


def _is_side_file(path: Path) -> bool:
    return path.parts[0] in (LOG, COMMAND, ARGUMENTS, SLURM, "tensorboard") or path.suffix == ".tmp"


def _replaced(value: Any, of_input: Callable[[Input], Any], needs: dict[str, Step]) -> Any:
    if isinstance(value, Input):
        return of_input(value)
    if isinstance(value, Output):
        needs[value.step.name] = value.step
        return f"../{value.step.name}/{value.name}"
    if isinstance(value, Mapping):
        return {key: _replaced(entry, of_input, needs) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_replaced(entry, of_input, needs) for entry in value]
    return value


def in_order(targets: Iterable[Step], skip: Callable[[Step], bool] = lambda _: False) -> list[Step]:
    """The targets and all that they need, each once and after its needs."""
    seen: set[str] = set()

    def visit(steps: Iterable[Step]) -> Iterator[Step]:
        for step in steps:
            if step.name not in seen and not skip(step):
                seen.add(step.name)
                yield from visit(step.needs)
                yield step

    return list(visit(targets))


def chains(steps: Iterable[Step], work: Mapping[str, float]) -> dict[str, float]:
    """For each step, the work on the longest chain of `steps` that starts with it."""
    after: dict[str, float] = {}
    longest = {}
    for step in reversed(in_order(steps)):
        longest[step.name] = after.get(step.name, 0) + work.get(step.name, 0)
        for need in step.needs:
            after[need.name] = max(after.get(need.name, 0), longest[step.name])
    return longest
