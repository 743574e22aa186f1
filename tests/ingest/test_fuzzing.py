"""Damaged CSV, workbooks, stamps and numbers give readings or a clear refusal. WAVES_TEST_SEEDS=0-500 tries more."""

import io
import math
import random
import re
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import waves
from tests.ingest.dialects import STAMPS, Dialect, save
from tests.seeds import seeds
from tests.sites import WORKS, ZONE, make_site, town_flows
from waves.database import open_duckdb
from waves.ingest.columns import Coded
from waves.ingest.numbers import read_numbers
from waves.ingest.parse import parse_export
from waves.ingest.times import read_stamps

CASES = sorted(Path(__file__).with_name("cases").glob("*.csv"))
PIECES = [
    *"\"',;\t|\n\r\0 .-+:/eE0159",
    "24:00",
    "\ufeff",
    "é",
    "−",
    "٣",
    "İ",
    "1e999",
    "9" * 30,
    "time",
    "F1",
    "Total",
    "\r\n",
]


def mutated(text, draw):
    for _ in range(draw.randint(1, 4)):
        start = draw.randrange(len(text) + 1)
        piece = draw.choice([draw.choice(PIECES), "", text[draw.randrange(len(text) + 1) :][:30]])
        text = text[:start] + piece + text[start + draw.choice([0, 0, 1, 1, 5, 1000]) :]
    return text


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return waves.load_site(make_site(tmp_path_factory.mktemp("site"), WORKS))


def check(content, site, db, folder):
    (folder / "export").write_bytes(content)
    try:
        export = parse_export(folder / "export", "export", site, db, folder)
    except waves.InputError as error:
        # That one stands for a library's error that the reader did not foresee.
        assert not error.cause.startswith("cannot be read"), content
    else:
        assert 0 <= export.bad_rows <= export.rows, content
        assert all(line > 0 and cause for line, cause in export.problems), content


@pytest.mark.parametrize("seed", seeds(3))
def test_damaged_text(site, tmp_path, seed):
    draw = random.Random(seed)
    with open_duckdb(tmp_path / "spill") as db:
        for case in CASES:
            text = mutated(case.read_text("latin-1"), draw)
            check(text.encode(draw.choice(["utf-8", "utf-8", "latin-1", "utf-16"]), "replace"), site, db, tmp_path)


@pytest.mark.parametrize("seed", seeds(1))
def test_damaged_workbooks(site, tmp_path, seed):
    draw = random.Random(seed)
    whole = save(town_flows(last="2024-01-01")[:3], dict.fromkeys(("F1", "F2"), "m3/h"), Dialect(format="xlsx"), draw)
    with open_duckdb(tmp_path / "spill") as db, zipfile.ZipFile(io.BytesIO(whole)) as book:
        for _ in range(30):
            spoilt = draw.choice(
                [name for name in book.namelist() if re.search("sheet1|workbook|Strings|styles", name)]
            )
            with zipfile.ZipFile(content := io.BytesIO(), "w") as copy:
                for name in book.namelist():
                    copy.writestr(name, mutated(book.read(name).decode(), draw) if name == spoilt else book.read(name))
            check(content.getvalue(), site, db, tmp_path)
            place = draw.randrange(len(whole))
            check(whole[:place] + draw.randbytes(2) + whole[place + 2 :], site, db, tmp_path)


@pytest.mark.parametrize("seed", seeds(3))
def test_a_stamp_is_read_alike_whatever_stands_beside_it(site, seed):
    draw, at = random.Random(seed), pd.Timestamp("2024-10-27 03:04:05", tz=ZONE)
    texts = [mutated(str(spell(at)), draw) for spell in STAMPS.values() for _ in range(10)]

    def read(some):
        column = Coded.of(pa.array(some))
        stamps = read_stamps(column, np.arange(len(some)), site.calendar.zone, site.calendar, "dmy", None)
        return np.where(stamps.problem, -stamps.problem, stamps.early)[column.codes].tolist()

    assert read(texts) == [read([text])[0] for text in texts]


@pytest.mark.parametrize("seed", seeds(3))
def test_a_number_is_what_python_reads_or_is_bad(seed):
    draw = random.Random(seed)
    texts = [mutated(draw.choice(["12.5", "-1,011.25", "1e-3", "1 000", ".5", "NaN"]), draw) for _ in range(2000)]
    numbers = read_numbers(pa.array(texts), np.arange(len(texts)), ".")
    for text, value, bad in zip(texts, numbers.values, numbers.bad, strict=True):
        plain = re.sub(r"[\s']", "", text).replace("−", "-")
        meanings = set()
        for spelling in (plain.replace(",", ""), plain.replace(",", ".")):
            with suppress(ValueError):
                meanings.add(float(spelling))
        assert math.isnan(value) or (value in meanings and not bad), text
        if re.fullmatch(r"-?[0-9]{1,3}(\.[0-9]+)?", text) and float(text) > -999:
            assert value == float(text)
