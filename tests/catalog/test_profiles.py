import gzip
import json
import struct
import time
import zlib
from functools import partial

import pandas as pd
import pytest

from tests.catalog.samples import ENGLISH, FRENCH, docx, odt, pdf, photo, zipped
from waves import InputError, confinement
from waves.catalog.meters import Meters
from waves.catalog.preview import Preview
from waves.catalog.profiling import profile_file

NO_METERS = Meters(frozenset(), frozenset())
REPAIRS = pd.DataFrame(
    {
        "code": ["007", "012", "020"],
        "street": ["Rue Hôtel", "Quai Bas", "Rue Hôtel"],
        "day": ["1998-01-20", "2024-02-03", "2024-03-15"],
        "hours": [2, 5, 11],
        "cost": [120.5, None, 80.25],
    }
)
WRITERS = {
    "a.csv": partial(REPAIRS.to_csv, index=False),
    "french.csv": partial(REPAIRS.to_csv, index=False, sep=";", decimal=",", encoding="cp1252"),
    "unicode.txt": partial(REPAIRS.to_csv, index=False, sep="\t", encoding="utf-16"),
    "titled.csv": lambda path: path.write_text("Repairs,,,,\n\n" + REPAIRS.to_csv(index=False)),
    "a.csv.gz": partial(REPAIRS.to_csv, index=False),
    "a.xlsx": partial(REPAIRS.to_excel, index=False),
    "a.parquet": REPAIRS.to_parquet,
    "a.json": lambda path: path.write_text(f'{{"repairs": {REPAIRS.to_json(orient="records")}}}'),
    "a.jsonl": partial(REPAIRS.to_json, orient="records", lines=True),
    "a.xml": partial(REPAIRS.to_xml, index=False, parser="etree"),
}


