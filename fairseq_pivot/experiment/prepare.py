"""`fairseq-pivot prepare`: the text and flags that the scripts in `shell/` start from."""

import os
import shlex
import shutil
from itertools import product
from pathlib import Path

from fairseq_pivot.errors import PivotError
from fairseq_pivot.experiment import plan, recipes
from fairseq_pivot.experiment.actions import SUBWORDS
from fairseq_pivot.experiment.config import Config
from fairseq_pivot.experiment.machine import Machine
from fairseq_pivot.experiment.progress import console
from fairseq_pivot.experiment.run import clean_text, require_success
from fairseq_pivot.experiment.run_folder import claimed
from fairseq_pivot.experiment.runner import run_steps
from fairseq_pivot.experiment.steps import PLUGIN
from fairseq_pivot.experiment.trial import Stage, Trial
from fairseq_pivot.text.dictionary import segmented_lines, write_lines
from fairseq_pivot.text.subwords import load_subwords

SETTINGS = "settings.sh"
_HEADER = "# Written by `fairseq-pivot prepare`. Paths start at this folder.\n"


def prepare(config: Config, out: Path) -> None:
    """Write `out/segmented` and `out/settings.sh`, for a sweep's largest sizes and first seed."""
    if config.subwords.per_stage:
        raise PivotError("the scripts use one subword model. Add subwords.per_stage=false.")
    split, machine, folder = plan.split_step(config), Machine.detect(), out / "segmented"
    settings = out / SETTINGS
    ours = settings.is_file() and settings.read_bytes().startswith(_HEADER.encode())
    if not ours and (folder.exists() or settings.exists()):
        raise PivotError(
            f"{out} has a {SETTINGS} or {folder.name} of its own. Choose another --out."
        )
    with claimed(out):
        trials = plan.trials(config, *clean_text(config, split, out, machine))
        trial = max(trials, key=lambda trial: (trial.pivot_size, trial.direct_size))
        if not trial.pivot_size:
            raise PivotError("pivot_sizes: the scripts need a size above 0.")
        stages = _stages(trial)
        require_success(run_steps([stage.segmented for stage in stages], out, machine))

        settings.write_text(_HEADER, encoding="utf-8")
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(stages[0].reads.step.folder(out) / SUBWORDS, folder / SUBWORDS)
        for stage in stages:
            text, source, target = stage.segmented.folder(out), stage.source, stage.target
            shutil.copy(text / f"dict.{source}.txt", folder / "dict.input.txt")
            shutil.copy(text / f"dict.{target}.txt", folder)
            for split_name, side in product(("train", "valid"), (source, target)):
                copy = folder / f"{split_name}.{source}-{target}.{side}"
                shutil.copy(text / f"{split_name}.{side}", copy)
        subwords = load_subwords(folder / SUBWORDS)
        (folder / "test").mkdir()
        for file in trial.text.splits.folder.glob("test/*"):
            write_lines(segmented_lines(subwords, [file]), folder / "test" / file.name)
        *flags, model = subwords.fairseq_flags()
        script = _script(trial, stages, [*flags, os.path.relpath(model, out)])
        settings.write_text(_HEADER + script, encoding="utf-8")
    console.print(f"Wrote {folder} and {settings}.")


def _stages(trial: Trial) -> list[Stage]:
    """Those of `merge` and `stepwise`, which have a script each."""
    for recipe in (recipes.merge, recipes.stepwise):
        recipe(trial)
    return list(trial.stages.values())


def _script(trial: Trial, stages: list[Stage], subword_flags: list[str]) -> str:
    values = {name.upper(): code for name, code in trial.config.languages}
    values["PLUGIN"] = str(PLUGIN)
    values["REFERENCES"] = f"{trial.text.place}/test"
    values["DIRECT_PAIRS"] = str(trial.direct_size)
    arrays = {"SUBWORD": subword_flags} | {stage.name.upper(): stage.flags for stage in stages}
    lines = [f"{name}={shlex.quote(value)}\n" for name, value in values.items()]
    return "".join(lines + [f"{name}_FLAGS=({shlex.join(w)})\n" for name, w in arrays.items()])
