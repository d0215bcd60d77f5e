"""Time `fairseq-pivot translate` and `score` beside their peers, and print Markdown tables.

    python benchmarks/translation.py BUNDLE --speed SOURCE REFERENCE \\
        --test NAME SOURCE REFERENCE [--test ...] --bulk SOURCE

Each option adds its tables. Every command is timed whole, with its start-up. The peers get text
that is already split into subwords, and their output is joined off the clock.
"""

import argparse
import platform
import random
import sys
import tempfile
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

from joblib import cpu_count
from timing import BIN, Run, run

from fairseq_pivot.corpus.lines import read_lines
from fairseq_pivot.evaluation.scores import score
from fairseq_pivot.inference import bundle
from fairseq_pivot.text.normalise import normalise
from fairseq_pivot.text.subwords import load_subwords

BEAM = 5
AS_THE_PEERS = ("--length-penalty", "1")
SIZES = (1, 100, 100_000)
MODES = {"float32": ["--precision", "float32"], "default": [], "`--shortlist`": ["--shortlist"]}
PLAIN_CTRANSLATE2 = f"""import sys, ctranslate2
ctranslate2.Translator(sys.argv[1]).translate_file(sys.argv[2], "/dev/stdout", beam_size={BEAM})"""
THROUGH_PYTHON = """import sys, time
lines = sys.stdin.read().splitlines()
started = time.perf_counter()
from fairseq_pivot import Translator
translator = Translator(sys.argv[1])
loaded = time.perf_counter()
translator.translate(lines)
print(loaded - started, time.perf_counter() - loaded)"""


def translate(model: Path, text: Path, *flags: str) -> Run:
    return run(BIN / "fairseq-pivot", "translate", model, "--beam", BEAM, *flags, stdin=text)


def read(path: str) -> list[str]:
    return [normalise(line) for line in read_lines(Path(path), "utf-8")]


def write(path: Path, lines: Iterable[str]) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def bleu(hypotheses: list[str], references: list[str]) -> float:
    return score(hypotheses, [references], metrics=["bleu"]).bleu or 0.0


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)


def beside_peers(model: Path, source: list[str], references: list[str], scratch: Path) -> None:
    manifest = bundle.Manifest.read(model)
    language, languages = manifest.source_lang, ["-s", manifest.source_lang]
    languages += ["-t", manifest.target_lang]
    encode = load_subwords(model / bundle.SOURCE_SUBWORDS).encode
    decode = load_subwords(model / bundle.TARGET_SUBWORDS).decode
    raw = write(scratch / "raw", source)
    pieces = write(scratch / f"pieces.{language}", map(" ".join, encode(source)))
    run(
        *(BIN / "fairseq-preprocess", *languages, "--only-source", "--destdir", scratch),
        *("--testpref", scratch / "pieces", "--srcdict", bundle.dictionary_path(model, language)),
    )
    target_dictionary = bundle.dictionary_path(model, manifest.target_lang)
    (scratch / target_dictionary.name).write_bytes(target_dictionary.read_bytes())

    fairseq = run(
        *(BIN / "fairseq-generate", scratch, *languages),
        *("--path", model / bundle.CHECKPOINT, "--beam", BEAM),
        *("--required-batch-size-multiple", 1),  # or it drops up to seven lines
    )
    found = [line[2:].split("\t") for line in fairseq.lines if line.startswith("H-")]
    in_order = [row[2] for row in sorted(found, key=lambda row: int(row[0]))]
    plain = run(sys.executable, "-c", PLAIN_CTRANSLATE2, model / bundle.ENGINE, pieces)
    runs = {
        "`fairseq-generate`": fairseq._replace(lines=[decode(h.split()) for h in in_order]),
        "CTranslate2's defaults": plain._replace(lines=[decode(h.split()) for h in plain.lines]),
        "`translate`": translate(model, raw, *AS_THE_PEERS),
        "`translate --shortlist`": translate(model, raw, *AS_THE_PEERS, "--shortlist"),
    }
    words = sum(len(line.split()) for line in source) / len(source)
    table(
        f"{len(source):,} lines of {words:.0f} words on average, beam {BEAM}:",
        ["", "Seconds", "Lines a second", "x fairseq", "x CTranslate2", "BLEU"],
        (
            [
                name,
                f"{timed.seconds:.1f}",
                f"{len(source) / timed.seconds:,.0f}",
                f"{fairseq.seconds / timed.seconds:.1f}",
                f"{plain.seconds / timed.seconds:.1f}",
                f"{bleu(timed.lines, references):.2f}",
            ]
            for name, timed in runs.items()
        ),
    )
    scoring(write(scratch / "hyp", runs["`translate`"].lines), write(scratch / "ref", references))


