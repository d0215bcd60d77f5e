"""A training's accuracy, perplexity and learning rate, read from its log."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

_ENTRY = re.compile(rb"\| (train_inner|valid) \| (\{.*\})$", re.MULTILINE)

Entries = dict[int, dict[str, float]]  # by update


@dataclass(frozen=True)
class Curves:
    train: Entries
    valid: Entries

    @classmethod
    def read(cls, log: Path) -> Curves:
        """Read fairseq's JSON log. After a resume, the later entry for an update counts."""
        found: dict[bytes, Entries] = {b"train_inner": {}, b"valid": {}}
        for kind, text in _ENTRY.findall(log.read_bytes() if log.is_file() else b""):
            try:
                entry = {key.removeprefix("valid_"): v for key, v in json.loads(text).items()}
                values = {
                    key: float(entry[key]) for key in ("accuracy", "ppl", "lr") if key in entry
                }
                found[kind][int(entry["num_updates"])] = values
            except ValueError, KeyError:  # a line that a kill or a full disk cut short
                continue
        return cls(*(dict(sorted(entries.items())) for entries in found.values()))

    @property
    def updates(self) -> int:
        return max([0, *self.train, *self.valid])

    @property
    def best_accuracy(self) -> float | None:
        return max(_values(self.valid, "accuracy"), default=None)

    @property
    def trouble(self) -> str | None:
        """A warning if the validation scores cannot be right, or never improved."""
        accuracy, perplexity = (_values(self.valid, key) for key in ("accuracy", "ppl"))
        trained = _values(self.train, "accuracy")[-5:]
        if accuracy and len(trained) == 5:
            valid, train = max(accuracy), sum(trained) / len(trained)
            if valid < train / 3 or valid > train + 30:
                cause = "misaligned or of another kind" if valid < train else "in the training text"
                return (
                    f"validation accuracy is {valid:.0f}% beside {train:.0f}% in training. "
                    f"The validation text may be {cause}."
                )
        stuck = min(perplexity, default=0) == next(iter(perplexity), 0)
        if len(perplexity) >= 3 and stuck and max(accuracy, default=0) == next(iter(accuracy), 0):
            return f"validation never improved on the first of its {len(perplexity)} rounds."
        return None


def _values(entries: Entries, key: str) -> list[float]:
    return [entry[key] for entry in entries.values() if key in entry]
