"""What a method is, and loading one from a user's file."""

import inspect
import runpy
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from fairseq_pivot.errors import PivotError
from fairseq_pivot.experiment.layout import Role
from fairseq_pivot.experiment.planning.stages import System
from fairseq_pivot.experiment.planning.trial import Trial
from fairseq_pivot.experiment.steps.bundles import BundleStep
from fairseq_pivot.files import shown_path

Recipe = Callable[..., System]  # takes a trial, and by keyword any settings of its own


@dataclass(frozen=True)
class Method:
    """A recipe, and how it is applied to each point of the experiment."""

    recipe: Recipe
    trials: Callable[[Trial], list[Trial]] = Trial.each_pivot  # one system is built for each
    role: Role | None = None  # which baseline it is in the report

    @property
    def name(self) -> str:
        return self.recipe.__name__

    def __call__(self, trial: Trial, **settings: Any) -> System:
        return self.recipe(trial, **settings)

    def checked_settings(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The config's `method_settings` for this method, as the recipe's parameters take them."""
        _, *parameters = inspect.signature(self.recipe, eval_str=True).parameters.values()
        kinds = {p.name: Any if p.annotation is p.empty else p.annotation for p in parameters}
        checked = {}
        for key, value in given.items():
            where = f"method_settings.{self.name}.{key}"
            if key not in kinds:
                raise PivotError(f"{where}: its settings are: {', '.join(kinds) or 'none'}.")
            try:
                checked[key] = TypeAdapter(kinds[key]).validate_python(value)
            except ValidationError as error:
                raise PivotError(f"{where}: {error.errors()[0]['msg']}.") from None
        return checked

    def plan(self, trial: Trial, settings: Mapping[str, Any]) -> System:
        """Call the recipe, and check that its system translates the source into the target."""
        try:
            system = self.recipe(trial, **settings)
        except PivotError:
            raise
        except Exception as error:
            raise _failure(
                f"the method {self.name}", error, inspect.getfile(self.recipe)
            ) from error
        bundles = system.bundles if isinstance(system, System) else []
        if not bundles or not all(isinstance(bundle, BundleStep) for bundle in bundles):
            raise PivotError(f"the method {self.name} must return System([trial.bundle(stage)]).")
        sources, targets = [b.source for b in bundles], [b.target for b in bundles]
        if [*sources, trial.target] != [trial.source, *targets]:
            pairs = ", then ".join(f"{bundle.source}-{bundle.target}" for bundle in bundles)
            raise PivotError(f"the method {self.name} translates {pairs}, not {trial.pair}.")
        return system


def all_pivots(recipe: Recipe) -> Method:
    """Have a recipe build one system from all the pivots, not one for each."""
    return Method(recipe, lambda trial: [trial] if trial.pivots else [])


def load_method(entry: str) -> Method:
    """The method that `FILE.py:FUNCTION` names. The file is read afresh each time."""
    file, _, name = entry.rpartition(":")
    shown = shown_path(Path(file))
    if not Path(file).is_file():
        raise PivotError(f"methods: there is no file at {shown}.")
    try:
        found = runpy.run_path(file, run_name=Path(file).stem).get(name)
    except Exception as error:
        raise _failure(f"loading {shown}", error, file) from error
    if not callable(found):
        raise PivotError(f"methods: {shown} has no function '{name}'.")
    return as_method(found)


def as_method(recipe: Recipe) -> Method:
    method = recipe if isinstance(recipe, Method) else Method(recipe)
    if not getattr(method.recipe, "__name__", "").isidentifier():
        raise PivotError(f"methods: {recipe!r} has no name. Write the recipe with `def`.")
    return method


def _failure(what: str, error: Exception, file: str) -> PivotError:
    """An error of the user's code in one line, with the last of its lines that ran."""
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
    where = f" at {shown_path(Path(file))}, line {lines[-1]}" if lines else ""
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        cause = " ".join([*map(str, first["loc"]), first["msg"].removeprefix("Value error, ")])
    else:
        cause = f"{type(error).__name__}: {error}"
    return PivotError(f"{what} failed{where}: {cause}")