def scoring(hypotheses: Path, references: Path) -> None:
    metrics = ["-m", "bleu", "chrf", "ter", "--score-only", "--width", "2", "--format", "text"]
    theirs = run(BIN / "sacrebleu", references, "-i", hypotheses, *metrics)
    ours = run(BIN / "fairseq-pivot", "score", hypotheses, "-r", references)
    table(
        "Scoring that translation:",
        ["", "Seconds", "BLEU", "chrF", "TER"],
        [
            ["`sacrebleu`", f"{theirs.seconds:.1f}", *theirs.lines],
            ["`score`", f"{ours.seconds:.1f}", *(line.split()[1] for line in ours.lines[1:])],
        ],
    )


def quality(model: Path, tests: list[list[str]], scratch: Path) -> None:
    rows = []
    for name, source_file, reference_file in tests:
        source, references = read(source_file), read(reference_file)
        raw = write(scratch / "raw", source)
        outputs = {mode: translate(model, raw, *flags).lines for mode, flags in MODES.items()}
        exact, *others = (bleu(lines, references) for lines in outputs.values())
        # Other neighbours, other batches and another number of threads.
        order = random.Random(1).sample(range(len(source)), len(source) // 2)
        again = translate(model, write(raw, (source[i] for i in order)), "--threads", "1").lines
        changed = sum(outputs["default"][i] != line for i, line in zip(order, again, strict=True))
        cells = [f"{exact:.2f}", *(f"{other:.2f} ({other - exact:+.2f})" for other in others)]
        rows.append([name, f"{len(source):,}", *cells, f"{changed} of {len(order):,}"])
    table("BLEU:", ["Test set", "Lines", *MODES, "Changed among other neighbours"], rows)


def by_size(model: Path, source: list[str], scratch: Path) -> None:
    distinct = sorted(set(source) - {""})  # a repeated sentence would be translated only once
    if len(distinct) < max(SIZES):
        sys.exit(f"--bulk needs {max(SIZES):,} different lines, and has {len(distinct):,}.")
    random.Random(1).shuffle(distinct)
    rows = []
    for size in SIZES:
        raw = write(scratch / "raw", distinct[:size])
        command = translate(model, raw)
        python = run(sys.executable, "-c", THROUGH_PYTHON, model, stdin=raw)
        seconds = command.seconds, command.arrivals[0], *map(float, python.lines[0].split())
        rows.append([f"{size:,}", *(f"{s:.3g}" for s in seconds)])
    words = sum(len(line.split()) for line in distinct) / len(distinct)
    table(
        f"Seconds with the default settings, on lines of {words:.0f} words on average:",
        ["Lines", "Command", "First output", "Python: load", "Python: call"],
        rows,
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    pair = ("SOURCE", "REFERENCE")
    parser.add_argument("bundle", type=Path, help="one with a shortlist")
    parser.add_argument("--speed", nargs=2, metavar=pair, help="text to time the peers on")
    parser.add_argument("--lines", type=int, default=5000, help="how much of that text to use")
    parser.add_argument(
        "--test", nargs=3, metavar=("NAME", *pair), action="append", help="a set to score"
    )
    parser.add_argument("--bulk", metavar="SOURCE", help="at least 100,000 different lines")
    args = parser.parse_args()
    if not (args.speed or args.test or args.bulk):
        parser.error("give --speed, --test or --bulk")
    packages = ", ".join(f"{p} {version(p)}" for p in ("torch", "ctranslate2", "sacrebleu"))
    print(f"{cpu_count()} cores ({platform.machine()}), {packages}")
    with tempfile.TemporaryDirectory() as folder:
        if args.speed:
            source, references = (read(path)[: args.lines] for path in args.speed)
            beside_peers(args.bundle, source, references, Path(folder))
        if args.test:
            quality(args.bundle, args.test, Path(folder))
        if args.bulk:
            by_size(args.bundle, read(args.bulk), Path(folder))


if __name__ == "__main__":
    main()
