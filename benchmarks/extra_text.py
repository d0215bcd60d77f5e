"""Write the text and configs that measure what plain text and a second pivot add to `combined`.

    python benchmarks/extra_text.py plain MULTI30K_FOLDER OUT
    python benchmarks/extra_text.py pivots DEBIAN_FOLDER OUT
    fairseq-pivot run OUT/config.yaml --out runs/NAME

docs/methods.md says where the text comes from.
"""

import argparse
import json
import random
from pathlib import Path

from fairseq_pivot.corpus.reader import read_pairs
from fairseq_pivot.corpus.reading_settings import ReadingSettings
from fairseq_pivot.files import read_written_lines

PARALLEL = 7000  # of Multi30k's 14,000 pairs a corpus; the other captions become plain text


def write(out, name, rows, languages):
    for language in languages:
        lines = (" ".join(row[language].split()) + "\n" for row in rows)
        (out / f"{name}.{language}").write_text("".join(lines), encoding="utf-8")


def plain(multi30k, out):
    spare = {}
    for pair in ("fr-en", "en-de"):
        languages = pair.split("-")
        sides = (read_written_lines(multi30k / f"train.{pair}.{side}") for side in languages)
        rows = [dict(zip(languages, row, strict=True)) for row in zip(*sides, strict=True)]
        write(out, pair, rows[:PARALLEL], languages)
        spare[pair] = rows[PARALLEL:]
    write(out, "plain", spare["fr-en"], ["fr", "en"])
    write(out, "plain", spare["en-de"], ["de"])
    given = {"source_target": "train.fr-de", "valid": "valid", "test": "test2016"}
    data = {key: str(multi30k.absolute() / name) for key, name in given.items()}
    texts = {"source": "plain.fr", "pivot": "plain.en", "target": "plain.de"}
    return {
        "languages": {"source": "fr", "pivot": "en", "target": "de"},
        "data": data | {"source_pivot": "fr-en", "pivot_target": "en-de"},
        "methods": ["combined"],
        "training": {"effort": 0.5, "stages": {"combined": {"effort": 0.25}, "cooldown": {}}},
        "variants": {"none": {}} | {key: {f"data.{key}_text": texts[key]} for key in texts},
    }


def pivots(debian, out):
    messages = {}
    for language in ("br", "fr", "de"):
        for catalog in sorted(debian.glob(f"**/{language}/LC_MESSAGES/*.mo")):
            for english, text in read_pairs(str(catalog), ("en", language), ReadingSettings()):
                if text.strip() and text != english:
                    messages.setdefault(english, {"en": english}).setdefault(language, text)
    rows = [row for row in messages.values() if {"fr", "de"} < row.keys()]
    random.Random(1).shuffle(rows)
    breton = [row for row in rows if "br" in row]
    others = [row for row in rows if "br" not in row]
    # No message is in two of the sets.
    sets = {"test": breton[:1500], "valid": breton[1500:2500], "br-de": breton[2500:3000]}
    sets |= {"br-en": breton[3000::2], "br-fr": breton[3001::2]}
    sets |= {"en-de": others[::2], "fr-de": others[1::2]}
    for name, own in sets.items():
        write(out, name, own, name.split("-") if "-" in name else ["br", "en", "fr", "de"])
    data = {"source_target": "br-de", "valid": "valid", "test": "test"}
    data |= {"source_pivot": {"en": "br-en", "fr": "br-fr"}}
    data |= {"pivot_target": {"en": "en-de", "fr": "fr-de"}}
    one = {"languages.pivot": "en", "data.source_pivot": "br-en", "data.pivot_target": "en-de"}
    return {
        "languages": {"source": "br", "pivot": ["en", "fr"], "target": "de"},
        "data": data,
        "methods": ["cascade", "combined"],
        "training": {"effort": 0.25, "batch_tokens": 1024, "stages": {"cooldown": {}}},
        "variants": {"English": one, "English and French": {}},
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=["plain", "pivots"])
    parser.add_argument("text", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True)
    build = {"plain": plain, "pivots": pivots}[arguments.experiment]
    config = build(arguments.text, arguments.out)
    (arguments.out / "config.yaml").write_text(json.dumps(config, indent=2))
