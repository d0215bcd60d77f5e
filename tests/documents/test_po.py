import shutil
import subprocess

import polib
import pytest

from fairseq_pivot.errors import PivotError

HEADER = """\
# A comment.
msgid ""
msgstr ""
"Language: {}\\n"
"Content-Type: text/plain; charset=UTF-8\\n"
"Plural-Forms: {}\\n"

"""
GERMAN = HEADER.format("de", "nplurals=2; plural=(n != 1);")
TEMPLATE = HEADER.format("", "nplurals=INTEGER; plural=EXPRESSION;").replace("UTF-8", "CHARSET")
FILES = """\
#, c-format
msgid "un fichier"
msgid_plural "%d fichiers"
msgstr[0] ""
msgstr[1] ""
"""


def entry(message, flags=""):
    return f"#, {flags}\n" * bool(flags) + f'msgid "{polib.escape(message)}"\nmsgstr ""\n\n'


# The message, its flags, what the model gets and gives, and the result.
MESSAGES = [
    ("\n  Ouvrir\n", "", {"Ouvrir": "Öffnen"}, "\n  Öffnen\n"),
    ('Dire "a\\b"', "", {'Dire "a\\b"': 'Sag "a\\b"'}, 'Sag "a\\b"'),
    ("%s a %d", "c-format", {"%s a %d": "%d hat %s"}, "%2$d hat %1$s"),
    ("%s a %d", "c-format", {"%s a %d": "%s hat %d"}, "%s hat %d"),
    ("%s de %s", "c-format", {"%1$s de %2$s": "%2$s: %1$s"}, "%2$s: %1$s"),
    ("%s de %s", "c-format", {"%1$s de %2$s": "%1$s von %2$s"}, "%s von %s"),
    ("%s: %m\n%s a %d", "c-format", {"%2$s a %3$d": "%3$d hat %2$s"}, "%1$s: %m\n%3$d hat %2$s"),
    ("%s a %d", "python-format", {"%s a %d": "%d hat %s"}, ""),
    ("%s a %d", "", {"%s a %d": "%d hat %s"}, ""),
    ("%(a)s et %(b)d", "python-format", {"%(a)s et %(b)d": "%(b)d, %(a)s"}, "%(b)d, %(a)s"),
    ("%.*s a %d", "c-format", {"{x1} a %d": "%d hat {x1}"}, ""),
    ("%d pour cent", "c-format", {"%d pour cent": "%d % davon"}, "%d %% davon"),
    ("à 5%% de %s", "c-format", {"à 5% de %s": "zu 5% von %s"}, "zu 5%% von %s"),
    ("Lire %s", "c-format", {"Lire %s": "Lesen"}, ""),
    ("Lire %s", "c-format", {"Lire %s": "%s %s lesen"}, ""),
    ("Lire", "", {"Lire": "%s lesen"}, ""),
    ("Lire", "", {"Lire": " "}, ""),
    ("Lire {nom}", "python-brace-format", {"Lire {nom}": "{nom} {"}, "{nom} {{"),
    ("Lire $nom", "sh-format", {"Lire $nom": "$nomen lesen"}, ""),
    ("Lire {0}", "java-format", {"Lire {0}": "Geht's {0}"}, "Geht''s {0}"),
    ("%1 de %2", "qt-format", {"{x1} de {x2}": "{x2}: {x1}"}, "%2: %1"),
    ("<b>a</b> et b", "", {'<g id="1">a</g> et b': 'b & <g id="1">a</g>'}, "b &amp; <b>a</b>"),
    ("Lire <fichier>", "", {"Lire {x1}": "{x1} lesen"}, "<fichier> lesen"),
    ("{x1} de %1", "", {'{x1} de <x id="1"/>': '<x id="1"/> in {x1}'}, "%1 in {x1}"),
    ("%s et %d", "", {"%s et %d": "%s和%d"}, "%s和%d"),
    ("taille %dx%u", "", {"taille %dx%u": "%dx%u groß"}, "%dx%u groß"),
    ("Lire", "", {"Lire": "<b>Lesen"}, ""),
    ("a \x1b[1mb", "", {'a <x id="1"/>b': 'A <x id="1"/>B'}, "A \\033[1mB"),  # polib reads no octal
    ("_Fichier", "", {"Fichier": "Profil"}, "Pro_fil"),
    ("&Ouvrir", "", {"Ouvrir": "Auf & zu"}, "&Auf && zu"),
    ("~Ouvrir...", "", {"Ouvrir...": "打开..."}, "打开(~O)..."),
    ("打开(_O)...", "", {"打开...": "Offen..."}, "_Offen..."),
    ("Lire nom_long de R&D", "", {"Lire nom_long de R&D": "Lies"}, "Lies"),
    ("  -a, --all    tout lire\n", "", {"tout lire": "alles"}, "  -a, --all    alles\n"),
    ("Nom: %s\nTaille: %d", "c-format", {"Nom: %s": "A %s", "Taille: %d": "B %d"}, "A %s\nB %d"),
    (
        "La reine porte la chaise dans la tour et\nun oncle la cache.\n",
        "",
        {"La reine porte la chaise dans la tour et un oncle la cache.": "eins zwei " * 5},
        "eins zwei eins zwei eins\nzwei eins zwei eins zwei\n",
    ),
]


