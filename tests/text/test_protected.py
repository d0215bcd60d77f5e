import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairseq_pivot.text.protected import Kind, find_items, is_unnumbered

ITEMS = {
    Kind.NUMBER: "298|3.400.221|12,5|10²|٣٤|१२३|10\u202f000|1 000 000|1'000|-5|12:30|2019-01-05|½",
    Kind.PLACEHOLDER: (
        "%s|%1$s|%(count)d|%.2f|%lld|%@|%1|%PRODUCTNAME|%name%|{name}|{0}|{}|{{user.name}}|${a}|"
        "$total|$(ARG1)|$1|%s:%d|{n, number}|&brandName;|[X18X]|%{count}|%<n>d"
    ),
    Kind.CODE: (
        "B7|UTF-8|v1.2|10px|a@example.org|@name|#tag|example.org|notes.txt|/usr/bin|--help|run()|"
        "max_size|C++|*.txt|`a b`|https://example.org/a_(b)|https://example.org/?a=1&copy=2|"
        '<code>a b</code>|<span translate="no">a <i>b</i></span>'
    ),
    Kind.TAG: '<x id="1"/>|<a href = "a">|<a title="a < b">|<!-- a > b -->',
}


def items(line, *patterns):
    found = find_items(line, [re.compile(pattern) for pattern in patterns])
    return [(line[span.start : span.end], span.kind) for span in found]


@pytest.mark.parametrize(
    ("item", "kind"), [(item, kind) for kind, own in ITEMS.items() for item in own.split("|")]
)
def test_an_item_is_found_whole(item, kind):
    for line in (f"Take {item} now.", f"Take {item}.", f"取る {item}。次"):
        assert items(line) == [(item, kind)], line


@pytest.mark.parametrize(
    "line",
    [
        "It isn't so, e.g. here.",
        "a < b and c > d",
        "and/or",
        "Op_tions",
        "R&D &amp; more",
        "Say `this' or `that'",
        "[sic] * a footnote",
    ],
)
def test_prose_has_none(line):
    assert not items(line)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("the 3rd, 100%ig, 5 % off", ["3", "100", "5"]),
        ("for $15 or $1.50", ["15", "1.50"]),
        ("  - a\tb", ["  - ", "\t"]),
        ("2. a **b** [c](d.md)", ["2. ", "**", "**", "[", "](d.md)"]),
        ("{n, plural, one {# a} other {# b}}", ["{n, plural, one {", "#", "} other {", "#", "}}"]),
    ],
)
def test_several(line, expected):
    assert [text for text, _ in items(line)] == expected


def test_the_users_pattern_holds_other_items_whole():
    assert items("Ask Acme 12 x", "Acme 1", "y?") == [("Acme 12", Kind.CODE)]


def test_which_placeholders_are_filled_in_order():
    assert all(map(is_unnumbered, ["%s", "%.2f", "{}"]))
    assert not any(map(is_unnumbered, ["%1$s", "%(a)s", "{0}", "%%", "%PRODUCTNAME"]))


PARTS = "|".join([*ITEMS.values(), "<b>|</b>|<pre>|</pre>|**|[|](a)|a|.|{|}"]).split("|")


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*PARTS, " ", " "])).map("".join))
def test_items_are_in_order_and_their_partners_exist(line):
    spans = find_items(line, [re.compile("a .{3}")])
    edges = [edge for span in spans for edge in (span.start, span.end)]
    assert edges == sorted(edges)
    assert {span.partner for span in spans} <= {None, *(span.start for span in spans)}
