"""The demo's corpus and config, as files that show users how to lay out their own."""

import tempfile
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

from fairseq_pivot.demo.grammar import sentences
from fairseq_pivot.own_files import replace_own_files

SIZES = {"test": 300, "valid": 200, "train.fr-de": 150, "train.fr-en": 4000, "train.en-de": 4000}

CONFIG = """\
# Copy this file, name your own languages and files, and start it with `fairseq-pivot run`.
languages: {source: fr, pivot: en, target: de}
data:
  root: generated            # sentences made by a small grammar, not real text
  source_pivot: train.fr-en  # reads train.fr-en.fr and train.fr-en.en
  pivot_target: train.en-de
  source_target: train.fr-de
  valid: valid               # optional
  test: {generated: test}    # optional
# Only to keep the demo short. Without this section the schedule follows the size of the data.
training:
  batch_tokens: 1024
  dropout: 0.1
  max_updates: 200
  stages:
    direct: {max_updates: 120, dropout: 0.3}
"""


def write_corpus(folder: Path, sizes: Mapping[str, int] = SIZES) -> None:
    """Write disjoint sets: `train.S-T` in its two languages, any other in all three."""
    folder.mkdir(parents=True, exist_ok=True)
    pool = iter(sentences(sum(sizes.values())))
    for name, size in sizes.items():
        texts = list(islice(pool, size))
        for language in (name.partition(".")[2] or "fr-en-de").split("-"):
            lines = "".join(getattr(text, language) + "\n" for text in texts)
            (folder / f"{name}.{language}").write_bytes(lines.encode())


def write_demo(folder: Path) -> Path:
    """Write the corpus and return the config. A config that the user has edited is kept."""
    corpus = folder / "generated"
    corpus.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as draft:
        write_corpus(Path(draft))
        replace_own_files(corpus, Path(draft))
    config = folder / "demo.yaml"
    if not config.exists():
        config.write_text(CONFIG, encoding="utf-8")
    return config