@pytest.fixture
def profile(tmp_path):
    def make(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        found, _ = profile_file(tmp_path / name, name, NO_METERS)
        return found, Preview.of(found.preview)

    return make


@pytest.mark.parametrize("name", WRITERS)
def test_a_table_has_the_same_statistics_in_any_format(name, tmp_path, profile):
    WRITERS[name](tmp_path / name)
    found, preview = profile(name, (tmp_path / name).read_bytes())
    (table,) = preview.tables
    assert [(c.name, c.type, c.missing, c.distinct, c.least, c.greatest) for c in table.columns] == [
        ("code", "text", 0, 3, None, None),
        ("street", "text", 0, 2, None, None),
        ("day", "date", 0, 3, "1998-01-20", "2024-03-15"),
        ("hours", "integer", 0, 3, 2, 11),
        ("cost", "number", 1, 2, 80.25, 120.5),
    ]
    assert found.columns == list(REPAIRS) and "Rue Hôtel" in found.text


def test_what_could_be_read_two_ways_gets_no_figure(profile):
    day, cost = profile("a.csv", 'day,cost\n01/02/2024,"1,250"\n03/04/2024,"2,500"\n')[1].tables[0].columns
    assert (day.type, day.least, cost.type) == ("date", None, "text")


def test_a_mark_for_no_value_counts_as_missing(profile):
    _, cost = profile("a.csv", "id,cost\n1,2.5\n2,n/a\n3,4.5\n")[1].tables[0].columns
    assert (cost.type, cost.missing, cost.mean) == ("number", 1, 3.5)


def test_a_table_with_no_header_keeps_its_first_row(profile):
    (table,) = profile("a.csv", "2024-01-01,3\n2024-01-02,4\n")[1].tables
    assert table.rows == 2 and [each.name for each in table.columns] == ["column_1", "column_2"]


def test_nested_records_keep_their_own_names(profile):
    document = {"town": "Nantes", "data": {"jobs": [{"id": 1, "crew": {"name": "north"}, "parts": ["clamp"]}]}}
    tables = profile("a.json", json.dumps(document))[1].tables
    assert {each.name: each.first for each in tables} == {
        "data.jobs": [["1", "north", '["clamp"]']],
        "document": [["Nantes"]],
    }


@pytest.mark.parametrize(
    ("name", "content", "format", "language", "word"),
    [
        ("a.txt", FRENCH.encode("cp1252"), "text", "fr", "fuite"),
        ("a.md", f"# Notes\n\n{ENGLISH}", "markdown", "en", "valve"),
        ("a.htm", f"<html><script>x=valve</script><p>{ENGLISH.replace('lv', '<b>lv</b>')}", "html", "en", "valve"),
        ("scan", pdf(ENGLISH), "pdf", "en", "valve"),
        ("a.docx", docx(FRENCH), "docx", "fr", "fuite"),
        ("a.odt", odt(FRENCH), "odt", "fr", "fuite"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 9 else "",
)
def test_a_document_has_its_language_and_top_words(name, content, format, language, word, profile):
    found, preview = profile(name, content)
    assert found.attributes == {"format": [format], "structure": ["unstructured"], "language": [language]}
    assert preview.words[0] == (word, 2) and not {"la", "the", "struck"} & dict(preview.words).keys()


def test_a_photo_has_its_size_date_and_place(profile):
    found, preview = profile("a.jpg", photo())
    place = {"latitude": 47.2, "longitude": -1.55}
    assert preview.facts == {"width": 400, "height": 800, "taken_at": "2024-01-20T08:30:00", "format": "jpeg", **place}
    assert found.attributes["month"] == ["2024-01"]


def test_a_network_model_is_counted(profile):
    model = (
        "[JUNCTIONS]\nJ1 0\nJ2 0\n[RESERVOIRS]\nR 9\n[PIPES]\nA R J1 500 99 99\nB J1 J2 250 99 99\n[OPTIONS]\nUnits LPS"
    )
    facts = profile("a.inp", model)[1].facts
    assert [facts[each] for each in ("junctions", "reservoirs", "pipes", "mains_km")] == [2, 1, 2, 0.75]


def vast_png():
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", struct.pack(">2I5B", 10**5, 10**5, 8, 2, 0, 0, 0)) + chunk(b"IDAT", b"")
    )


ENTITY = '<!DOCTYPE a [<!ENTITY e "ha">]>'
BAD = {
    "empty.csv": (lambda: b"", "empty"),
    "locked.pdf": (lambda: pdf(ENGLISH, "secret"), "encrypted"),
    "cut.pdf": (lambda: pdf(ENGLISH)[:200], "damaged"),
    "blank.pdf": (lambda: pdf(""), "no text"),
    "words.pdf": (lambda: ENGLISH, "its name says pdf"),
    "cut.jpg": (lambda: photo()[:-2000], "damaged"),
    "vast.png": (vast_png, "pixels"),
    "entity.xml": (lambda: f"{ENTITY}<a>&e;</a>", "entity"),
    "entity.docx": (lambda: docx("laugh &e;", ENTITY), "entity"),
    "bomb.docx": (lambda: zipped({"word/document.xml": bytes(30_000_000)}), "times its size"),
    "bomb.csv.gz": (lambda: gzip.compress(bytes(30_000_000)), "times its size"),
    "cut.json": (lambda: '[{"a": 1},\n{"a"', "line 2"),
    "cut.xlsx": (lambda: zipped({"xl/workbook.xml": "x"})[:-30], "damaged"),
    "plan.dwg": (lambda: bytes(range(256)), "does not read this format"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_file_that_cannot_be_parsed_has_the_reason(name, profile):
    content, reason = BAD[name]
    found, _ = profile(name, content())
    assert reason in found.problem and found.attributes["state"] == ["unparsed"]


def test_parsing_is_bounded_in_memory():
    with pytest.raises(InputError, match="GB of memory"):
        confinement.confined(partial(bytearray, confinement.MEMORY_BYTES))


@pytest.mark.slow
def test_parsing_is_bounded_in_time_and_the_next_file_is_read(monkeypatch):
    monkeypatch.setattr(confinement, "SECONDS", 1)
    with pytest.raises(InputError, match="more than 1 s"):
        confinement.confined(partial(time.sleep, 600))
    assert confinement.confined(partial(abs, -1)) == 1
