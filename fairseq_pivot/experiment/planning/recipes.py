"""The methods. Each is a recipe: a function from a trial to the system that it builds."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

from fairseq_pivot.corpus.settings import CorpusKey
from fairseq_pivot.errors import PivotError
from fairseq_pivot.experiment.config import Config
from fairseq_pivot.experiment.planning.choices import choose_model, needs_cooldown
from fairseq_pivot.experiment.planning.methods import Method, Recipe, all_pivots, as_method
from fairseq_pivot.experiment.planning.stages import Stage, System
from fairseq_pivot.experiment.planning.texts import Text
from fairseq_pivot.experiment.planning.trial import LeftOut, Trial


def _without_pivots(trial: Trial) -> list[Trial]:
    pair = {trial.source, trial.target}
    corpora = {key: text for key, text in trial.corpora.items() if set(key.languages) == pair}
    return [replace(trial, pivots=(), corpora=corpora)]


@partial(Method, trials=_without_pivots, role="direct")
def direct(trial: Trial) -> System:
    """The source-target text alone: the lower bound."""
    return System([trial.bundle(trial.train("direct", *trial.direct))])


def _large_corpus_alone(trial: Trial) -> list[Trial]:
    """The upper bound has a model and subwords of its own size."""
    config, own = trial.config, trial.config.upper_bound
    key = CorpusKey((config.languages.source, config.languages.target), "upper_bound")
    if key not in trial.text.splits.train:
        raise LeftOut("data.upper_bound names no corpus")
    text = trial.text.corpus(key)
    model = own.model or config.model or choose_model(text.tokens, trial.gpu)
    subwords = config.subwords.model_copy(update={"size": own.subword_size})
    config = config.model_copy(update={"subwords": subwords})
    return [replace(trial, config=config, model=model, pivots=(), corpora={key: text})]


@partial(Method, trials=_large_corpus_alone, role="upper_bound")
def upper_bound(trial: Trial) -> System:
    """What a large source-target corpus would give."""
    return System([trial.bundle(trial.train("upper_bound", *trial.direct))])


@partial(Method, role="cascade")
def cascade(trial: Trial) -> System:
    """Two models, and every sentence translated twice."""
    first = trial.pivot_model(trial.source, trial.pivot)
    return System([first, trial.pivot_model(trial.pivot, trial.target)])


def merge(trial: Trial) -> System:
    """The source-pivot encoder with the pivot-target decoder (Kim et al. 2019, "plain")."""
    first, second = _halves(trial)
    return trial.fine_tuned(trial.bundle(first, second), encoder=first, decoder=second)


def merge_adapter(trial: Trial) -> System:
    """`merge`, with the encoder's output rotated to what the decoder knows (Kim et al. 2019)."""
    if trial.config.subwords.per_stage:
        raise PivotError("merge_adapter needs one subword model. Add subwords.per_stage=false.")
    first, second = _halves(trial)
    joined = trial.bundle(first, second, adapter=True)
    return trial.fine_tuned(joined, encoder=first, decoder=second, adapter=True)


def stepwise(trial: Trial) -> System:
    """One model through both pivot corpora, its encoder frozen for the second (Tauscher 2024)."""
    return _stepwise_from(trial.pivot_stage(trial.source, trial.pivot), trial)


def stepwise_crosslingual(trial: Trial) -> System:
    """`stepwise`, with an encoder that has also learnt to read the pivot (Kim et al. 2019)."""
    return _stepwise_from(trial.train("denoising", trial.source_pivot, denoise=True), trial)


@all_pivots
def multilingual(trial: Trial) -> System:
    """One model on every corpus, in both directions (Johnson et al. 2017)."""
    texts = [t for one in trial.each_pivot() for t in (one.source_pivot, one.pivot_target)]
    texts += trial.direct
    stage = trial.train("multilingual", *texts, *(text.reversed() for text in texts))
    return System([trial.bundle(stage)])


@all_pivots
def multilingual_many_to_one(trial: Trial) -> System:
    """One model on the corpora that end in the target language."""
    texts = [*(one.pivot_target for one in trial.each_pivot()), *trial.direct]
    if not trial.direct_size:  # the encoder's only way to learn the source
        texts[:0] = (one.source_pivot for one in trial.each_pivot())
    return System([trial.bundle(trial.train("multilingual", *texts))])


@all_pivots
def teacher_student(trial: Trial) -> System:
    """Learn from real source sentences with synthetic targets (after Chen et al. 2017)."""
    texts = (*_forward_translated(trial), *trial.direct)
    return System([trial.bundle(trial.train("student", *texts))])


@all_pivots
def back_translation(trial: Trial) -> System:
    """Learn from real target sentences with synthetic sources (after Sennrich et al. 2016)."""
    return System([trial.bundle(trial.train("student", *_back_translated(trial), *trial.direct))])


@all_pivots
def combined(trial: Trial, retranslate: bool = True) -> System:
    """The halves of the cascade, joined and trained on all kinds of synthetic pairs."""
    texts = (*_synthetic(trial, retranslate), *trial.direct)
    encoder = _largest_stage(trial, [(trial.source, pivot) for pivot in trial.pivots])
    decoder = _largest_stage(trial, [(pivot, trial.target) for pivot in trial.pivots])
    stage = trial.train("combined", *texts, encoder=encoder, decoder=decoder)
    if needs_cooldown(stage.step.hyperparameters, trial.config.training):
        stage = trial.train("cooldown", *texts, encoder=stage, decoder=stage)
    return System([trial.bundle(stage, name="combined")])


