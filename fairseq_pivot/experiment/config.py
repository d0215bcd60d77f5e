"""The settings of an experiment, checked whole before any work starts."""

import shlex
from collections.abc import Callable
from itertools import permutations
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from fairseq_pivot.corpus.settings import Code, DataSettings, Languages
from fairseq_pivot.settings import Settings
from fairseq_pivot.text.settings import SubwordSettings

Model = Literal["compact", "tiny", "low_resource", "base", "lstm"]

# A list may be given as its only item, and holds nothing twice.
_Listed = BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])
_Distinct = AfterValidator(lambda items: tuple(dict.fromkeys(items)))
_Flags = BeforeValidator(lambda given: shlex.split(given) if isinstance(given, str) else given)
Methods = Annotated[tuple[str | Callable[..., Any], ...], _Listed, _Distinct, Field(min_length=1)]
Seeds = Annotated[
    tuple[Annotated[int, Field(ge=0, lt=2**31)], ...], _Listed, _Distinct, Field(min_length=1)
]


# What the run relies on, and why it is not the user's to give as a flag.
_RESERVED_FLAGS = {
    "--max-update": "set max_updates",
    "--max-tokens": "set batch_tokens",
    "--seed": "set seeds",
    "--stop-time-hours": "a stage that it stops would count as done. Set effort or max_updates",
    "--user-dir": "fairseq takes only one, and that is the plugin",
    "--cpu": "set CUDA_VISIBLE_DEVICES to nothing",
    "--lr-scheduler": "set schedule",
    "--optimizer": "set optimizer",
    "--continue-schedule": "set continue_schedule",
    **dict.fromkeys(
        ("--save-dir", "--no-save", "--disable-validation", "--checkpoint-suffix"),
        "each stage must leave its best checkpoint in its own folder",
    ),
}


def _checked_flags(flags: tuple[str, ...]) -> tuple[str, ...]:
    """The flags with `--name=value` as two words, where that means the same to fairseq."""
    words: list[str] = []
    for flag in flags:
        name, equals, value = flag.partition("=")
        if name in _RESERVED_FLAGS:
            raise ValueError(f"{name} cannot be given here: {_RESERVED_FLAGS[name]}.")
        words += [name, value] if equals and name[:2] == "--" and value[:1] != "-" else [flag]
    return tuple(words)


class StageSettings(Settings):
    """How a stage trains. What is left out is chosen from the data."""

    max_updates: PositiveInt | None = None
    effort: PositiveFloat | None = None  # a factor on the number of updates that is chosen
    optimizer: Literal["adam", "muon"] | None = None
    batch_tokens: PositiveInt | None = None
    learning_rate: PositiveFloat | None = None
    warmup_updates: PositiveInt | None = None
    schedule: Literal["linear", "noam"] | None = None
    continue_schedule: bool | None = None
    validate_every: PositiveInt | None = None
    dropout: float | None = Field(default=None, ge=0, lt=1)
    flags: Annotated[tuple[str, ...], _Flags, AfterValidator(_checked_flags)] = ()


class TrainingSettings(StageSettings):
    minutes: float | None = Field(default=None, gt=0, allow_inf_nan=False)  # of the whole run
    stages: dict[str, StageSettings] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _one_length(self) -> TrainingSettings:
        if self.minutes and (self.effort or self.max_updates):
            raise ValueError(
                "minutes chooses the length of training; remove effort and max_updates."
            )
        return self


class UpperBoundSettings(Settings):
    model: Model | None = None
    subword_size: PositiveInt | None = None


class PretrainedSettings(Settings):
    """A model from elsewhere: a name on the Hugging Face hub, a folder, or a bundle."""

    model: str = Field(min_length=1)
    revision: str | None = None
    related: dict[Code, Code] = Field(default_factory=dict)  # what a new language starts from
    adapt: bool = True  # to the corpus of a pivot pair

    @model_validator(mode="wrap")
    @classmethod
    def _name_alone(cls, given: Any, handler: Callable[[Any], Any]) -> Any:
        return handler({"model": str(given)} if isinstance(given, str | Path) else given)

    @property
    def is_local(self) -> bool:
        return Path(self.model).is_absolute()

    @property
    def key(self) -> str:
        """What a run folder keeps the commit of a model on the hub under."""
        return f"{self.model}@{self.revision or 'main'}"


class SlurmSettings(Settings):
    """What each long step, such as a training, asks of the cluster."""

    partition: str | None = None
    gpus: NonNegativeInt = 0  # on each node
    nodes: PositiveInt = 1
    cpus: PositiveInt = 4
    memory_gb: PositiveInt | None = None
    minutes: int = Field(default=1440, ge=3)
    max_jobs: PositiveInt = 50
    options: dict[str, str] = Field(default_factory=dict)  # more of sbatch's, without the dashes

    @model_validator(mode="after")
    def _nodes_need_gpus(self) -> SlurmSettings:
        if self.nodes > 1 and not self.gpus:
            raise ValueError("a training spans several nodes only on GPUs; set slurm.gpus.")
        return self


class Config(Settings):
    languages: Languages
    data: DataSettings
    # Each is a name, FILE.py:FUNCTION or, from Python, a function. None: the recipes' defaults.
    methods: Methods | None = None
    method_settings: dict[str, dict[str, Any]] = Field(default_factory=dict)
    pretrained: dict[str, PretrainedSettings] = Field(default_factory=dict)  # by pair, as en-de
    both_directions: bool = False
    model: Model | None = None
    subwords: SubwordSettings = SubwordSettings()
    pivot_sizes: Annotated[tuple[NonNegativeInt, ...], _Listed, _Distinct] = ()
    direct_sizes: Annotated[tuple[NonNegativeInt, ...], _Listed, _Distinct] = ()
    seeds: Seeds = (1,)
    method_seeds: dict[str, Seeds] = Field(default_factory=dict)  # for a method, in their place
    training: TrainingSettings = TrainingSettings()
    upper_bound: UpperBoundSettings = UpperBoundSettings()
    slurm: SlurmSettings | None = None
    variants: dict[str, Config] = Field(default_factory=dict)  # each with its overrides applied

    @model_validator(mode="after")
    def _pretrained_pairs_are_known(self) -> Config:
        self.pretrained_by_pair()
        return self

    def pretrained_by_pair(self) -> dict[tuple[str, str], PretrainedSettings]:
        """The `pretrained` section, keyed by the languages that each model reads and writes."""
        ends = self.languages.source, self.languages.target
        pairs = {
            "-".join(pair).replace("_", "-"): pair
            for pair in permutations((*ends, *self.languages.pivot), 2)
            if pair[0] in ends or pair[1] in ends
        }
        for name in self.pretrained:
            if name.replace("_", "-") not in pairs:
                raise ValueError(f"pretrained: '{name}' is none of the pairs {', '.join(pairs)}.")
        return {pairs[name.replace("_", "-")]: model for name, model in self.pretrained.items()}

    def by_variant(self) -> dict[str | None, Config]:
        """The configs to run: the variants by name, or with none this one under None."""
        return dict(self.variants.items()) if self.variants else {None: self}
