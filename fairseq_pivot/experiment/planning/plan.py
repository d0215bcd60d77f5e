"""From a config and its clean text to the systems to build and the scores to take."""

import difflib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, product

from fairseq_pivot.corpus.settings import CorpusKey
from fairseq_pivot.corpus.splits import input_files
from fairseq_pivot.errors import PivotError
from fairseq_pivot.evaluation import METRIC_NAMES
from fairseq_pivot.evaluation.metrics import bleu_tokenizer
from fairseq_pivot.experiment.config import Config, Model
from fairseq_pivot.experiment.planning import recipes
from fairseq_pivot.experiment.planning.choices import STAGES
from fairseq_pivot.experiment.planning.methods import Method, as_method, load_method
from fairseq_pivot.experiment.planning.pretrained import Pair, Pretrained
from fairseq_pivot.experiment.planning.stages import System
from fairseq_pivot.experiment.planning.texts import CleanText, Sides
from fairseq_pivot.experiment.planning.trial import LeftOut, Trial
from fairseq_pivot.experiment.steps.bundles import BundleStep
from fairseq_pivot.experiment.steps.splitting import Split
from fairseq_pivot.experiment.steps.step import File, Step, in_order
from fairseq_pivot.experiment.steps.training import CheckFlags, Train
from fairseq_pivot.experiment.steps.translation import Score

_TEST_TOKENS = 25_000  # of a usual test set


@dataclass(frozen=True)
class Entry:
    """One system of the experiment, and the steps that score it."""

    method: Method
    variant: str | None
    trial: Trial
    system: System
    valid: Score | None
    tests: dict[str, Score]
    zero_shot: dict[str, Score]

    @property
    def steps(self) -> list[Step]:
        scoring = filter(None, [self.valid, *self.tests.values(), *self.zero_shot.values()])
        return [*self.system.bundles, *scoring]


@dataclass
class Plan:
    """All that a run builds."""

    entries: list[Entry] = field(default_factory=list)
    left_out: dict[tuple[str | None, str], str] = field(default_factory=dict)  # by variant, method

    @property
    def steps(self) -> list[Step]:
        return [step for entry in self.entries for step in entry.steps]

    def add(self, variant: str | None, methods: Sequence[Method], trials: Iterable[Trial]) -> None:
        """Plan each method at each trial. A system that several trials would give is built once."""
        found: dict[tuple[object, ...], Entry] = {}
        reasons = {}
        for whole, asked in product(trials, methods):
            if whole.seed not in whole.config.method_seeds.get(asked.name, whole.config.seeds):
                continue
            try:
                method = asked if asked.trials(whole) else recipes.WITHOUT_PIVOT_TEXT
                applied = method.trials(whole)
            except LeftOut as reason:
                reasons[f"`{asked.name}`"], applied = str(reason), []
            for trial in applied:
                sizes = trial.pivot_size, trial.direct_size
                key = method.name, trial.pair, trial.pivots, sizes, trial.seed
                try:
                    found[key] = found.get(key) or _entry(method, variant, trial)
                except LeftOut as reason:
                    reasons[_described(method, trial)] = str(reason)
        if not found:
            told = "; ".join(f"for {name}, {reason}" for name, reason in reasons.items())
            raise PivotError(f"there is nothing to train: {told}.")
        built = {_described(entry.method, entry.trial) for entry in found.values()}
        self.entries += found.values()
        self.left_out |= {
            (variant, name): why for name, why in reasons.items() if name not in built
        }

    def check_stage_names(self) -> None:
        """Refuse settings for a stage that neither a built-in nor a planned method has."""
        known = dict.fromkeys([*STAGES, *(step.stage for step in trainings(self.steps))])
        for entry in self.entries:
            for name in entry.trial.config.training.stages.keys() - known:
                raise _unknown("training.stages", "stage", name, list(known))

    def flag_checks(self) -> list[Step]:
        """A step that checks the user's own fairseq flags, if any stage has some."""
        stages: dict[str, list[str]] = {}
        seen = set()
        for step in trainings(self.steps):
            chosen = step.hyperparameters
            kind = step.stage, chosen.architecture, chosen.optimizer, chosen.schedule, chosen.flags
            if chosen.flags and kind not in seen:
                seen.add(kind)
                stages[step.name if step.stage in stages else step.stage] = step.flags()
        return [CheckFlags(label="check_flags", stages=stages)] if stages else []


def trainings(targets: Iterable[Step]) -> list[Train]:
    """The trainings that `targets` rest on, parents and teachers first."""
    return [step for step in in_order(targets) if isinstance(step, Train)]


def methods_of(config: Config) -> list[Method]:
    """The methods that the config names, with their settings checked."""
    known, chosen = dict(recipes.METHODS), []
    for entry in config.methods or recipes.default_methods(config):
        if isinstance(entry, str) and ":" not in entry:
            if entry not in recipes.METHODS:
                raise _unknown("methods", "method", entry, list(recipes.METHODS))
            entry = recipes.METHODS[entry]
        method = load_method(entry) if isinstance(entry, str) else as_method(entry)
        if known.setdefault(method.name, method) != method:
            raise PivotError(f"methods: two methods are named {method.name}. Rename yours.")
        chosen.append(method)
    for section in ("method_seeds", "method_settings"):
        for name in getattr(config, section).keys() - known:
            raise _unknown(section, "method", name, list(known))
    for name, settings in config.method_settings.items():
        known[name].checked_settings(settings)
    return chosen


