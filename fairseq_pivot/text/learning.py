"""Learning a subword model from text, or adopting the user's."""

import io
import logging
import random
import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import redirect_stderr, suppress
from itertools import chain
from pathlib import Path

from fairseq_pivot.errors import PivotError
from fairseq_pivot.text.dictionary import LARGE_SCRIPT_LETTER
from fairseq_pivot.text.marks import SPECIALS
from fairseq_pivot.text.settings import SubwordSettings
from fairseq_pivot.text.subwords import BACKENDS, SentencePiece, Subwords, load_subwords

logger = logging.getLogger(__name__)

SAMPLE_BYTES = 50_000_000  # more text than this barely changes a vocabulary
_LONGEST_SAMPLE_LINE = 4000
_CHARACTERS_PER_PIECE = 25


def learn_subwords(
    texts: Sequence[Path], folder: Path, settings: SubwordSettings, seed: int
) -> Subwords:
    """Learn one model from the normalised `texts`, or adopt the user's, and save it in `folder`."""
    backend = BACKENDS[settings.kind]
    if settings.model is not None:
        # Codes convert to the kind that was asked for; otherwise the file says what it is.
        adopt = load_subwords if backend is SentencePiece or settings.model.is_dir() else backend
        adopt(settings.model).save(folder)
        return load_subwords(folder)
    if settings.size is None:
        raise PivotError("set subwords.size, or give an existing subwords.model.")
    lines = list(map(backend.escape, sample_lines(texts, seed, SAMPLE_BYTES)))
    if not any(len(word) > 1 for line in lines for word in line.split()):
        raise PivotError(f"too little text to learn subwords in {', '.join(map(str, texts))}.")
    wanted = settings.size
    if backend is SentencePiece:
        wanted += _room_for_letters(lines, settings.size)
        content, size = _learn_pieces(lines, wanted, settings.algorithm)
    else:
        content, size = _learn_merges(lines, wanted)
    if size != wanted:
        reason = "is too small for" if size < wanted else "has too many characters for"
        logger.warning(f"The text {reason} {wanted:,} subwords; using {size:,}.")
    with tempfile.TemporaryDirectory() as scratch:
        learnt = Path(scratch, backend.file_name)
        learnt.write_bytes(content)
        backend(learnt).save(folder)
    return load_subwords(folder)


def sample_lines(texts: Sequence[Path], seed: int, size: int) -> list[str]:
    """Random lines of `texts`, of about `size` bytes at most."""
    share = size / max(1, sum(text.stat().st_size for text in texts))
    draw = random.Random(seed).random
    lines: list[str] = []
    for text in texts:
        with text.open(encoding="utf-8", newline="\n") as file:
            lines += (line[:_LONGEST_SAMPLE_LINE].strip() for line in file if draw() < share)
    return lines


def _room_for_letters(lines: list[str], size: int) -> int:
    """How many pieces to add to `size`, so that a large script's letters crowd out no subwords."""
    letters = len(LARGE_SCRIPT_LETTER.findall("".join(set[str]().union(*lines))))
    if letters <= size / 10:  # a few quoted words, or a vocabulary with room to spare
        return 0
    logger.info(f"The text's {letters:,} Han or syllabic letters come on top of {size:,} subwords.")
    return letters


def _learn_pieces(lines: list[str], size: int, algorithm: str) -> tuple[bytes, int]:
    import sentencepiece

    fewest = len({" "}.union(*lines)) + len(SPECIALS)
    # SentencePiece merges until every word is whole. The parts of a new word then never occur
    # in training, and so are not in fairseq's dictionary.
    most = fewest + sum(map(len, lines)) // _CHARACTERS_PER_PIECE
    model = io.BytesIO()  # a file name would be recorded in the model
    # BPE needs no more than how often each word occurs, which is far less to read.
    words = Counter(chain.from_iterable(map(str.split, lines))) if algorithm == "bpe" else {}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([f"{word}\t{count}" for word, count in words.items()] or lines),
        input_format="tsv" if words else "text",
        model_writer=model,
        model_type=algorithm,
        vocab_size=min(max(size, fewest), most),
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        max_sentence_length=4 * _LONGEST_SAMPLE_LINE,
        num_threads=4,  # fixed, because unigram's sums depend on how the text is shared out
        minloglevel=2,
    )
    content = model.getvalue()
    return content, len(sentencepiece.SentencePieceProcessor(model_proto=content))


def _learn_merges(lines: list[str], size: int) -> tuple[bytes, int]:
    """fastBPE's Python module cannot learn, so subword-nmt learns for both."""
    from subword_nmt.learn_bpe import learn_bpe

    for min_frequency in (2, 1):  # in a handful of lines, no pair of letters may come twice
        codes = io.StringIO()
        with redirect_stderr(io.StringIO()), suppress(ValueError):  # raised when no pair is left
            learn_bpe(lines, codes, size, min_frequency)
        if merges := codes.getvalue().count("\n") - 1:
            break
    return codes.getvalue().encode(), merges
