"""A message of a program, in PO or XLIFF: its placeholders, markup, layout and accelerator."""

import html
import re
from collections import Counter
from collections.abc import Collection

from fairseq_pivot.documents.accelerators import put_accelerator, take_accelerator
from fairseq_pivot.documents.codes import CODE, BrokenTranslation, Code, Codes
from fairseq_pivot.documents.layout import split_at_layout, wrap_like
from fairseq_pivot.documents.units import PLACEHOLDER, PRINTF
from fairseq_pivot.text.tags import ENTITY, TAG

# The names are gettext's, without "-format".
_POSITIONAL = {
    "c",
    "objc",
    "awk",
    "boost",
    "java-printf",
    "javascript",
    "perl",
    "php",
    "ruby",
    "tcl",
}
_PERCENT = _POSITIONAL | {"python", "lua", "elisp", "librep", "gcc-internal", "gfc-internal"}
_BRACES = {"python-brace", "csharp", "c++", "rust"}
_TILDE = {"lisp", "scheme"}

_ARGUMENT = r"(?:\d+\$|\([^()]*\))?"
_SIZE = r"(?:\*(?:\d+\$)?|\d+)?(?:\.(?:\*(?:\d+\$)?|\d*))?(?:hh|ll|[hlLjztq](?=[A-Za-z]))?"
_DIRECTIVE = rf"%{_ARGUMENT}[-+#0' I]*{_SIZE}(?:<PRI\w+>|<\w+>[a-z]|\{{\w+\}}|[^%\n])"
# Where no flag tells, "50% of" is text, and %1, %name%, %@ and %H are placeholders.
_LIKELY_DIRECTIVE = (
    r"%%|%[A-Za-z_][A-Za-z0-9_]+%(?![A-Za-z0-9(])|%[A-Z][A-Z_]{2,}|%\{\w+\}"
    rf"|(?<!\d)%{_ARGUMENT}[-+#0_]*{_SIZE}[A-Za-z@]|{PRINTF}|%L?\d+"
)
# Directives that name their argument, or take none.
_NOT_SEQUENTIAL = r"%(?:\d+\$|[({%m]|<(?!PRI)|>|L?\d+$|\w+%|[A-Z_]{3})"
_OTHER_CODES = (
    rf"{TAG.pattern}|{ENTITY.pattern}|\{{\{{[^{{}}\n]*\}}\}}|\$?\{{[^{{}}\s]*\}}"
    r"|\{\d+, ?\w+[^{}]*\}|\$\(\w+\)|\$[A-Za-z_][A-Za-z0-9_]*|\$\d\b|\\[nt]"
    r"|(?<![^\s\[(|'\"`‘“«])--?[A-Za-z][A-Za-z0-9_-]*(?:=[A-Z_]+\b)?"
)
# Tags other than a lone one such as <file>, entities of punctuation, escapes and quotation marks.
_NO_WORD = r"<.*[/= ]|<(?:br|hr|p|li)>|&(?:#|[a-z]{2,6};)|\\|%[<>]$"
_ICU_CHOICE = r"\{\s*[\w.]+\s*,\s*(?:plural|select|selectordinal)\s*,(?:\s*offset:\d+)?"
_ICU_SYNTAX = (
    rf"{_ICU_CHOICE}\s*[=\w]+\s*\{{|\}}\s*[=\w]+\s*\{{|\}}|\{{\s*[\w.]+\s*(?:,[^{{}}]*)?\}}|#"
)


