import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import waves
from streaming import messages
from streaming.messages import parse_messages
from streaming.messages.uniform import FEWEST
from tests.manual import examples
from tests.sites import make_site
from waves.lake.archive import SCHEMA

SENSORS = """
[sensors]
F1 = { measures = "flow", unit = "m3/h", aliases = ["L7 flow", "101"] }
F2 = { measures = "flow", unit = "m3/h" }
P1 = { measures = "pressure", unit = "bar", aliases = ["L7 pressure"] }
"Débit Île" = { measures = "flow", unit = "L/s" }
"""
STAMP = "2024-01-15T03:00:00Z"


def at(text):
    return pd.Timestamp(text).value // 1000


THREE, ARRIVED = at(STAMP), at("2024-01-15T04:00:00Z")
HALF_PAST = at("2024-01-15T03:30:00Z")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return waves.load_site(make_site(tmp_path_factory.mktemp("site"), SENSORS))


def encoded(message):
    if isinstance(message, dict | list):
        message = json.dumps(message)
    return message.encode() if isinstance(message, str) else message


def parse(site, values, keys=None, arrived=ARRIVED):
    keys = [encoded(key) for key in keys or [None] * len(values)]
    parsed = parse_messages(site, list(map(encoded, values)), keys, np.zeros(len(values), np.int64) + arrived)
    assert parsed.readings.schema == SCHEMA
    parsed.readings.validate(full=True)
    return [tuple(row.values()) for row in parsed.readings.to_pylist()], parsed.refused


def read(site, message, key=None, arrived=ARRIVED):
    """Alone, and among enough like it to be read at once."""
    rows, refused = parse(site, [message], [key], arrived)
    many = parse(site, [message] * FEWEST, [key] * FEWEST, arrived)
    assert many == (rows * FEWEST, [(n, reason) for n in range(FEWEST) for _, reason in refused])
    return [row[:-1] for row in rows], refused[0][1] if refused else None


def reading(tag="F1", unit="", time=THREE, value=12.5, quality=0):
    return tag, unit, time, value, quality


def record(**fields):
    return {"sensor": "F1", "time": STAMP, "value": 12.5} | fields


@pytest.mark.parametrize(
    "message",
    [
        record(),
        [record()],
        json.dumps(record(), indent=2),
        "\ufeff" + json.dumps(record()) + "\r\n\0",
        json.dumps(record()).encode("utf-16"),
        *(record(time=each) for each in (1705287600, 1705287600000, "1705287600.0", "2024-01-15 04:00")),
        *(record(time=each) for each in ("2024-01-15T04:00:00+01:00", "15/01/2024 04:00", "1/15/2024 4:00 AM")),
        '{"sensor": "F1", "time": 1.7052876E9, "value": 1.25e1}',
        *(record(value=each) for each in ("12.5", "12,5", " +12.50 ")),
        record(unit=None, quality="Good", battery=3.6, location={"lat": 48.1}, id="77f3", name="North inlet"),
        record(time="2024-01-15 03:00", tz="UTC"),
        record(time="2024-01-14 22:00", timezone="America/New_York"),
        record(type="reading"),
        {"tag": "F1", "ts": STAMP, "val": 12.5},
        {"deviceId": "F1", "timestamp": STAMP, "flow": 12.5, "rssi": -80},
        {"id": "F1", "t": 1705287600, "v": 12.5},
        {"capteur": "F1", "date": "15/01/2024", "heure": "04:00", "valeur": "12,5"},
        {"sensor": "F1", "measured_at": 1705287600, "value": 12.5},
        {"sensor": "F1", "time_utc": "2024-01-15 03:00", "value": 12.5},
        {"device": "gateway", "name": "F1", "time": STAMP, "value": 12.5},
        {"time": STAMP, "F1": 12.5, "firmware": "v2"},
        {"ts": 1705287600000, "values": {"F1": 12.5}},
        {"F1": {"time": STAMP, "value": 12.5}},
        {"F1": {STAMP: 12.5}},
        {"sensor": "F1", "time": "2024-01-15T03:59:00Z", "readings": [{"ts": STAMP, "value": 12.5}]},
        {"sensor": "F1", "values": [[1705287600, 12.5]]},
        {"fields": {"value": 12.5}, "name": "water", "tags": {"sensor": "F1"}, "timestamp": 1705287600},
        f"F1,{STAMP},12.5",
        f'"F1", "{STAMP}", "12,5"\r\n',
        f"{STAMP},F1,12.5\n",
        "F1\t1705287600\t12.5",
        "F1;15/01/2024;04:00;12,5;",
        f"sensor,time,value\nF1,{STAMP},12.5",
        "\ufeffsep=;\r\n# Logger 7\r\nValeur;Horodatage;Capteur\r\n12,5;15/01/2024 04:00;F1\r\n;;\r\n",
        f"time,F1,F2\n{STAMP},12.5,",
    ],
    ids=str,
)
def test_the_same_reading_in_many_forms(site, message):
    assert read(site, message) == ([reading()], None)
    assert read(site, message, key="gateway") == ([reading()], None)


