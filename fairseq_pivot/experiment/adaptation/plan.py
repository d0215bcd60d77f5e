"""The steps of an adaptation, and how long and how fast it trains."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from fairseq_pivot.corpus.corrections import NEW, SAMPLE, TESTS, Corrections
from fairseq_pivot.corpus.languages import Pair
from fairseq_pivot.evaluation import METRIC_NAMES
from fairseq_pivot.evaluation.metrics import bleu_tokenizer
from fairseq_pivot.experiment.adaptation.steps import ANCHORS, ExportAdapted, InventAnchors
from fairseq_pivot.experiment.config import PretrainedSettings
from fairseq_pivot.experiment.layout import BEST
from fairseq_pivot.experiment.planning import vocabularies
from fairseq_pivot.experiment.planning.choices import BYTES_PER_TOKEN, ModelDefaults
from fairseq_pivot.experiment.planning.pretrained import Pretrained, vocabularies_of
from fairseq_pivot.experiment.planning.texts import Sides, Text
from fairseq_pivot.experiment.steps.step import File
from fairseq_pivot.experiment.steps.training import Hyperparameters, Train
from fairseq_pivot.experiment.steps.translation import Score
from fairseq_pivot.inference import bundle, model_card
from fairseq_pivot.pretrained import hub
from fairseq_pivot.pretrained.defaults import FLAGS as PUBLIC_FLAGS

LEARNT = "learnt pairs"  # what is scored where no pair is held out
_STAGE = "adaptation"
_INHERITED = ("method", "pivots", "pairs", "seed")  # of the parent's provenance
_BATCH_TOKENS = 512  # many small updates are worth more than a few large ones
_EPOCH_TOKENS = 10_000  # a shorter text is repeated, since fairseq pauses between epochs
_ANCHOR_TOKENS = 80_000  # at most
_ANCHOR_WEIGHT = 3
_NEW_PIECE_RATE = 8
_USUAL_BUDGET = 150_000  # tokens; a shorter training takes larger steps
_RATE_SHARE = 0.375  # of the rate at which a run trains such a model


@dataclass(frozen=True)
class Plan:
    training: Train
    adapted: ExportAdapted
    scores: Mapping[str, tuple[Score, Score]]  # before and after, by test set


def plan_adaptation(
    located: hub.Located, manifest: bundle.Manifest, pair: Pair, text: Corrections, effort: float
) -> Plan:
    """Plan the training of the bundle `located` on `text`, and the scores that judge it."""
    (source, target), label = pair, f"{_STAGE}.{'-'.join(pair)}"

    def sides(prefix: str) -> Sides:
        return {code: (File.given(Path(f"{text.folder}/{prefix}.{code}")),) for code in pair}

    train, sample = sides(NEW), sides(SAMPLE)
    tokens = max(file.path.stat().st_size for (file,) in train.values()) // BYTES_PER_TOKEN + 1
    new = Text(train, sample, text.size, 0, tokens, "real", {})
    parent = Pretrained(PretrainedSettings(model=located.name), located).as_parent(pair, [new])
    model, ready = parent.model, parent.step.bundle
    parts = [(new, math.ceil(_EPOCH_TOKENS / tokens))]
    segmented = vocabularies.segment(parts, sample, pair, vocabularies_of(parent.step))

    chosen = _hyperparameters(model, tokens, effort)
    trained_tokens = chosen.max_updates * chosen.batch_tokens
    anchors = InventAnchors(
        label="anchors", model=ready, tokens=min(trained_tokens, _ANCHOR_TOKENS)
    )
    training = Train(
        label=f"train.{label}",
        work=trained_tokens * model.cost,
        stage=_STAGE,
        languages=pair,
        subword_size=None,
        hyperparameters=chosen,
        seed=1,
        data=vocabularies.binarize(segmented),
        encoder=parent.checkpoint,
        decoder=parent.checkpoint,
        pretrained=ready if model.public else None,
        flag_files={ANCHORS: anchors / ANCHORS},
    )
    provenance = {key: manifest.provenance[key] for key in _INHERITED if key in manifest.provenance}
    if origins := model_card.origins(manifest):
        provenance["pretrained"] = origins
    reads, writes = segmented.vocabularies
    adapted = ExportAdapted(
        label=f"model.{label}",
        source=source,
        target=target,
        encoder=training / BEST,
        decoder=training / BEST,
        subwords=(reads.subwords, writes.subwords),
        training_text=(segmented / f"train.{source}", segmented / f"train.{target}"),
        earlier_source_texts=(segmented / f"train.{source}",),  # the parent's limits join later
        provenance=provenance,
        parent=ready,
    )

    def score(when: str, scored: File, name: str, test: Sides) -> Score:
        return Score(
            label=f"score.{when}.{name.replace(' ', '_')}",
            bundles=[scored],
            source=test[source],
            reference=test[target],
            language=target,
            tokenizer=bleu_tokenizer(target),
            metrics=tuple(METRIC_NAMES),
        )

    tests = {} if text.held_out else {LEARNT: sample}
    tests |= {name: sides(f"{TESTS}/{name}") for name in text.tests}
    original = File(located.folder, located.identity)
    scores = {
        name: (score("before", original, name, test), score("after", adapted.bundle, name, test))
        for name, test in tests.items()
    }
    return Plan(training, adapted, scores)


def _hyperparameters(model: ModelDefaults, tokens: int, effort: float) -> Hyperparameters:
    """How to learn a text of `tokens`. It is fixed, so no pair is spent on validation."""
    batch = _BATCH_TOKENS if tokens < 1e6 else model.batch_tokens
    flags: tuple[str, ...]
    if model.public:  # it knows many domains, and keeps them through a short, gentle training
        budget, haste, flags = max(250 * math.sqrt(tokens), tokens, 10_000), 1.0, PUBLIC_FLAGS
    else:
        budget = max(6000 * tokens**0.35, 2 * tokens, 60_000)
        haste = max(_USUAL_BUDGET / budget, 1) ** 0.75  # or a few corrections would not stick
        anchoring = "--anchor-text", ANCHORS, "--anchor-weight", str(_ANCHOR_WEIGHT)
        flags = (*anchoring, "--new-piece-rate", str(_NEW_PIECE_RATE), "--weight-decay", "0")
    updates = max(round(effort * budget / batch), 2)
    return Hyperparameters(
        architecture=model.architecture,
        optimizer="adam" if model.public else "muon",
        schedule="linear",
        max_updates=updates,
        batch_tokens=batch,
        learning_rate=round(model.learning_rate * _RATE_SHARE * haste, 6),
        warmup_updates=max(updates // 10, 1),
        continue_schedule=False,
        validate_every=updates,
        dropout=0 if model.public else 0.05,
        flags=flags,
    )
