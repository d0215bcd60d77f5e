"""What a config leaves open, chosen from the size of the data and the kind of hardware."""

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from fairseq_pivot.errors import PivotError
from fairseq_pivot.experiment.config import Model, StageSettings, TrainingSettings
from fairseq_pivot.experiment.steps.training import Hyperparameters
from fairseq_pivot.pretrained.defaults import ARCH, BATCH_TOKENS, FLAGS, learning_rate
from fairseq_pivot.pretrained.hub import Located

BYTES_PER_TOKEN = 4  # near enough in any script to size a schedule before subwords are learnt


class ModelDefaults(NamedTuple):
    architecture: str
    learning_rate: float  # Adam's
    batch_tokens: int
    cost: float  # of one token, with the tiny model's as 1
    small: bool = False  # trains with Muon on a fixed budget, also on a GPU
    public: bool = False  # is only fine-tuned


MODELS: dict[Model, ModelDefaults] = {
    "compact": ModelDefaults("pivot_transfer_compact", 4e-3, 1024, 1, small=True),
    "tiny": ModelDefaults("pivot_transfer_tiny", 4e-3, 2048, 1, small=True),
    "low_resource": ModelDefaults("pivot_transfer", 1.6e-3, 2048, 5),
    "base": ModelDefaults("pivot_transfer_base", 1e-3, 8192, 25),
    "lstm": ModelDefaults("pivot_transfer_lstm", 4e-3, 2048, 1, small=True),
}


class StageDefaults(NamedTuple):
    effort: float = 1  # a factor on the updates of a linear schedule
    rate: float = 1  # a factor on the peak rate
    ends: str | None = None  # the stage that this is the short, gentle end of


# The model that users keep repays a longer training; one that starts half-trained needs less.
STAGES = {
    **dict.fromkeys(("direct", "upper_bound", "multilingual", "student"), StageDefaults()),
    **dict.fromkeys(("source_pivot", "pivot_target", "target_pivot"), StageDefaults()),
    **dict.fromkeys(("denoising", "frozen_encoder"), StageDefaults()),
    "pivot_source": StageDefaults(effort=0.6),
    "combined": StageDefaults(effort=2),
    "cooldown": StageDefaults(effort=0.1, rate=0.15, ends="combined"),
    "finetune": StageDefaults(rate=0.25),
    "adaptation": StageDefaults(rate=0.25),
    "pretrained_tuned": StageDefaults(effort=2.5, rate=0.25),
}
# Of the settings for all stages, only these suit a public model too.
_FOR_PUBLIC_MODELS = ("effort", "max_updates", "batch_tokens", "validate_every")
_TINY_PARAMETERS = 4e6
_MOST_SMALL_UPDATES = 4000
_GENTLE_DROPOUT = 0.05  # the most in a stage's short end
_HEAVY_DROPOUT = 0.2  # below it, a short end with less adds nothing
_SETTINGS_AS_FLAGS = {
    "--lr": ("learning_rate", float),
    "--dropout": ("dropout", float),
    "--warmup-updates": ("warmup_updates", int),
}


def choose_model(tokens: int, gpu: bool) -> Model:
    """The size of model for a run whose largest corpus has `tokens` on a side."""
    if gpu:
        return "compact" if tokens < 1e6 else "low_resource" if tokens < 5e7 else "base"
    return "compact" if tokens < 5e6 else "low_resource"


def public_defaults(model: Located) -> ModelDefaults:
    """How a public model is fine-tuned."""
    cost = model.weight_bytes / 4 / _TINY_PARAMETERS
    return ModelDefaults(ARCH, learning_rate(model), BATCH_TOKENS, cost, public=True)


def choose_subword_size(tokens: int) -> int:
    """The number of subwords to learn from `tokens` of text."""
    return min(max(int(round(4 * math.sqrt(tokens), -2)), 500), 32000)


