"""What the heading of a column, or the key of a record, says about the text under it."""

import re
from functools import lru_cache

from fairseq_pivot.text.languages import is_registered, parse_tag
from fairseq_pivot.text.normalise import normalise

_SOURCE = re.compile("source|src|original|input")
_TARGET = re.compile("target|tgt|trg|translation|translated|output")
_FILLER = re.compile(
    rf"(?:{_SOURCE.pattern}|{_TARGET.pattern}|text|txt|sentence|sent|segment|string|phrase|word"
    r"|column|col)s?\d?"
)
# Several of these are also the code or the name of a language.
_METADATA = re.compile(
    "(?:id|idx|uid|index|no|nr|num|number|row|key|ref|lang|language|locale|code|tag|label|note"
    "|comment|url|date|author|domain|topic|category|split|score|status|len|length|audio|pos)s?"
)
_LONGEST = 40  # characters; a longer cell is text


def words_of(heading: str) -> list[str]:
    """The words of `sourceLang` or `Text (de)`, in lower case. A sentence has none."""
    heading = normalise(heading[: 4 * _LONGEST]).lstrip("#")
    if len(heading) > _LONGEST or re.search("[!?。]|[^.]{5}[.]$", heading):
        return []
    parted = re.sub("(?<=[a-z]{2})(?=[A-Z][a-z])", " ", heading)
    return re.findall(r"[^\s_.,:()\[\]*@-]+", parted.lower())


def is_metadata(heading: str) -> bool:
    """Whether such a heading usually stands above ids, tags or notes: `id`, `No.`, `sourceLang`."""
    words = words_of(heading)
    return bool(words and _METADATA.fullmatch(words[-1]))


def is_generic(heading: str) -> bool:
    """Whether the heading is made only of words such as `source` and `text`."""
    words = [word for word in words_of(heading) if not word.isdigit()]
    return bool(words) and all(map(_FILLER.fullmatch, words))


def side_of(heading: str) -> int | None:
    """0 for a heading such as `source_text`, 1 for one such as `target`."""
    for side, role in enumerate((_SOURCE, _TARGET)):
        if is_generic(heading) and any(map(role.match, words_of(heading))):
            return side
    return None


@lru_cache(maxsize=4096)
def code_in(heading: str) -> str:
    """The heading as a language tag, without words such as `text`. It may be no real tag."""
    return "-".join(word for word in words_of(heading) if not _FILLER.fullmatch(word))


@lru_cache(maxsize=4096)
def language_named(heading: str) -> str:
    """The code of the language whose name, in any language, the heading is. Empty if none."""
    from language_data.names import name_to_code

    def look_up(name: str) -> str:
        for speaker in ("en", "und"):
            code = name_to_code("language", name, speaker)
            # The library also answers for a name with more after it, as in "English is hard".
            if code and code != name_to_code("language", name[:-2], speaker):
                return str(code)
        return ""

    name = code_in(heading).replace("-", " ")
    if len(name) < 3 and name.isascii():
        return ""
    code = look_up(name)
    if not code and re.fullmatch(r"\S{3,} \D+", name):  # as in `German (de)` or `French (Canada)`
        first, rest = name.split(" ", 1)
        region = name_to_code("territory", rest, "en")
        if (code := look_up(first)) and parse_tag(rest).language != code:
            subtag = region or name_to_code("script", rest, "en") or rest
            return f"{code}-{subtag}" if region or len(subtag) <= 4 else ""
    return {"fa-AF": "prs", "sw-CD": "swc", "sr-ME": "cnr"}.get(code, code)


def is_language(heading: str) -> bool:
    """Whether the heading is the code or the name of any language."""
    tag = code_in(heading)
    is_code = is_registered(tag) and not parse_tag(tag).variants
    return not is_metadata(heading) and bool(is_code or language_named(heading))
