"""Time `fairseq-train --task pivot_transfer` beside `--task translation` on a parallel corpus.

    python benchmarks/training.py corpus.fr corpus.en [--cases thesis tiny]

Both tasks get the same model, batches, dropouts and number of updates, one after the other.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from timing import run

from fairseq_pivot.corpus.lines import read_lines
from fairseq_pivot.experiment.steps.step import PLUGIN
from fairseq_pivot.text.learning import learn_subwords
from fairseq_pivot.text.normalise import normalise
from fairseq_pivot.text.segmenting import segmented_lines, write_lines
from fairseq_pivot.text.settings import SubwordSettings

Pairs = list[tuple[str, str]]

MOST_PAIRS = 40_000
VALID_PAIRS = 200
INTERVALS = 5  # of the log; the first is warm-up and is not in the tokens a second
GPU_UPDATES = 1000  # of every case
FLAGS = """--optimizer adam --adam-betas (0.9,0.998) --lr 0.001 --lr-scheduler inverse_sqrt
--criterion label_smoothed_cross_entropy --label-smoothing 0.1 --clip-norm 5 --max-tokens 2048
--skip-invalid-size-inputs-valid-test --no-epoch-checkpoints --log-format json"""
NO_BF16 = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


def shortest_third(pairs: Pairs) -> Pairs:
    limit = sorted(len(source) for source, _ in pairs)[len(pairs) // 3]
    return [pair for pair in pairs if len(pair[0]) <= limit]


def joined_in_fours(pairs: Pairs) -> Pairs:
    fours = (zip(*pairs[start : start + 4], strict=True) for start in range(0, len(pairs), 4))
    return [(" ".join(sources), " ".join(targets)) for sources, targets in fours]


@dataclass(frozen=True)
class Case:
    title: str
    updates: int
    flags: str = "--arch pivot_transfer"
    pieces: int = 16_000
    select: Callable[[Pairs], Pairs] = list
    environment: dict[str, str] = field(default_factory=dict)
    frozen: bool = False


CASES = {
    "thesis": Case("The thesis's model", 80),
    "frozen": Case("Frozen encoder, against our unfrozen stage", 80, frozen=True),
    "tiny": Case(
        "Tiny model, short sentences",
        250,
        "--arch pivot_transfer_tiny --max-tokens 1024",
        pieces=4000,
        select=shortest_third,
    ),
    "compact": Case(
        "Compact model, short sentences",
        150,
        "--arch pivot_transfer_compact --max-tokens 1024",
        pieces=4000,
        select=shortest_third,
    ),
    "base": Case("Base model", 10, "--arch pivot_transfer_base"),
    "long": Case("Four sentences a line", 20, select=joined_in_fours),
    "vocabulary": Case("32,000 pieces", 20, pieces=32_000),
    "one_thread": Case("One thread", 15, environment={"OMP_NUM_THREADS": "1"}),
    "no_bf16": Case("AVX2 only, no bf16", 20, environment=NO_BF16),
}


@dataclass(frozen=True)
class Timing:
    tokens_per_second: float
    valid_seconds: float
    seconds: float  # start-up, validation and saving included
    megabytes: float


def binarize(pairs: Pairs, case: Case, scratch: Path) -> Path:
    folder = scratch / f"{case.select.__name__}.{case.pieces}"
    if folder.exists():
        return folder / "data"
    folder.mkdir()
    pairs, texts = case.select(pairs), []
    held_out = min(VALID_PAIRS, len(pairs) // 10)
    for split, part in (("valid", pairs[:held_out]), ("train", pairs[held_out:])):
        for side, lines in zip(("s", "t"), zip(*part, strict=True), strict=True):
            texts.append(folder / f"raw.{split}.{side}")
            texts[-1].write_text("\n".join(lines) + "\n", encoding="utf-8")
    subwords = learn_subwords(texts, folder / "subwords", SubwordSettings(size=case.pieces), 1)
    for text in texts:
        write_lines(segmented_lines(subwords, [text]), folder / text.name.removeprefix("raw."))
    flags = "-s s -t t --trainpref train --validpref valid --joined-dictionary --destdir data"
    command = [sys.executable, "-m", "fairseq_cli.preprocess", *flags.split()]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "data"


def train(data: Path, case: Case, save_dir: Path, *flags: object) -> Timing:
    interval = case.updates // INTERVALS
    command = [sys.executable, "-m", "fairseq_cli.train", data, "--user-dir", PLUGIN, *flags]
    command += [*FLAGS.split(), *case.flags.split(), "--save-dir", save_dir]
    command += ["--max-update", case.updates, "--log-interval", interval]
    command += ["--validate-interval", 10**9, "--save-interval", 10**9]
    seconds, megabytes, told, arrivals = run(*command, env=os.environ | case.environment)
    log = list(zip(arrivals, told, strict=True))

    def lines(mark: str) -> list[tuple[float, str]]:
        return [(when, line.partition(mark)[2]) for when, line in log if mark in line]

    steps = lines("| train_inner | ")
    tokens = sum(float(json.loads(entry)["wpb"]) * interval for _, entry in steps[1:])
    validating = lines("| valid | ")[-1][0] - lines("begin validation")[-1][0]
    return Timing(tokens / (steps[-1][0] - steps[0][0]), validating, seconds, megabytes)


def compare(data: Path, case: Case, device: str) -> tuple[Timing, Timing]:
    ours = [device, "--task", "pivot_transfer"]
    with tempfile.TemporaryDirectory() as scratch:
        first, second = Path(scratch, "first"), Path(scratch, "second")
        before = train(data, case, first, *(ours if case.frozen else [device]))
        if case.frozen:
            ours += ["--freeze-encoder", "--encoder-checkpoint", first / "checkpoint_last.pt"]
        return before, train(data, case, second, *ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sides", nargs=2, type=Path, help="line-aligned files, compressed or not")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--gpu", action="store_true", help="train both tasks with --fp16")
    args = parser.parse_args()
    sides = (map(normalise, read_lines(side, "utf-8")) for side in args.sides)
    pairs = list(islice(filter(all, zip(*sides, strict=True)), MOST_PAIRS))

    print("| Case | Updates | Stock | Ours | Training | Validation | Command | Peak MB |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for case in map(CASES.get, args.cases):
            data = binarize(pairs, case, Path(scratch))
            case = replace(case, updates=GPU_UPDATES) if args.gpu else case
            stock, ours = compare(data, case, "--fp16" if args.gpu else "--cpu")
            print(
                f"| {case.title} | {case.updates} "
                f"| {stock.tokens_per_second:,.0f} | {ours.tokens_per_second:,.0f} "
                f"| **{ours.tokens_per_second / stock.tokens_per_second:.1f}x** "
                f"| {stock.valid_seconds / ours.valid_seconds:.1f}x "
                f"| {stock.seconds / ours.seconds:.1f}x "
                f"| {stock.megabytes:,.0f} / {ours.megabytes:,.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
