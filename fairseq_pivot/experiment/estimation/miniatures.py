"""Real steps made small: the same settings, on a sample of the text and in one folder."""

import math
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from fairseq_pivot.experiment.estimation.amounts import Amounts
from fairseq_pivot.experiment.layout import BUNDLE
from fairseq_pivot.experiment.steps.pretrained import ChooseModel, ImportModel
from fairseq_pivot.experiment.steps.step import File, Step, in_order
from fairseq_pivot.experiment.steps.subwords import (
    SUBWORDS,
    LearnSubwords,
    Part,
    Segment,
    Vocabulary,
    dictionary_name,
)
from fairseq_pivot.experiment.steps.training import Train
from fairseq_pivot.experiment.steps.translation import Score, Translate
from fairseq_pivot.inference.bundle import SOURCE_SUBWORDS, TARGET_SUBWORDS
from fairseq_pivot.text.settings import SubwordSettings

_SAMPLE_BYTES = 10**6  # of one side; fewer lines would fill the batches less than the whole does
_USUAL_SUBWORDS = SubwordSettings(size=8000)


def sample(origins: Sequence[Path], prefix: Path, size: int = _SAMPLE_BYTES) -> list[File]:
    """Write the same evenly spaced lines of each file, about `size` bytes of the first."""
    stride = math.ceil(origins[0].stat().st_size / size)
    samples = [Path(f"{prefix}.{number}") for number in range(len(origins))]
    for origin, path in zip(origins, samples, strict=True):
        with origin.open("rb") as lines:
            path.write_bytes(b"".join(islice(lines, 0, None, stride)))
    return list(map(File, samples))


def of_training(step: Train, segment: Segment, amounts: Amounts, prefix: Path) -> dict[str, Any]:
    """The fields of a pilot that trains as `step` does, on the largest of its texts."""
    part = max(segment.train, key=lambda part: amounts.of(part.sides[0]).bytes * part.repeats)
    origins = [amounts.origin(side[0]) for side in part.sides]
    train, valid = sample(origins, prefix), sample(origins, Path(f"{prefix}-valid"), 1000)
    start: dict[str, Any]
    if step.pretrained:
        start = {"model": _imported(step.pretrained)}
        folders = [
            (Path(BUNDLE, name), Path(BUNDLE)) for name in (SOURCE_SUBWORDS, TARGET_SUBWORDS)
        ]
    else:
        start = {"subwords": _learnt(segment, train)}
        folders = [(Path(SUBWORDS), Path())] * 2
    vocabularies = tuple(
        Vocabulary(subwords=File(model), dictionaries=(File(folder / dictionary_name(language)),))
        for (model, folder), language in zip(folders, segment.languages, strict=True)
    )
    text = {"vocabularies": vocabularies, "train": [_part(train)], "valid": _part(valid)}
    parents = dict.fromkeys(("encoder", "decoder", "adapter_data")) | {"freeze_encoder": False}
    files = {"data": File(Path("data")), "pretrained": step.pretrained and File(Path(BUNDLE))}
    return start | {
        "segment": segment.model_copy(update=text),
        "training": step.model_copy(update=parents | files),
    }


def of_translating(
    step: Translate | Score | ChooseModel, bundle: File, amounts: Amounts, prefix: Path
) -> dict[str, Any]:
    """The fields of a pilot that translates as `step` does with `bundle`, a public model's."""
    if isinstance(step, Translate):
        side = step.text
    else:
        side = step.source if isinstance(step, Score) else step.valid[0]
    (text,) = sample([amounts.origin(side[0])], prefix)
    return {"model": _imported(bundle), "to_translate": text}


def _imported(bundle: File) -> ImportModel:
    """The public model that `bundle` descends from, for the same languages and untrained."""
    ancestors: list[Step] = in_order(filter(None, [bundle.step]))
    *_, last = imports = [step for step in ancestors if isinstance(step, ImportModel)]
    first = next(step for step in imports if step.revision == last.revision)
    return last.model_copy(update={"model": first.model, "texts": {}})


def _learnt(segment: Segment, sides: Sequence[File]) -> LearnSubwords:
    real = segment.vocabularies[1].subwords.step
    text: dict[str, Any] = {
        "train": {code: (file,) for code, file in zip(segment.languages, sides, strict=True)},
        "valid": {},
    }
    if isinstance(real, LearnSubwords):
        return real.model_copy(update=text)
    return LearnSubwords(**text, subwords=_USUAL_SUBWORDS, seed=1)


def _part(sides: Sequence[File]) -> Part:
    return Part(sides=((sides[0],), (sides[1],)))
