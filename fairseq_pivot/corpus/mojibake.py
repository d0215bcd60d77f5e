"""Repairing UTF-8 that was read as Windows-1252 or Latin-1 and saved again, such as `Ã©`."""

import re

# What the first byte of a character looks like after that, and what each further byte does.
FIRST_BYTES = range(0xC2, 0xF5)
_LATER = bytes(range(0x80, 0xC0))
LATER_BYTES = _LATER.decode("latin-1") + _LATER[:32].decode("cp1252", "ignore")

_DAMAGE = re.compile(
    f"[Â-ô](?:(?<=[Â-ß])[{LATER_BYTES}]|[{LATER_BYTES}]{{2}}"
    "|(?<=[a-z]Ã) |(?<=Ã)  )"  # `à` whose second byte, a no-break space, became a plain one
)
_CLOSING = "[»›”“’‘…–—®™\xa0]"
# Right text has such sequences too, where a word's last letter meets punctuation.
_RIGHT_TEXT = re.compile(
    rf"(?:(?<=[A-ZÀ-Þ«“„‘][A-ZÀ-Þ])|(?<=[«“„‘]))[Â-Þ]{_CLOSING}+(?![A-Z])(?<!\xa0(?= ))"  # «ROMÃ»
    rf"|(?<=[A-ZÀ-Þ][A-ZÀ-Þ])[Â-Þ]\xa0(?=\S)|(?<!\S)[Â-Þ]\xa0(?=\S)"  # Â as a word
    rf"|(?<=[^\W\d])[ß-ô]{_CLOSING}+(?!\w)"  # Spaß…
)


def repair_encoding(line: str) -> str:
    """Return `line` as it was written. ftfy sees only lines that right text cannot explain."""
    if not _DAMAGE.search(line) or not _DAMAGE.search(_RIGHT_TEXT.sub("", line)):
        return line
    from ftfy import fix_encoding

    return fix_encoding(line)
