"""The config file of an experiment, checked whole before any work starts."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from fairseq_pivot.corpus.reading_settings import DOWNLOADED
from fairseq_pivot.corpus.settings import DataSettings, Languages
from fairseq_pivot.errors import PivotError
from fairseq_pivot.settings import Settings
from fairseq_pivot.text.settings import SubwordSettings

Model = Literal["tiny", "low_resource", "base", "lstm"]
StageName = Literal[
    "direct",
    "upper_bound",
    "source_pivot",
    "pivot_target",
    "pivot_source",
    "target_pivot",
    "denoising",
    "frozen_encoder",
    "multilingual",
    "student",
    "combined",
    "cooldown",
    "finetune",
]

_PATH_KEYS = (
    *("root", "source_pivot", "pivot_target", "source_target"),
    *("upper_bound", "target_text", "valid", "test"),
)
_CONFIG_LIMIT = 1_000_000  # bytes

# A list may be given as its only item, and holds nothing twice.
_Listed = BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])
_Distinct = AfterValidator(lambda items: tuple(dict.fromkeys(items)))
_Flags = BeforeValidator(lambda given: shlex.split(given) if isinstance(given, str) else given)
Seeds = Annotated[
    tuple[Annotated[int, Field(ge=0, lt=2**31)], ...], _Listed, _Distinct, Field(min_length=1)
]


# What the run relies on, and why it is not the user's to give as a flag.
_RESERVED_FLAGS = {
    "--max-update": "set max_updates",
    "--max-tokens": "set batch_tokens",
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


def _without_reserved(flags: tuple[str, ...]) -> tuple[str, ...]:
    for name in (flag.partition("=")[0] for flag in flags):
        if name in _RESERVED_FLAGS:
            raise ValueError(f"{name} cannot be given here: {_RESERVED_FLAGS[name]}.")
    return flags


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
    flags: Annotated[tuple[str, ...], _Flags, AfterValidator(_without_reserved)] = ()


class TrainingSettings(StageSettings):
    stages: dict[StageName, StageSettings] = Field(default_factory=dict)


class UpperBoundSettings(Settings):
    model: Model | None = None
    subword_size: PositiveInt | None = None


class SlurmSettings(Settings):
    """What each training, and each step that makes pairs, asks of the cluster."""

    partition: str | None = None
    gpus: NonNegativeInt = 0  # on each node
    nodes: PositiveInt = 1
    cpus: PositiveInt = 4
    memory_gb: PositiveInt | None = None
    minutes: int = Field(default=1440, ge=3)
    max_jobs: PositiveInt = 50
    options: dict[str, str] = Field(default_factory=dict)  # more of sbatch's, without the dashes

    @model_validator(mode="after")
    def _nodes_need_gpus(self) -> "SlurmSettings":
        if self.nodes > 1 and not self.gpus:
            raise ValueError("a training spans several nodes only on GPUs; set slurm.gpus.")
        return self


class Config(Settings):
    languages: Languages
    data: DataSettings
    methods: Annotated[tuple[str, ...], _Listed, _Distinct, Field(min_length=1)] = (
        "direct",
        "cascade",
        "combined",
    )
    model: Model | None = None
    subwords: SubwordSettings = SubwordSettings()
    pivot_sizes: Annotated[tuple[NonNegativeInt, ...], _Listed, _Distinct] = ()
    direct_sizes: Annotated[tuple[NonNegativeInt, ...], _Listed, _Distinct] = ()
    seeds: Seeds = (1,)
    method_seeds: dict[str, Seeds] = Field(default_factory=dict)  # for a method, in their place
    training: TrainingSettings = TrainingSettings()
    upper_bound: UpperBoundSettings = UpperBoundSettings()
    slurm: SlurmSettings | None = None


def load_config(path: Path, overrides: Sequence[str] = ()) -> Config:
    """Read a YAML file and apply `key.sub=value` overrides.

    A path in the file starts at the file's folder, and one in an override at the working folder.
    """
    given = _without_blanks(_read(path))
    folder = path.absolute().parent
    if isinstance(data := given.get("data"), dict):
        data["root"] = _anchored(data.get("root", "."), folder)
    if isinstance(subwords := given.get("subwords"), dict) and "model" in subwords:
        subwords["model"] = _anchored(subwords["model"], folder)
    for override in overrides:
        _override(given, override)
    try:
        return Config.model_validate(_without_blanks(given))
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(str, e['loc']))}: {e['msg'].removeprefix('Value error, ')}".lstrip(": ")
            for e in error.errors()
        )
        raise PivotError(f"{path}: " + "\n  ".join(problems)) from None


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise PivotError(f"there is no config file at {path}.")
    if path.stat().st_size > _CONFIG_LIMIT:
        raise PivotError(f"{path} is over 1 MB, so it is no config file.")
    try:
        with path.open("rb") as file:  # OmegaConf, unlike plain PyYAML, refuses a repeated key
            given = OmegaConf.to_container(OmegaConf.load(file))
    except (yaml.YAMLError, OmegaConfBaseException, OSError) as error:
        raise PivotError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(given, dict):
        raise PivotError(f"{path} must hold `key: value` lines, such as `languages:` and `data:`.")
    return {str(key): value for key, value in given.items()}


def _override(given: dict[str, Any], override: str) -> None:
    name, equals, text = override.partition("=")
    if not equals:
        raise PivotError(f"'{override}' is not of the form key.sub=value.")
    *sections, key = keys = name.split(".")
    is_path = keys[:2] in [["subwords", "model"], *(["data", k] for k in _PATH_KEYS)]
    plain = (is_path or key == "flags") and not text.startswith(("[", "{")) and text != "null"
    try:
        value = (text or None) if plain else yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise PivotError(f"'{override}': {' '.join(str(error).split())}") from None
    for section in sections:
        if not isinstance(given.get(section), dict):
            given[section] = {}
        given = given[section]
    given[key] = _anchored(value, Path.cwd()) if is_path else value


def _anchored(value: Any, folder: Path) -> Any:
    if isinstance(value, dict):
        return {name: _anchored(entry, folder) for name, entry in value.items()}
    if isinstance(value, list):
        return [_anchored(entry, folder) for entry in value]
    if value is None or str(value).startswith(DOWNLOADED):
        return value
    return str(folder / Path(str(value)).expanduser())


def _without_blanks(given: Any) -> Any:
    """A key with no value, or `null`, counts as left out."""
    if not isinstance(given, dict):
        return given
    return {key: _without_blanks(value) for key, value in given.items() if value is not None}
