import pytest

from fairseq_pivot.errors import PivotError


def test_wrapped_lines_and_tags_give_whole_sentences(translated):
    page = '<p>\n  La reine\n  porte <a\n  href = "a>b" class=x>la chaise</a>.\n</p>\n'
    expected = '<p>\n  LA REINE PORTE <a\n  href = "a>b" class=x>LA CHAISE</a>.\n</p>\n'
    assert translated("html", page) == expected
    assert translated.batches == [['La reine porte <g id="1">la chaise</g>.']]


@pytest.mark.parametrize(
    "kept",
    [
        "<script>if (a<b) lire('<p>oui</p>')</script>",
        "<style>p { color: red }</style>",
        "<pre>la <b>reine</b></pre>",
        "<code>la <i>reine</i></code>",
        '<span translate="no" title="la">la <span>reine</span> dort</span>',
        '<div class="a notranslate"><p>la<p>reine</div>',
        '<i lang="la">et cetera</i>',
        "<svg><text>la</text><path d='m'/></svg>",
        "<!-- la > reine -->",
        "<![if x]><![inconnu]>",
        "<?php echo 'la' ?>",
        "{% if reine %}",
        "{{ reine|title }}",
        "&lt;b&gt;",
    ],
)
def test_what_is_not_text_stays(translated, kept):
    assert translated("html", f"<div>oui {kept} non</div>") == f"<div>OUI {kept} NON</div>"


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<ul><li translate=no>a<li>b</ul>", "<ul><li translate=no>a<li>B</ul>"),
        ("<p translate=no>a<p>b", "<p translate=no>a<p>B"),
        ("<div translate=no>a<p translate=yes>b", "<div translate=no>a<p translate=yes>B"),
        ("a <img alt=b src=c.png title='d'> e", "A <img alt=\"B\" src=c.png title='D'> E"),
        ('<input placeholder="a" value="b">', '<input placeholder="A" value="b">'),
        ('<input type="submit" value="b">', '<input type="submit" value="B">'),
        ('<textarea placeholder="a">b</textarea>', '<textarea placeholder="A">b</textarea>'),
        ('<meta name="description" content="a">', '<meta name="description" content="A">'),
        ("<title>a &amp; b</title>", "<title>A &amp; B</title>"),
        ("<b>a <i>b</b> c</i> d", "<b>A <i>B</b> C</i> D"),
    ],
)
def test_what_is_translated(translated, page, expected):
    assert translated("htm", page) == expected


def test_a_menu_or_a_line_break_is_no_sentence(translated):
    translated("html", '<a href="a">un</a> | <a href="b">deux</a><p>trois<br>quatre')
    assert translated.lines == ["un", "deux", "trois", "quatre"]


def test_no_word_can_land_in_an_icon(translated):
    icon = '<a href="b"><i class="c"></i></a>'
    assert translated("html", f"a {icon} b", {'a <x id="1"/> b': 'B <x id="1"/>'}) == f"B {icon}"


def test_a_translation_stays_text(translated):
    result = translated("html", "<p title='a'>a</p>", {"a": "<script>'&lt;"})
    assert result == "<p title='&lt;script&gt;&#x27;&amp;lt;'>&lt;script&gt;'&amp;lt;</p>"


def test_the_page_states_its_new_language_direction_and_encoding(translated):
    result = translated("html", "<html lang=fr-CA><head></head><p>oui", {"oui": "نعم"}, "arb_Arab")
    assert result == '<html lang="ar" dir="rtl"><head><meta charset="utf-8"/></head><p>نعم'
    page = '<html dir="rtl"><meta charset="windows-1256"><p>نعم'.encode("cp1256")
    result = translated("html", page, {"نعم": "ja"}, source="ar")
    assert result == b'<html dir="ltr" lang="de"><meta charset="UTF-8"><p>ja'


@pytest.mark.parametrize(
    ("page", "problem"),
    [('<html lang="ru"><p>да', "language is ru"), ("<script>lire()</script><p>12", "no text")],
)
def test_refusals(translated, page, problem):
    with pytest.raises(PivotError, match=problem):
        translated("html", page)
