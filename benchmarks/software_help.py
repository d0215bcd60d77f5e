"""Write a corpus of long, technical sentences from LibreOffice's help, and its config.

    apt-get download libreoffice-help-fr libreoffice-help-en-us libreoffice-help-de
    for package in *.deb; do dpkg-deb -x "$package" debian; done
    python benchmarks/software_help.py debian OUT
    fairseq-pivot run OUT/config.yaml --out runs/help

The help's translations keep each paragraph's id, which aligns them.
"""

import argparse
import json
import random
from pathlib import Path

from extra_text import write
from lxml import html

FOLDERS = {"fr": "fr", "en": "en-US", "de": "de"}
WORDS = range(7, 61)  # of the English side
SIZES = {"test": 1000, "valid": 1000, "fr-de": 1000}  # the pivot corpora share the rest


def paragraphs(folder):
    return {
        (page.relative_to(folder), paragraph.get("id")): " ".join(paragraph.text_content().split())
        for page in sorted(folder.rglob("*.html"))
        for paragraph in html.fromstring(page.read_text(encoding="utf-8")).iterfind(".//p[@id]")
    }


def main(debian, out):
    root = debian / "usr/share/libreoffice/help"
    texts = {language: paragraphs(root / folder) for language, folder in FOLDERS.items()}
    rows = {}
    for key, english in texts["en"].items():
        row = {language: text.get(key, english) for language, text in texts.items()}
        if len(english.split()) in WORDS and len(set(row.values()) - {""}) == len(row):
            rows.setdefault(english, row)
    rest = list(rows.values())
    random.Random(1).shuffle(rest)
    out.mkdir(parents=True)
    for name, size in SIZES.items():
        write(out, name, rest[:size], name.split("-") if "-" in name else FOLDERS)
        rest = rest[size:]
    write(out, "fr-en", rest[::2], ["fr", "en"])
    write(out, "en-de", rest[1::2], ["en", "de"])
    data = {"source_pivot": "fr-en", "pivot_target": "en-de", "source_target": "fr-de"}
    config = {
        "languages": {"source": "fr", "pivot": "en", "target": "de"},
        "data": data | {"valid": "valid", "test": "test"},
    }
    (out / "config.yaml").write_text(json.dumps(config, indent=2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("debian", type=Path)
    parser.add_argument("out", type=Path)
    main(**vars(parser.parse_args()))
