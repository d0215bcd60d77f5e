"""Time every command and Python entry point, on a small input and on ten times a usual one.

    python benchmarks/commands.py CONFIG RUN

RUN is the finished sweep of CONFIG, with direct pairs and a test set. It gives the text and the
model, and only a copy of it is changed.
"""

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from itertools import count, islice, pairwise
from pathlib import Path

from timing import BIN, Run, run, write_repeated

from fairseq_pivot.experiment.layout import BEST
from fairseq_pivot.experiment.results.outline import Outline
from fairseq_pivot.experiment.steps.step import PLUGIN
from fairseq_pivot.files import read_written_lines

PAIRS = (1_000, 1_000_000)  # in each corpus
LINES = (10, 30_000)  # to translate and score
SYSTEMS = 100
READ = "import sys; lines = [open(f, encoding='utf-8').read().splitlines() for f in sys.argv[1:3]]"
PYTHON = {
    "Translator.translate": "from fairseq_pivot import Translator\n"
    "Translator(sys.argv[3]).translate(lines[0])",
    "score": "from fairseq_pivot.evaluation.scores import score\nscore(lines[0], lines[1:])",
    "paired_bootstrap": "from fairseq_pivot.evaluation.significance import paired_bootstrap\n"
    "paired_bootstrap([lines[0], lines[0]], lines[1:])",
}

Rows = Iterator[tuple[str, str, Run]]


def ours(*arguments: object, **options: object) -> Run:
    return run(BIN / "fairseq-pivot", *arguments, **options)


def corpora(sweep: Path, outline: Outline, size: int, scratch: Path) -> Rows:
    languages = {"source": outline.source, "pivot": outline.pivots[0], "target": outline.target}
    pairs, text = list(pairwise(languages.values())), f"{size:,} pairs"
    prefixes = [f"train.{'-'.join(pair)}" for pair in pairs]
    for prefix, pair in zip(prefixes, pairs, strict=True):
        for name in (f"{prefix}.{side}" for side in pair):
            write_repeated(
                read_written_lines(sweep / outline.systems[0].text / name), size, scratch / name
            )
    config, out, (source, pivot) = scratch / "config.yaml", scratch / "run", pairs[0]
    data = {"source_pivot": prefixes[0], "pivot_target": prefixes[1]}
    config.write_text(json.dumps({"languages": languages, "data": data}))

    flags = ["--languages", source, pivot, "--out", scratch / "clean"]
    yield "`clean`", text, ours("clean", scratch / prefixes[0], *flags)
    yield "`run --dry-run`", f"2 x {text}", ours("run", config, "--out", out, "--dry-run")
    yield "`prepare`, after that", f"2 x {text}", ours("prepare", config, "--out", out)
    flags = ["-s", source, "-t", pivot, "--trainpref", prefixes[0]]
    flags += ["--srcdict", "dict.input.txt", "--tgtdict", f"dict.{pivot}.txt"]
    tasks = {"our task": ["--user-dir", PLUGIN, "--task", "pivot_transfer"], "stock": []}
    for name, task in tasks.items():
        command = [BIN / "fairseq-preprocess", *flags, *task, "--destdir", name]
        yield f"`fairseq-preprocess`, {name}", text, run(*command, cwd=out / "segmented")


def texts(sweep: Path, outline: Outline, size: int, scratch: Path) -> Rows:
    source, target = outline.source, outline.target
    for side in (source, target):
        lines = read_written_lines(
            sweep / outline.systems[0].text / f"train.{source}-{target}.{side}"
        )
        write_repeated(lines, size, scratch / side)
    system = max(outline.systems, key=lambda s: (-len(s.bundles), s.pivot_size))
    bundle, text = sweep / system.bundles[0] / "bundle", f"{size:,} lines"
    translated = ours("translate", bundle, stdin=scratch / source)
    yield "`translate`", text, translated
    (made := scratch / "made").write_text("\n".join(translated.lines) + "\n", encoding="utf-8")
    scoring = ["score", "-r", scratch / target, made]
    yield "`score`", text, ours(*scoring)
    yield "`score`, two systems", text, ours(*scoring, made)
    for name, program in PYTHON.items():
        files = [scratch / source if "Translator" in name else made, scratch / target, bundle]
        yield f"Python: `{name}`", text, run(sys.executable, "-c", f"{READ}\n{program}", *files)


def models(sweep: Path, outline: Outline, arch: str, scratch: Path) -> Rows:
    """On a checkpoint of one update."""
    system = outline.systems[0]
    words = (sweep / system.trainings[0] / "command.sh").read_text().split()
    data = sweep / system.trainings[0] / words[words.index("fairseq_cli.train") + 1]
    flags = ["--user-dir", PLUGIN, "--task", "pivot_transfer", "--arch", arch, "--max-update", 1]
    flags += ["--optimizer", "adam", "--max-tokens", 512, "--max-valid-steps", 1]
    run(BIN / "fairseq-train", data, *flags, "--no-epoch-checkpoints", "--save-dir", scratch)
    subwords, out = sweep / system.bundles[0] / "bundle/source_subwords", scratch / "bundle"
    best, text = scratch / BEST, f"`{arch}`"
    yield "`export`", text, ours("export", best, "--out", out, "--subwords", subwords)
    yield "`inspect --compare`", text, ours("inspect", out, "--compare", best)


def runs(config: Path, sweep: Path, outline: Outline) -> Rows:
    systems = f"{len(outline.systems)} systems"
    yield "`run` with nothing to do", systems, ours("run", config, "--out", sweep)
    yield "`report`", systems, ours("report", sweep)
    seeds = f"seeds={list(range(SYSTEMS // len({s.pivot_size for s in outline.systems}) + 1))}"
    planned = ours("run", config, "--out", sweep, "--dry-run", seeds)
    steps = sum(line.startswith(("  to do", "   done")) for line in planned.lines)
    yield "`run --dry-run`, text clean", f"{steps:,} steps", planned

    # The same systems again, as if at larger pivot sizes.
    larger = (
        system.model_copy(update={"pivot_size": system.pivot_size * 32**turn})
        for turn in count()
        for system in outline.systems
    )
    many = outline.model_copy(update={"systems": list(islice(larger, SYSTEMS))})
    many.write(sweep)
    yield "`report`", f"{SYSTEMS} systems", ours("report", sweep)


def rows(config: Path, finished: Path, scratch: Path) -> Rows:
    sweep, outline = shutil.copytree(finished, scratch / "sweep"), Outline.read(finished)
    yield "`--help`", "", ours("--help")
    for part, sizes in (
        (corpora, PAIRS),
        (texts, LINES),
        (models, ("pivot_transfer_tiny", "pivot_transfer_base")),
    ):
        for size in sizes:
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                yield from part(sweep, outline, size, Path(folder))
    yield from runs(config, sweep, outline)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("config", type=Path)
    parser.add_argument("run", type=Path)
    arguments = parser.parse_args()
    print("| Command | Input | Seconds | Peak MB |\n|---|---|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for command, given, timed in rows(arguments.config, arguments.run, Path(scratch)):
            cells = [command, given, f"{timed.seconds:.1f}", f"{timed.megabytes:,.0f}"]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