class Message:
    """Splits a message into `texts` to translate, and joins their translations."""

    def __init__(self, text: str, codes: Codes, formats: Collection[str], marks: str) -> None:
        """`formats` are the kinds of format string that it is; `marks` those of accelerators."""
        self._codes, self._source = codes, text
        self._formats = set(formats)
        self._doubled = "".join(
            characters
            for characters, kinds in (
                ("%", _PERCENT),
                ("{}", _BRACES),
                ("~", _TILDE),
                ("'", {"java"}),
            )
            if kinds & self._formats
        )
        self._is_icu = re.search(_ICU_CHOICE, text) is not None
        self._pattern = self._code_pattern()
        self._breaks = ""  # codes that end a text
        self._sequential: list[str] = []  # codes that take their arguments in turn
        if self._is_icu:
            text = self._code_icu(text)
        text = self._pattern.sub(self._code, text)
        self._number_repeats()
        text, self._accelerator = take_accelerator(text, marks)
        own = [code for code in codes.within(text) if code.is_text]
        self._is_markup = not re.search("[<&]", text) and any(
            code.closes or ENTITY.fullmatch(code.written) for code in own
        )
        self.texts, self._gaps = split_at_layout(text, self._breaks)

    def has_same_codes(self, other: Message) -> bool:
        return self._find_codes(self._source) == other._find_codes(other._source)

    def takes_arguments_of(self, other: Message) -> bool:
        """Whether a program can fill this in place of `other`, even with arguments left over."""
        mine, theirs = self._find_codes(self._source), other._find_codes(other._source)
        if mine == theirs or not self._formats & _PERCENT:
            return True
        if any(code.startswith("%(") for code in theirs):
            return mine <= theirs
        # C can leave out the last arguments, and Python none.
        directives = [
            [code for code in codes.elements() if code[0] == "%"] for codes in (mine, theirs)
        ]
        return (
            "python" not in self._formats
            and directives[0] == directives[1][: len(directives[0])]
            and not re.search(r"%(?!1\$)\d+\$", self._source)
        )

    def join(self, translations: list[str]) -> str:
        """The translated message as coded text. Raises BrokenTranslation if it would not work."""
        if translations == self.texts:
            return self._source
        text = "".join(
            wrap_like(source, translation) + gap
            for source, translation, gap in zip(self.texts, translations, self._gaps, strict=True)
        )
        if self._is_markup:
            text = re.sub("[<&]", lambda c: self._literal(html.escape(c[0])), text)
        if self._accelerator:
            text = put_accelerator(text, self._accelerator)
        if self._is_icu:  # where an apostrophe before a brace starts a quotation
            text = re.sub(f"(?<=\\w)'(?={CODE})", "’", text)
        for character in self._doubled:
            text = text.replace(character, character * 2)
        # Text can spell a new placeholder or tag, or run into the name of an old one.
        spelled = re.sub(CODE, self._spell, text)
        expected, found = self._find_codes(self._source), self._find_codes(spelled)
        bars = spelled.count("|") != self._source.count("|") and "|" in self._source
        if expected - found or bars or set(found - expected) - {"&lt;", "&amp;"}:
            raise BrokenTranslation
        if sorted(self._sequential, key=text.index) != self._sequential:
            self._make_positional()
        return text

    def _code_pattern(self) -> re.Pattern[str]:
        doubled = [re.escape(character * 2) for character in self._doubled]
        patterns = [
            f"(?P<doubled>{'|'.join(doubled) or '(?!)'})",
            f"(?P<directive>{_DIRECTIVE if '%' in self._doubled else _LIKELY_DIRECTIVE})",
        ]
        if "{" in self._doubled:
            patterns.append(r"\{(?:[^{}]|\{[^{}]*\})*\}")
        if "~" in self._doubled:
            patterns.append(r"~[\d,:@#v']*[\s\S]")
        if "'" in self._doubled:
            patterns.append("'[^']*'")
        patterns.append(f"[{{}}#]|{TAG.pattern}" if self._is_icu else _OTHER_CODES)
        return re.compile("|".join(patterns))

    def _find_codes(self, text: str) -> Counter[str]:
        """All that a program would act on. Options are copied too, but are only text to it."""
        found = self._pattern.finditer(text)
        return Counter(code[0] for code in found if not code["doubled"] and code[0][0] != "-")

    def _code(self, found: re.Match[str]) -> str:
        written = found[0]
        if found["doubled"]:
            is_plain = written in ("%%", "''") and not found.string[found.end() :][:1].isalnum()
            return written[0] if is_plain or written == "''" else self._literal(written)
        if re.search(CODE, written):  # it spans the file's own markup
            return written
        tag = re.match(r"<(/?)([\w:.-]+)", written)
        name = tag[2].lower() if tag and f"</{tag[2]}>" in self._source else ""
        character = self._codes.add(
            Code(
                written,
                opens=name if tag and not tag[1] else "",
                closes=name if tag and tag[1] else "",
                shown=written if PLACEHOLDER.fullmatch(written) else "",
                is_word=not name and not re.match(_NO_WORD, written),
                ordered=written[0] == "~" or written in ("%<", "%>"),
                is_text=True,
            )
        )
        if re.fullmatch(r"\\[nt]|</?(?:br|p|li|[ou]l|h\d|div|t[dhr])\b.*", written):
            self._breaks += character
        elif found["directive"] and not re.match(_NOT_SEQUENTIAL, written):
            self._sequential.append(character)
        return character

    def _code_icu(self, text: str) -> str:
        """Make the syntax of ICU's choices into breaks, so that each branch is a text."""
        pieces, done, depth = [], 0, 0
        syntax = re.compile(_ICU_SYNTAX)
        while found := syntax.search(text, done):
            written = found[0]
            depth += written.count("{") - written.count("}")
            pieces.append(text[done : found.start()])
            done = found.end()
            if re.search(CODE, written) or (written == "#" and not depth):
                pieces.append(written)
            elif written.endswith("{") or written == "}":
                self._breaks += self._literal(written)
                pieces.append(self._breaks[-1])
            else:
                shown = written if PLACEHOLDER.fullmatch(written) else ""
                pieces.append(
                    self._codes.add(Code(written, shown=shown, is_word=True, is_text=True))
                )
        return "".join(pieces) + text[done:]

    def _literal(self, written: str) -> str:
        return self._codes.add(Code(written, is_text=True))

    def _spell(self, found: re.Match[str]) -> str:
        code = self._codes[found[0]]
        return code.written if code.is_text else found[0]

    def _number_repeats(self) -> None:
        """Show `%s of %s` as `%1$s of %2$s`, or a swap of the two could not be seen."""
        codes = [self._codes[character] for character in self._sequential]
        if len(set(codes)) < len(codes):
            for number, (character, code) in enumerate(
                zip(self._sequential, codes, strict=True), 1
            ):
                shown = code.shown and f"%{number}${code.shown[1:]}"
                self._codes[character] = code._replace(shown=shown)

    def _make_positional(self) -> None:
        for number, character in enumerate(self._sequential, 1):
            code = self._codes[character]
            # In a message that states no format, %s and %@ are those of C, Java or iOS.
            takes_positions = self._formats & _POSITIONAL or (
                "unstated" in self._formats and re.fullmatch(f"{PRINTF}|%@", code.written)
            )
            if not takes_positions or "*" in code.written:
                raise BrokenTranslation
            self._codes[character] = code._replace(written=f"%{number}${code.written[1:]}")
