"""Readings that the adapter writes are an export like any other."""

from dataclasses import replace

import pytest

import waves
from tests.sites import make_site
from waves.adapter import FORMS, write_table
from waves.forms import Form
from waves.ingest import read_export
from waves.ingest.listing import plain_readings

SENSORS = """
[sensors]
"=F1" = { measures = "flow", unit = "L/s" }
"-T <é&>" = { measures = "temperature", unit = "degC" }
"P;1" = { measures = "pressure", unit = "m" }
"""
EXPORT = """sensor,time,value,quality
=F1,2024-10-27T02:30:00+02:00,0.1,good
=F1,2024-10-27T02:30:00+01:00,1e-9,estimated
-T <é&>,2024-10-27T02:30:00+01:00,-1.234,suspect
P;1,2024-10-27T04:00:00.25+01:00,30,good
"""
CASES = {name: FORMS[name] for name in ("csv", "tsv", "xlsx", "json", "jsonl", "xml", "parquet")} | {
    "french.csv": Form("csv", ";", ",", "cp1252"),
    "unicode.txt": Form("csv", "\t", ",", "utf-16"),
}


def read(site, path):
    with read_export(site, path) as preview:
        assert (preview.export.problems, preview.unknown_tags) == ([], [])
        return plain_readings(preview).read_all(), preview.export.form


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = make_site(tmp_path_factory.mktemp("round"), SENSORS)
    (folder / "a.csv").write_text(EXPORT, encoding="utf-8")
    site = waves.load_site(folder)
    rows, _ = read(site, folder / "a.csv")
    assert len(rows) == 4
    return site, rows


@pytest.mark.parametrize("name", CASES)
def test_readings_come_back_in_their_form(original, tmp_path, name):
    site, rows = original
    with (path := tmp_path / f"b.{name}").open("wb") as file:
        write_table(rows.to_reader(), CASES[name], file, site.calendar.zone)
    found, form = read(site, path)
    assert found.to_pylist() == rows.to_pylist()
    assert replace(form, encoding=form.encoding) == CASES[name]