def _model_alone(trial: Trial) -> list[Trial]:
    return [replace(trial, pivots=(), corpora={}, seed=trial.config.seeds[0])]


@partial(Method, trials=_model_alone)
def pretrained(trial: Trial) -> System:
    """The pretrained source-target model, as it comes."""
    model = trial.pretrained.get((trial.source, trial.target))
    if not model or not model.knows(trial.source, trial.target):
        raise LeftOut(f"`pretrained` names no model that knows {trial.pair}")
    return System([model.as_it_comes(trial.source, trial.target)])


@partial(Method, trials=lambda trial: [trial])
def pretrained_tuned(trial: Trial, retranslate: bool = True) -> System:
    """A pretrained model, fine-tuned on the real and the synthetic pairs.

    With none for the source-target pair, a public pivot-target model learns to read the source.
    """
    pair, texts = (trial.source, trial.target), (*_synthetic(trial, retranslate), *trial.direct)
    if model := trial.pretrained.get(pair):
        parent = model.as_parent(pair, texts)
    else:
        teachers = ((p, trial.pretrained.get((p, trial.target))) for p in trial.pivots)
        public = [(pivot, model) for pivot, model in teachers if model and model.located.is_public]
        if not public:
            raise LeftOut(f"`pretrained` names no model that writes {trial.target}")
        pivot, model = public[0]
        parent = model.as_parent(pair, texts, through=trial.pivot_model(pivot, trial.target))
    return System([trial.bundle(trial.train("pretrained_tuned", *texts, parent=parent))])


def _largest_stage(trial: Trial, pairs: list[tuple[str, str]]) -> Stage | None:
    """The model of whichever of these pivot pairs has the largest corpus, if any has one."""
    stages = (trial.pivot_stage(*pair) for pair in pairs if trial.texts(*pair))
    return max(stages, key=lambda stage: stage.size, default=None)


def _halves(trial: Trial) -> tuple[Stage, Stage]:
    first = trial.pivot_stage(trial.source, trial.pivot)
    return first, trial.pivot_stage(trial.pivot, trial.target)


def _stepwise_from(first: Stage, trial: Trial) -> System:
    second = trial.train(
        "frozen_encoder", trial.pivot_target, encoder=first, decoder=first, freeze_encoder=True
    )
    return trial.fine_tuned(trial.bundle(first, second), encoder=second, decoder=second)


def _synthetic(trial: Trial, retranslate: bool) -> list[Text]:
    """Every kind of synthetic source-target pairs that the trial's text and models give."""
    texts = [*_back_translated(trial), *_forward_translated(trial)]
    for pivot in trial.pivots:
        routes = [pivot, trial.source], [pivot, trial.target]
        texts += _through(trial, trial.plain(pivot), *routes)
        if retranslate and (pivot, trial.target) in trial.pretrained:
            sides = [text.with_sides(pivot) for text in trial.texts(pivot, trial.target)]
            texts += _through(trial, sides, *routes)
    return texts


def _forward_translated(trial: Trial) -> list[Text]:
    """The source-pivot corpora and plain source text, translated into the target."""
    source, target, texts = trial.source, trial.target, []
    for pivot in trial.pivots:
        texts += _through(trial, trial.texts(source, pivot), [pivot, target])
        texts += _through(trial, trial.plain(source), [source, pivot, target])
    return texts


def _back_translated(trial: Trial) -> list[Text]:
    """The pivot-target corpora and plain target text, translated into the source."""
    source, target, texts = trial.source, trial.target, []
    for pivot in trial.pivots:
        texts += _through(trial, trial.texts(pivot, target), [pivot, source])
        texts += _through(trial, trial.plain(target), [target, pivot, source])
    return texts


def _through(trial: Trial, texts: Sequence[Text], *routes: list[str]) -> list[Text]:
    """The texts, translated along each route of languages. None if a route lacks a model."""
    pairs = [pair for route in routes for pair in pairwise(route)]
    if not all(pair in trial.pretrained or trial.texts(*pair) for pair in pairs):
        return []
    for route in routes if texts else ():
        models = [trial.pivot_model(*pair) for pair in pairwise(route)]
        texts = [trial.translated(text, *models) for text in texts]
    return list(texts)


def default_methods(config: Config) -> list[Method]:
    named = (config.languages.source, config.languages.target) in config.pretrained_by_pair()
    return [direct, cascade, combined, *([pretrained, pretrained_tuned] if named else [])]


_RECIPES: tuple[Recipe, ...] = (
    *(direct, upper_bound, cascade, merge, merge_adapter, stepwise, stepwise_crosslingual),
    *(multilingual, multilingual_many_to_one, teacher_student, back_translation, combined),
    *(pretrained, pretrained_tuned),
)
METHODS = {method.name: method for method in map(as_method, _RECIPES)}
SCRIPTED = (merge, stepwise, combined)  # those that have a script in shell/
WITHOUT_PIVOT_TEXT = direct  # what every pivot method becomes at the pivot size 0
