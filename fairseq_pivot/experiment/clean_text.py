"""The first part of `run` and `prepare`: clean and split the text, and list the trials on it."""

from collections.abc import Iterable
from pathlib import Path

from fairseq_pivot.experiment.config import Config
from fairseq_pivot.experiment.console import console
from fairseq_pivot.experiment.execution.machine import Machine
from fairseq_pivot.experiment.execution.runner import require_success, run_steps
from fairseq_pivot.experiment.layout import TESTED
from fairseq_pivot.experiment.planning import plan
from fairseq_pivot.experiment.planning.pretrained import locate_models
from fairseq_pivot.experiment.planning.texts import CleanText
from fairseq_pivot.experiment.planning.trial import Trial
from fairseq_pivot.experiment.run_folder import (
    keep_revisions,
    kept_choices,
    kept_revisions,
    tested_files,
    tested_name,
)
from fairseq_pivot.experiment.steps.splitting import Split
from fairseq_pivot.experiment.steps.step import File
from fairseq_pivot.files import shown_path


def split_texts(splits: Iterable[Split], run: Path, machine: Machine) -> list[CleanText]:
    """Run each split, so that none trains on what the folder or another split tests on."""
    texts = _run(list(splits), run, machine)
    everything = tested_files(run) | test_files(texts)
    guarded = []
    for text in texts:
        # A split's own test sets do not depend on the others, so one more round settles it.
        others = sorted(everything.keys() - test_files([text]))
        guarded.append(text.step.guarding(File.given(everything[name]) for name in others))
    texts = _run(guarded, run, machine)
    notes = [note for text in texts for note in text.splits.notes]
    if any(step.earlier_tests for step in guarded):
        notes.append(
            f"Other test sets of this folder stay out of training too ({shown_path(run / TESTED)})."
        )
    console.print("\n".join(dict.fromkeys(notes)))
    return texts


def test_files(texts: Iterable[CleanText]) -> dict[str, Path]:
    """Each side of each test set, by its name in the run's `tested/`."""
    return {tested_name(file): file for text in texts for file in text.splits.folder.glob("test/*")}


def trials_on(text: CleanText, config: Config, run: Path, machine: Machine) -> list[Trial]:
    """The points of the experiment, with the choices that the folder keeps."""
    model, gpu = kept_choices(run, plan.largest_tokens(config, text), machine.trains_on_gpus)
    models = locate_models(config, kept_revisions(run))
    on_the_hub = (model for model in models.values() if not model.settings.is_local)
    keep_revisions(run, {model.settings.key: model.located.identity for model in on_the_hub})
    return list(plan.trials(config, text, config.model or model, gpu, models))


def _run(splits: list[Split], run: Path, machine: Machine) -> list[CleanText]:
    require_success(run_steps(splits, run, machine))
    return [CleanText(split, run) for split in splits]
