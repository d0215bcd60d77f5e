"""Time `fairseq-pivot clean`, and OpusFilter doing the same filters, on distinct pairs.

    python benchmarks/cleaning.py opus:Europarl/v8 --languages fr en --opusfilter PATH

The corpus is repeated to each size, with the number of the round added to keep the pairs distinct.
"""

import argparse
import sys
import tempfile
from itertools import islice
from pathlib import Path

import yaml
from timing import run, write_repeated

from fairseq_pivot.corpus.languages import Pair
from fairseq_pivot.corpus.reader import read_pairs
from fairseq_pivot.corpus.reading_settings import ReadingSettings
from fairseq_pivot.text.normalise import normalise

SEED_PAIRS = 40_000


def opusfilter_config(languages: Pair, settings: ReadingSettings, jobs: int) -> str:
    def step(kind: str, source: str, result: str, **parameters: object) -> dict[str, object]:
        files = {
            "inputs": [f"{source}.{language}" for language in languages],
            "outputs": [f"{result}.{language}" for language in languages],
        }
        return {"type": kind, "parameters": files | parameters}

    filters = [
        {"LengthFilter": {"unit": "char", "min_length": 1, "max_length": settings.max_length}},
        {"LengthRatioFilter": {"unit": "char", "threshold": settings.max_ratio}},
    ]
    steps = [
        step("preprocess", "raw", "spaced", preprocessors=[{"WhitespaceNormalizer": {}}]),
        step("remove_duplicates", "spaced", "distinct"),
        step("filter", "distinct", "clean", filters=filters),
    ]
    return yaml.safe_dump({"common": {"default_n_jobs": jobs}, "steps": steps})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", help="any input that `clean` reads")
    parser.add_argument("--languages", nargs=2, required=True)
    parser.add_argument("--pairs", nargs="+", type=int, default=[200_000, 2_000_000])
    parser.add_argument("--opusfilter", type=Path, help="its command, in an environment of its own")
    arguments = parser.parse_args()
    languages, settings = tuple(arguments.languages), ReadingSettings()
    pairs = list(islice(read_pairs(arguments.corpus, languages, settings), SEED_PAIRS))

    ours = [sys.executable, "-m", "fairseq_pivot", "clean", "raw", "--out", "clean"]
    commands = {"fairseq-pivot": [*ours, "--languages", *languages]}
    print("| Tool | Pairs | Kept | Seconds | Pairs a second | Peak MB |\n|" + "---|" * 6)
    for size in arguments.pairs:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            for language, side in zip(languages, zip(*pairs, strict=True), strict=True):
                write_repeated(list(map(normalise, side)), size, folder / f"raw.{language}")
            for jobs in (1, 2) if arguments.opusfilter else ():
                config = folder / f"{jobs}.yaml"
                config.write_text(opusfilter_config(languages, settings, jobs))
                theirs = [str(arguments.opusfilter.absolute()), "--overwrite", config.name]
                commands[f"OpusFilter, {jobs} job(s)"] = theirs
            for tool, command in commands.items():
                seconds, megabytes, *_ = run(*command, cwd=folder)
                with (folder / f"clean.{languages[0]}").open("rb") as lines:
                    kept = sum(1 for _ in lines)
                print(
                    f"| {tool} | {size:,} | {kept:,} | {seconds:.1f} | {size / seconds:,.0f} "
                    f"| {megabytes:.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
