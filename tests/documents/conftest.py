import itertools
import re
from pathlib import Path

import pytest

from fairseq_pivot.documents import translate_document

_KEPT = re.compile(r"(</?[gx](?: id=\"\d+\"/?)?>|%[\w$()]*[sd]|\{\w*\})")


def in_capitals(line):
    parts = _KEPT.split(line)
    parts[::2] = map(str.upper, parts[::2])
    return "".join(parts)


class Translating:
    """Translates a file's content. `model` is a function, or a table of all the expected lines."""

    def __init__(self, folder):
        self._folder, self._numbers = folder, itertools.count()

    def __call__(self, suffix, content, model=in_capitals, target="de", source="fr", **options):
        self.input = self._folder / f"{next(self._numbers)}.{suffix}"
        self.output = self.input.with_name(f"out-{self.input.name}")
        self.input.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.batches = []

        def translate(lines):
            self.batches.append(lines)
            return [model[line] if isinstance(model, dict) else model(line) for line in lines]

        self.counts = translate_document(
            self.input, self.output, translate, source, target, **options
        )
        written = self.output.read_bytes()
        return written if isinstance(content, bytes) else written.decode()

    @property
    def lines(self):
        return [line for batch in self.batches for line in batch]


@pytest.fixture
def translated(tmp_path):
    return Translating(tmp_path)


@pytest.fixture(scope="session")
def stored_bundle():
    return Path(__file__).parents[1] / "stored/format-1/bundle"
