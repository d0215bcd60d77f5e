"""The dictionary that fairseq reads beside segmented text."""

import re
from collections import Counter
from collections.abc import Container, Mapping
from pathlib import Path

from fairseq_pivot.errors import PivotError

MAX_UNKNOWN_SHARE = 0.2
# Scripts with hundreds or thousands of letters: Ethiopic, Canadian syllabics, kana, Han, Yi, Vai
# and Hangul.
LARGE_SCRIPT_LETTER = re.compile(
    "[\u1200-\u135a\u1401-\u166c\u3041-\u30fa\u3400-\u9fff\ua000-\ua48c\ua500-\ua60b"
    "\uac00-\ud7a3\uf900-\ufaff\U00020000-\U0003ffff]"
)
# A small text in such a script lacks many of its letters, so more unknown pieces are normal.
MAX_LARGE_SCRIPT_SHARE = 0.6


def read_dictionary(path: Path) -> Counter[str]:
    words = path.read_text(encoding="utf-8").split()
    return Counter(dict(zip(words[::2], map(int, words[1::2]), strict=True)))


def write_dictionary(counts: Mapping[str, int], path: Path) -> None:
    """Write fairseq's `piece count` lines: the commonest first, ties in code point order."""
    ranked = sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))
    path.write_bytes("".join(f"{piece} {count}\n" for piece, count in ranked).encode())


def check_unknown_share(
    valid_counts: Mapping[str, int], known_pieces: Container[str], what: str
) -> None:
    """Refuse validation text, named by `what`, that the model would largely see as `<unk>`."""
    unknown = Counter({p: n for p, n in valid_counts.items() if p not in known_pieces})
    tolerated = sum(
        count * (MAX_LARGE_SCRIPT_SHARE if LARGE_SCRIPT_LETTER.search(piece) else MAX_UNKNOWN_SHARE)
        for piece, count in valid_counts.items()
    )
    if unknown.total() > round(tolerated, 6):
        share = unknown.total() / sum(valid_counts.values())
        examples = " ".join(piece[:20] for piece, _ in unknown.most_common(5))
        raise PivotError(
            f"{share:.0%} of the subwords in {what} never occur in the training text ({examples}). "
            "Check its language and encoding, or lower subwords.size."
        )
