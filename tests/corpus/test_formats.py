"""Files as users save them give the same pairs as clean ones, or a message with the cause."""

import bz2
import csv
import gzip
import io
import json
import lzma
import unicodedata
import zipfile
from xml.sax.saxutils import escape

import polib
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fairseq_pivot.corpus import lines
from fairseq_pivot.corpus.formats import units
from fairseq_pivot.corpus.lines import read_lines
from fairseq_pivot.corpus.reader import read_pairs
from fairseq_pivot.corpus.reading_settings import ReadingSettings
from fairseq_pivot.corpus.sentences import tidy
from fairseq_pivot.errors import PivotError

PAIRS = [
    ("Le théâtre ferme tôt.", "Das Theater schließt früh."),
    ('"Viens, dit Zoé.', 'Komm", sagt Zoé.'),
    ("Sel & poivre; c'est tout.", "Salz & Pfeffer; das ist alles."),
    ("Si x < y et y > z, stop.", "Wenn x < y und y > z, halt."),
]
FR, DE = ("".join(f"{line}\n" for line in side) for side in zip(*PAIRS, strict=True))
TSV = "".join(f"{fr}\t{de}\n" for fr, de in PAIRS)
REVERSED = "".join(f"{de}\t{fr}\n" for fr, de in PAIRS)


def both(change, suffix=""):
    return {f"c.fr{suffix}": change(FR), f"c.de{suffix}": change(DE)}


def table(rows, **dialect):
    csv.writer(out := io.StringIO(), **dialect).writerows(rows)
    return out.getvalue()


def jsonl(pairs):
    return "".join(json.dumps({"translation": {"de": de, "fr": fr}}) + "\n" for fr, de in pairs)


def tmx(pairs, tags=("FR-fr", "de_DE"), prologue=""):
    def unit(pair):
        sides = zip(tags, pair, strict=True)
        return "".join(f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in sides)

    units = "".join(f"<tu>{unit(pair)}</tu>\n" for pair in pairs)
    return f'{prologue}<tmx version="1.4"><header/><body>\n{units}</body></tmx>'


def xliff(pairs, wrap, unit):
    units = (unit.format(f"<source>{de}</source><target>{fr}</target>") for fr, de in pairs)
    return wrap.format("".join(units))


def po(pairs, header="Language: de\\nX-Source-Language: fr\\n"):
    entries = [("", header), *((a.replace('"', '\\"'), b.replace('"', '\\"')) for a, b in pairs)]
    return "".join(f'msgid "{message}"\nmsgstr "{text}"\n\n' for message, text in entries)


def archive(members):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(name, content)
    return out.getvalue()