def choose_hyperparameters(
    stage: str,
    tokens: int,
    defaults: ModelDefaults,
    gpu: bool,
    settings: TrainingSettings,
    of_recipe: StageSettings | None = None,
) -> Hyperparameters:
    """How to train a stage whose text has `tokens` on its larger side.

    The config's settings for the stage win over the recipe's, and those over the common ones.
    """
    own = STAGES.get(stage, StageDefaults())
    of_recipe = of_recipe or StageSettings()
    given = _given([settings])
    if defaults.public:
        given = {name: given[name] for name in _FOR_PUBLIC_MODELS if name in given} | {
            "flags": FLAGS
        }
    if own.ends:
        given |= _scaled_down(_given([settings, settings.stages.get(own.ends)]), own)
        given.pop("warmup_updates", None)
    later = _given([of_recipe.model_copy(update={"effort": None}), settings.stages.get(stage)])
    given |= later | {"flags": given["flags"] + later["flags"]}

    # A GPU can afford to train until validation stalls; elsewhere a known budget is spent.
    schedule = given.get(
        "schedule", "noam" if gpu and not (defaults.small or defaults.public) else "linear"
    )
    if given.get("continue_schedule") and schedule == "linear":
        raise PivotError("continue_schedule needs `schedule: noam`: a linear one ends at zero.")
    suits_muon = defaults.small and schedule == "linear"
    muon = given.get("optimizer", "muon" if suits_muon else "adam") == "muon"
    # A small corpus needs more epochs than a large one, and a large model more than a small.
    budget = max((4500 if muon else 10_000) * math.sqrt(tokens * defaults.cost), 4 * tokens)
    if defaults.public:  # one epoch over 250,000 tokens
        budget = 500 * math.sqrt(tokens)
    budget *= given.pop("effort", 1) * (10 if schedule == "noam" else own.effort)
    budget *= of_recipe.effort or 1
    # Small batches teach more for each token, and larger ones take less time for each.
    is_long = defaults.small and budget > _MOST_SMALL_UPDATES * defaults.batch_tokens
    batch = given.get("batch_tokens", max(defaults.batch_tokens, 2048 * is_long))
    rounded = round(budget / batch, -1 if budget / batch < 2000 else -2)
    updates = given.get("max_updates", max(int(rounded), 100))
    rate = defaults.learning_rate * (2.5 if muon else 1) * (1 if defaults.public else own.rate)
    shortest_warmup = min(updates // 5, 20 if defaults.public else 120 if muon else 200)
    validations = 100 if schedule == "noam" else 2 if defaults.public else 10
    dropout = 0.3 if tokens < 100_000 else None
    if muon and defaults.small:  # the more often it sees a text, the more it would learn by heart
        epochs = updates * batch / max(tokens, 1)
        dropout = round(min(0.02 + 0.012 * epochs, _GENTLE_DROPOUT if own.ends else 0.3), 2)
    if defaults.public:
        dropout = 0
    chosen: dict[str, Any] = {
        "architecture": defaults.architecture,
        "optimizer": "muon" if muon else "adam",
        "schedule": schedule,
        "continue_schedule": False,
        "batch_tokens": batch,
        "max_updates": updates,
        "learning_rate": round(rate, 10),
        "warmup_updates": min(max(updates // 25, shortest_warmup, 1), 6000),
        "validate_every": min(max(updates // validations, 50), 10000),
        "dropout": dropout,
    }
    return Hyperparameters(**chosen | given)


def needs_cooldown(chosen: Hyperparameters, settings: TrainingSettings) -> bool:
    """Whether a stage that trained so is to end in a short one with little dropout."""
    is_heavy = chosen.dropout is None or chosen.dropout >= _HEAVY_DROPOUT  # None: the model's own
    # The other schedule stops when nothing more helps.
    return chosen.schedule == "linear" and (is_heavy or "cooldown" in settings.stages)


def _given(layers: Iterable[StageSettings | None]) -> dict[str, Any]:
    """The settings of all layers, later ones winning. Their flags add up."""
    given: dict[str, Any] = {}
    flags: list[str] = []
    for layer in filter(None, layers):
        given |= layer.model_dump(exclude_none=True, exclude={"stages", "minutes"})
        for word in layer.flags:
            flags.append(word)
            # A flag that has a setting counts as that setting, so that stages can scale it.
            with suppress(LookupError, ValueError):
                name, kind = _SETTINGS_AS_FLAGS[flags[-2]]
                given[name] = kind(word)
                del flags[-2:]
    return given | {"flags": tuple(flags)}


def _scaled_down(given: dict[str, Any], own: StageDefaults) -> dict[str, Any]:
    """The settings of a stage's short end, from those that were given for the stage itself."""
    scaled: dict[str, Any] = {}
    if "max_updates" in given:
        scaled["max_updates"] = math.ceil(round(given["max_updates"] * own.effort, 6))
    if "learning_rate" in given:
        scaled["learning_rate"] = round(given["learning_rate"] * own.rate, 10)
    if "dropout" in given:
        scaled["dropout"] = min(given["dropout"], _GENTLE_DROPOUT)
    return scaled
