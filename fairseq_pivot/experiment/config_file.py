"""Reading a config: its YAML, the overrides of the command line, its variants and its paths."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.constructor import SafeConstructor

from fairseq_pivot.corpus.reading_settings import DOWNLOADED
from fairseq_pivot.corpus.settings import PATH_KEYS
from fairseq_pivot.errors import PivotError
from fairseq_pivot.experiment.config import Config

ConfigSource = str | os.PathLike[str] | Mapping[str, Any]

_SIZE_LIMIT = 1_000_000  # bytes
_VARIANT_NAME = re.compile(r"\w[\w .,+=-]{0,59}")


def load_config(source: ConfigSource, overrides: Sequence[str] = ()) -> Config:
    """Read a YAML file, or take a mapping like its content, and apply `key.sub=value` overrides.

    A path in a file starts at the file's folder. Any other starts at the working folder.
    """
    if isinstance(source, Mapping):
        given, folder, where = _plain(source), Path.cwd(), "the config"
    else:
        path = Path(source)
        given, folder, where = _plain(_read(path)), path.absolute().parent, str(path)
    for override in overrides:
        _set(given, *_parsed(override))
    changes = given.pop("variants", None) or {}
    config = _validated(given, folder, where)
    if not isinstance(changes, dict):
        raise PivotError(f"{where}: variants must map each name to its settings.")
    variants = {name: _variant(given, name, changes[name], folder, where) for name in changes}
    for name, variant in variants.items():
        if _shared_by_variants(variant) != _shared_by_variants(config):
            raise PivotError(
                f"{where}: the variant '{name}' cannot change the source, the target or `slurm`."
            )
    return config.model_copy(update={"variants": variants})


def _shared_by_variants(config: Config) -> tuple[object, ...]:
    return config.languages.source, config.languages.target, config.slurm


def _variant(base: dict[str, Any], name: str, changes: Any, folder: Path, where: str) -> Config:
    where = f"{where}, variant '{name}'"
    if not _VARIANT_NAME.fullmatch(name):
        raise PivotError(
            f"{where}: use up to 60 letters, digits, spaces and _ . , + = - as a name."
        )
    if not isinstance(changes, dict | None) or "variants" in (changes or {}):
        raise PivotError(f"{where}: give settings other than variants, such as {{model: base}}.")
    given = _plain(base)
    for keys, value in _flattened(changes or {}, []):
        _set(given, keys, _plain(value))
    return _validated(given, folder, where)


def _flattened(changes: dict[str, Any], above: list[str]) -> Iterator[tuple[list[str], Any]]:
    """A variant's settings one by one, whether it nests them or joins their keys with dots."""
    for name, value in changes.items():
        keys = above + name.split(".")
        if isinstance(value, dict) and not _holds_paths(keys) and keys != ["data", "columns"]:
            yield from _flattened(value, keys)
        else:
            yield keys, value


def _validated(given: dict[str, Any], folder: Path, where: str) -> Config:
    given = _without_blanks(given)
    if isinstance(data := given.get("data"), dict):
        data["root"] = _anchored(data.get("root", "."), folder)
    if isinstance(subwords := given.get("subwords"), dict) and "model" in subwords:
        subwords["model"] = _anchored(subwords["model"], folder)
    if "pretrained" in given:
        given["pretrained"] = _anchored_models(given["pretrained"], folder)
    if "methods" in given:
        given["methods"] = _anchored_methods(given["methods"], folder)
    try:
        return Config.model_validate(given)
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(str, e['loc']))}: {e['msg'].removeprefix('Value error, ')}".lstrip(": ")
            for e in error.errors()
        )
        raise PivotError(f"{where}: " + "\n  ".join(problems)) from None


class _DatesAsText(SafeConstructor):
    """A file or a test set may be named after a day."""


_DatesAsText.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def _load_yaml(content: bytes | str, where: object) -> Any:
    """YAML 1.2, in which `no` and `yes` are language codes and not booleans."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _DatesAsText
    try:
        return yaml.load(content)
    except (YAMLError, RecursionError) as error:
        cause = " ".join(str(error).split("To suppress")[0].split())
        raise PivotError(f"{where} is not valid YAML: {cause}") from None


def _read(path: Path) -> dict[Any, Any]:
    if not path.is_file():
        raise PivotError(f"there is no config file at {path}.")
    if path.stat().st_size > _SIZE_LIMIT:
        raise PivotError(f"{path} is over 1 MB, so it is no config file.")
    given = _load_yaml(path.read_bytes(), path)
    if not isinstance(given, dict):
        raise PivotError(f"{path} must hold `key: value` lines, such as `languages:` and `data:`.")
    return given


def _parsed(override: str) -> tuple[list[str], Any]:
    name, equals, text = override.partition("=")
    if not equals:
        raise PivotError(f"'{override}' is not of the form key.sub=value.")
    keys = name.split(".")
    setting = keys[2:] if keys[0] == "variants" else keys
    is_path = _holds_paths(setting)
    if (is_path or keys[-1] == "flags") and not text.startswith(("[", "{")) and text != "null":
        value: Any = text or None
    else:
        value = _plain(_load_yaml(text, f"'{override}'"))
    if setting[:1] == ["pretrained"] and setting[2:] in ([], ["model"]):
        return keys, _anchored_models(value, Path.cwd())
    if setting == ["methods"]:
        return keys, _anchored_methods(value, Path.cwd())
    return keys, _anchored(value, Path.cwd()) if is_path else value


def _holds_paths(keys: list[str]) -> bool:
    return keys[:2] in [["subwords", "model"], *(["data", key] for key in PATH_KEYS)]


def _set(given: dict[str, Any], keys: list[str], value: Any) -> None:
    *sections, key = keys
    for section in sections:
        if sections[-2:] == ["pretrained", section] and isinstance(given.get(section), str):
            given[section] = {"model": given[section]}
        if not isinstance(given.get(section), dict):
            given[section] = {}
        given = given[section]
    given[key] = value
    if value is None and sections == ["variants"]:
        del given[key]


def _anchored(value: Any, folder: Path) -> Any:
    """`value` with each path in it starting at `folder`."""
    if isinstance(value, dict):
        return {name: _anchored(entry, folder) for name, entry in value.items()}
    if isinstance(value, list):
        return [_anchored(entry, folder) for entry in value]
    if value is None or str(value).startswith(DOWNLOADED):
        return value
    return str(folder / Path(str(value)).expanduser())


def _anchored_methods(methods: Any, folder: Path) -> Any:
    if isinstance(methods, list | tuple):
        return [_anchored_methods(method, folder) for method in methods]
    return _anchored(methods, folder) if isinstance(methods, str) and ":" in methods else methods


def _anchored_models(models: Any, folder: Path) -> Any:
    """The name of a model is a path if `folder` has it, and else a name on the hub."""
    if isinstance(models, dict):
        others = {key: value for key, value in models.items() if key in ("revision", "related")}
        return {key: _anchored_models(value, folder) for key, value in models.items()} | others
    if isinstance(models, str | Path) and models and Path(_anchored(models, folder)).is_dir():
        return _anchored(models, folder)
    return models


def _plain(given: Any) -> Any:
    """A copy of nested mappings as dictionaries whose keys are text."""
    if not isinstance(given, Mapping):
        return given
    return {str(key): _plain(value) for key, value in given.items()}


def _without_blanks(given: Any) -> Any:
    """A copy in which a key with no value, or `null`, is left out."""
    if not isinstance(given, dict):
        return given
    return {key: _without_blanks(value) for key, value in given.items() if value is not None}
