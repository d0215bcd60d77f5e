"""The grammar of tags: HTML and XML markup, and the tag that names a target language."""

import html
import re

_NAME = r"[\w:.-]+"
_VALUE = r""""[^"]{0,10000}"|'[^']{0,10000}'|[^\s<>"']+"""
_ATTRIBUTES = rf"(?:\s+{_NAME}(?:\s*=\s*(?:{_VALUE}))?){{0,100}}\s*/?>"
# In text to translate, any element, comment or declaration counts as a tag.
TAG = re.compile(
    rf"<(?:/?[A-Za-z][\w:.-]*{_ATTRIBUTES}|!--(?:(?!<!--).)*?-->|[!?][^<>]*>)", re.DOTALL
)

_BLOCKS = "blockquote|br|d[dlt]|div|h[1-6r]|li|[ou]l|p|table|t[dhr]"
# Text on the two sides of such a tag is never one sentence.
BLOCK_TAG = re.compile(rf"( ?</?(?:{_BLOCKS}|option|seg|title){_ATTRIBUTES} ?)", re.IGNORECASE)

# In training text, only HTML's own elements and XLIFF's <g> count, and each attribute needs a
# value. So `a <b and c> d`, `<unk>` and `</s>` remain text.
_INLINE = "a|abbr|b|big|cite|code|em|font|g|i|kbd|mark|small|span|strong|sub|sup|tt|u|wbr"
_SPACING = f"{_BLOCKS}|body|center|html|img|pre|tbody"
_VALUED_ATTRIBUTES = r"""(?:\s+[\w:-]+\s*=\s*(?:"[^"<>]*"|'[^'<>]*'|[^\s"'<>]+))*"""
_HTML_TAG = re.compile(
    rf"</?(?:({_INLINE})|{_SPACING}){_VALUED_ATTRIBUTES}\s*/?>|<!--[^<>]*-->", re.IGNORECASE
)

ENTITY = re.compile(r"&(?:[A-Za-z]\w{1,30}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});")


def language_tag(code: str) -> str:
    """The token before a source sentence that asks for a translation into `code`."""
    return f"<2{code}>"


def is_language_tag(token: str) -> bool:
    return re.fullmatch(r"<2[^<>]+>", token) is not None


def strip_html(line: str) -> str:
    """Remove HTML's tags and comments. All but inline tags leave a space; entities stay."""
    return _HTML_TAG.sub(lambda tag: "" if tag[1] else " ", line) if "<" in line else line


def has_entities(line: str) -> bool:
    return any(html.unescape(entity) != entity for entity in ENTITY.findall(line))
