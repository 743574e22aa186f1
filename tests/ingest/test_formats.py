"""JSON, JSON Lines, XML, Parquet and archives. WAVES_TEST_SEEDS=0-500 fuzzes for longer."""

import gzip
import io
import json
import random
import zipfile
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.seeds import seeds
from tests.sites import WORKS, make_site
from waves import load_site
from waves.errors import InputError
from waves.ingest import read_export
from waves.ingest.formats import archives, grid, json_lines, open_sheets

A, B = "2024-01-15T00:00:00+01:00", "2024-01-15T01:00:00+01:00"
S, T = 1705273200, 1705276800
READINGS = [("F1", S, 12.5), ("F1", T, 1.125), ("P1", S, 4.1), ("P1", T, 4.0)]
LONG = [{"sensor": sensor, "time": A if time == S else B, "value": value} for sensor, time, value in READINGS]
WIDE = [{"time": A, "F1": 12.5, "P1": 4.1}, {"time": B, "F1": 1.125, "P1": 4}]
SERIES = {"F1": [(A, 12.5), (B, 1.125)], "P1": [(A, 4.1), (B, 4)]}
FRAME = pd.DataFrame(WIDE).assign(time=lambda table: pd.to_datetime(table["time"]))
CSV = pd.DataFrame(LONG).to_csv(index=False).encode()


def points(sensor, time="time", value="value"):
    return [{time: stamp, value: number} for stamp, number in SERIES[sensor]]


