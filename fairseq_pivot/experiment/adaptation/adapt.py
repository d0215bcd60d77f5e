"""From a bundle and new pairs to an adapted bundle, and its scores before and after."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairseq_pivot.corpus.corrections import write_corrections
from fairseq_pivot.corpus.reading_settings import language_code
from fairseq_pivot.corpus.settings import HELD_OUT_TEST, DataSettings
from fairseq_pivot.errors import PivotError
from fairseq_pivot.evaluation.scores import check_scoring
from fairseq_pivot.experiment.adaptation import outcome
from fairseq_pivot.experiment.adaptation.plan import LEARNT, plan_adaptation
from fairseq_pivot.experiment.console import console
from fairseq_pivot.experiment.execution.machine import Machine
from fairseq_pivot.experiment.execution.runner import require_success, run_steps
from fairseq_pivot.experiment.layout import BUNDLE, STEPS, TEXT
from fairseq_pivot.experiment.run_folder import claimed
from fairseq_pivot.files import shown_path
from fairseq_pivot.inference import bundle
from fairseq_pivot.installation import check_fairseq
from fairseq_pivot.pretrained import hub
from fairseq_pivot.pretrained.extra import require_transformers


def adapt(parent: Path, data: DataSettings, out: Path, hold_out: bool, effort: float) -> None:
    """Write the bundle `out`, whole or not at all. `write_corrections` tells what `data` holds."""
    manifest = bundle.Manifest.read(parent)
    pair = language_code(manifest.source_lang), language_code(manifest.target_lang)
    if out.resolve().is_relative_to(parent.resolve()):
        raise PivotError(f"{shown_path(parent)} is never changed. Choose an --out outside it.")
    bundle.check_unused(out)
    check_fairseq()
    check_scoring(manifest.target_lang)
    if manifest.pretrained:
        require_transformers()
    located, machine = hub.locate(str(parent.absolute())), Machine.detect()
    with _work_folder(out) as work:
        hub.check_room_to_train(located, work, machine.training_memory)
        text = write_corrections(pair, data, hold_out, work / TEXT)
        console.print("\n".join(text.notes))
        plan = plan_adaptation(located, manifest, pair, text, effort)
        console.print(
            f"Pairs to learn: {text.size:,}. On {machine}: {plan.training.hyperparameters}."
        )
        scoring = [step for steps in plan.scores.values() for step in steps]
        require_success(run_steps([plan.adapted, *scoring], work, machine))

        changes = [
            outcome.Change.read(name, before.folder(work), after.folder(work))
            for name, (before, after) in plan.scores.items()
        ]
        tested = [change for change in changes if change.test != LEARNT]
        verdict = " ".join(change.verdict for change in tested) or "No other pairs tested it."
        record = {"pairs": text.size, "verdict": verdict}
        with bundle.drafted(out) as draft:
            shutil.copytree(plan.adapted.folder(work) / BUNDLE, draft, dirs_exist_ok=True)
            scores = {change.test: change.stored() for change in tested}
            adaptations = [*manifest.provenance.get("adaptations", []), record]
            bundle.add_scores(draft, scores, adaptations=adaptations)
    _show(changes, parent, out)


@contextmanager
def _work_folder(out: Path) -> Iterator[Path]:
    """A run folder beside `out`. It stays only if the work is cut short, to go on from there."""
    work = out.resolve().with_name(f".{out.resolve().name}.fairseq-pivot-adapt")
    with claimed(work):
        try:
            yield work
        except BaseException:
            if (work / STEPS).exists():
                console.print(f"The same command goes on from the steps in {shown_path(work)}.")
            else:
                shutil.rmtree(work)
            raise
    shutil.rmtree(work)


def _show(changes: list[outcome.Change], parent: Path, out: Path) -> None:
    console.print(outcome.table(changes))
    for change in changes:
        if change.test == LEARNT:
            console.print(
                "These are pairs that it has learnt, so they cannot show whether it translates "
                "other text better or worse. Name other pairs with --test."
            )
        if change.is_worse:
            console.print(f"warning: {change.verdict} {shown_path(parent)} is unchanged.")
        elif change.test != LEARNT:
            console.print(change.verdict)
        if change.test == HELD_OUT_TEST:
            console.print(
                f"It has not learnt the {change.pairs:,} pairs that were held out; "
                "with --learn-all it does."
            )
    console.print(f"Wrote {shown_path(out)}")
