"""What all steps share. A step is one process, run in a folder named after its inputs."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import CoreSchema, core_schema

from fairseq_pivot.experiment.layout import ARGUMENTS, STEPS
from fairseq_pivot.files import digest_of, write_whole

PLUGIN = Path(__file__).parents[2]


@dataclass(frozen=True)
class Resources:
    """What a step runs on. Its name does not depend on this."""

    threads: int
    gpus: int = 0  # on all nodes together
    visible: str | None = ""  # CUDA_VISIBLE_DEVICES; None leaves that to Slurm


@dataclass(frozen=True)
class File:
    """A file or folder that a step reads: the user's, or another step's as `step / "name"`."""

    path: Path  # absolute, or as seen from a step's folder
    digest: str | None = None  # of its content, where that is known in planning
    step: Step | None = field(default=None, compare=False, repr=False)  # that writes it

    @classmethod
    def given(cls, path: Path) -> File:
        """A file that is known by its content, so that moving it changes no step's name."""
        return cls(path.absolute(), digest_of(path))

    @property
    def identity(self) -> str:
        return self.digest or self.path.as_posix()

    def __str__(self) -> str:
        return str(self.path)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> CoreSchema:
        """A file is stored as its path, or as what the function in the context makes of it."""
        stored = core_schema.plain_serializer_function_ser_schema(
            lambda file, info: (info.context or str)(file), info_arg=True
        )
        return core_schema.json_or_python_schema(
            core_schema.no_info_plain_validator_function(lambda path: cls(Path(path))),
            core_schema.is_instance_schema(cls),
            serialization=stored,
        )


class Frozen(BaseModel):
    """Typed, immutable settings of a step, or a part of them."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Step(Frozen):
    """A kind of step is a subclass: its fields are its settings, and `run` is its action.

    Fields may hold a `File` at any depth. One that is left at its default does not count in the
    step's name, so a new setting renames nothing. Raise `version` whenever the same settings would
    give another result, a changed default included: then the step runs again in old folders.
    """

    version: ClassVar[int]

    label: str = Field(default="", exclude=True)
    # The arithmetic of a long step, for its turn, its cores and the time left. 0 for a short one.
    work: float = Field(default=0, exclude=True)

    def run(self) -> None:
        """Do the work. The working folder is the step's own, and all output goes there."""
        raise NotImplementedError

    def settings(self, render: Callable[[File], str]) -> Any:
        """All that decides the result, as plain values, with `render` applied to each file."""
        return self.model_dump(mode="json", exclude_defaults=True, context=render)

    def command(self, resources: Resources) -> list[str]:
        """The words that follow `python -m`."""
        return [f"{__package__}.worker", f"{type(self).__module__}:{type(self).__name__}"]

    def prepare_folder(self, folder: Path, resources: Resources) -> str | None:
        """Make the folder ready for a start. Returns a note for the user, if there is one."""
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        write_whole(folder / ARGUMENTS, self.model_dump_json(indent=2).encode())
        return None

    def leftovers(self, folder: Path) -> set[Path]:
        """The files to delete once the step is done."""
        return set()

    @property
    def updates(self) -> int:
        """The most updates of a training; 0 for any other step."""
        return 0

    @property
    def most_gpus(self) -> int:
        return 1

    @cached_property
    def name(self) -> str:
        """Equal for steps that give the same result, on whatever machine and in whatever run."""
        identity = [type(self).__name__, self.version, self.settings(lambda file: file.identity)]
        key = hashlib.sha256(json.dumps(identity, sort_keys=True).encode())
        return f"{self.label}.{key.hexdigest()[:10]}"

    @cached_property
    def needs(self) -> list[Step]:
        """The steps whose output this one reads."""
        writers: dict[Step, None] = {}

        def note(file: File) -> str:
            if file.step:
                writers[file.step] = None
            return ""

        self.settings(note)
        return list(writers)

    @property
    def relative_folder(self) -> str:
        return f"{STEPS}/{self.name}"

    def folder(self, run: Path) -> Path:
        return run / self.relative_folder

    def __truediv__(self, name: str) -> File:
        return File(Path("..", self.name, name), step=self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Step) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)


def paths(files: Iterable[File]) -> list[Path]:
    return [file.path for file in files]


def threads() -> int:
    """How many threads the running step may use."""
    return int(os.environ["OMP_NUM_THREADS"])


def in_order(targets: Iterable[Step], skip: Callable[[Step], bool] = lambda _: False) -> list[Step]:
    """The targets and all the steps that they need, each once and after its needs."""
    seen: set[Step] = set()

    def visit(steps: Iterable[Step]) -> Iterator[Step]:
        for step in steps:
            if step not in seen and not skip(step):
                seen.add(step)
                yield from visit(step.needs)
                yield step

    return list(visit(targets))
