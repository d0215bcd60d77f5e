"""Run folders with chosen scores, written without any training."""

import json

import numpy as np

from fairseq_pivot.experiment.results.outline import Outline, PlannedSystem, PlannedTraining
from fairseq_pivot.experiment.results.reader import read_results
from fairseq_pivot.inference.bundle import Manifest

AWKWARD = '=1+1 <script>x</script> a|b_c $x^2$ 50% \\input{f} [l](u) *s* {{ 7 }} & "q"'
ROLES = {"alone": "direct", "chain": "cascade", "ceiling": "upper_bound"}  # not the usual names
_COMMON_LUCK = np.random.default_rng(0).normal(0, 1, 1000)  # of the sentences, for all systems


def log_text(train, valid):
    """A training log with one training accuracy, and (accuracy, perplexity) for each validation."""
    entries = [("train_inner", "", 20 * n, train, 9) for n in range(1, 11)]
    entries += [("valid", "valid_", 50 * n, *scores) for n, scores in enumerate(valid, 1)]
    lines = [
        f"t | INFO | {tag} | "
        + json.dumps({f"{p}num_updates": str(n), f"{p}accuracy": str(a), f"{p}ppl": str(ppl)})
        for tag, p, n, a, ppl in entries
    ]
    return "\n".join([*lines, lines[0][:40] + "}"])


def draws(bleu, seed):
    return bleu + _COMMON_LUCK + np.random.default_rng(seed).normal(0, 0.05, 1000)


class WrittenRun:
    def __init__(self, folder, lines=60):
        self.folder, self.lines, self.systems, self.trainings = folder, lines, [], {}

    def step(self, name, files, seconds=1):
        (folder := self.folder / "steps" / name).mkdir(parents=True, exist_ok=True)
        for file, content in files.items():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            text = content if isinstance(content, str) else json.dumps(content)
            (folder / file).write_text(text, encoding="utf-8")
        (folder / "done.json").write_text(json.dumps({"seconds": seconds, "outputs": list(files)}))
        return f"steps/{name}"

    def text(self, name="split", test=AWKWARD, valid="valid"):
        counts = {"train": {"fr-de": 100}, "extra": {"plain.de": 7}, "notes": [name]}
        counts |= {"valid": {}, "leaked": {}, "leaked_through_pivot": {}}
        counts["inputs"] = [{"name": AWKWARD, "read": 2, "kept": 1, "dropped": {"empty": 1}}]
        files = {"text/counts.json": counts}
        for side in ("fr", "de"):
            files[f"text/test/news.{side}"] = f"{side} {test}\n" * self.lines
            files[f"text/valid.fr-de.{side}"] = valid
        return self.step(name, files) + "/text"

    def training(self, stage, seconds=60, valid=((40, 20), (50, 12)), **settings):
        folder = self.step(f"train.{stage}", {"log.txt": log_text(55, valid)}, seconds)
        self.trainings[folder] = PlannedTraining(
            stage=stage, source="fr", target="de", architecture="tiny", settings=settings
        )
        return folder

    def scored(self, name, bleu):
        resampled = draws(bleu, len(self.systems))
        scores = {"bleu": bleu, "chrf": bleu + 20, "ter": 90 - bleu}
        resamples = {"bleu": resampled, "chrf": resampled + 20, "ter": 90 - resampled}
        files = {
            "scores.json": scores | {"signatures": dict.fromkeys(scores, "nrefs:1")},
            "resamples.json": {metric: values.tolist() for metric, values in resamples.items()},
            "hypotheses.txt": f"{AWKWARD}\n" * self.lines,
        }
        return self.step(name, files)

    def add(self, method, bleu, size=100, *, valid_bleu=None, **planned):
        """Add a finished system with `size` pivot pairs. Its other fields may be given."""
        number, role = len(self.systems), ROLES.get(method)
        size = 0 if role in ("direct", "upper_bound") else size
        model = self.step(f"model.{number}", {"bundle/model.pt": "weights"})
        Manifest("fr", "de", 9, 9, 1.0, "ctranslate2").write(self.folder / model / "bundle")
        usual = {
            **{"method": method, "role": role, "source": "fr", "target": "de", "variant": None},
            **{"pivots": ["en"] if size else [], "pivot_size": size, "direct_size": 100},
            **{"seed": 1, "text": self.text(), "bundles": [model], "trainings": []},
            "valid": self.scored(f"valid.{number}", valid_bleu or bleu),
            "tests": {"news": self.scored(f"score.{number}", bleu)},
            "zero_shot": {},
        }
        self.systems.append(PlannedSystem(**usual | planned))
        return self.systems[-1]

    def read(self):
        pivots = list(dict.fromkeys(pivot for system in self.systems for pivot in system.pivots))
        (self.folder / "run.json").write_text('{"format": 2}')
        parts = {"systems": self.systems, "trainings": self.trainings, "versions": {"torch": "2"}}
        Outline(source="fr", pivots=pivots, target="de", **parts).write(self.folder)
        return read_results(self.folder)
