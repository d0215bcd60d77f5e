"""What a model card, the README.md of a public model, says of its licence and languages."""

import re
from collections.abc import Mapping
from typing import Any

import yaml

CARD = "README.md"


def licence(files: Mapping[str, bytes]) -> str | None:
    """The licence as the hub names it, such as `apache-2.0`. None if the card states none."""
    header = _header(files)
    stated = header.get("license_name") or header.get("license")
    return ", ".join(_words(stated)) or None


def languages(files: Mapping[str, bytes]) -> list[str]:
    """The languages in the card's header, which does not say on which side they are."""
    return _words(_header(files).get("language"))


def languages_of_side(files: Mapping[str, bytes], role: str) -> list[str]:
    """The codes on the line of an OPUS-MT card that lists the `source` or `target` languages."""
    line = re.search(rf"(?im)^\s*[*-] {role} language(?:s|\(s\))?: *(.+)$", _text(files))
    return re.findall(r"[\w-]+", line[1]) if line else []


def _text(files: Mapping[str, bytes]) -> str:
    return files.get(CARD, b"").decode("utf-8-sig", errors="replace")


def _header(files: Mapping[str, bytes]) -> dict[str, Any]:
    block = re.match(r"(?s)\s*---\s*\n(.*?)\n---", _text(files))
    try:
        # This loader leaves every value a string. Others read Norwegian's `no` as False.
        header = yaml.load(block[1], yaml.BaseLoader) if block else None
    except yaml.YAMLError:
        return {}
    return header if isinstance(header, dict) else {}


def _words(value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [word for word in values if isinstance(word, str) and word.isprintable() and word]