@pytest.mark.parametrize(
    ("message", "key", "expected"),
    [
        (record(unit="L/s", quality="estimated"), None, [reading(unit="L/s", quality=1)]),
        (record(valid=False), None, [reading(quality=2)]),
        (record(sensor="Débit Île"), None, [reading("Débit Île")]),
        (record(sensor="X9", unit="furlongs"), None, [reading("X9", "furlongs")]),
        (record(sensor=101), None, [reading("101")]),
        (record(time="2024-01-15T03:00:00.123456Z"), None, [reading(time=THREE + 123_000)]),
        (record(time="2024-01-15T04:05:00Z"), None, [reading(time=ARRIVED + 300_000_000)]),
        (f"F1,{STAMP},12.5,L/s,bad", None, [reading(unit="L/s", quality=2)]),
        (f"F1,{STAMP},12.5,bad\0", None, [reading(quality=2)]),
        ("2024-01-15,04:00,12.5", "F1", [reading()]),
        (f"F1,{STAMP},12.5,bad", None, [reading(quality=2)]),
        (f"P1,{STAMP},12.5,m", None, [reading("P1", "m")]),
        (f"F1;{STAMP};1,250", None, [reading(value=1.25)]),
        (f"F1;{STAMP};1.250,5", None, [reading(value=1250.5)]),
        (f"sensor,time,value (L/s)\nF1,{STAMP},12.5", None, [reading(unit="L/s")]),
        ({"sensor": "F1", "value": 12.5}, None, [reading(time=ARRIVED)]),
        ({"time": STAMP, "value": 12.5}, "F1", [reading()]),
        *((f"{STAMP},12.5", key, [reading()]) for key in ("north/F1", "F1/flow", "north/F1/data")),
        (f"{STAMP},12.5", "F1/battery", [reading("F1 battery")]),
        (f"{STAMP},12.5", "L7/pressure", [reading("L7 pressure")]),
        (record(sensor=""), "F1", [reading()]),
        (f"{STAMP},12.5", "F1", [reading()]),
        *((each, "F1", [reading(time=ARRIVED)]) for each in ("12.5", "12,5", '"12.5"', "F1,12.5", {"flow": 12.5})),
        (
            {"ts": STAMP, "flow_l_s": 12.5, "pressure": 3},
            "L7",
            [reading("L7 flow", "l/s"), reading("L7 pressure", value=3)],
        ),
        ({"time": STAMP, "F1": 12.5, "F1_quality": "bad", "X9": 1}, "gw", [reading(quality=2), reading("X9", value=1)]),
        (record(parameter="battery"), None, [reading("F1 battery")]),
        (record(parameter="pressure"), None, [reading("F1 pressure")]),
        ([record(time=HALF_PAST), record(sensor="F2")], None, [reading("F2"), reading(time=HALF_PAST)]),
        (f"{json.dumps(record())}\n\n{json.dumps(record(sensor='F2'))}\n", None, [reading(), reading("F2")]),
        *((each, None, []) for each in (None, b"", "[]", record(value=None), record(value=-9999), f"F1,{STAMP},")),
    ],
    ids=str,
)
def test_what_a_message_says_or_leaves_out(site, message, key, expected):
    assert read(site, message, key) == (expected, None)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        *((record(value=each), "is not a number") for each in (float("nan"), float("inf"), "NaN", 1e300, True, "ERR")),
        (f"F1,{STAMP},1e999", "is not a number"),
        (f"F1,{STAMP},{'1' * 20}.{'0' * 300}", "is not a number"),
        (record(value="1,250"), "decimals or for thousands"),
        (record(time="yesterday"), '"yesterday" is not a date'),
        (record(time=0), '"0" is not a date'),
        (record(time="1970-01-01T00:00:07Z"), "is not between 2000-01-02 and 2068-12-31"),
        (record(time="2023-03-26 02:30"), "the clocks skip it"),
        (record(time="03/01/2024 04:00"), "Set date_order"),
        (record(time="2024-01-15T04:05:01Z"), "more than 5 min after the message arrived"),
        (record(tz="Mars/Olympus"), "time zone that is not known"),
        (record(unit="bar"), '"bar" is not a unit of flow'),
        (record(sensor="F1 (bar)"), '"bar" is not a unit of flow'),
        (record(sensor="F" * 300), "longer than 200"),
        (record(sensor="F\ud800"), "not plain text"),
        (f"Débit Île,{STAMP},1".encode("cp1252"), "Send it in UTF-8"),
        ({"time": STAMP, "value": 1}, "no sensor is named"),
        ({"sensor": "F1", "time": STAMP, "battery": 3.6}, "no reading is found"),
        ({"sensor": "F1", "pressure": 3}, "no reading is found"),
        ("{}", "no reading is found"),
        ('{"sensor": "F1", "value": 12.', "the JSON is broken at column 29"),
        ("[" * 100_000, "nested more than"),
        ("[" * 20 + "]" * 20, "nested more than"),
        (" " * 1_000_001, "more than 1,000,000 bytes"),
        ("1\n" * 50_001, "more than 50,000 lines"),
        ("[" + "1," * 200_001 + "1]", "more than 200,000 fields"),
        ("F1,1705287600", "has no value"),
        (f"X9,{STAMP},12,5", "decimal commas"),
        (f"{STAMP},12.5,13.5", "stands where the sensor should"),
        ('F1,"12', "quote"),
    ],
    ids=lambda each: str(each)[:70],
)
def test_a_refusal_names_line_and_cause(site, message, cause):
    rows, reason = read(site, message)
    assert not rows
    assert reason.startswith("line 1: ")
    assert cause in reason


