import pytest

from fairseq_pivot.errors import PivotError

ONE = """\
<?xml version='1.0'?>
<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
  <!-- é 😀 -->
  <file source-language='fr-CA' target-language="de-AT"><body>{}</body></file>
</xliff>
"""
TWO = '<xliff version="2.0" srcLang="fr"{}><file id="f"><unit id="u">{}</unit></file></xliff>'
OURS = '<target state="needs-review-translation" state-qualifier="mt-suggestion">{}</target>'


def unit(source, target="", attributes=""):
    content = f'<trans-unit id="1"{attributes}><source>{source}</source>{target}</trans-unit>'
    return ONE.format(content)


@pytest.mark.parametrize(
    "target", ["", "<target/>", "<target> </target>", '<target state="new">Oui</target>']
)
def test_an_empty_target_is_filled_and_marked(translated, target):
    assert translated("xlf", unit("Oui", target)) == unit("Oui", OURS.format("OUI"))


@pytest.mark.parametrize(
    ("source", "model", "expected"),
    [
        ("<![CDATA[a < b]]>", {"a < b": "a < b & ]]>"}, "a &lt; b &amp; ]]&gt;"),
        ("la\n      reine", {"la reine": "Königin"}, "Königin"),
        (
            'a <g id="7">b</g> <ph id="8">&lt;br&gt;</ph>',
            {'a <g id="1">b</g> <x id="2"/>': '<x id="2"/> <g id="1">B</g> A'},
            '<ph id="8">&lt;br&gt;</ph> <g id="7">B</g> A',
        ),
        (
            'a <bpt id="1">[</bpt>b<ept id="1">]</ept>',
            {'a <g id="1">b</g>': '<g id="1">B</g> A'},
            '<bpt id="1">[</bpt>B<ept id="1">]</ept> A',
        ),
        (
            'a <mrk mtype="protected">b</mrk>',
            {"a {x1}": "A {x1}"},
            'A <mrk mtype="protected">b</mrk>',
        ),
        (
            "a &lt;b&gt;c&lt;/b&gt;",
            {'a <g id="1">c</g>': 'A <g id="1">C</g>'},
            "A &lt;b&gt;C&lt;/b&gt;",
        ),
        (
            'a <x id="START_LINK"/>b<x id="CLOSE_LINK"/> <x id="N" equiv-text="{{ n }}"/>',
            {'a <g id="1">b</g> {x2}': '{x2} <g id="1">B</g>'},
            '<x id="N" equiv-text="{{ n }}"/> <x id="START_LINK"/>B<x id="CLOSE_LINK"/>',
        ),
        ("%s a %d", {"%s a %d": "%d hat %s"}, "%2$d hat %1$s"),
        (
            "un|{{ n }} mots",
            {"un": "eins", "{{ n }} mots": "{{ n }} Wörter"},
            "eins|{{ n }} Wörter",
        ),
        (
            "{n, plural, =0 {rien} other {# de {nom}}}",
            {"rien": "nichts", "{x1} de {nom}": "{x1} d'{nom}"},
            "{n, plural, =0 {nichts} other {# d’{nom}}}",
        ),
    ],
)
def test_inline_markup_and_placeholders(translated, source, model, expected):
    assert translated("xliff", unit(source), model) == unit(source, OURS.format(expected))


@pytest.mark.parametrize(
    "translation",
    [
        'a <g id="1">b</g>',
        'a <g id="1">b<x id="2"/>',
        'a </g>b<g id="1"><x id="2"/>',
        'a <g id="1">b</g><x id="2"/><x id="2"/>',
        'a <g id="1">b</g><x id="2"/><x id="3"/>',
        'a b <g id="1"></g><x id="2"/>',
    ],
)
def test_a_unit_whose_tags_suffer_is_left_and_counted(translated, caplog, translation):
    content = unit('a <g id="a">b</g><x id="b"/>')
    assert translated("xlf", content, lambda _: translation) == content
    assert translated.counts == (0, 0, 1)
    assert "1 of 1 passages stay untranslated" in caplog.text
    assert "line 4" in caplog.text


def test_translations_and_excluded_units_stay(translated):
    content = ONE.format(
        "<trans-unit><source>a</source><target>b</target></trans-unit>"
        '<trans-unit><source>a</source><target state="new">b</target></trans-unit>'
        '<trans-unit translate="no"><source>a</source></trans-unit>'
        '<group translate="no"><trans-unit><source>a</source></trans-unit></group>'
    )
    assert translated("xlf", content) == content
    assert translated.counts == (0, 2, 0)


def test_the_segments_of_a_translation_tool(translated):
    marks = '<mrk mtype="seg" mid="1">{}</mrk> <mrk mtype="seg" mid="2">{}</mrk>'
    split = f"<seg-source>{marks.format('Un.', 'Deux.')}</seg-source>"
    result = translated("sdlxliff", unit("Un. Deux.", split))
    assert result == unit("Un. Deux.", split + OURS.format(marks.format("UN.", "DEUX.")))
    half = f"<target>{marks.format('Eins.', '')}</target>".replace("></mrk>", "/>")
    result = translated("sdlxliff", unit("Un. Deux.", split + half))
    assert result == unit("Un. Deux.", split + OURS.format(marks.format("Eins.", "DEUX.")))


def test_xliff_2(translated):
    source = '\n <source>a <pc id="1">b</pc><ph id="2"/></source>'
    rest = "<ignorable><source>c</source></ignorable>"
    result = translated("xlf", TWO.format("", f"<segment>{source}</segment>{rest}"))
    assert result == TWO.format(
        ' trgLang="de"',
        f'<segment state="initial" subState="fairseq-pivot:needs-review">{source}'
        f'\n <target>A <pc id="1">B</pc><ph id="2"/></target></segment>{rest}',
    )
    assert translated("xlf", result, {}) == result


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (unit("a").replace("fr-CA", "en"), "source language is en, but the model reads fr"),
        (TWO.format(' trgLang="ru"', ""), "target language is ru"),
        (unit("a & b"), "line 4: refused as XML"),
        ('<!DOCTYPE xliff [<!ENTITY a "b">]><xliff/>', "entities"),
        ("<tmx/>", "not <xliff>"),
        (unit("<g>" * 300 + "</g>" * 300), "nested"),
        (ONE.format(""), "no text"),
    ],
)
def test_refusals(translated, content, problem):
    with pytest.raises(PivotError, match=problem):
        translated("xlf", content)


def test_another_script_is_another_language(translated):
    with pytest.raises(PivotError, match="zh-TW, but the model writes zh-Hans"):
        translated("xlf", unit("a").replace("de-AT", "zh-TW"), target="zh-Hans")
