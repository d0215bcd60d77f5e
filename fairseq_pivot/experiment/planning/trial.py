"""Operations that a recipe uses to plan its steps: train, translate and export."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from fairseq_pivot.corpus.settings import CorpusKey, Origin
from fairseq_pivot.errors import PivotError
from fairseq_pivot.experiment.config import Config, Model, StageSettings
from fairseq_pivot.experiment.planning import stages, synthetic, vocabularies
from fairseq_pivot.experiment.planning.choices import MODELS, choose_hyperparameters
from fairseq_pivot.experiment.planning.pretrained import (
    Parent,
    Pretrained,
    better_of,
    vocabularies_of,
)
from fairseq_pivot.experiment.planning.stages import Stage, System
from fairseq_pivot.experiment.planning.texts import CleanText, Sides, Text, repeats
from fairseq_pivot.experiment.steps.bundles import BundleStep
from fairseq_pivot.experiment.steps.step import File
from fairseq_pivot.experiment.steps.subwords import Vocabulary
from fairseq_pivot.experiment.steps.training import Train
from fairseq_pivot.text import FEW_LINES

_DIRECT_ORIGINS: tuple[Origin, ...] = ("real", "word_list", "synthetic", "upper_bound")


class LeftOut(PivotError):
    """Raised in a recipe whose method lacks the text that it needs. The others still run."""


@dataclass(frozen=True)
class Trial:
    """One point of the experiment: a direction, its pivots, the text it may see, and a seed.

    Its methods only plan steps. Steps that are equal run once, whichever recipes plan them.
    """

    config: Config
    text: CleanText
    model: Model
    gpu: bool
    seed: int
    source: str
    target: str
    pivots: tuple[str, ...]
    # All that the point has, also for other pivots and the other direction. One subword model is
    # learnt from it, which lets those share stages.
    corpora: Mapping[CorpusKey, Text]
    pretrained: Mapping[tuple[str, str], Pretrained]  # by the languages that each reads and writes

    @property
    def pair(self) -> str:
        return f"{self.source}-{self.target}"

    @property
    def pivot(self) -> str:
        """The pivot of a trial that has one."""
        if len(self.pivots) != 1:
            raise PivotError("this trial has several pivots; loop over trial.each_pivot().")
        return self.pivots[0]

    def each_pivot(self) -> list[Trial]:
        """One trial for each pivot."""
        return [replace(self, pivots=(pivot,)) for pivot in self.pivots]

    def texts(self, *languages: str, origin: Origin = "real") -> tuple[Text, ...]:
        """The corpus of these languages and this origin, in their order; empty if there is none."""
        return tuple(
            text.with_sides(*languages)
            for key, text in self.corpora.items()
            if key.origin == origin and set(key.languages) == set(languages)
        )

    def corpus(self, source: str, target: str) -> Text:
        """The real pairs of two languages. Without them the method is left out."""
        for text in self.texts(source, target):
            return text
        raise LeftOut(f"there is no {source}-{target} training text")

    @property
    def source_pivot(self) -> Text:
        return self.corpus(self.source, self.pivot)

    @property
    def pivot_target(self) -> Text:
        return self.corpus(self.pivot, self.target)

    @property
    def direct(self) -> tuple[Text, ...]:
        """All source-target text: real pairs, a word list, and synthetic pairs from elsewhere."""
        found = (self.texts(self.source, self.target, origin=origin) for origin in _DIRECT_ORIGINS)
        return sum(found, ())

    def plain(self, language: str) -> tuple[Text, ...]:
        """The text in `language` that has no translation; empty if there is none."""
        return self.texts(language, origin="plain")

    @property
    def direct_size(self) -> int:
        """The number of real source-target pairs."""
        return sum(text.size for text in self.direct if text.origin in ("real", "upper_bound"))

    @property
    def pivot_size(self) -> int:
        """The number of pairs in the largest pivot corpus, whichever pivot it is with."""
        return max((text.size for text in self._pivot_corpora), default=0)

    def train(
        self,
        name: str,
        *texts: Text,
        encoder: Stage | None = None,
        decoder: Stage | None = None,
        parent: Parent | None = None,
        freeze_encoder: bool = False,
        denoise: bool = False,
        adapter: bool = False,
        **settings: Any,
    ) -> Stage:
        """Train on `texts`, each side starting from the best checkpoint of its parent.

        Several texts make a source-target model, and a small one among them is repeated.
        `parent` is a pretrained model to fine-tune instead, with its own subwords.
        `settings` are those of the config's `training` section, for this stage.
        """
        if not name.isidentifier():
            raise PivotError(f"'{name}' cannot name a stage; use letters, digits and '_'.")
        if not texts:
            raise LeftOut(f"there is no {self.pair} training text")
        if any(len(text.train) != 2 for text in texts):
            raise PivotError(f"the stage {name} needs pairs; trial.translated makes them.")
        (source, target) = tuple(texts[0].train) if len(texts) == 1 else (self.source, self.target)
        largest = max(text.tokens for text in texts)
        parts = [(text, repeats(text.tokens, largest)) for text in texts]
        checkpoints: tuple[File | None, ...]
        if parent:
            model, sides = parent.model, vocabularies_of(parent.step)
            checkpoints = (parent.checkpoint, parent.checkpoint)
        else:
            model = MODELS[self.model]
            sides = self._vocabularies(texts, encoder if freeze_encoder else None)
            checkpoints = tuple(stage.checkpoint if stage else None for stage in (encoder, decoder))
        valid = self._validation_set(texts, source, target)
        segmented = vocabularies.segment(parts, valid, (source, target), sides)

        tokens = sum(text.tokens * times for text, times in parts) * (1 + denoise)
        chosen = choose_hyperparameters(
            name, tokens, model, self.gpu, self.config.training, StageSettings(**settings)
        )
        step = Train(
            label=f"train.{name}.{source}-{target}",
            work=chosen.max_updates * chosen.batch_tokens * model.cost,
            stage=name,
            languages=(source, target),
            subword_size=vocabularies.subword_size(sides[1]),
            hyperparameters=chosen,
            seed=self.seed,
            data=vocabularies.binarize(segmented),
            encoder=checkpoints[0],
            decoder=checkpoints[1],
            pretrained=parent.step.bundle if parent and model.public else None,
            freeze_encoder=freeze_encoder,
            denoise=denoise,
            adapter_data=encoder.step.data if adapter and encoder else None,
            flag_files=stages.files_in(chosen.flags),
        )
        origins: list[Text | Stage] = [*filter(None, (encoder, decoder)), *texts]
        corpora = {name: size for origin in origins for name, size in origin.corpora.items()}
        return Stage(step, segmented, sum(text.size for text in texts), model, corpora, encoder)

    def pivot_stage(self, source: str, target: str) -> Stage:
        """Train a model into or out of a pivot. All methods and both directions share it."""
        languages = self.config.languages
        forward = replace(self, source=languages.source, target=languages.target)
        roles = {languages.source: "source", languages.target: "target"}
        name = "_".join(roles.get(language, "pivot") for language in (source, target))
        text, parent = self.corpus(source, target), None
        if name == "pivot_source" and self.texts(source, languages.target):
            # That encoder has already learnt to read the pivot.
            parent = self.pivot_stage(source, languages.target)
        return forward.train(name, text, encoder=parent)

    def pivot_model(self, source: str, target: str) -> BundleStep:
        """The bundle that translates into or out of a pivot: a pretrained model, or else ours.

        A pretrained one is adapted to the pair's corpus, and the better on validation is kept.
        """
        if not (model := self.pretrained.get((source, target))):
            return self.bundle(self.pivot_stage(source, target))
        knows, texts = model.knows(source, target), self.texts(source, target)
        if knows and not (texts and model.settings.adapt):
            return model.as_it_comes(source, target)
        text = self.corpus(source, target)
        parent = model.as_parent((source, target), [text])
        adapted = self.bundle(self.train("adaptation", text, parent=parent))
        return better_of(model.as_it_comes(source, target), adapted, text) if knows else adapted

    def translated(self, text: Text, *models: Stage | BundleStep) -> Text:
        """Synthetic pairs: the side of `text` that the first model reads, through all in turn.

        Once the text has the source and the target language, its other sides are dropped.
        """
        bundles = [self.bundle(model) if isinstance(model, Stage) else model for model in models]
        for available, model in zip(
            [set(text.train), *({bundle.target} for bundle in bundles)], bundles, strict=False
        ):
            if model.source not in available:
                raise PivotError(
                    f"{model.label} cannot translate {' or '.join(sorted(available))}."
                )
        text = synthetic.with_translation(text, bundles, not self._real_valid, self.gpu)
        ends = self.source, self.target
        return text.with_sides(*ends) if set(ends) <= set(text.train) else text

    def bundle(
        self,
        encoder: Stage,
        decoder: Stage | None = None,
        adapter: bool = False,
        name: str | None = None,
    ) -> BundleStep:
        """Export a stage's model, or its encoder joined to the decoder of another stage.

        The bundle's folder is named after `name`, by default that of the decoder's stage.
        """
        return stages.export(encoder, decoder or encoder, adapter, name)

    def fine_tuned(
        self, zero_shot: BundleStep, encoder: Stage, decoder: Stage, adapter: bool = False
    ) -> System:
        """Train the two halves on the source-target text. With none, `zero_shot` is the system."""
        if not any(text.valid for text in self.direct):
            return System([zero_shot], zero_shot)
        final = self.train(
            "finetune", *self.direct, encoder=encoder, decoder=decoder, adapter=adapter
        )
        return System([self.bundle(final)], zero_shot)

    @property
    def _pivot_corpora(self) -> list[Text]:
        return [
            text
            for key, text in self.corpora.items()
            if key.origin == "real" and set(key.languages) != {self.source, self.target}
        ]

    @property
    def _real_valid(self) -> Sides:
        """The source-target validation set, unless it is tiny and the pivot corpora have more."""
        sides, size = self.text.valid(self.source, self.target)
        return (
            sides if size >= min(FEW_LINES, max(self.text.splits.valid.values(), default=0)) else {}
        )

    def _validation_set(self, texts: tuple[Text, ...], source: str, target: str) -> Sides:
        real = self._real_valid if (source, target) == (self.source, self.target) else {}
        own = (text.valid for text in texts if text.target == target)
        for sides in filter(None, (real, *own, self.text.valid(source, target)[0])):
            return sides
        raise LeftOut(f"there is no {source}-{target} validation text")

    def _vocabularies(
        self, texts: tuple[Text, ...], frozen: Stage | None
    ) -> tuple[Vocabulary, Vocabulary]:
        """The encoder's and the decoder's. An encoder can go on with the source or any pivot."""
        settings, pivots = self.config.subwords, set(self.config.languages.pivot)
        sources, targets = {text.source for text in texts}, {text.target for text in texts}
        # Where a pretrained model stands in for a corpus, only synthetic text has that language.
        covered = {language for text in self._pivot_corpora for language in text.train}
        if not settings.per_stage and (not self.pivots or sources | targets <= covered):
            pairs = [text for text in self.corpora.values() if text.origin != "plain"]
            step = vocabularies.learn(
                "pivot" if self.pivots else "direct", pairs, settings, self.seed
            )
            sources |= pivots | {self.source} if self.pivots else set()
        elif frozen:
            (target,) = targets
            sides = [text.with_sides(target) for text in texts]
            step = vocabularies.learn(target, sides, settings, self.seed)
        else:
            label = "-".join(sorted(sources | targets))
            step = vocabularies.learn(label, texts, settings, self.seed)
            sources |= pivots & targets
        reads = frozen.reads if frozen else vocabularies.vocabulary(step, sources)
        return reads, vocabularies.vocabulary(step, targets)