@pytest.mark.parametrize(
    ("message", "place"),
    [
        (f"sensor,time,value\nF2,{STAMP},x\nF1,{STAMP},12.5", "line 2: "),
        (f"sensor,time,value\nF1,{STAMP},12.5\nF2,{STAMP},12,5", "line 3: "),
        (f"sensor,time,value\nF1,{STAMP},12.5\nTotal,,12.5", "line 3: the line has no time"),
        (f"time,F1,F2\n{STAMP},12.5,x", "line 2: "),
        ('{"sensor"\n' + json.dumps(record()), "line 1: "),
        ([record(), record(time="x")], "line 1, item 2: "),
        ([record(), 7], "line 1, item 2: "),
        (f"F1,{STAMP},12.5\nF2,1\nF2,2", 'line 2: "F2" has several readings without a time'),
    ],
)
def test_good_rows_are_kept_beside_bad_ones(site, message, place):
    rows, reason = read(site, message)
    assert rows == [reading()]
    assert reason.startswith(place)


def test_a_line_of_a_cut_document_is_not_taken_for_the_key(site):
    rows, reason = read(site, '{"sensor": "F2", "readings": [\n{"time": 1705287600, "value": 1}', key="F1")
    assert not rows
    assert reason.startswith("line 2: the JSON is broken")


def test_the_manuals_examples(tmp_path):
    site = waves.load_site(make_site(tmp_path, SENSORS + "".join(examples("docs/reference/sending.md", "toml"))))
    for example in (
        *examples("docs/reference/sending.md", "json")[0].splitlines(),
        *examples("docs/reference/sending.md", "csv"),
    ):
        rows, reason = read(site, example)
        assert (rows[0], reason) == (reading(), None)


def test_a_reason_stays_short(site):
    assert read(site, "F1,x,1\n" * 100)[1].endswith("And 97 more.")


def test_date_order_settles_only_what_is_open(tmp_path):
    site = waves.load_site(make_site(tmp_path, SENSORS, head='date_order = "mdy"'))
    rows, _ = parse(site, ["F1,01/03/2024 01:00,1", "F1,13/01/2024 01:00,1"])
    assert [row[2] for row in rows] == [at("2024-01-03T00:00Z"), at("2024-01-13T00:00Z")]