def split_step(config: Config) -> Split:
    """The first step. The rest of the plan depends on how much text it leaves."""
    languages, data = config.languages, config.data
    if config.subwords.model and not config.subwords.model.exists():
        raise PivotError(f"subwords.model: there is nothing at {config.subwords.model}.")
    given, models = data.corpora(languages), list(map(set, config.pretrained_by_pair()))
    for pivot in languages.pivot:
        halves = {
            "source_pivot": (languages.source, pivot),
            "pivot_target": (pivot, languages.target),
        }
        for key, pair in halves.items():
            stand_ins = set(pair), {languages.source, languages.target}
            if CorpusKey(pair) not in given and not any(one in models for one in stand_ins):
                name = "-".join(pair)
                raise PivotError(
                    f"data.{key} must name the {name} corpus, or pretrained.{name} a model."
                )
    files = [File.given(file) for file in input_files(languages, data)]
    return Split(label="split", languages=languages, data=data, files=files)


def largest_tokens(config: Config, text: CleanText) -> int:
    """The tokens on one side of the largest sample that any system may see."""
    sizes = {key: getattr(config, sweep) for key, sweep in _sweeps(config, text).items()}
    samples = (text.corpus(key, max(sizes[key], default=None)) for key in sizes)
    return max((sample.tokens for sample in samples), default=0)


def trials(
    config: Config, text: CleanText, model: Model, gpu: bool, pretrained: Mapping[Pair, Pretrained]
) -> Iterator[Trial]:
    """Every point of the sweep, in each direction, with all the pivots."""
    languages, sweeps, available = config.languages, _sweeps(config, text), text.splits.train
    direct = CorpusKey((languages.source, languages.target))
    for key, sweep in ({direct: "direct_sizes"} | sweeps).items():
        if (largest := max(getattr(config, sweep), default=0)) > available.get(key, 0):
            raise PivotError(
                f"{sweep}: {largest:,} is more than the {available.get(key, 0):,} {key.name} "
                "training pairs that are left after cleaning."
            )
    directions = [direct.languages, direct.languages[::-1]][: 1 + config.both_directions]
    seeds = dict.fromkeys(chain(config.seeds, *config.method_seeds.values()))
    for (source, target), seed, direct_size, pivot_size in product(
        directions, seeds, config.direct_sizes or [None], config.pivot_sizes or [None]
    ):
        wanted = {"direct_sizes": direct_size, "pivot_sizes": pivot_size}
        sizes = {key: wanted[sweep] for key, sweep in sweeps.items()}
        sizes |= {key: None for key in available if key.origin not in ("real", "upper_bound")}
        corpora = {key: text.corpus(key, size, seed) for key, size in sizes.items() if size != 0}
        pivots = () if pivot_size == 0 else languages.pivot
        yield Trial(config, text, model, gpu, seed, source, target, pivots, corpora, pretrained)


def _sweeps(config: Config, text: CleanText) -> dict[CorpusKey, str]:
    """For each real corpus, the setting that holds its sizes. The pivot corpora come first."""
    source, target = config.languages.source, config.languages.target
    pairs = [pair for p in config.languages.pivot for pair in ((source, p), (p, target))]
    sweeps = dict.fromkeys(pairs, "pivot_sizes") | {(source, target): "direct_sizes"}
    return {CorpusKey(p): sweep for p, sweep in sweeps.items() if CorpusKey(p) in text.splits.train}


def _entry(method: Method, variant: str | None, trial: Trial) -> Entry:
    settings = method.checked_settings(trial.config.method_settings.get(method.name, {}))
    system, languages = method.plan(trial, settings), (trial.source, trial.target)

    def score(bundles: list[BundleStep], name: str, sides: Sides, *metrics: str) -> Score:
        return Score(
            # With a public model it is a long step, which gets threads, a GPU or a job.
            work=_TEST_TOKENS * sum(step.cost for step in bundles if step.public),
            label=f"score.{method.name}.{name}",
            bundles=[step.bundle for step in bundles],
            source=sides[trial.source],
            reference=sides[trial.target],
            language=trial.target,
            tokenizer=bleu_tokenizer(trial.target),
            metrics=metrics,
        )

    sides, _ = trial.text.valid(*languages)
    valid = score(system.bundles, "valid", sides, "bleu") if sides else None
    tests, zero_shot = {}, {}
    for name in trial.text.splits.tests:
        sides = trial.text.test(name, *languages)
        tests[name] = score(system.bundles, name, sides, *METRIC_NAMES)
        if [system.zero_shot] == system.bundles:
            zero_shot[name] = tests[name]
        elif system.zero_shot:
            zero_shot[name] = score([system.zero_shot], f"{name}.zero_shot", sides, "bleu")
    return Entry(method, variant, trial, system, valid, tests, zero_shot)


def _described(method: Method, trial: Trial) -> str:
    """The method's name, with the direction and pivot where the run has several."""
    config = trial.config
    direction = f" {trial.pair}" * config.both_directions
    narrowed = trial.pivots and trial.pivots != config.languages.pivot
    return f"`{method.name}`{direction}" + (f" through {trial.pivot}" if narrowed else "")


def _unknown(section: str, kind: str, name: str, known: list[str]) -> PivotError:
    (nearest,) = difflib.get_close_matches(name, known, n=1, cutoff=0)
    return PivotError(
        f"{section}: unknown {kind} '{name}'; did you mean '{nearest}'? "
        f"The {kind}s are {', '.join(known)}."
    )
