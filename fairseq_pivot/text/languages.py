"""What a language code means: which language it names, in which script, and what it matches.

The facts are those of IANA's registry and of CLDR, as langcodes and Babel carry them. Both are
loaded on first use. Any string is accepted as a code, since users make up their own.
"""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

# The letters and marks of the scripts in which U+200B may part words, for use inside `[...]`.
ZERO_WIDTH_SPACED_LETTERS = (
    "\u0e01-\u0e3a\u0e40-\u0e4e"  # Thai
    "\u0e81-\u0ece\u0edc-\u0edf"  # Lao
    "\u0f00\u0f18\u0f19\u0f35\u0f37\u0f39\u0f3e-\u0f84\u0f86-\u0fbc\u0fc6"  # Tibetan
    "\u1000-\u103f\u1050-\u108f\u109a-\u109d\ua9e0-\ua9ef\ua9fa-\ua9fe"  # Myanmar
    "\uaa60-\uaa76\uaa7a-\uaa7f"
    "\u1780-\u17d3\u17d7\u17dc\u17dd"  # Khmer
    "\u1950-\u19c9\u1a20-\u1a7f\u1aa7\uaa80-\uaadd"  # Tai Le, New Tai Lue, Tai Tham, Tai Viet
    "\u1b00-\u1b4c\u1b6b-\u1b73\ua980-\ua9c0"  # Balinese, Javanese
)
# The same for all scripts that put no spaces between words.
UNSPACED_LETTERS = ZERO_WIDTH_SPACED_LETTERS + (
    "\u3041-\u309a\u309d-\u309f\u30a1-\u30fa\u30fc-\u30ff\u31f0-\u31ff\uff66-\uff9f"  # kana
    "\u3105-\u312f\u31a0-\u31bf"  # Bopomofo
    "\u3005-\u3007\u303b\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Han
    "\ua000-\ua48c"  # Yi
)
_UNSPACED_SCRIPTS = frozenset(
    {"Thai", "Laoo", "Tibt", "Mymr", "Khmr", "Tale", "Talu", "Lana", "Tavt", "Bali", "Java"}
    | {"Jpan", "Hira", "Kana", "Hrkt", "Bopo", "Hanb", "Hani", "Hans", "Hant", "Yiii"}
)
_RIGHT_TO_LEFT = ("Adlm", "Arab", "Aran", "Hebr", "Mand", "Nkoo", "Rohg", "Samr", "Syrc", "Thaa")

_GETTEXT_SCRIPTS = {"latin": "latn", "cyrillic": "cyrl", "devanagari": "deva", "arabic": "arab"}
# Languages that software files under a region of a neighbour.
_AS_REGION = {"prs": ("fa", "AF"), "swc": ("sw", "CD"), "cnr": ("sr", "ME")}
# CLDR folds these into another code, but corpora hold them beside it.
_NOT_FOLDED = ("tw", "fat", "bh", "him")
_WITHDRAWN = ("in", "iw", "ji", "jw", "mo")  # the two-letter codes that others have replaced


class Tag(NamedTuple):
    """The parts of a code, in their standard spelling. A part that is not stated is empty."""

    language: str
    script: str = ""
    region: str = ""
    variants: tuple[str, ...] = ()


@lru_cache(maxsize=4096)
def parse_tag(code: str) -> Tag:
    """Split a BCP 47 tag, a POSIX locale (`sr_RS@latin`) or a FLORES code (`srp_Latn`)."""
    # The usual code needs no table, which takes a tenth of a second to load.
    if re.fullmatch("[a-z]{2}", code) and code not in _WITHDRAWN:
        return Tag(code)
    from langcodes.data_dicts import ALL_SCRIPTS

    language, *subtags = re.split("[-_@]", re.sub(r"\.utf-?8", "", code.strip().lower()))
    if subtags and len(subtags[0]) == 3 and _macrolanguages().get(subtags[0]) == language:
        language = subtags.pop(0)  # as in zh-yue
    script = region = ""
    variants: list[str] = []
    for subtag in subtags:
        as_script = _GETTEXT_SCRIPTS.get(subtag, subtag).title()
        if "x" not in variants and not script and as_script in ALL_SCRIPTS:
            script = as_script
        elif not (variants or region) and re.fullmatch("[a-z]{2}|[0-9]{3}", subtag):
            region = subtag.upper()
        elif subtag:
            variants.append(subtag)
    return Tag(_shortest_codes().get(language, language), script, region, tuple(variants))


def standard_code(code: str) -> str:
    """The shortest standard code of the bare language: `de` for `deu_Latn` or `DE`."""
    return parse_tag(code).language


def macrolanguage(code: str) -> str:
    """The code by which to choose a tokenizer or a sentence splitter: `zh` for `cmn` or `yue`.

    A language with a two-letter code keeps it, so Croatian does not become Serbo-Croatian.
    """
    language = standard_code(code)
    return language if len(language) == 2 else _macrolanguages().get(language, language)


def equivalent_codes(code: str) -> list[str]:
    """The standard code of the bare language, then the others in use for it: `sw`, `swh`."""
    language = standard_code(code)
    usual = _usual_codes().get(language, language)
    others = [other for other, its_usual in _usual_codes().items() if its_usual == usual]
    return list(dict.fromkeys([language, usual, *others]))


def is_registered(code: str) -> bool:
    """Whether IANA's registry has the language of `code`."""
    from langcodes.data_dicts import VALIDITY

    language = standard_code(code)
    return len(language) in (2, 3) and bool(VALIDITY.match(language))


def english_name(code: str) -> str:
    """The name of the bare language, or else `code` itself."""
    from babel import Locale

    return Locale("en").languages.get(standard_code(code), code)


