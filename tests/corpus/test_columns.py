"""Finding the two columns of text in tables, workbooks and records."""

import io
import json
import sys
import zipfile

import pyarrow
import pytest
from pyarrow import parquet

from fairseq_pivot.errors import PivotError

PAIRS = [("Selamat pagi.", "Good morning."), ("Terima kasih.", "Thank you.")]
NUMBERED = [(number, *pair) for number, pair in enumerate(PAIRS, 1)]
SWAPPED = [pair[::-1] for pair in PAIRS]


def csv(*rows):
    return {"c.csv": "".join(",".join(map(str, row)) + "\n" for row in rows)}


def jsonl(record):
    return {"c.jsonl": "".join(json.dumps(record(*pair)) + "\n" for pair in PAIRS)}


def workbook(**sheets):
    def cell(value):
        is_text = isinstance(value, str)
        return (
            f'<c t="inlineStr"><is><t>{value}</t></is></c>' if is_text else f"<c><v>{value}</v></c>"
        )

    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    listed = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
    links = "".join(
        f'<Relationship Id="{name}" Type="{kind}/worksheet" Target="worksheets/{name}.xml"/>'
        for name in sheets
    )
    book = f'<Relationship Id="b" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
    with zipfile.ZipFile(out := io.BytesIO(), "w") as file:
        file.writestr("_rels/.rels", f"<Relationships>{book}</Relationships>")
        file.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{kind}"><sheets>{listed}</sheets></workbook>'
        )
        file.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        for name, rows in sheets.items():
            data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            file.writestr(
                f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{data}</sheetData></worksheet>"
            )
    return {"c.xlsx": out.getvalue()}


def parquet_file(records):
    parquet.write_table(pyarrow.Table.from_pylist(records), out := io.BytesIO())
    return {"c.parquet": out.getvalue()}


RECORDS = [{"id": str(n), "translation": {"en": en, "id": id_}} for n, id_, en in NUMBERED]
FOUND = {
    "an id beside a name": csv(("id", "indonesian", "english"), *NUMBERED),
    "an id beside the same code": csv(("ID", "id", "en"), *NUMBERED),
    "the code above text": csv(("en", "id"), *SWAPPED),
    "names with other words": csv(("No.", "Indonesian (id)", "english_sentences"), *NUMBERED),
    "one language named": csv(("English", "Bahasaku"), *SWAPPED),
    "a reference": csv(("ref", "mine_text", "english"), *((f"A-{n}", *p) for n, *p in NUMBERED)),
    "roles": csv(("target_text", "source_text"), *SWAPPED),
    "roles beside an id": csv(("id", "source", "target"), *NUMBERED),
    "a padded title": csv(("My corpus", ""), ("source", "target"), *PAIRS),
    "an id among keys": jsonl(lambda id_, en: {"id": "a1", "indonesian": id_, "english": en}),
    "nested keys": jsonl(lambda id_, en: {"text": {"eng": en, "ind": id_}, "meta": {"id": 1}}),
    "keys above text": jsonl(lambda id_, en: {"en": {"text": en}, "ind": {"text": id_}}),
    "a key again below": jsonl(lambda id_, en: {"ind": id_, "eng": en, "old": {"eng": "No."}}),
    "a JSON array": {"c.json": json.dumps(RECORDS, indent=1)},
    "a wrapped array": {"c.json": json.dumps({"version": 1, "data": RECORDS})},
    "Parquet": parquet_file(RECORDS),
    "a workbook": workbook(one=[("My corpus",), ("id", "Indonesian", "English"), *NUMBERED]),
    "a workbook with no header": workbook(one=PAIRS, empty=[]),
    "several sheets": workbook(
        about=[("Made by", "us")], a=[("id", "en"), PAIRS[0]], b=[("en", "id"), SWAPPED[1]]
    ),
}


@pytest.mark.parametrize("files", FOUND.values(), ids=FOUND)
def test_the_text_columns_are_found(clean, files):
    assert clean(files, languages=("id", "en"))[0] == PAIRS


DOUBTFUL = {
    "column 1 holds tags": (csv(("book", *PAIRS[0]), ("web", *PAIRS[1])), (2, 3)),
    "column 1 holds ids": (csv(*((f"GEN_1:{n}", *pair) for n, *pair in NUMBERED)), (2, 3)),
    "column 1 holds language codes": (csv(*(("ind", "en", *pair) for pair in PAIRS)), (3, 4)),
    "it has sourceLang, targetLang, source, target": (
        csv(("sourceLang", "targetLang", "source", "target"), *(("id", "en", *p) for p in PAIRS)),
        ("source", "target"),
    ),
    "it has id, Malay, English": (csv(("id", "Malay", "English"), *NUMBERED), ("malay", 3)),
    "it has a, b": (jsonl(lambda id_, en: {"a": en, "b": id_}), ("b", "a")),
}


@pytest.mark.parametrize("message", DOUBTFUL)
def test_doubtful_columns_must_be_named(clean, message):
    files, (first, second) = DOUBTFUL[message]
    with pytest.raises(PivotError, match=f"{message}.*--columns"):
        clean(files, languages=("id", "en"))
    columns = {name: {"en": second, "id": first} for name in files}
    assert clean(files, languages=("id", "en"), columns=columns)[0] == PAIRS


def test_a_column_that_is_not_there_is_refused(clean):
    with pytest.raises(PivotError, match="no two columns x and en among id, en"):
        clean(
            csv(("id", "en"), *PAIRS),
            languages=("id", "en"),
            columns={"c.csv": {"id": "x", "en": "en"}},
        )


@pytest.mark.parametrize(
    "first", [("de", "von"), ("le", "der"), ("eau", "Wasser"), ("note", "Notiz")]
)
def test_a_word_list_has_no_header(clean, first):
    words = [first, ("maison", "Haus"), ("chat", "Katze")]
    assert clean(csv(*words))[0] == words


def test_a_note_is_ignored_and_a_row_that_may_be_shifted_is_left_out(clean):
    rows = ("id", "en"), PAIRS[0], (*PAIRS[1], "checked"), ("Ya", " terima kasih.", "Yes.")
    pairs, [report] = clean(csv(*rows), languages=("id", "en"))
    assert pairs == PAIRS
    assert "line 3: over 2 columns. Extra cells ignored" in report.warnings[0]
    assert "line 4: over 2 columns. Left out" in report.warnings[1]


def test_a_number_in_a_workbook_is_read_as_typed(clean):
    assert clean(workbook(one=[("fr", "de"), ("sept", 7), ("un demi", 0.5)]))[0] == [
        ("sept", "7"),
        ("un demi", "0.5"),
    ]


@pytest.mark.parametrize("name", ["c.xlsx", "c.parquet"])
def test_a_cut_off_file_is_refused(clean, name):
    whole = workbook(one=PAIRS) | parquet_file(RECORDS)
    with pytest.raises(PivotError, match=f"{name} is not a whole"):
        clean({name: whole[name][:-40]})


def test_parquet_names_its_extra(clean, monkeypatch):
    files = parquet_file(RECORDS)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(PivotError, match=r"fairseq-pivot\[parquet\]"):
        clean(files)
