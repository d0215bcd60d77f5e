"""The methods. Each is a recipe: a function from a trial to the system that it builds."""

from dataclasses import replace
from functools import partial

from fairseq_pivot.corpus.settings import CorpusKey
from fairseq_pivot.errors import PivotError
from fairseq_pivot.experiment.planning.choices import choose_model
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
    texts = (*_forward_translated(trial), *_from_plain_source(trial), *trial.direct)
    return System([trial.bundle(trial.train("student", *texts))])


@all_pivots
def back_translation(trial: Trial) -> System:
    """Learn from real target sentences with synthetic sources (after Sennrich et al. 2016)."""
    return System([trial.bundle(trial.train("student", *_back_translated(trial), *trial.direct))])


@all_pivots
def combined(trial: Trial) -> System:
    """The halves of the cascade, joined and trained on all kinds of synthetic pairs."""
    texts = (
        *(*_back_translated(trial), *_forward_translated(trial)),
        *(*_from_plain_source(trial), *_from_plain_pivot(trial), *trial.direct),
    )
    # Each side starts from the pivot with which its language has the most text.
    firsts, seconds = zip(*map(_halves, trial.each_pivot()), strict=True)
    encoder, decoder = (max(halves, key=lambda half: half.size) for halves in (firsts, seconds))
    stage = trial.train("combined", *texts, encoder=encoder, decoder=decoder)
    if stage.step.hyperparameters.schedule == "linear":  # the other stops when nothing more helps
        stage = trial.train("cooldown", *texts, encoder=stage, decoder=stage)
    return System([trial.bundle(stage, name="combined")])


def _halves(trial: Trial) -> tuple[Stage, Stage]:
    first = trial.pivot_stage(trial.source, trial.pivot)
    return first, trial.pivot_stage(trial.pivot, trial.target)


def _stepwise_from(first: Stage, trial: Trial) -> System:
    second = trial.train(
        "frozen_encoder", trial.pivot_target, encoder=first, decoder=first, freeze_encoder=True
    )
    return trial.fine_tuned(trial.bundle(first, second), encoder=second, decoder=second)


def _forward_translated(trial: Trial) -> list[Text]:
    """The source-pivot corpora, with the pivot side translated into the target."""
    return [
        trial.translated(text, trial.pivot_model(pivot, trial.target))
        for pivot in trial.pivots
        for text in trial.texts(trial.source, pivot)
    ]


def _back_translated(trial: Trial) -> list[Text]:
    """The pivot-target corpora and plain target text, translated into the source."""
    source, target, texts = trial.source, trial.target, []
    for pivot in trial.pivots:
        for text in trial.texts(pivot, target):
            texts.append(trial.translated(text, trial.pivot_model(pivot, source)))
        for text in trial.plain(target):
            models = trial.pivot_model(target, pivot), trial.pivot_model(pivot, source)
            texts.append(trial.translated(text, *models))
    return texts


def _from_plain_source(trial: Trial) -> list[Text]:
    """Plain source text, translated by each cascade."""
    return [
        trial.translated(text, *cascade(one).bundles)
        for one in trial.each_pivot()
        for text in trial.plain(trial.source)
    ]


def _from_plain_pivot(trial: Trial) -> list[Text]:
    """Plain pivot text, translated into the source and into the target."""
    texts = []
    for pivot in trial.pivots:
        for text in trial.plain(pivot):
            with_source = trial.translated(text, trial.pivot_model(pivot, trial.source))
            texts.append(trial.translated(with_source, trial.pivot_model(pivot, trial.target)))
    return texts


_RECIPES: tuple[Recipe, ...] = (
    *(direct, upper_bound, cascade, merge, merge_adapter, stepwise, stepwise_crosslingual),
    *(multilingual, multilingual_many_to_one, teacher_student, back_translation, combined),
)
METHODS = {method.name: method for method in map(as_method, _RECIPES)}
DEFAULT_METHODS = (direct, cascade, combined)
SCRIPTED = (merge, stepwise, combined)  # those that have a script in shell/
WITHOUT_PIVOT_TEXT = direct  # what every pivot method becomes at the pivot size 0
