"""Beam search on CTranslate2, or for an LSTM on fairseq: pieces in, pieces out."""

import ctypes
import logging
import math
import os
import re
import struct
import weakref
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import ctranslate2

from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import shown_path
from fairseq_pivot.inference import bundle
from fairseq_pivot.inference.devices import Device, load_on
from fairseq_pivot.inference.segments import Segment
from fairseq_pivot.inference.seven_bits import seven_bit_files
from fairseq_pivot.text.marks import is_filler

MAX_BEAM_SIZE = 100
MAX_THREADS = 1024
BATCH_PIECES = {"cpu": 1024, "cuda": 8192}

Pending = tuple[Segment, ctranslate2.AsyncTranslationResult]


class Result(NamedTuple):
    """The translations of one segment, best first."""

    hypotheses: list[list[str]]
    scores: list[float]


Attention = list[list[float]]  # by target piece and source piece
Found = tuple[Segment, Result]


@dataclass(frozen=True)
class Search:
    """The settings that `Translator` documents."""

    beam_size: int
    threads: int | None
    device: str
    precision: str
    shortlist: bool
    length_penalty: float | None

    def __post_init__(self) -> None:
        if not 1 <= self.beam_size <= MAX_BEAM_SIZE:
            raise PivotError(f"The beam size is from 1 to {MAX_BEAM_SIZE}, not {self.beam_size}.")
        if self.length_penalty is not None and not 0 <= self.length_penalty <= 5:
            raise PivotError(f"The length penalty is from 0 to 5, not {self.length_penalty}.")
        if self.threads is not None and not 1 <= self.threads <= MAX_THREADS:
            raise PivotError(f"Use from 1 to {MAX_THREADS} threads, not {self.threads}.")
        if not re.fullmatch(r"auto|cpu|cuda(:\d{1,3})?", self.device):
            raise PivotError(f"The device is auto, cpu, cuda or cuda:N, not {self.device!r}.")


def _processor_flags() -> set[str]:
    processor = Path("/proc/cpuinfo")
    return set(processor.read_text().split("\n\n")[0].split() if processor.exists() else ())


@contextmanager
def _widest_vectors() -> Iterator[None]:
    """CTranslate2 uses AVX-512 only if a variable says so at its first computation in a process.

    The variable must not stay set: a job sent to an older machine would inherit it and fail.
    """
    name = "CT2_FORCE_CPU_ISA"
    # Chips from before VBMI2 lower their clock for AVX-512.
    force = "avx512_vbmi2" in _processor_flags() and name not in os.environ
    if force:
        os.environ[name] = "AVX512"
    try:
        yield
    finally:
        if force:
            os.environ.pop(name, None)


@contextmanager
def _logging_kept() -> Iterator[None]:
    """Importing fairseq turns on the whole program's debug log, unless that has a handler."""
    logging.root.addHandler(handler := logging.NullHandler())
    try:
        yield
    finally:
        logging.root.removeHandler(handler)


def _load(folder: Path, search: Search, device: Device) -> ctranslate2.Translator:
    flags = _processor_flags()
    is_int8 = device.kind == "cpu" and search.precision.startswith(("auto", "int8"))
    overflows = is_int8 and "sse2" in flags and flags.isdisjoint(("avx_vnni", "avx512_vnni"))
    with _widest_vectors():
        model = ctranslate2.Translator(
            str(folder / bundle.ENGINE),
            files=seven_bit_files(folder / bundle.ENGINE) if overflows else None,
            device=device.kind,
            device_index=device.number,
            compute_type=search.precision,
            inter_threads=device.workers(search.threads),
            intra_threads=1,
        )
        model.translate_batch([["<unk>"]], beam_size=1, max_decoding_length=1)
    return model


