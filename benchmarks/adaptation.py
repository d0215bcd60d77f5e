"""Time `fairseq-pivot adapt` with its defaults, and score the result on both domains.

    python benchmarks/adaptation.py BUNDLE OLD_TEST NEW_CORPUS:PAIRS...

Each corpus is in the bundle's languages, in any form that `clean` reads. PAIRS random pairs of it
are given to the command, and 600 others are the new domain's test set.
"""

import argparse
import random
import tempfile
from pathlib import Path

from timing import BIN, run

from fairseq_pivot import Translator
from fairseq_pivot.corpus.folding import fold_lines
from fairseq_pivot.corpus.reader import read_pairs
from fairseq_pivot.corpus.reading_settings import ReadingSettings
from fairseq_pivot.evaluation.scores import score
from fairseq_pivot.inference.bundle import Manifest
from fairseq_pivot.text.normalise import normalise

TEST_PAIRS = 600
Pairs = list[tuple[str, str]]


def drawn(pairs: Pairs, size: int) -> Pairs:
    """Random pairs, of which no two share a side, and none is a mere copy."""
    chosen, seen = [], {b""}
    for pair in random.Random(1).sample(pairs, len(pairs)):
        source, target = map(normalise, pair)
        keys = fold_lines([source, target])
        if keys[0] != keys[1] and seen.isdisjoint(keys):
            seen.update(keys)
            chosen.append((source, target))
        if len(chosen) == size:
            return chosen
    raise SystemExit(f"There are only {len(chosen):,} distinct pairs, and {size:,} are needed.")


def bleu(bundle: Path, test: Pairs) -> float:
    sources, references = zip(*test, strict=True)
    translator = Translator(bundle)
    found = score(translator.translate(sources), [references], translator.target_lang, ["bleu"], 1)
    return found.bleu or 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("old_test")
    parser.add_argument("corpora", nargs="+", metavar="NEW_CORPUS:PAIRS")
    options = parser.parse_args()
    manifest = Manifest.read(options.bundle)
    languages = manifest.source_lang, manifest.target_lang
    old = list(read_pairs(options.old_test, languages, ReadingSettings()))
    old_before = bleu(options.bundle, old)
    print("| Corpus | Pairs | Seconds | New domain | Old domain |\n|---|--:|--:|--:|--:|")
    for corpus, _, size in (entry.rpartition(":") for entry in options.corpora):
        pairs = drawn(
            list(read_pairs(corpus, languages, ReadingSettings())), TEST_PAIRS + int(size)
        )
        test, new = pairs[:TEST_PAIRS], pairs[TEST_PAIRS:]
        with tempfile.TemporaryDirectory() as scratch:
            for language, side in zip(languages, zip(*new, strict=True), strict=True):
                Path(scratch, f"new.{language}").write_text("\n".join([*side, ""]), "utf-8")
            out = Path(scratch, "adapted")
            done = run(
                BIN / "fairseq-pivot", "adapt", options.bundle, f"{scratch}/new", "--out", out
            )
            print(
                f"| {corpus} | {len(new):,} | {done.seconds:.0f} "
                f"| {bleu(options.bundle, test):.1f} to {bleu(out, test):.1f} "
                f"| {old_before:.1f} to {bleu(out, old):.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