XML = [(escape(fr), escape(de)) for fr, de in PAIRS]
XLIFF_1 = (
    '<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2"><file source-language="de" '
    'target-language="fr-CA"><body><group>{}</group></body></file></xliff>'
)
XLIFF_2 = '<xliff xmlns="urn:x" srcLang="de" trgLang="fr"><file><unit>{}</unit></file></xliff>'
LATIN_1 = (
    "Language: de\\nX-Source-Language: fr\\n" + '"\n"Content-Type: text/plain; charset=ISO-8859-1'
)
SAME = {
    "plain": both(str),
    "breaks in a line": {"c.fr": FR.replace(" ", "\r"), "c.de": DE.replace(" ", "\x85\u2028\f")},
    "Windows": both(lambda text: "\ufeff" + text.replace("\n", "\r\n")),
    "old Mac": both(lambda text: text.replace("\n", "\r")),
    "UTF-16": both(lambda text: text.encode("utf-16")),
    "UTF-16 big-endian": both(lambda text: ("\ufeff" + text).encode("utf-16-be")),
    "file ends": {"c.fr": FR.rstrip(), "c.de": DE + "\n \n"},
    "decomposed": both(lambda text: unicodedata.normalize("NFD", text)),
    "HTML": both(lambda text: escape(text).replace("é", "&eacute;").replace("Zo", "<b>Z</b>o")),
    "gzip": both(lambda text: gzip.compress(text.encode()), ".gz"),
    "bzip2 and xz": {"c.fr.bz2": bz2.compress(FR.encode()), "c.de.XZ": lzma.compress(DE.encode())},
    "other tags": {"c.FR": FR, "c.deu_Latn": DE},
    "TSV with unbalanced quotes": {"c.tsv": TSV},
    "TSV with credits": {"c.txt": TSV.replace("\n", "\tCC BY #1 (anne)\n")},
    "TSV with a title": {"c.TSV": "Mon corpus\n\nDE\tFR\n" + REVERSED},
    "TSV with names": {"c.tsv": "Deutsch\tFrench text\n" + REVERSED},
    "TSV with roles": {"c.tsv": "source\ttarget\n" + TSV},
    "TSV joined": {"c.tsv": "fr\tde\nfr\tde\n" + TSV},
    "TSV from a spreadsheet": {"c.txt": table(PAIRS, delimiter="\t").encode("utf-16")},
    "TSV all quoted": {"c.tsv": table(PAIRS, delimiter="\t", quoting=csv.QUOTE_ALL)},
    "TSV gzip": {"c.tsv.gz": gzip.compress(TSV.encode())},
    "CSV": {"c.csv": table(PAIRS)},
    "CSV with semicolons": {"c.csv": table([("\ufefffr", "de"), *PAIRS, ("", "")], delimiter=";")},
    "CSV with numbers": {"c.csv": table([("id", "text_fr", "text_de"), *((1, *p) for p in PAIRS)])},
    "CSV with breaks": {"c.csv": table((fr.replace(" ", "\n"), de) for fr, de in PAIRS)},
    "JSON Lines": {"c.jsonl": jsonl(PAIRS) + "\n"},
    "TMX": {"c.tmx": tmx(XML, prologue='<!DOCTYPE tmx SYSTEM "tmx14.dtd">')},
    "TMX in UTF-16": {"c.tmx.gz": gzip.compress(tmx(XML).encode("utf-16"))},
    "TMX with codes": {
        "c.tmx": tmx((f"<bpt>{{\\b</bpt><hi>{a}</hi><ph>}}</ph>", b) for a, b in XML)
    },
    "XLIFF 1": {"c.xlf": xliff(XML, XLIFF_1, "<trans-unit>{}</trans-unit>")},
    "XLIFF 2": {"c.xliff": xliff(XML, XLIFF_2, "<segment>{}</segment>")},
    "PO": {"c.po": "\ufeff" + po(PAIRS).replace("Le ", "Le\u2028")},
    "PO with a tight comment": {"c.po": po(PAIRS).replace("\n\n", '\n\n#msgid "Old"\n', 1)},
    "PO in Latin-1": {"c.po": po(PAIRS, LATIN_1).encode("latin-1")},
    "PO saved again as UTF-8": {"c.po": po(PAIRS, LATIN_1)},
    "TMX with control codes": {
        "c.tmx": tmx((a.replace(" ", "\v"), b.replace(" ", "&#x1E;")) for a, b in XML)
    },
    "TMX with line breaks": {
        "c.tmx": tmx(
            (a.replace(" ", '<ph type="lb"/>'), b.replace(" ", "<ph>\\n</ph>")) for a, b in XML
        )
    },
    "TMX with no seg": {"c.tmx": tmx(XML).replace("<seg>", "<note>n</note>").replace("</seg>", "")},
    "TMX in a zip": {"c.tmx.zip": archive({"c.tmx": tmx(XML), "README.txt": "About"})},
    "memoQ": {"c.mqxliff": xliff(XML, XLIFF_1, "<trans-unit>{}</trans-unit>")},
    "Moses zip": {"c.zip": archive({"A.de-fr.de": DE, "A.de-fr.fr": FR, "__MACOSX/._A.fr": ""})},
}


@pytest.mark.parametrize("files", SAME.values(), ids=SAME)
def test_every_form_gives_the_same_pairs(clean, files):
    pairs, [report] = clean(files)
    assert pairs == PAIRS
    assert (report.read, report.warnings) == (4, [])


