"""`fairseq-pivot prepare`: the text and flags that the scripts in `shell/` start from."""

import hashlib
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from fairseq_pivot.errors import PivotError
from fairseq_pivot.experiment.clean_text import split_texts, test_files, trials_on
from fairseq_pivot.experiment.config import Config
from fairseq_pivot.experiment.console import console
from fairseq_pivot.experiment.execution.machine import Machine
from fairseq_pivot.experiment.execution.runner import require_success, run_steps
from fairseq_pivot.experiment.planning import plan, recipes
from fairseq_pivot.experiment.planning.texts import repeats
from fairseq_pivot.experiment.planning.trial import Trial
from fairseq_pivot.experiment.run_folder import claimed, record_tests
from fairseq_pivot.experiment.steps.step import PLUGIN, Step, in_order
from fairseq_pivot.experiment.steps.subwords import SUBWORDS, LearnSubwords, Segment
from fairseq_pivot.experiment.steps.training import Train
from fairseq_pivot.experiment.steps.translation import Translate
from fairseq_pivot.files import shown_path
from fairseq_pivot.installation import check_fairseq
from fairseq_pivot.own_files import replace_own_files
from fairseq_pivot.text.segmenting import segmented_lines, write_lines
from fairseq_pivot.text.subwords import load_subwords

SETTINGS, SEGMENTED = "settings.sh", "segmented"
_HEADER = "# Written by `fairseq-pivot prepare`. Paths start at this folder.\n"


def prepare(config: Config, out: Path) -> None:
    """Write `out/segmented` and `out/settings.sh`, for a sweep's largest sizes and first seed."""
    _check(config)
    split, machine = plan.split_step(config), Machine.detect()
    with claimed(out):
        (text,) = split_texts([split], out, machine)
        trials = trials_on(text, config, out, machine)
        trial = max(trials, key=lambda trial: (trial.pivot_size, trial.direct_size))
        if not trial.pivot_size:
            raise PivotError("pivot_sizes: the scripts need a size above 0.")
        pairs = {key: text for key, text in trial.corpora.items() if key.origin != "plain"}
        trial = replace(trial, corpora=pairs)
        bundles = [step for recipe in recipes.SCRIPTED for step in recipe(trial).bundles]
        # The scripts make their own synthetic data.
        real = [step for step in in_order(bundles) if isinstance(step, Segment) and _is_real(step)]
        require_success(run_steps(real, out, machine))
        record_tests(out, test_files([text]))
        with tempfile.TemporaryDirectory(dir=out, prefix=".partial-") as scratch:
            draft = Path(scratch)
            subword_flags = _write_segmented(real, trial, out, draft)
            script = _script(trial, plan.trainings(bundles), subword_flags)
            (draft / SETTINGS).write_text(_HEADER + script, encoding="utf-8")
            replace_own_files(out, draft)
    console.print(f"Wrote {shown_path(out / SEGMENTED)} and {shown_path(out / SETTINGS)}.")


def _check(config: Config) -> None:
    check_fairseq()
    if config.subwords.per_stage:
        raise PivotError("the scripts use one subword model. Add subwords.per_stage=false.")
    if len(config.languages.pivot) > 1:
        raise PivotError("the scripts use one pivot. Give a config with one, or use `run`.")
    if config.pretrained:
        raise PivotError("the scripts train every model themselves. Add pretrained=null.")
    if config.training.minutes:
        raise PivotError("the scripts have no time budget. Add training.minutes=null.")
    if config.variants:
        raise PivotError("the scripts use one set of settings. Add variants=null.")


def _is_real(step: Step) -> bool:
    return not any(isinstance(need, Translate) for need in in_order([step]))


def _write_segmented(steps: Sequence[Segment], trial: Trial, out: Path, draft: Path) -> list[str]:
    """Write `draft/segmented`, and return fairseq's flags for its subword model."""
    folder = draft / SEGMENTED
    (learnt,) = (step for step in in_order(steps) if isinstance(step, LearnSubwords))
    shutil.copytree(learnt.folder(out) / SUBWORDS, folder / SUBWORDS)
    for step in steps:
        text, (source, target) = step.folder(out), step.languages
        shutil.copy(text / f"dict.{source}.txt", folder / "dict.input.txt")
        shutil.copy(text / f"dict.{target}.txt", folder)
        for split, side in product(("train", "valid"), (source, target)):
            shutil.copy(text / f"{split}.{side}", folder / f"{split}.{source}-{target}.{side}")
    subwords = load_subwords(folder / SUBWORDS)
    (folder / "test").mkdir()
    clean = trial.text.splits.folder
    for file in [*clean.glob("test/*"), *clean.glob(f"valid.{trial.pair}.*")]:
        write_lines(segmented_lines(subwords, [file]), folder / file.relative_to(clean))
    *flags, model = subwords.fairseq_flags()
    return [*flags, str(Path(model).relative_to(draft.absolute()))]


def _script(trial: Trial, trainings: Sequence[Train], subword_flags: list[str]) -> str:
    names = " ".join(step.name for step in trainings)
    direct = sum(text.tokens for text in trial.direct if text.valid)
    largest = max(trial.source_pivot.tokens, trial.pivot_target.tokens)
    values = {
        "SOURCE": trial.source,
        "PIVOT": trial.pivot,
        "TARGET": trial.target,
        "PLUGIN": PLUGIN,
        "REFERENCES": f"{trial.text.relative_folder}/test",
        "DIRECT_PAIRS": trial.direct_size,
        "DIRECT_REPEATS": direct and repeats(direct, largest),
        "PREPARED": hashlib.sha256(names.encode()).hexdigest()[:10],  # changes with any stage
    }
    arrays = {"SUBWORD": subword_flags} | {step.stage.upper(): step.flags() for step in trainings}
    lines = [f"{name}={shlex.quote(str(value))}\n" for name, value in values.items()]
    return "".join(lines + [f"{name}_FLAGS=({shlex.join(w)})\n" for name, w in arrays.items()])
