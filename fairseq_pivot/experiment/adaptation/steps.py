"""The two steps that only an adaptation has."""

import random
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from fairseq_pivot.experiment.layout import BUNDLE
from fairseq_pivot.experiment.steps.bundles import Export
from fairseq_pivot.experiment.steps.step import File, Step, threads
from fairseq_pivot.files import read_written_lines, write_whole
from fairseq_pivot.inference import bundle
from fairseq_pivot.text.marks import is_text
from fairseq_pivot.text.segmenting import write_lines
from fairseq_pivot.text.tags import is_language_tag

ANCHORS = "anchors"
_ZIPF_OFFSET = 5  # the piece of rank r has the weight 1 / (r + this)
_LONGEST_ANCHOR = 40


class InventAnchors(Step):
    """Write segmented pairs that stand for a model's old training text, which we do not have.

    A source is a random row of the model's pieces, each about as common as its rank in the
    dictionary suggests. The model translates it as if it were a sentence of its own domain.
    """

    version = 1

    model: File
    tokens: int  # of the source side

    def run(self) -> None:
        from fairseq_pivot.inference.engine import Engine, Search
        from fairseq_pivot.inference.segments import Segment

        folder, draw = self.model.path, random.Random(1)
        manifest = bundle.Manifest.read(folder)
        dictionary = bundle.read_dictionary(folder, manifest.source_lang)
        pieces = [piece for piece in dictionary if is_text(piece) and not is_language_tag(piece)]
        weights = list(accumulate(1 / (rank + _ZIPF_OFFSET) for rank in range(len(pieces))))
        # A usual sentence has about a quarter of the pieces of the longest.
        usual = min(max(manifest.max_source_pieces // 4, 2), _LONGEST_ANCHOR)
        sizes = (draw.randint(usual // 2, 3 * usual // 2) for _ in range(self.tokens // usual))
        sources = [tuple(draw.choices(pieces, cum_weights=weights, k=size)) for size in sizes]
        engine = Engine(folder, manifest, Search(1, threads(), "cpu", "auto", False, 1))
        found = engine.search(Segment("", source) for source in sources)
        targets = {segment.pieces: result.hypotheses[0] for segment, result in found}
        write_lines(map(list, sources), Path(f"{ANCHORS}.{manifest.source_lang}"))
        write_lines(map(targets.__getitem__, sources), Path(f"{ANCHORS}.{manifest.target_lang}"))


class ExportAdapted(Export):
    """Make a bundle that knows of its parent's training text what the parent's bundle knows."""

    parent: File

    def run(self) -> None:
        super().run()
        old, new = self.parent.path, Path(BUNDLE)
        # The words or the shortlist of the new pairs alone would hide most of what it can do.
        for name, join in ((bundle.WORDS, _joined_words), (bundle.SHORTLIST, _joined_shortlists)):
            if (old / name).exists() and (new / name).exists():
                lines = join([*read_written_lines(old / name), *read_written_lines(new / name)])
                write_whole(new / name, "".join(f"{line}\n" for line in lines).encode())
            else:
                (new / name).unlink(missing_ok=True)
        earlier, own = bundle.Manifest.read(old), bundle.Manifest.read(new)
        limits = "max_source_pieces", "length_ratio"
        widest = {key: max(getattr(earlier, key), getattr(own, key)) for key in limits}
        replace(own, length_penalty=earlier.length_penalty, **widest).write(new)


def _joined_words(words: list[str]) -> list[str]:
    return sorted(set(words))


def _joined_shortlists(lines: list[str]) -> list[str]:
    partners: dict[str, dict[str, None]] = {}
    for piece, _, targets in (line.partition("\t") for line in lines):
        partners.setdefault(piece, {}).update(dict.fromkeys(targets.split(" ")))
    return [f"{piece}\t{' '.join(targets)}" for piece, targets in partners.items()]
