"""Steps that bring in a model from elsewhere, and keep the better of it and its adaptation."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from fairseq_pivot.experiment.layout import BUNDLE, NOTE, SCORES
from fairseq_pivot.experiment.steps.bundles import BundleStep
from fairseq_pivot.experiment.steps.step import File, Step, in_order, paths, threads
from fairseq_pivot.experiment.steps.subwords import Side
from fairseq_pivot.files import write_json

_LINES = 1000  # of the validation set; more would hardly change the choice


class ImportModel(BundleStep):
    """Make a bundle of a public model or of another bundle: as it comes, or ready to train."""

    version = 1

    model: File  # its folder
    model_name: str
    revision: str
    licence: str | None
    ancestors: tuple[dict[str, str | None], ...] = ()  # the origins of a bundle, as in `origins`
    related: dict[str, str]  # for a language that it lacks, the one to start from
    texts: dict[str, Side]  # by language, text whose letters it must know

    def run(self) -> None:
        from fairseq_pivot.inference.export_pretrained import export_pretrained
        from fairseq_pivot.pretrained.hub import Located

        shutil.rmtree(BUNDLE, ignore_errors=True)  # in a replay
        located = Located(self.model_name, self.model.path, self.revision)
        texts = {language: paths(side) for language, side in self.texts.items()}
        export_pretrained(located, self.source, self.target, Path(BUNDLE), self.related, texts)


def origins(targets: Iterable[Step]) -> list[dict[str, str | None]]:
    """The pretrained models that `targets` descend from, as parents or as teachers."""
    found: dict[str | None, dict[str, str | None]] = {}
    for step in in_order(targets):
        if isinstance(step, ImportModel):
            own = {"name": step.model_name, "revision": step.revision, "licence": step.licence}
            found |= {origin["revision"]: origin for origin in (own, *step.ancestors)}
    return list(found.values())


class ChooseModel(BundleStep):
    """Keep the bundle with the best BLEU on validation text. The first one wins a tie."""

    version = 1

    candidates: dict[str, File]  # by a name for the user
    valid: tuple[Side, Side]

    def run(self) -> None:
        from fairseq_pivot.evaluation.scores import score
        from fairseq_pivot.experiment.steps.translation import read_side, translate

        source, reference = (list(read_side(side))[:_LINES] for side in self.valid)
        bleu = {}
        for name, bundle in self.candidates.items():
            hypotheses = translate([bundle], source, beam_size=2)
            bleu[name] = score(hypotheses, [reference], self.target, ["bleu"], threads()).bleu or 0
        best = max(bleu, key=bleu.__getitem__)
        write_json(Path(SCORES), {"bleu": bleu, "kept": best})
        told = ", ".join(f"{value:.1f} {name}" for name, value in bleu.items())
        print(f"{NOTE}{self.source}-{self.target} BLEU on validation text: {told}.")
        shutil.rmtree(BUNDLE, ignore_errors=True)  # in a replay
        shutil.copytree(self.candidates[best].path, BUNDLE)
