"""Measure what a translator keeps: numbers, placeholders, tags, names and terms.

python benchmarks/faithfulness.py text DEBIAN_FOLDER OUT
"""

import json
import random
import sys
from pathlib import Path

from extra_text import write

from fairseq_pivot.corpus.reader import read_pairs
from fairseq_pivot.corpus.reading_settings import ReadingSettings

LANGUAGES = ("en", "fr", "de", "uk")
DIRECTIONS = ("en-de", "fr-en", "en-uk")


def text(debian, out):
    """Write the messages of Debian's catalogs, and a config for each direction."""
    messages = {}
    for language in LANGUAGES[1:]:
        for catalog in sorted(debian.glob(f"**/{language}/LC_MESSAGES/*.mo")):
            for english, other in read_pairs(str(catalog), ("en", language), ReadingSettings()):
                if other.strip() and other != english and len(english) < 200:
                    messages.setdefault(english, {"en": english}).setdefault(language, other)
    rows = [row for row in messages.values() if len(row) == len(LANGUAGES)]
    random.Random(1).shuffle(rows)
    out.mkdir(parents=True)
    sets = {"test": rows[:2000], "tune": rows[2000:4000], "valid": rows[4000:4300]}
    for name, own in (sets | {"train": rows[4300:]}).items():
        write(out, name, own, LANGUAGES)
    for direction in DIRECTIONS:
        source, target = direction.split("-")
        pivot = next(language for language in LANGUAGES if language not in (source, target))
        data = dict.fromkeys(("source_pivot", "pivot_target", "source_target"), "train")
        config = {
            "languages": {"source": source, "pivot": pivot, "target": target},
            "data": data | {"valid": "valid", "test": "test"},
            "methods": ["direct"],
            "training": {"batch_tokens": 1024},
        }
        (out / f"{direction}.yaml").write_text(json.dumps(config, indent=2))


text(Path(sys.argv[2]), Path(sys.argv[3]))