class Engine:
    """One bundle's model. A forked process loads it again when it first translates."""

    def __init__(self, folder: Path, manifest: bundle.Manifest, search: Search) -> None:
        if search.shortlist and not (folder / bundle.SHORTLIST).is_file():
            raise PivotError(
                f"{shown_path(folder)} has no shortlist. Export a transformer of our own "
                "architectures with --training-text."
            )
        self._folder, self._manifest, self._search = folder.absolute(), manifest, search
        given = search.length_penalty
        self.length_penalty = manifest.length_penalty if given is None else given
        target = bundle.read_dictionary(folder, manifest.target_lang)
        self._model = self._open()
        # <blank> is CTranslate2's name for padding.
        banned = ["<s>", "<blank>", *filter(is_filler, target)]
        self._source_prefix: list[str] = []
        self._target_prefix: list[str] = []
        if public := manifest.pretrained:
            self._source_prefix = public["source_prefix"]
            self._target_prefix = public["target_prefix"]
            allowed = {*target, "</s>"}
            banned = [p for p in bundle.converted_symbols(folder, "target") if p not in allowed]
        self._banned = [[piece] for piece in banned]
        _engines.add(self)

    def _open(self) -> Any:
        folder, manifest, search = self._folder, self._manifest, self._search
        if manifest.engine == bundle.ENGINE:
            try:
                model = load_on(search.device, lambda device: _load(folder, search, device))
            except (OSError, RuntimeError, ValueError, struct.error) as error:
                raise PivotError(f"CTranslate2 cannot load {folder}: {error}") from error
            symbols = (bundle.converted_symbols(folder, side) for side in ("source", "target"))
            bundle.check_dictionaries(folder, manifest, *symbols)
            return model
        with _logging_kept():
            from fairseq_pivot.inference.recurrent import FairseqTranslator

        return load_on(
            search.device,
            lambda device: FairseqTranslator(folder, manifest, str(device), search.threads),
        )

    def _forget_model(self) -> None:
        """Give up the model in a forked process, where its worker threads do not exist."""
        # Its destructor would wait for those threads, so it must never be freed, even at exit.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._model))
        self._model = None
        if self._manifest.engine != bundle.ENGINE:  # torch cannot start its threads again
            self._search = replace(self._search, threads=1)

    def search(self, segments: Iterable[Segment]) -> Iterator[Found]:
        """Each different segment with its result. The workers start while segments still come.

        A batch holds segments of exactly one length. Then no padding changes the order of a sum,
        and the batch's limit on a translation's length is the one that each would get alone.
        """
        if self._model is None:
            self._model = self._open()
        batch_pieces = BATCH_PIECES[self._model.device]
        seen: set[Segment] = set()
        filling: dict[int, list[Segment]] = defaultdict(list)
        pending: deque[Pending] = deque()
        for segment in segments:
            if segment in seen:
                continue
            seen.add(segment)
            length = len(segment.pieces) + 1
            filling[length].append(segment)
            if len(filling[length]) * length >= batch_pieces:
                pending += self._submit(filling.pop(length))
                while pending and pending[0][1].done():
                    finished, result = pending.popleft()
                    yield finished, self._without_prefixes(result.result())
        for length in sorted(filling, reverse=True):  # so that the workers end together
            pending += self._submit(filling[length])
        yield from ((segment, self._without_prefixes(later.result())) for segment, later in pending)

    def align(self, pairs: Sequence[tuple[Sequence[str], Sequence[str]]]) -> list[Attention]:
        """The model's attention while it is made to write each target for its source.

        This is a greedy pass of its own, since CTranslate2's beam search returns a neighbour's
        attention for the first piece. Few sentences need it.
        """
        by_length = defaultdict(list)
        for number, (source, _) in enumerate(pairs):
            by_length[len(source)].append(number)
        pending: dict[int, ctranslate2.AsyncTranslationResult] = {}
        for numbers in by_length.values():
            targets = [[*self._target_prefix, *pairs[number][1]] for number in numbers]
            results = self._model.translate_batch(
                [(*self._source_prefix, *pairs[number][0]) for number in numbers],
                target_prefix=targets,
                max_batch_size=BATCH_PIECES[self._model.device],
                batch_type="tokens",
                asynchronous=True,
                beam_size=1,
                max_input_length=0,
                max_decoding_length=max(map(len, targets)),
                return_attention=True,
            )
            pending.update(zip(numbers, results, strict=True))
        source_start, target_start = len(self._source_prefix), len(self._target_prefix)
        found = (pending[number].result().attention[0] for number in range(len(pairs)))
        return [[row[source_start:] for row in rows[target_start:]] for rows in found]

    def _without_prefixes(self, result: ctranslate2.TranslationResult) -> Result:
        hypotheses, forced = result.hypotheses, len(self._target_prefix)
        return Result([p[forced:] for p in hypotheses] if forced else hypotheses, result.scores)

    def _submit(self, batch: list[Segment]) -> Iterator[Pending]:
        limit = math.ceil(2 * self._manifest.length_ratio * (len(batch[0].pieces) + 1)) + 10
        forced = len(self._target_prefix)  # these count towards the limits
        results = self._model.translate_batch(
            [(*self._source_prefix, *segment.pieces) for segment in batch],
            target_prefix=[self._target_prefix] * len(batch) if forced else None,
            asynchronous=True,
            beam_size=self._search.beam_size,
            length_penalty=self.length_penalty,
            num_hypotheses=self._search.beam_size,
            max_input_length=0,
            min_decoding_length=forced + 1,
            max_decoding_length=forced + min(limit, self._manifest.max_target_pieces),
            disable_unk=True,
            suppress_sequences=self._banned,
            use_vmap=self._search.shortlist,
            return_scores=True,
        )
        return zip(batch, results, strict=True)


_engines: weakref.WeakSet[Engine] = weakref.WeakSet()


def _after_fork() -> None:
    for engine in _engines:
        engine._forget_model()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