def script_of(code: str) -> str | None:
    """The ISO 15924 script that `code` states, or else the most likely one."""
    from babel.core import get_global

    tag, likely = parse_tag(code), get_global("likely_subtags")
    if tag.script or tag.language == "und":
        return tag.script or None
    if not tag.region and tag.language in likely:
        return likely[tag.language].split("_")[1]
    wider = _AS_REGION.get(tag.language, [_macrolanguages().get(tag.language, "")])[0]
    for language in (*equivalent_codes(code), wider):
        if full := likely.get(f"{language}_{tag.region}") or likely.get(language):
            return full.split("_")[1]
    return None


def usual_variety(code: str) -> Tag:
    """The parts of `code`, with the usual script and region where it states none."""
    from babel.core import get_global

    tag, likely = parse_tag(code), get_global("likely_subtags")
    language = _usual_codes().get(tag.language, tag.language)
    full = likely.get(f"{language}_{tag.script}") or likely.get(language, "")
    # CLDR goes by speakers, but corpora and catalogs set `pt` against `pt_BR`.
    region = "PT" if language == "pt" else full.rpartition("_")[2]
    return Tag(language, script_of(code) or "", tag.region or region, tag.variants)


def is_written_without_spaces(code: str) -> bool:
    """Whether the script of `code` puts no spaces between words."""
    return script_of(code) in _UNSPACED_SCRIPTS


def is_right_to_left(code: str) -> bool:
    """Whether the script of `code` runs from right to left."""
    return script_of(code) in _RIGHT_TO_LEFT


def is_unspaced_text(text: str) -> bool:
    """Whether `text` is mainly in scripts that put no spaces between words.

    A third of its letters is enough, since one Han character outweighs several Latin letters.
    """
    rest = re.sub(f"[{UNSPACED_LETTERS}]+", "", text)
    unspaced = len(text) - len(rest)
    return unspaced > 0 and 2 * unspaced >= sum(map(str.isalpha, rest))


def same_language(one: str, other: str) -> bool:
    """True unless the codes name different languages, or different varieties of one."""
    return _distance(one, other) is not None


def same_variety(one: str, other: str) -> bool:
    """Whether the codes are two spellings of one thing, as `sr@latin` and `srp_Latn` are."""
    return parse_tag(one) == parse_tag(other)


def closest_tags(tags: Sequence[str], code: str) -> list[int]:
    """The places of the tags that fit `code` best. Several mean that `code` is ambiguous."""
    distances = [_distance(tag, code) for tag in tags]
    least = min((distance for distance in distances if distance is not None), default=-1)
    return [place for place, distance in enumerate(distances) if distance == least]


def find_language(tags: Sequence[str], code: str) -> int | None:
    """The place in `tags` of the language `code`. Raises ValueError if two fit equally well.

    The code itself wins, then another spelling of it, then a wider or narrower variety.
    """
    fits = closest_tags(tags, code)
    if len(fits) > 1:
        rivals = " and ".join(f"'{tags[place]}'" for place in fits[:2])
        raise ValueError(f"both {rivals} could be {code}; name one exactly, or remove the other")
    return fits[0] if fits else None


@lru_cache(maxsize=4096)
def _distance(tag: str, code: str) -> int | None:
    """How far `tag` is from `code`, from 0 for the same letters. None if it is no match."""
    if tag.lower().replace("_", "-") == code.lower().replace("_", "-"):
        return 0
    one, other = parse_tag(tag), parse_tag(code)
    if one == other:
        return 1
    if not (_is_equivalent(one, other) or _is_equivalent(other, one)):
        return None
    # A region implies a script, as in zh-TW. A bare language leaves it open.
    scripts = (
        (one.script or one.region) and script_of(tag),
        (other.script or other.region) and script_of(code),
    )
    parts = (scripts, (one.region, other.region), (one.variants, other.variants))
    if any(first and second and first != second for first, second in parts):
        return None
    if one[1:] == other[1:]:
        return 2
    lacks_what_is_asked = any(asked and not has for has, asked in parts)
    return 4 if lacks_what_is_asked else 3


def _is_equivalent(one: Tag, other: Tag) -> bool:
    """Whether the language of `one` is, or is usually labelled as, that of `other`."""
    if other.language in (one.language, _usual_codes().get(one.language)):
        return True
    return _AS_REGION.get(one.language) == (other.language, other.region)


@cache
def _shortest_codes() -> dict[str, str]:
    """The current, shortest code for each three-letter or withdrawn one."""
    from langcodes.data_dicts import LANGUAGE_ALPHA3, LANGUAGE_REPLACEMENTS

    # Those with a hyphen would turn a language into a variety of another: cnr into sr-ME.
    plain = {old: new for old, new in LANGUAGE_REPLACEMENTS.items() if "-" not in old + new}
    plain.pop("tl", None)  # Tagalog keeps its code beside Filipino's
    short = {
        long: plain.get(code, code) for code, long in LANGUAGE_ALPHA3.items() if len(code) == 2
    }
    return plain | short


@cache
def _usual_codes() -> dict[str, str]:
    """For a language that is usually labelled with another code, that code: `sw` for `swh`."""
    from langcodes.data_dicts import NORMALIZED_MACROLANGUAGES

    folded = {k: v for k, v in NORMALIZED_MACROLANGUAGES.items() if k not in _NOT_FOLDED}
    return folded | {"fil": "tl", "nb": "no"}


def _macrolanguages() -> dict[str, str]:
    from langcodes.data_dicts import MACROLANGUAGES

    return MACROLANGUAGES