def test_arrival_settles_the_repeated_hour(site):
    first, second = at("2023-10-29T00:30Z"), at("2023-10-29T01:30Z")
    rows, _ = parse(site, ["F1,2023-10-29 02:30,1"] * 2, arrived=np.array([first, second]) + 9_000_000)
    assert [row[2] for row in rows] == [first, second]
    rows, _ = read(site, "\n".join(f"F1,2023-10-29 02:{minute},1" for minute in ("00", "30", "00", "30")))
    assert [row[2] for row in rows] == [first + n * 1_800_000_000 for n in (-1, 0, 1, 2)]


def test_only_odd_messages_are_read_one_by_one(site, monkeypatch):
    alone, read_one = [], messages._read
    monkeypatch.setattr(messages, "_read", lambda message, value: alone.append(value) or read_one(message, value))
    forms = [lambda n: record(value=n), lambda n: f"F2;{STAMP};{n},0", lambda n: f"time,id,value\n{STAMP},P1,{n}"]
    halves = [b'{"sensor": "F1", ', b'"value": 1}']
    rows, refused = parse(site, [*halves, *(forms[n % 3](n) for n in range(600))])
    assert alone == halves
    assert [row[3] for row in rows] == list(range(600))
    assert [place for place, _ in refused] == [0, 1]


USUAL = [
    json.dumps(record()),
    json.dumps({"id": "7", "device": "L7", "type": "flow", "ts": 1705287600, "v": "1,5", "u": "L/s", "q": "bad"}),
    json.dumps({"value": 1, "time": "03/01/2024 04:00", "tz": "UTC"}, separators=(",", ":")),
    json.dumps({"sensor": "F1", "data": [{"t": STAMP, "flow": 1}, [STAMP, 2]]}),
    f"F1,{STAMP},12.5",
    "1705287600,101,12.5,m,good\r\n",
    "Débit Île;15/01/2024 04:00;1,250;bad",
    f"time\tsensor\tvalue\n{STAMP}\tF1\t1",
    f"{STAMP},1",
    "F1,12",
    "12.5",
]
SPLINTERS = [
    *(bytes([each]) for each in b'{}[]",;:|\t\r\n \\\0#-+.eE09\xff\xc3'),
    *(
        each.encode()
        for each in ("", "\ufeff", "\xa0", "\u2003", "é", "İ", "٣", "null", "NaN", "\\u0000", "08:00", STAMP)
    ),
    b"1705287600",
    b"7" * 250,
]


@st.composite
def damaged(draw, usual):
    message = usual.encode()
    for _ in range(draw(st.integers(0, 3))):
        start, length = draw(st.integers(0, len(message))), draw(st.sampled_from([0, 0, 1, 2, 20, 200]))
        message = message[:start] + draw(st.sampled_from(SPLINTERS)) + message[start + length :]
    return message


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.data(), st.sampled_from(USUAL), st.sampled_from([None, b"F1", b"\xff"]))
def test_no_message_depends_on_its_neighbours(site, data, usual, key):
    odd = data.draw(st.lists(damaged(usual) | st.binary(max_size=30), min_size=8, max_size=12))
    cut = data.draw(st.integers(0, len(usual)))
    batch = [*odd, usual[:cut], usual[cut:], *[data.draw(damaged(usual))] * FEWEST, *[usual] * FEWEST]
    alone = {each: parse(site, [each], [key]) for each in set(batch)}
    rows, refused = parse(site, batch, [key] * len(batch))
    assert rows == [row for each in batch for row in alone[each][0]]
    assert refused == [(n, reason) for n, each in enumerate(batch) for _, reason in alone[each][1]]


KEYS = st.sampled_from(["sensor", "time", "date", "value", "unit", "q", "tz", "F1", "flow", "data", "type", "", STAMP])
SCALARS = st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=8) | KEYS
DOCUMENTS = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=9
)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(DOCUMENTS.map(json.dumps), max_size=8))
def test_any_json_gives_sound_readings_or_a_reason(site, documents):
    rows, refused = parse(site, documents, ["F1"] * len(documents))
    assert all(tag and np.isfinite(value) and time <= ARRIVED + 300_000_000 for tag, _, time, value, *_ in rows)
    assert all(reason.startswith("line ") and reason.encode() for _, reason in refused)
