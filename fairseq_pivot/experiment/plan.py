"""From a config and its clean text to the systems to build and the scores to take."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, product

from fairseq_pivot.corpus.splits import input_files
from fairseq_pivot.errors import PivotError
from fairseq_pivot.evaluation import METRIC_NAMES
from fairseq_pivot.experiment import actions
from fairseq_pivot.experiment.config import Config, Model
from fairseq_pivot.experiment.recipes import RECIPES
from fairseq_pivot.experiment.steps import Input, Step
from fairseq_pivot.experiment.texts import CleanText
from fairseq_pivot.experiment.trial import Stage, System, Trial


@dataclass(frozen=True)
class Entry:
    """One system of the experiment, and the steps that score it."""

    method: str
    trial: Trial
    system: System
    valid: Step | None
    tests: dict[str, Step]
    zero_shot: dict[str, Step]

    @property
    def steps(self) -> list[Step]:
        scoring = filter(None, [self.valid, *self.tests.values(), *self.zero_shot.values()])
        return [*self.system.bundles, *scoring]


def check_methods(config: Config) -> None:
    for method in (*config.methods, *config.method_seeds):
        if method not in RECIPES:
            (nearest,) = difflib.get_close_matches(method, RECIPES, n=1, cutoff=0)
            raise PivotError(
                f"methods: unknown method '{method}'; did you mean '{nearest}'? "
                f"The methods are {', '.join(RECIPES)}."
            )


def split_step(config: Config) -> Step:
    """The first step. The rest of the plan depends on how much text it leaves."""
    if config.subwords.model and not config.subwords.model.exists():
        raise PivotError(f"subwords.model: there is nothing at {config.subwords.model}.")
    files = [Input.of(file) for file in input_files(config.languages, config.data)]
    arguments = {"languages": config.languages, "data": config.data, "files": files}
    return Step("split", actions.split, arguments)


def flag_checks(trial: Trial) -> list[Step]:
    """A step that checks the user's own fairseq flags, if the planned stages have any."""
    stages = {s.name: s.flags for s in trial.stages.values() if s.schedule.flags}
    return [Step("check_flags", actions.check_flags, {"stages": stages})] if stages else []


def largest_tokens(config: Config, text: CleanText) -> int:
    """One side of the largest sample that any system may see."""
    return max(
        text.sample(pair, max(getattr(config, key), default=text.splits.train[pair]), 0).tokens
        for pair, key in _sweeps(config).items()
        if pair in text.splits.train
    )


def _sweeps(config: Config) -> dict[str, str]:
    """The setting that holds each corpus's sizes."""
    source, pivot, target = dict(config.languages).values()
    return {
        f"{source}-{pivot}": "pivot_sizes",
        f"{pivot}-{target}": "pivot_sizes",
        f"{source}-{target}": "direct_sizes",
    }


def trials(config: Config, text: CleanText, model: Model, gpu: bool) -> Iterator[Trial]:
    sweeps, available = _sweeps(config), text.splits.train
    for pair, key in sweeps.items():
        if (largest := max(getattr(config, key), default=0)) > available.get(pair, 0):
            raise PivotError(
                f"{key}: {largest:,} is more than the {available.get(pair, 0):,} {pair} training "
                "pairs that are left after cleaning."
            )
    stages: dict[str, Stage] = {}
    seeds = dict.fromkeys(chain(config.seeds, *config.method_seeds.values()))
    for seed, direct_size, pivot_size in product(
        seeds, config.direct_sizes or [None], config.pivot_sizes or [None]
    ):
        pivots, direct = (
            tuple(
                text.sample(pair, available[pair] if size is None else size, seed)
                for pair, sweep in sweeps.items()
                if sweep == key and pair in available and size != 0
            )
            for key, size in (("pivot_sizes", pivot_size), ("direct_sizes", direct_size))
        )
        yield Trial(config, text, model, gpu, seed, pivots, direct, stages)


def entries(config: Config, text: CleanText, model: Model, gpu: bool) -> list[Entry]:
    """Pivot size 0 means `direct`. It and `upper_bound` are left out where they have no pairs."""
    found: dict[tuple[str, int, int, int], Entry] = {}
    for trial, method in product(trials(config, text, model, gpu), config.methods):
        if trial.seed not in config.method_seeds.get(method, config.seeds):
            continue
        if method == "upper_bound":
            trial = trial.for_upper_bound()
        elif method == "direct" or not trial.pivot:
            method, trial = "direct", replace(trial, pivot=())
        key = (method, trial.pivot_size, trial.direct_size, trial.seed)
        if (trial.pivot or trial.direct) and key not in found:
            found[key] = _entry(method, trial)
    if not found:
        raise PivotError(
            "there is nothing to train: `direct` needs data.source_target, and `upper_bound` "
            "data.upper_bound."
        )
    return list(found.values())


def _entry(method: str, trial: Trial) -> Entry:
    system, pair, splits = RECIPES[method](trial), trial.pair, trial.text.splits

    def evaluation(bundles: list[Step], name: str, prefix: str, *metrics: str) -> Step:
        arguments = {
            "bundles": [bundle / actions.BUNDLE for bundle in bundles],
            "sides": trial.text.sides(prefix, pair),
            "target": trial.config.languages.target,
            "metrics": metrics,
        }
        return Step(f"score.{method}.{name}", actions.evaluate, arguments)

    valid, tests, zero_shot = None, {}, {}
    if pair in splits.valid:
        valid = evaluation(system.bundles, "valid", f"valid.{pair}", "bleu")
    for name in splits.tests:
        tests[name] = evaluation(system.bundles, name, f"test/{name}", *METRIC_NAMES)
        if [system.zero_shot] == system.bundles:
            zero_shot[name] = tests[name]
        elif system.zero_shot:
            label = f"{name}.zero_shot"
            zero_shot[name] = evaluation([system.zero_shot], label, f"test/{name}", "bleu")
    return Entry(method, trial, system, valid, tests, zero_shot)