@pytest.mark.parametrize(("message", "flags", "model", "expected"), MESSAGES)
def test_a_message_keeps_working_or_stays_untranslated(translated, message, flags, model, expected):
    [result] = polib.pofile(translated("po", GERMAN + entry(message, flags), model))
    assert result.msgstr == expected
    assert result.fuzzy == bool(expected)
    assert translated.counts.untranslated == (not expected)


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext")
@pytest.mark.parametrize("target", ["de", "ru", "ja", "ar", "fr", "qaa"])
def test_msgfmt_accepts_the_result(translated, target):
    for index, (message, flags, model, _) in enumerate(MESSAGES):
        content = TEMPLATE + entry(message, flags) + FILES
        table = model | {"un fichier": "eine Datei", "%d fichiers": "%d Dateien"}
        translated("pot", content, table, target, source="en")
        command = ["msgfmt", "-c", "--use-fuzzy", "-o", "-", translated.output]
        assert b"%d Dateien" in subprocess.run(command, capture_output=True, check=True).stdout
        if target != "de" and index:
            break


def test_only_empty_translations_change(translated):
    kept = (
        '#: a.c:1\nmsgid   "Oui"\nmsgstr ""\n"J"\n"a"\n\n\n'
        '#, fuzzy\nmsgid "Non"\nmsgstr "Nee"\n\n'
        'msgid "translator-credits"\nmsgstr ""\n\n'
        '#, c-format\n#~ msgid "Vieux"\n#~ msgstr ""\n\n'
    )
    new = '#msgid "x"\n{}#| msgid "Li"\nmsgctxt "verbe"\nmsgid "Lire\\a"\nmsgstr "{}"'
    result = translated("po", GERMAN + kept + new.format("", ""))
    assert result == GERMAN + kept + new.format("#, fuzzy\n", "LIRE\\007")
    assert translated.counts == (1, 2, 0)
    assert translated("po", result) == result


@pytest.mark.parametrize(
    ("target", "language", "forms"),
    [
        ("deu_Latn", "de", ["UN FICHIER", "%d FICHIERS"]),
        ("ja", "ja", ["%d FICHIERS"]),
        ("rus", "ru", ["%d FICHIERS"] * 3),  # the first form also serves 21
        ("pl", "pl", ["UN FICHIER", "%d FICHIERS", "%d FICHIERS"]),
        ("sr-Latn", "sr@latin", ["%d FICHIERS"] * 3),
        ("de-CH", "de_CH", ["UN FICHIER", "%d FICHIERS"]),
    ],
)
def test_a_template_gets_the_header_and_plural_forms_of_the_target(
    translated, target, language, forms
):
    catalog = polib.pofile(translated("pot", TEMPLATE + FILES, target=target))
    assert list(catalog[0].msgstr_plural.values()) == forms
    assert catalog.metadata["Language"] == language
    assert catalog.metadata["Plural-Forms"].startswith(f"nplurals={len(forms)};")
    assert catalog.metadata["Content-Type"].endswith("UTF-8")


@pytest.mark.parametrize(
    ("kind", "singular", "plural", "expected"),
    [
        ("python", "un", "%d mots", "%d MOTS"),
        ("python", "un", "%(n)d mots", "UN"),
        ("c", "un dans %s", "%d dans %s", "%d DANS %s"),
        ("c", "un dans %2$s", "%1$d dans %2$s", "%1$d DANS %2$s"),
        ("c", "%s a un", "%s a %d", "%s A UN"),
    ],
)
def test_a_singular_serves_only_if_it_takes_the_arguments(
    translated, kind, singular, plural, expected
):
    content = FILES.replace("c-", f"{kind}-").replace("un fichier", singular)
    [result] = polib.pofile(translated("po", GERMAN + content.replace("%d fichiers", plural)))
    assert result.msgstr_plural[0] == expected


def test_the_files_own_plural_rule_and_forms_hold(translated):
    header = HEADER.format("de", "nplurals=3; plural=n==0 ? 0 : n==1 ? 1 : 2;")
    [result] = polib.pofile(translated("po", header + FILES.replace('[0] ""', '[0] "keine"')))
    assert list(result.msgstr_plural.values()) == ["keine", "UN FICHIER", "%d FICHIERS"]


def test_an_unknown_plural_rule_is_named(translated, caplog):
    assert "nplurals=2" in translated("pot", FILES, target="qaa")
    assert "plural forms of qaa are not known" in caplog.text


def test_a_mark_inside_a_word_counts_where_the_file_uses_accelerators(translated):
    catalog = polib.pofile(translated("po", entry("_Fichier") + entry("Qui_tter")))
    assert [result.msgstr for result in catalog] == ["_FICHIER", "QUI_TTER"]
    assert translated.batches == [["Fichier", "Quitter"]]


def test_a_catalog_in_another_encoding_becomes_utf8(translated):
    content = (GERMAN.replace("UTF-8", "ISO-8859-1") + entry("été")).encode("latin-1")
    result = translated("po", content, {"été": "лето"}).decode()
    assert result == GERMAN + '#, fuzzy\nmsgid "été"\nmsgstr "лето"\n\n'


def test_an_empty_catalog_of_the_source_language_is_a_template(translated):
    result = translated("po", HEADER.format("fr", "nplurals=1; plural=0;") + FILES)
    assert polib.pofile(result).metadata["Language"] == "de"
    assert "nplurals=2" in result


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (GERMAN.replace(": de", ": ru") + FILES, "line 2: .* is ru, but the model writes de"),
        (GERMAN.replace("Language: de", "X-Source-Language: en") + FILES, "model reads fr"),
        (GERMAN.replace("n != 1", "n + 1") + FILES, "line 6: Plural-Forms is wrong"),
        (GERMAN + 'msgid "Oui"\nmsgstr "J', "line 8: not a whole PO entry"),
        (GERMAN, "no text"),
    ],
)
def test_refusals(translated, content, problem):
    with pytest.raises(PivotError, match=problem):
        translated("po", content)
    assert not translated.output.exists()