BOMB = '<!DOCTYPE tmx [<!ENTITY a0 "ha">{}]>'.format(
    "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(9))
)
REFUSED = {
    r"c\.fr has 4 lines but .*c\.de has 3": {"c.fr": FR, "c.de": DE.split("\n", 1)[1]},
    r"c\.fr has 4 lines but .*c\.de has 3\.": {"c.fr": FR, "c.de": "a\nb\nc\n\n\n"},
    r"c\.de, line 2: not valid utf-8.*encoding": {"c.fr": FR, "c.de": b"gut\nfr\xfch\n"},
    r"expected that file, or .*c\.de\. Found only c\.en, c\.fr": {"c.fr": FR, "c.en": DE},
    "both 'fr-ca' and 'fr-fr' could be fr": {"c.fr-CA": FR, "c.fr-FR": FR, "c.de": DE},
    r"c\.fr is not a TSV.*give the PREFIX": {"c.fr": FR},
    r"c\.tsv, line 5: 1 column": {"c.tsv": TSV + "seul\n"},
    r"c\.tsv, line 1: only one column": {"c.tsv": "fr;de\nun;eins\n"},
    r"c\.tsv, line 1: by its header.*it has English, fr": {"c.tsv": "English\tfr\n" + TSV},
    r"c\.tsv, line 1: column 1 holds numbers": {"c.tsv": "7\toui\t9\tja\n"},
    r"c\.tsv, line 1: both 'fr' and 'FR'": {"c.tsv": "fr\tFR\tde\n"},
    r"c\.csv, line 3: not valid CSV": {"c.csv": 'fr,de\nun,eins\n"deux,zwei\ntrois,drei\n'},
    r"c\.csv, line 2: over 2 columns": {"c.csv": "fr,de\nOui, merci,Ja\n"},
    r"c\.csv, line 1: both ',' and ';'": {"c.csv": "Oui, merci;Ja\n"},
    r"c\.jsonl, line 5: not a JSON object": {"c.jsonl": jsonl(PAIRS) + '{"translation": {'},
    r"c\.jsonl, line 1: \['a'\] is not a string": {"c.jsonl": jsonl([(["a"], "b")])},
    r"c\.tmx holds no fr-de pairs; it has en, de": {"c.tmx": tmx(XML, ("en", "de"))},
    r"c\.tmx, line \d+: refused as XML": {"c.tmx": tmx(XML)[:-30]},
    r"c\.po holds no fr-de pairs; it has en, de": {"c.po": po(PAIRS, "Language: de\\n")},
    r"c\.po: Syntax error.*line 2": {"c.po": 'msgid "a"\nnonsense here\n'},
    r"c\.mo is not a whole gettext catalog": {"c.mo": polib.pofile(po(PAIRS)).to_binary()[:40]},
    r"c\.zip holds no fr-de pairs; it has A\.fr": {"c.zip": archive({"A.fr": FR})},
    r"c\.zip is not a whole zip": {"c.zip": archive({"A.fr": FR, "A.de": DE})[:-30]},
    r"c\.tsv\.gz, which may be damaged": {"c.tsv.gz": gzip.compress(TSV.encode())[:-12]},
    "no fr-de pairs are left": {"c.fr": "", "c.de": ""},
    # Limits
    r"c\.fr, line 5: over 1 MB": {"c.fr": FR + "é" * 500_001 + "\n", "c.de": DE + "a\n"},
    r"c\.tmx, line 2: over 1 MB": {"c.tmx": tmx([("a" * 1_000_001, "b")])},
    r"c\.tmx.*entit(y|ies)": {"c.tmx": tmx([("&a9;", "b")], prologue=BOMB)},
    r"c\.tmx declares XML entities": {
        "c.tmx": tmx([("&e;", "b")], prologue='<!DOCTYPE tmx [<!ENTITY e SYSTEM "c.tmx">]>')
    },
    r"c\.zip unpacks to over 200 times": {"c.zip": archive({"A.fr": "\n" * 5_000_000, "A.de": ""})},
    r"c\.tsv\.gz unpacks to over": {"c.tsv.gz": gzip.compress((b"a" * 9999 + b"\tb\n") * 2000)},
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_names_the_cause_and_writes_nothing(clean, tmp_path, message):
    with pytest.raises(PivotError, match=message):
        clean(REFUSED[message])
    assert {file.name for file in tmp_path.iterdir()} == set(REFUSED[message])


def test_the_encoding_setting_yields_to_a_byte_order_mark(clean):
    files = {"c.fr": FR.encode("cp1252"), "c.de": DE.encode("utf-8-sig")}
    assert clean(files, encoding="cp1252")[0] == PAIRS


def test_a_bomb_is_refused_before_any_line_is_given(tmp_path):
    (tmp_path / "c.gz").write_bytes(gzip.compress(b"\n" * 20_000_000))
    with pytest.raises(PivotError, match="unpacks to over"):
        next(read_lines(tmp_path / "c.gz", "utf-8"))


def test_lines_that_span_blocks_stay_whole(clean):
    many = [(f"{'é' * 90} {number}", f"{'ü' * 70} {number}") for number in range(9000)]
    assert clean({"c.tsv": "".join(f"{fr}\t{de}\r\n" for fr, de in many)})[0] == many


def test_quotes_that_are_text_stay_in_a_tsv(clean):
    assert clean({"c.tsv": '"Oui."\t"Ja."\nNon.\tNein.\n'})[0][0] == ('"Oui."', '"Ja."')


def test_varieties_are_told_apart_when_named(clean):
    files = {"c.tmx": tmx([("trem", "comboio")], ("pt-BR", "pt-PT"))}
    assert clean(files, languages=("pt_PT", "pt_BR"))[0] == [("comboio", "trem")]


def test_po_gives_plurals_and_no_unfinished_entry(clean):
    catalog = po([("Help", "")], "Language: pl\\nPlural-Forms: plural=n==1 ? 0 : n<5 ? 1 : 2;\\n")
    catalog += (
        'msgid "file"\nmsgid_plural "files"\nmsgstr[0] "plik"\nmsgstr[1] "pliki"\n'
        'msgstr[2] "plików"\n\n#, fuzzy\nmsgid "Open"\nmsgstr "Zamknij"\n\n'
        '#~ msgid "Old"\n#~ msgstr "Stary"\n'
    )
    pairs, [report] = clean({"c.po": catalog}, languages=("pl", "en"))
    assert pairs == [("plik", "file"), ("plików", "files")]
    assert report.dropped["empty"] == 2


def test_a_pattern_reads_compiled_catalogs_as_one_input(clean, tmp_path):
    def catalog(charset, *pairs):
        made = polib.POFile(encoding=charset)
        made.metadata = {"Language": "br", "Content-Type": f"text/plain; charset={charset}"}
        made += [polib.POEntry(msgid=message, msgstr=text) for message, text in pairs]
        return made.to_binary()

    (tmp_path / "[l'été]").mkdir()
    files = {
        "[l'été]/b.mo": catalog("iso-8859-1", ("Save", "Enrollañ"), ("Yes", "Ya")),
        "[l'été]/untranslated.mo": catalog("utf-8"),
        "[l'été]/a.mo": catalog("utf-8", ("Open", "Digeriñ"), ("Yes", "Ya")),
    }
    pairs, [report] = clean(files, "[l'été]/*.mo", languages=("br", "en"))
    assert pairs == [("Digeriñ", "Open"), ("Ya", "Yes"), ("Enrollañ", "Save")]
    assert report.dropped["duplicate"] == 1
    with pytest.raises(PivotError, match=r"no corpus at .*\*\.po"):
        clean({}, "*.po")


def test_xliff_gives_no_suggestion_or_untranslated_target(clean):
    units = (
        '<trans-unit><source>Ja</source><target>O<g id="1">u</g><x id="2"/>i</target></trans-unit>'
        "<trans-unit><source>Nein</source><alt-trans><target>Si</target></alt-trans></trans-unit>"
        '<trans-unit><source>Gut</source><target state="new">TODO</target></trans-unit>'
    )
    assert clean({"c.xlf": XLIFF_1.format(units)})[0] == [("Oui", "Ja")]


def test_xliff_gives_finished_sentences_without_tracked_deletions(clean):
    units = "".join(
        f"<trans-unit><source>Nein</source><target {marks}>Si</target></trans-unit>"
        for marks in ('state="needs-l10n"', 'state-qualifier="fuzzy-match"')
    )
    units += (
        '<trans-unit><source>Ja, gut. So.</source><seg-source><mrk mtype="seg" mid="1">Ja,'
        '<x ctype="lb"/>gut.</mrk><mrk mtype="seg" mid="2">So.</mrk></seg-source>'
        '<target state="final" state-qualifier="fuzzy-match"><mrk mtype="seg" mid="1">Oui'
        '<mrk mtype="x-sdl-deleted"> non</mrk>.</mrk><mrk mtype="seg" mid="2"/></target>'
        "</trans-unit>"
    )
    initial = xliff([("Si", "Nein")], XLIFF_2, '<segment state="initial">{}</segment>')
    files = {"a.sdlxliff": XLIFF_1.format(units), "b.xlf": initial}
    pairs, reports = clean(files, *files)
    assert pairs == [("Oui.", "Ja, gut.")]
    assert [report.dropped["empty"] for report in reports] == [3, 1]


@pytest.mark.parametrize("sample", [1, 100])
def test_varieties_in_a_memory_are_mixed_only_when_asked(clean, monkeypatch, sample):
    monkeypatch.setattr(units, "_SAMPLE", sample)
    both = [("door", "門"), ("book", "书")]
    files = {"c.tmx": f"<a>{tmx(both[:1], ('en', 'zh-TW'))}{tmx(both[1:], ('en', 'zh-CN'))}</a>"}
    with pytest.raises(PivotError, match="both 'zh-TW' and 'zh-CN' could be zh"):
        clean(files, languages=("en", "zh"))
    assert clean(files, languages=("en", "zh-Hant"))[0] == both[:1]
    assert clean(files, languages=("en", "zho_Hans"))[0] == both[1:]
    columns = {"c.tmx": {"en": "en", "zh": "zh-TW+zh-CN"}}
    assert clean(files, languages=("en", "zh"), columns=columns)[0] == both


def test_the_files_of_a_pattern_share_one_variety(clean):
    def catalogs(*codes):
        return {
            f"{n}.po": po([("Open", f"Ab {n}")], f"Language: {c}\\n") for n, c in enumerate(codes)
        }

    assert len(clean(catalogs("de", "de_DE"), "*.po", languages=("en", "de"))[0]) == 2
    with pytest.raises(PivotError, match="both 'sr' and 'sr@latin' could be sr"):
        clean(catalogs("sr", "sr@latin"), "*.po", languages=("en", "sr"))


def test_messages_of_the_c_locale_are_english(clean):
    files = {"c.po": po([("Open", "Abrir")], "Language: pt\\nX-Source-Language: C\\n")}
    assert clean(files, languages=("en", "pt"))[0] == [("Open", "Abrir")]


def test_a_verse_range_joins_the_line_above(clean):
    files = {
        "c.fr": "Un.\nDeux.\nTrois.\n<range>\n",
        "c.de": "Eins, zwei.\n<range>\nDrei.\nVier.\n",
    }
    assert clean(files)[0] == [("Un. Deux.", "Eins, zwei."), ("Trois.", "Drei. Vier.")]


@pytest.mark.parametrize("end", ["\r\n", "\r", "\n"])
@pytest.mark.parametrize("size", range(1, 8))
def test_line_ends_are_found_however_the_bytes_arrive(tmp_path, monkeypatch, end, size):
    monkeypatch.setattr(lines, "_BLOCK", size)
    (tmp_path / "c").write_bytes(end.join(["un é", "", "deux", "trois", ""]).encode())
    assert list(read_lines(tmp_path / "c", "utf-8")) == ["un é", "", "deux", "trois"]


def test_no_archive_member_is_written(clean, tmp_path):
    assert clean({"c.zip": archive({"../escaped.fr": FR, "../escaped.de": DE})})[0] == PAIRS
    assert not [*tmp_path.rglob("escaped.*"), *tmp_path.parent.glob("escaped.*")]


TRICKY = st.sampled_from(
    [*'\r\x85\u2028\u2029\f\v\x1c\0"\\,;| \ufeff', "&#10;", "<br>", "\n", "\t"]
)
TEXT = st.lists(TRICKY | st.characters(codec="utf-8"), max_size=8).map("".join)
# Each format, with the characters that it cannot hold.
WRITERS = {
    "c": ("\n", lambda rows: {f"c.{c}": "".join(r[i] + "\n" for r in rows) for i, c in SIDES}),
    "c.tsv": ("\n\t", lambda rows: {"c.tsv": "".join(f"{fr}\t{de}\n" for fr, de in rows)}),
    "c.csv": ("\0", lambda rows: {"c.csv": table([("fr", "de"), *rows])}),
    "c.jsonl": ("", lambda rows: {"c.jsonl": jsonl(rows)}),
}
SIDES = ((0, "fr"), (1, "de"))


@pytest.mark.parametrize("entry", WRITERS)
@settings(
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.tuples(TEXT, TEXT), min_size=1, max_size=6))
def test_the_sides_stay_aligned_for_any_text(clean, tmp_path, entry, texts):
    forbidden, write = WRITERS[entry]
    allowed = dict.fromkeys(map(ord, forbidden))
    rows = [
        (f"le {number} {fr.translate(allowed)}", f"der {number} {de.translate(allowed)}")
        for number, (fr, de) in enumerate(texts)
    ]
    pairs, _ = clean(write(rows), entry, max_ratio=100)
    assert pairs == [(tidy(fr), tidy(de)) for fr, de in rows]
    assert len(list(read_pairs(entry, ("fr", "de"), ReadingSettings(root=tmp_path)))) == len(rows)
