"""The verbs that recipes are written in."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

from fairseq_pivot.corpus.splits import TARGET_TEXT, UPPER_BOUND
from fairseq_pivot.experiment import actions, vocabularies
from fairseq_pivot.experiment.choices import MODELS, Schedule, choose_model
from fairseq_pivot.experiment.config import Config, Model, StageName
from fairseq_pivot.experiment.steps import BEST, Output, Step
from fairseq_pivot.experiment.texts import CleanText, Side, Text
from fairseq_pivot.experiment.vocabularies import Vocabulary
from fairseq_pivot.text import FEW_LINES

LINES_PER_STEP = 100_000  # of made text: a step's work is lost if it is interrupted
_LENGTH_PENALTY = 1.6  # beam search writes too little, and a student would write less again


@dataclass(frozen=True)
class Stage:
    """A training: its step, and what it trained on."""

    step: Step
    name: StageName
    source: str
    target: str
    schedule: Schedule
    flags: list[str]  # the schedule's, for fairseq-train
    reads: Vocabulary
    writes: Vocabulary
    segmented: Step
    data: Output


@dataclass(frozen=True)
class System:
    """What a method makes: one bundle, or two for a cascade."""

    bundles: list[Step]
    zero_shot: Step | None = None  # the bundle before fine-tuning


@dataclass(frozen=True)
class Trial:
    """One point of the experiment: the text that its stages may see, and the seed."""

    config: Config
    text: CleanText
    model: Model
    gpu: bool
    seed: int
    pivot: tuple[Text, ...]  # the source-pivot and the pivot-target corpus, or neither
    direct: tuple[Text, ...]  # the source-target corpus, if there is one
    stages: dict[str, Stage] = field(default_factory=dict)  # those planned so far, by step name

    @property
    def source_pivot(self) -> Text:
        return self.pivot[0]

    @property
    def pivot_target(self) -> Text:
        return self.pivot[1]

    @property
    def plain(self) -> tuple[Text, ...]:
        """The target-language text that has no translation, if there is any."""
        if self.pivot and TARGET_TEXT in self.text.splits.extra:
            return (self.text.whole(TARGET_TEXT, self.config.languages.target),)
        return ()

    @property
    def pair(self) -> str:
        return f"{self.config.languages.source}-{self.config.languages.target}"

    @property
    def direct_size(self) -> int:
        return sum(text.size for text in self.direct)

    @property
    def pivot_size(self) -> int:
        """The pairs of the larger pivot corpus."""
        return max((text.size for text in self.pivot), default=0)

    def for_upper_bound(self) -> "Trial":
        """The large direct corpus alone, with a model and subwords of its own size."""
        if UPPER_BOUND not in self.text.splits.extra:
            return replace(self, pivot=(), direct=())
        text, own = self.text.whole(UPPER_BOUND, self.pair), self.config.upper_bound
        subwords = self.config.subwords.model_copy(update={"size": own.subword_size})
        return replace(
            self,
            config=self.config.model_copy(update={"subwords": subwords}),
            model=own.model or self.config.model or choose_model(text.tokens, self.gpu),
            pivot=(),
            direct=(text,),
        )

    def train(
        self,
        name: StageName,
        *texts: Text,
        encoder: Stage | None = None,
        decoder: Stage | None = None,
        freeze_encoder: bool = False,
        denoise: bool = False,
        adapter: bool = False,
    ) -> Stage:
        """Train on `texts`, each side starting from the best checkpoint of its parent.

        Several texts make a source-target model, and a small one among them is repeated.
        """
        languages = self.config.languages
        source, target = (
            (texts[0].source, texts[0].target)
            if len(texts) == 1
            else (languages.source, languages.target)
        )
        largest = max(text.tokens for text in texts)
        parts = [(text, round(math.sqrt(largest / max(text.tokens, 1))) or 1) for text in texts]
        reads, writes = self._vocabularies(texts, encoder if freeze_encoder else None)
        own = next(text.valid for text in texts if text.target == target)
        valid = (f"{source}-{target}" == self.pair and self._real_valid) or own
        segmented = vocabularies.segmented(parts, valid, (source, target), (reads, writes))
        data = vocabularies.binarized(segmented, source, target)

        tokens = sum(text.tokens * repeats for text, repeats in parts) * (1 + denoise)
        schedule = Schedule.choose(name, tokens, self.model, self.gpu, self.config.training)
        flags = schedule.fairseq_flags(self.seed, inherits=bool(encoder or decoder))
        words: list[str | Output] = [data, *flags]
        for side, parent in (("encoder", encoder), ("decoder", decoder)):
            if parent:
                words += [f"--{side}-checkpoint", parent.step / BEST]
        words += ["--freeze-encoder"] * freeze_encoder + ["--denoise"] * denoise
        if adapter and encoder:
            words += ["--adapter-data", encoder.data]
        words += ["--save-dir", ".", "--tensorboard-logdir", "tensorboard"]
        label = f"train.{name}.{source}-{target}"
        step = Step(
            label, "train", words, schedule.max_updates, schedule.work, schedule.batch_tokens
        )
        stage = Stage(step, name, source, target, schedule, flags, reads, writes, segmented, data)
        return self.stages.setdefault(step.name, stage)

    def translated(self, text: Text, *stages: Stage) -> Text:
        """Made pairs: `text` with the side that the first stage reads translated by all in turn."""
        old, new = stages[0].source, stages[-1].target
        bundles = [self.bundle(stage) / actions.BUNDLE for stage in stages]
        work = text.tokens * MODELS[self.model].cost * len(stages) / text.size

        def made(sides: dict[str, Side], size: int) -> dict[str, Side]:
            arguments = {"bundles": bundles, "text": sides[old], "lines": LINES_PER_STEP}
            arguments["length_penalty"] = _LENGTH_PENALTY
            steps = (
                Step(
                    f"translate.{old}-{new}",
                    actions.translate,
                    arguments | {"start": start},
                    work=work * min(size - start, LINES_PER_STEP),
                )
                for start in range(0, size, LINES_PER_STEP)
            )
            both = sides | {new: tuple(step / actions.HYPOTHESES for step in steps)}
            return {language: both[language] for language in self.pair.split("-")}

        valid_size = self.text.splits.valid.get(f"{text.source}-{text.target}", 0)
        valid = self._real_valid
        if not valid and text.valid:
            valid = made(text.valid, valid_size)
        return Text(made(text.train, text.size), valid, text.size, text.tokens)

    def bundle(self, encoder: Stage, decoder: Stage | None = None, adapter: bool = False) -> Step:
        """A stage's model, or its encoder joined to the decoder of another."""
        decoder = decoder or encoder
        source, target = encoder.source, decoder.target
        text = [encoder.segmented / f"train.{side}" for side in (source, target)]
        one_pair = encoder is decoder and encoder.writes.languages == (target,)
        arguments = {
            "encoder": encoder.step / BEST,
            "decoder": decoder.step / BEST,
            "subwords": [encoder.reads.subwords, decoder.writes.subwords],
            "training_text": text if one_pair else None,
            "adapter_data": encoder.data if adapter else None,
            "provenance": {
                "pairs": {f"{t.source}-{t.target}": t.size for t in (*self.pivot, *self.direct)},
                "seed": self.seed,
            },
        }
        return Step(f"model.{decoder.name}.{source}-{target}", actions.export, arguments)

    def fine_tuned(
        self, zero_shot: Step, encoder: Stage, decoder: Stage, adapter: bool = False
    ) -> System:
        """Train the two halves on the direct pairs. With none, `zero_shot` is the system."""
        if not self.direct:
            return System([zero_shot], zero_shot)
        final = self.train(
            "finetune", *self.direct, encoder=encoder, decoder=decoder, adapter=adapter
        )
        return System([self.bundle(final)], zero_shot)

    @property
    def _real_valid(self) -> dict[str, Side]:
        """The source-target validation set, unless it is tiny and the pivot corpora have more."""
        sizes = self.text.splits.valid
        enough = sizes.get(self.pair, 0) >= min(FEW_LINES, max(sizes.values()))
        return self.text.sides(f"valid.{self.pair}", self.pair) if enough else {}

    @cached_property
    def _subwords(self) -> Step:
        """One model for all stages, learnt from no more than they may see."""
        label, texts = "pivot" if self.pivot else "direct", (*self.pivot, *self.direct)
        return vocabularies.learn(label, texts, self.config.subwords, self.seed)

    def _vocabularies(
        self, texts: tuple[Text, ...], frozen: Stage | None
    ) -> tuple[Vocabulary, Vocabulary]:
        """The encoder knows the pivot as well as the source, so that it can go on with either."""
        settings, sources = self.config.subwords, {text.source for text in texts}
        targets = tuple(sorted({text.target for text in texts}))
        if not settings.per_stage:
            step = self._subwords
            sources.update(text.source for text in self.pivot)
        elif frozen:
            (text,) = texts
            train, valid = ({text.target: s[text.target]} for s in (text.train, text.valid))
            side = replace(text, train=train, valid=valid)
            step = vocabularies.learn(text.target, [side], settings, self.seed)
        else:
            label = "-".join(sorted(sources.union(targets)))
            step = vocabularies.learn(label, texts, settings, self.seed)
            sources.update({self.config.languages.pivot}.intersection(targets))
        reads = frozen.reads if frozen else Vocabulary(step, tuple(sorted(sources)))
        return reads, Vocabulary(step, targets)