def each(template, rows=LONG):
    return "\n".join(template.format(**row) for row in rows)


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def parquet(table, **options):
    pq.write_table(table if isinstance(table, pa.Table) else pa.table(table), buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return buffer.getvalue()


def gzipped(content):
    return gzip.compress(content, mtime=0)


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


JSON = {
    "list": LONG,
    "wrapper": {"status": "success", "timestamp": "2024-02-01T06:00:00Z", "count": 4, "offset": 0, "data": LONG},
    "links": {"meta": {"date": "2024-02-01", "total": 4}, "links": [{"rel": "next"}], "result": {"items": LONG}},
    "request": {"dates": [A, B], "sensors": ["F1", "F2", "P1"], "readings": LONG},
    "wide under a name": {"id": 7, "name": "North", "rows": WIDE},
    "values": [{"ts": row["time"], "values": {"F1": row["F1"], "P1": row["P1"]}} for row in WIDE],
    "objects": [{"time": row["time"], **{name: {"value": row[name], "q": "ok"} for name in SERIES}} for row in WIDE],
    "tags": [{"tags": {"sensor": r["sensor"]}, "fields": {"value": r["value"]}, "time": r["time"]} for r in LONG],
    "sensor object": [{**row, "sensor": {"id": row["sensor"], "installed": "2020-01-01"}} for row in LONG],
    "parent first": [{"id": name, "status": "installed", "readings": points(name)} for name in SERIES],
    "parent last": {"id": "x", "sensors": [{"data": points(name), "code": name, "dn": 150} for name in SERIES]},
    "parent's meta": [{"meta": {"sensor": name}, "data": points(name, "t", "v")} for name in SERIES],
    "parent's time": [{"readings": [{"tag": n, "value": row[n]} for n in SERIES], "time": row["time"]} for row in WIDE],
    "day and hour": {"date": "2024-01-15", "rows": [{**row, "time": row["time"][11:16]} for row in WIDE]},
    "day's total": [{"id": n, "date": "2024-01-15", "value": 99, "data": points(n)} for n in SERIES],
    "alarms": [{**row, "alarms": [{"code": 3}]} for row in LONG],
    "wide with alarms": [{**row, "alarms": [{"time": A, "text": "low"}]} for row in WIDE],
    "by sensor": {name: points(name, "t", "v") for name in SERIES},
    "by sensor, deeper": {"North": {name: {"history": points(name, "x", "avg")} for name in SERIES}},
    "by measure": [{"meter": "F1", "data": points("F1", value="flow")}, {"meter": "P1", "data": points("P1")}],
    "by time": {row["time"]: {name: row[name] for name in SERIES} for row in WIDE},
    "by time, lists": {row["time"]: [{"sensor": name, "value": row[name]} for name in SERIES] for row in WIDE},
    "by both": {"date": "2024-02-01", "data": {name: dict(SERIES[name]) for name in SERIES}},
    "pairs": SERIES,
    "value first": [{"target": n, "datapoints": [[SERIES[n][0][1], S], [SERIES[n][1][1], T]]} for n in SERIES],
    "triples": READINGS,
    "header row": [list(WIDE[0]), *(list(row.values()) for row in WIDE)],
    "columns": {"data": [list(row.values()) for row in WIDE], "columns": list(WIDE[0])},
    "typed columns": {"columns": [{"name": name, "type": "x"} for name in LONG[0]], "rows": READINGS},
    "column arrays": {"hourly": {"time": [A, B], "F1": [12.5, 1.125], "P1": [4.1, 4]}},
    "arrays by sensor": {name: {"timestamps": [S, T], "values": [v for _, v in SERIES[name]]} for name in SERIES},
    "shared times": {"labels": [A, B], "series": [{"name": n, "data": [v for _, v in SERIES[n]]} for n in SERIES]},
    "late fields": [
        {"time": A, "F1": 12.5},
        {"time": B, "F1": 1.125},
        *({"time": t, "P1": v} for t, v in SERIES["P1"]),
    ],
    "no first value": [{"sensor": "F2", "time": A}, *LONG],
    "text and numbers": [{**row, "value": "12,5" if row["value"] == 12.5 else row["value"]} for row in LONG],
}
XML = {
    "text": each('<reading sensor="{sensor}" time="{time}">{value}</reading>'),
    "children": each("<m><tag><![CDATA[{sensor}]]></tag><!-- --><time>{time}</time><value> {value} </value></m>"),
    "prefixes": each('<w:r xmlns:w="urn:w" w:id="{sensor}"><w:t>{time}</w:t><w:v>{value}</w:v></w:r>'),
    "named by sensor": each('<{sensor} time="{time}">{value}</{sensor}>'),
    "one in each parent": each('<sensor id="{sensor}"><reading time="{time}">{value}</reading></sensor>'),
    "wide": each("<row><time>{time}</time><F1>{F1}</F1><P1>{P1}</P1><F2/></row>", WIDE),
    "wide with units": each('<row time="{time}"><F1 unit="m3/h">{F1}</F1><P1>{P1}</P1></row>', WIDE),
    "parent's time": each('<at time="{time}"><v id="F1">{F1}</v><v id="P1">{P1}</v></at>', WIDE),
    "named fields": each('<row><f name="time">{time}</f><f name="F1">{F1}</f><f name="P1">{P1}</f></row>', WIDE),
    "parent last": "".join(
        "<sensor><data>" + each('<p t="{time}">{value}</p>', points(name)) + f"</data><name>{name}</name></sensor>"
        for name in SERIES
    ),
}
TIMES = pd.to_datetime([row["time"] for row in LONG])
VALUES = [row["value"] for row in LONG]
SENSORS = [row["sensor"] for row in LONG]
FILES = {
    **{f"json: {name}": json.dumps(value, indent=len(name) % 2 or None) for name, value in JSON.items()},
    **{f"xml: {name}": f'<export generated="2024-02-01">\n{body}\n</export>' for name, body in XML.items()},
    **{f"json: {o}": FRAME.to_json(orient=o, date_format="iso") for o in ("split", "index", "columns")},
    **{
        f"json: {orient} by time": FRAME.set_index("time").to_json(orient=orient, date_format="iso")
        for orient in ("split", "columns", "table")
    },
    "json: table": FRAME.to_json(orient="table"),
    "json: several documents": "// Sent on Monday\n" + "\n".join(json.dumps(row, indent=1) for row in LONG),
    "json: UTF-16": json.dumps([*LONG, {**LONG[0], "sensor": "F2", "value": float("nan")}]).encode("utf-16"),
    "jsonl: long": "\ufeff" + as_lines(LONG).replace("\n", "\r\n\r\n"),
    "jsonl: wide": as_lines([{**row, "F2": float("nan")} for row in WIDE]),
    "jsonl: rows": as_lines([list(LONG[0]), *READINGS]),
    "jsonl: nested": as_lines(JSON["parent first"]),
    "jsonl: epochs": as_lines({"id": sensor, "t": time * 10**9, "v": value} for sensor, time, value in READINGS),
    "xml: pandas": FRAME.to_xml(parser="etree"),
    "xml: pandas by time": FRAME.set_index("time").rename_axis(None).to_xml(parser="etree"),
    "xml: UTF-16": f'<?xml version="1.0" encoding="UTF-16"?><a>{XML["text"]}</a>'.encode("utf-16"),
    "xml: wrongly declared": f'\n<?xml version="1.0" encoding="UTF-16"?><é>{XML["text"]}</é>',
    "xml: Shift JIS": f'<?xml version="1.0" encoding="Shift_JIS"?><水道>{XML["text"]}</水道>'.encode("shift_jis"),
    "xml: references": '<!DOCTYPE a SYSTEM "a.dtd"><a b="&amp;">' + XML["text"].replace("F1", "&#70;1") + "</a>",
    "parquet: pandas": parquet(FRAME.set_axis([7, 3]).astype({"P1": "float32"})),
    "parquet: by time": parquet(FRAME.set_index("time").rename_axis(None)),
    "parquet: coded": parquet(
        {"tag": pd.Categorical(SENSORS), "t": TIMES.as_unit("ns"), "v": [Decimal(f"{v:.3f}") for v in VALUES]},
        row_group_size=3,
    ),
    "parquet: local": parquet({"tag": SENSORS, "date": TIMES.date, "hour": TIMES.time, "value": VALUES}),
    "parquet: naive": parquet({"tag": SENSORS, "time": TIMES.tz_localize(None), "value": VALUES}),
    "parquet: Spark": parquet({"tag": SENSORS, "time": TIMES, "value": VALUES}, flavor="spark"),
    "parquet: struct": parquet(pa.Table.from_pylist(JSON["values"])),
    "csv: gzip of two members": gzipped(CSV[:50]) + gzipped(CSV[50:]),
    "csv: title like XML": b"<Export>\n" + CSV,
    "json: gzip": gzipped(json.dumps(LONG).encode()),
    "jsonl: zip": zipped(
        {
            "__MACOSX/._a.json": '{"',
            "README.md": "<p>F1 is the inlet",
            "notes.txt": "Sent by the control room",
            "manifest.json": '{"files": 2, "names": ["a", "b"]}',
            "logo": b"\x89PNG\r\n",
            "../../a.json.gz": gzipped(json.dumps(LONG[:1]).encode()),
            "2024/inner.zip": zipped({"b.jsonl": as_lines(LONG[1:3])}),
            "2024/c.xlsx": workbook([list(LONG[3]), list(LONG[3].values())]),
        }
    ),
}


@pytest.fixture
def read(tmp_path):
    site = load_site(make_site(tmp_path, WORKS))

    def read(content):
        (path := tmp_path / "delivered").write_bytes(content.encode() if isinstance(content, str) else content)
        with read_export(site, path) as preview:
            rows = preview.db.sql("SELECT sensor, time // 1000000, value FROM readings ORDER BY ALL").fetchall()
            return [(sensor.upper(), *rest) for sensor, *rest in rows], preview

    return read


@pytest.mark.parametrize("name", FILES)
def test_each_shape_gives_the_same_readings(read, name):
    readings, preview = read(FILES[name])
    assert (readings, preview.export.problems, preview.unknown_tags) == (READINGS, [], [])
    assert preview.export.form.format == name.partition(":")[0]


@pytest.mark.parametrize(
    "document",
    [
        {"data": [{"time": A, "value": 1}], "sensor": "F1", "uom": "L/s"},
        {"unit": "m3/h", "F1": [{"time": A, "value": 1, "uom": "L/s"}]},
        {"sensors": [{"id": "F1", "unit": "L/s"}], "readings": [{"sensor": "F1", "time": A, "value": 1}]},
        {"hourly_units": {"time": "iso8601", "F1": "L/s"}, "hourly": {"time": [A], "F1": [1]}},
        {"columns": [{"name": "time"}, {"name": "F1", "unit": "L/s"}], "rows": [[A, 1]]},
        [{"time": A, "F1": {"value": 1, "unit": "L/s"}}],
        [{"time": A, "sensor": {"id": "F1", "unit": "L/s"}, "value": 1}],
        [{"time": A, "sensor": "F1", "value": {"amount": 1, "unit": "L/s"}}],
        {"F1": [[A, 1, "L/s"]]},
        f'<a><sensor id="F1"><unit code="L/s"/><reading time="{A}">1</reading></sensor></a>',
        f'<a><r sensor="F1" time="{A}"><value unit="L/s">1</value></r></a>',
    ],
    ids=range(11),
)
def test_a_unit_is_found_wherever_it_stands(read, document):
    readings, preview = read(document if isinstance(document, str) else json.dumps(document))
    assert (readings, preview.export.problems) == ([("F1", S, pytest.approx(3.6))], [])


def test_a_parent_never_overrules_a_record(read):
    records = [
        {"sensor": "F9", "time": A, "value": 1},
        {"sensor": "P1", "time": A, "value": 4},
        {"sensor": "P1", "value": 5},
    ]
    readings, preview = read(json.dumps({"inlet": "F1", "time": B, "data": records}))
    assert (readings, preview.unknown_tags, preview.export.bad_rows) == ([("P1", S, 4)], ["F9"], 1)


def test_a_record_with_no_sensor_is_not_given_to_the_one_that_names_the_file(tmp_path):
    (path := tmp_path / "F2.json").write_text(json.dumps([{"time": A, "value": 1}, *LONG]))
    with read_export(load_site(make_site(tmp_path, WORKS)), path) as preview:
        assert (preview.export.readings, preview.export.bad_rows) == (4, 1)


def test_a_bad_record_is_set_aside_with_its_line(read):
    bad = {**LONG[0], "sensor": "F2", "value": "high"}
    records = [*LONG[:2], bad, *LONG[2:]]
    files = {
        3: as_lines(records),
        12: json.dumps(records, indent=1),
        4: "<a>\n" + each('<r sensor="{sensor}" time="{time}">{value}</r>', records) + "</a>",
        5: parquet(
            pa.Table.from_pylist([{**row, "value": str(row["value"]) + "0" * (row != bad)} for row in [*LONG, bad]])
        ),
    }
    for line, content in files.items():
        readings, preview = read(content)
        assert readings == READINGS
        assert [(n, '"high"' in cause) for n, cause in preview.export.problems] == [(line, True)]


def test_json_lines_keeps_the_lines_around_bad_ones(read):
    lines = as_lines(LONG).splitlines()
    readings, preview = read("\n".join([lines[0][:30], *lines[:2], "", "oops", "[" * 5000, *lines[2:], lines[0][:-1]]))
    assert (readings, [line for line, _ in preview.export.problems]) == (READINGS, [1, 5, 6, 9])


@pytest.mark.parametrize("shape", ["parent last", "column arrays", "by time", "lines", "xml"])
def test_a_document_larger_than_memory_holds_loses_nothing(read, monkeypatch, shape):
    monkeypatch.setattr(grid, "_HELD_BYTES", 100_000)
    monkeypatch.setattr(json_lines, "_CHUNK", 20_000)
    times = [S + 10 * n for n in range(1200)]
    records = [{"time": time, "F1": n / 8} for n, time in enumerate(times)]
    records[-1]["P1"] = 4
    columns = {name: [record.get(name) for record in records] for name in records[-1]}
    pairs = list(zip(times, columns["F1"], strict=True))
    content = {
        "parent last": json.dumps([{"data": pairs, "id": "F1"}, {"data": [[times[-1], 4]], "id": "P1"}]),
        "column arrays": json.dumps(columns, indent=1),
        "by time": pd.DataFrame(columns).set_index("time").to_json(orient="index"),
        "lines": as_lines(records),
        "xml": pd.DataFrame(columns).to_xml(parser="etree"),
    }[shape]
    readings, preview = read(content)
    assert readings == [*(("F1", *pair) for pair in pairs), ("P1", times[-1], 4)]
    assert (preview.export.problems, preview.unknown_tags) == ([], [])


def encrypted():
    content = bytearray(zipped({"a.csv": CSV}))
    content[content.index(b"PK\x01\x02") + 8] |= 1
    return bytes(content)


REFUSED = {
    "line 9: the JSON is cut short": lambda: "\n".join(json.dumps(LONG, indent=1).splitlines()[:9])[:-9],
    "line 2: not valid JSON": lambda: '[\n{"time": 1 "value": 2}]',
    "line 3: the XML is cut short": lambda: "<a>\n<r/>\n<r ti",
    "line 2: not valid XML: mismatched tag": lambda: "<a>\n</b>",
    "the JSON holds no readings": lambda: "[]",
    'has an entity, "x"': lambda: '<!DOCTYPE a [<!ENTITY x SYSTEM "site.toml">]><a>&x;</a>',
    'has an entity, "y"': lambda: '<!DOCTYPE a SYSTEM "a.dtd"><a>&y;</a>',
    'encoding "hex" is not known': lambda: b'<?xml version="1.0" encoding="hex"?><a>\xe9</a>',
    "HTML": lambda: '<?xml version="1.0"?>\n<!-- down --><html><body/></html>',
    "line 1: it is nested more than 64 deep": lambda: "[" * 100_000,
    "line 65: it is nested more than 64 deep": lambda: "<a>\n" * 100,
    "line 1: a value is longer than": lambda: json.dumps(["x" * 1_100_000]),
    "line 2: a value is longer than": lambda: f'<a>\n<b c="{"x" * 1_500_000}"/></a>',
    "more than 2,000 columns": lambda: json.dumps([{"time": A, **{f"S{n}": 1 for n in range(2000)}}]),
    '"F1" has 5 values and "time" has 2': lambda: json.dumps({"time": [A, B], "F1": [1, 2, 3, 4, 5]}),
    "have no names": lambda: json.dumps([[A, 1, 2]]),
    'the list "values" has no times': lambda: json.dumps({"sensor": "F1", "start": A, "values": [1, 2]}),
    "Parquet file is damaged": lambda: FILES["parquet: pandas"][:-20],
    "holds lists": lambda: parquet(pa.Table.from_pylist(JSON["parent first"])),
    "gzip file is damaged": lambda: gzipped(CSV)[:-4],
    "zip archive or the workbook is damaged": lambda: zipped({"a.csv": CSV})[:-30],
    'in "b.json", the JSON is cut short': lambda: zipped({"a.csv": CSV, "b.json": '[{"time"'}),
    "holds no export": lambda: zipped({"README": "Nothing today"}),
    "encrypted": encrypted,
    "compressed with bzip2": lambda: zipped({"a.csv": CSV}, zipfile.ZIP_BZIP2),
    "nested more than 3 deep": lambda: gzipped(zipped({"a": gzipped(gzipped(CSV))})),
    "more than 1,000 times its size": lambda: gzipped(gzipped(b"time,F1\n" * 3_000_000)),
    "1,000 times its size": lambda: zipped({"a.csv": b"0" * 21_000_000}),
    "more than 10,000 files": lambda: zipped(dict.fromkeys(map(str, range(10_001)), "1"), zipfile.ZIP_STORED),
    "a PDF document": lambda: "%PDF-1.7\n",
    "a 7z archive": lambda: b"7z\xbc\xaf\x27\x1c",
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusal(read, message):
    with pytest.raises(InputError, match=message):
        read(REFUSED[message]())


def test_a_constant_export_is_no_bomb_but_has_a_size_limit(tmp_path, monkeypatch):
    (path := tmp_path / "constant").write_bytes(gzipped(b"time,F1\n" + b"2024-01-15 00:00,0\n" * 1_200_000))
    assert [sheet.head[0].cells for sheet in open_sheets(path, tmp_path)] == [["time", "F1"]]
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 10**6)
    with pytest.raises(InputError, match="unpacks to more than"):
        open_sheets(path, tmp_path)


KEYS = ["time", "t", "v", "value", "values", "sensor", "id", "name", "unit", "units", "F1", "P1", "columns", "data"]
KEYS += ["index", "date", "quality", "timezone", "0", "1", A, str(S), "", "\ud800", "\x00"]
SCALARS = [None, True, 0, 1.5, -1e308, 10**400, float("inf"), S, S * 1000, A, B, "08:00", "1,5", "L/s", *KEYS]


def odd_value(rng, depth=0):
    if depth > 4 or rng.random() < 0.15 * depth:
        return rng.choice(SCALARS)
    values = [odd_value(rng, depth + 1) for _ in range(rng.randrange(5))]
    return rng.choice([values, values[:1] * 3, *[{rng.choice(KEYS): value for value in values}] * 3])


def odd_xml(rng, depth=0):
    tag, *keys = rng.sample(KEYS[:18], rng.randint(1, 4))
    attributes = "".join(f' {key}="{rng.choice(SCALARS[:-2])}"' for key in keys)
    inside = [odd_xml(rng, depth + 1) for _ in range(rng.randrange(4 - depth))]
    return f"<{tag}{attributes}>{''.join(inside) or rng.choice(SCALARS[:-2])}</{tag}>"


def mutated(rng, content):
    data = bytearray(content.encode() if isinstance(content, str) else content)
    for _ in range(rng.randint(1, 3)):
        at, other = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        edits = [rng.randbytes(1), rng.randbytes(1), b"", data[other : other + 20], bytes([rng.choice(b'{}[]<>",:\n')])]
        data[at : at + rng.choice([0, 1, 1, 1, 1, 8, len(data)])] = rng.choice(edits)
    return bytes(data)


@pytest.mark.parametrize("seed", seeds(1))
def test_fuzzed_files_are_read_or_refused_cleanly(read, seed):
    rng = random.Random(seed)
    files = [json.dumps(odd_value(rng), indent=rng.choice([None, 1])) for _ in range(6)]
    files += [as_lines(odd_value(rng, 2) for _ in range(4)) for _ in range(2)] + [odd_xml(rng) for _ in range(4)]
    for format in ("json:", "jsonl:", "xml:", "parquet:", "csv:", "jsonl: zip"):
        samples = [content for name, content in FILES.items() if name.startswith(format)]
        files += [mutated(rng, rng.choice(samples)) for _ in range(3)]
    for content in files:
        try:
            readings, preview = read(content)
        except InputError as error:
            # That message is the last resort, for an error that no reader foresaw.
            assert "cannot be read" not in str(error), content
            assert str(error).encode()
        else:
            assert len(readings) <= preview.export.readings
