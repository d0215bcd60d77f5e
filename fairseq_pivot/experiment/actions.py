"""The steps that are not fairseq commands. Each runs in its own folder and writes there."""

import argparse
import logging
import os
import shutil
import sys
from collections import Counter
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import validate_call

from fairseq_pivot.corpus.settings import DataSettings, Languages
from fairseq_pivot.errors import PivotError
from fairseq_pivot.experiment.steps import ARGUMENTS
from fairseq_pivot.files import digest_of, read_json, read_written_lines, write_json
from fairseq_pivot.text import dictionary
from fairseq_pivot.text.learning import learn_subwords
from fairseq_pivot.text.settings import SubwordSettings
from fairseq_pivot.text.subwords import load_subwords

TEXT = "text"
DIGESTS = "digests.json"
SUBWORDS = "subwords"
BUNDLE = "bundle"
HYPOTHESES = "hypotheses.txt"
SCORES = "scores.json"
RESAMPLES = "resamples.json"  # by metric, the score on each draw of the bootstrap


def split(languages: Languages, data: DataSettings, files: list[Path]) -> None:
    """Clean and split the corpora. `files` are what `data` names: their content is in the key."""
    from fairseq_pivot.corpus.splits import write_splits

    folder = Path.cwd() / TEXT
    write_splits(languages, data, folder)
    written = filter(Path.is_file, folder.rglob("*"))
    write_json(Path(DIGESTS), {p.relative_to(folder).as_posix(): digest_of(p) for p in written})


def check_flags(stages: dict[str, list[str]]) -> None:
    """Have fairseq parse each stage's flags now, not hours later when that stage starts."""
    from fairseq import options

    import fairseq_pivot.tasks  # noqa: F401

    for name, flags in stages.items():
        parser = options.get_training_parser()
        parser.prog, parser.usage = f"the flags of {name}", argparse.SUPPRESS
        options.parse_args_and_arch(parser, ["data", *flags])


def sample(sides: list[tuple[Path]], size: int, seed: int) -> None:
    from fairseq_pivot.corpus.splits import write_sample

    (first,), (second,) = sides
    languages = first.suffix[1:], second.suffix[1:]
    write_sample(first.with_suffix(""), languages, size, seed, Path("sample"))


def learn(
    train: dict[str, list[Path]], valid: dict[str, list[Path]], subwords: SubwordSettings, seed: int
) -> None:
    """Learn subwords from the training text, which is by language, and count each one's pieces."""
    model = learn_subwords(
        [file for language in sorted(train) for file in train[language]],
        Path(SUBWORDS),
        subwords,
        seed,
    )
    for language, files in train.items():
        known = dictionary.count_pieces(model, files)
        dictionary.write_dictionary(known, Path(f"dict.{language}.txt"))
        wanted = dictionary.count_pieces(model, valid.get(language, []))
        dictionary.check_unknown_share(wanted, known, f"the {language} validation text")


class Part(NamedTuple):
    sides: tuple[list[Path], list[Path]]
    repeats: int
    tag: str | None  # stands before each source sentence


class Pieces(NamedTuple):
    subwords: Path
    counts: list[Path]  # the dictionaries to join


def segment(
    corpora: dict[str, list[Part]], languages: tuple[str, str], vocabularies: tuple[Pieces, Pieces]
) -> None:
    """Write `SPLIT.LANG` and `dict.LANG.txt`, for fairseq-preprocess."""
    for side, (language, vocabulary) in enumerate(zip(languages, vocabularies, strict=True)):
        model = load_subwords(vocabulary.subwords)
        known = sum(map(dictionary.read_dictionary, vocabulary.counts), Counter[str]())
        for split, parts in corpora.items():
            tags = [[part.tag] if part.tag and side == 0 else [] for part in parts]
            lines = (
                tag + pieces
                for part, tag in zip(parts, tags, strict=True)
                for pieces in dictionary.segmented_lines(model, part.sides[side] * part.repeats)
            )
            dictionary.write_lines(lines, Path(f"{split}.{language}"))
        # Tags, and pieces of plain text, which has no say in the subwords.
        with Path(f"train.{language}").open(encoding="utf-8", newline="\n") as text:
            known.update(piece for line in text for piece in line.split() if piece not in known)
        dictionary.write_dictionary(known, Path(f"dict.{language}.txt"))


def export(
    encoder: Path,
    decoder: Path,
    subwords: tuple[Path, Path],
    training_text: tuple[Path, Path] | None,
    adapter_data: Path | None,
    provenance: dict[str, Any],
) -> None:
    """Make a bundle of one checkpoint's encoder and the same or another's decoder."""
    import fairseq_pivot.tasks  # noqa: F401
    from fairseq_pivot.inference.export import export_bundle
    from fairseq_pivot.transfer.joining import join

    shutil.rmtree(BUNDLE, ignore_errors=True)  # in a replay
    joined = Path("joined.pt")
    checkpoint = encoder if encoder == decoder else join(encoder, decoder, joined, adapter_data)
    export_bundle([checkpoint], Path(BUNDLE), *subwords, provenance, training_text)
    joined.unlink(missing_ok=True)


def translate(
    bundles: list[Path], text: tuple[Path], start: int, lines: int, length_penalty: float
) -> None:
    """Translate so many `lines` of the text, for made pairs."""
    with text[0].open(encoding="utf-8", newline="\n") as file:
        _translated(
            bundles, list(islice(file, start, start + lines)), length_penalty=length_penalty
        )


def evaluate(
    bundles: list[Path], sides: dict[str, tuple[Path]], target: str, metrics: list[str]
) -> None:
    """Translate as `fairseq-pivot translate` does by default, and score that."""
    from fairseq_pivot.evaluation.scores import gather_statistics, scores_of
    from fairseq_pivot.evaluation.significance import resample

    references = read_written_lines(*sides.pop(target))
    hypotheses = _translated(bundles, read_written_lines(*sides.popitem()[1]))
    statistics = gather_statistics(hypotheses, [references], target, metrics, _threads())
    write_json(Path(SCORES), asdict(scores_of(statistics)))
    drawn = resample(list(statistics.values())).round(3).tolist()
    write_json(Path(RESAMPLES), dict(zip(statistics, drawn, strict=True)))


def _translated(bundles: list[Path], lines: list[str], **search: Any) -> list[str]:
    from fairseq_pivot.inference.translator import Translator

    hypotheses = Translator(*bundles, threads=_threads(), **search).translate(lines)
    Path(HYPOTHESES).write_bytes("".join(line + "\n" for line in hypotheses).encode())
    return hypotheses


def _threads() -> int:
    return int(os.environ["OMP_NUM_THREADS"])


if __name__ == "__main__":
    logging.basicConfig(format="%(levelname)s: %(message)s", level=logging.INFO)
    try:
        validate_call(globals()[sys.argv[1]])(**read_json(Path(ARGUMENTS)))
    except PivotError as error:
        sys.exit(f"error: {error}")
