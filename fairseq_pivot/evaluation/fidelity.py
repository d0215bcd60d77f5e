"""Whether translations keep the numbers, placeholders and tags of their sources."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from fairseq_pivot.evaluation import FIDELITY_NAMES
from fairseq_pivot.text.protected import Kind, digit_groups, find_spans, is_unnumbered
from fairseq_pivot.text.stand_ins import replaced
from fairseq_pivot.text.tags import ENTITY, TAG

_THOUSANDS_SEPARATOR = re.compile(
    r"(?<=\d)[.,'’٬ \xa0\u2009\u202f](?=\d{2}(?:,\d\d)*,\d{3}|\d{3}(?!\d))"
)
# Not part of a date or a list. A time may have any of these signs.
_DECIMAL = re.compile(r"(?<!\d)(?<!\d[.,:])\d+[.,٫:h]\d+(?![.,:]?\d)")
_EMPTY_PAIR = re.compile(r"<(\w+)(?:\s[^<>]*)?>\s*</\1>")


class Fidelity(NamedTuple):
    """Of the `lines` whose source has such items, the percentage that keep them all."""

    score: float | None  # None if no line has any
    lines: int


def fidelity(sources: Sequence[str], hypotheses: Sequence[str]) -> dict[str, Fidelity]:
    """For `numbers`, `placeholders` and `tags`."""
    verdicts = [kept(*pair) for pair in zip(sources, hypotheses, strict=True)]
    found = {}
    for name in FIDELITY_NAMES:
        own = [verdict[name] for verdict in verdicts if name in verdict]
        found[name] = Fidelity(100 * sum(own) / len(own) if own else None, len(own))
    return found


def kept(source: str, hypothesis: str) -> dict[str, bool]:
    """For each kind of item that `source` has, whether `hypothesis` keeps all of them."""
    wanted = _Items.of(source)
    if not any(wanted):
        return {}
    found = _Items.of(hypothesis)
    verdicts = {
        # A translation may add a number, as where it writes "twelve" or "May" in digits.
        "numbers": all(found.numbers[n] == count for n, count in wanted.numbers.items())
        and found.decimals >= wanted.decimals,
        "placeholders": _in_any_order(found.placeholders) == _in_any_order(wanted.placeholders),
        "tags": sorted(found.tags) == sorted(wanted.tags)
        and _pairs(found.tags) == _pairs(wanted.tags)
        and len(_EMPTY_PAIR.findall(hypothesis)) <= len(_EMPTY_PAIR.findall(source)),
    }
    return {name: verdict for name, verdict in verdicts.items() if getattr(wanted, name)}


class _Items(NamedTuple):
    numbers: Counter[str]  # groups of digits, whatever their script
    decimals: set[tuple[str, ...]]  # the groups that stand before and after a point or comma
    placeholders: list[str]
    tags: list[str]

    @classmethod
    def of(cls, line: str) -> _Items:
        tags, line = TAG.findall(line), TAG.sub(" ", line)
        spans = [span for span in find_spans(line) if span.kind is Kind.PLACEHOLDER]
        rest = ENTITY.sub(" ", replaced(line, dict.fromkeys(spans, "|")))
        rest = _THOUSANDS_SEPARATOR.sub("", rest)
        decimals = set(map(digit_groups, _DECIMAL.findall(rest)))
        placeholders = [line[span.start : span.end] for span in spans]
        return cls(Counter(digit_groups(rest)), decimals, placeholders, tags)


def _in_any_order(placeholders: list[str]) -> list[str]:
    """Sorted, apart from those that a program fills from left to right."""
    return sorted(placeholders, key=lambda text: "" if is_unnumbered(text) else text)


def _pairs(tags: list[str]) -> int:
    """How many closing tags close the innermost open element."""
    names = [re.split(r"[\s>]", tag[1:], maxsplit=1)[0].lower() for tag in tags]
    closed = {name[1:] for name in names if name.startswith("/")}
    opened, pairs = [""], 0
    for name in names:
        if name in closed:
            opened.append(name)
        elif name == f"/{opened[-1]}":
            pairs += bool(opened.pop())
    return pairs
