import json
import socket
import sqlite3
from contextlib import closing

import pytest

from tests.manual import examples
from tests.postgres import POSTGRES_PASSWORD, postgres_server
from waves.errors import InputError
from waves.feeds.acquisition import source_key
from waves.feeds.formats import check_options, read_json_service, read_sql, request_headers, sql
from waves.feeds.formats.dates import parse_date
from waves.feeds.items import Entry
from waves.feeds.language import parse_script


def service(answer, **options):
    return read_json_service(json.dumps(answer).encode(), tuple(options.items()), "https://example.org/api").entries


def documented(number):
    (statement,) = parse_script(examples("docs/reference/feed-sources.md#feeds-that-are-read", "roses")[number])
    return statement


@pytest.fixture
def repairs(tmp_path):
    (folder := tmp_path / "50% #é").mkdir()
    with closing(sqlite3.connect(folder / "repairs.db")) as db, db:
        db.execute("CREATE TABLE repairs (id, street, note, opened)")
        db.execute("INSERT INTO repairs VALUES (1, 'Mill Lane', 'DN < 100', '2024-07-01 08:00:00')")
    return folder


def query(folder, text, **options):
    return read_sql(f"sqlite:///{folder}/repairs.db", (("query", text), *options.items())).entries


def test_the_manuals_service():
    works = {"ref": "A 1&2", "street": "Mill Lane", "nature": "gas", "start": "2024-07-01T08:00", "status": "open"}
    features = [{"properties": works, "geometry": {"coordinates": [2.5, 48]}}, {"properties": {"status": "done"}}]
    source = documented(0)
    assert read_json_service(json.dumps({"features": features}).encode(), source.options, source.address).entries == (
        Entry(
            id="A 1&2",
            title="Mill Lane: gas",
            link="https://data.example.org/works/A%201%262",
            published=parse_date("2024-07-01T06:00Z"),
            places=("Mill Lane",),
            point=(48, 2.5),
        ),
    )
    assert request_headers(source.options) == {"X-Api-Key": "123"}


def test_usual_keys_need_no_option():
    record = {"ID": 0.0, "Name": "Gel", "summary": "<b>a</b><script>x</script>", "url": "/1", "tags": ["x", 2]}
    (entry,) = service({"errors": [], "results": [record, {"id": 2}]})
    assert entry == Entry("0", "Gel", "<b>a</b>", link="https://example.org/1", categories=("x", "2"))


@pytest.mark.parametrize("date", [1719820800, 1719820800000, "1719820800.0", "1 juillet 2024 10:00 CEST"])
def test_a_records_date(date):
    assert service([{"title": "a", "date": date}])[0].published == parse_date("2024-07-01T08:00Z")


def test_keys_of_any_spelling_and_values_that_stay_text():
    (entry,) = service([{"libellé du-lieu": "<i>"}], title="libellé du-lieu", description="<b>{libellé du-lieu}</b>")
    assert (entry.title, entry.description) == ("<i>", "<b>&lt;i&gt;</b>")


def test_a_template_with_no_value_gives_no_id():
    assert [entry.id for entry in service([{"title": "a"}, {"title": "b", "n": 1}], id="w-{n}")] == [None, "w-1"]


@pytest.mark.parametrize("options", [{}, {"items": "results"}, {"items": "$.results[*].fields"}])
def test_no_records_is_no_error(options):
    assert service({"results": []}, **options) == ()


@pytest.mark.parametrize(
    ("answer", "options", "message"),
    [
        ({"error": "quota"}, {"items": "$.results[*]"}, "has nothing at .* Its keys are: error"),
        ({"a": [{}], "b": [{}]}, {}, "not clear where its items are. Its keys are: a, b"),
        ("text", {}, "not clear where"),
        ([1, 2], {}, "not objects"),
        ([{"nom": "a"}], {}, "no record has a title .* nom"),
    ],
)
def test_a_service_that_does_not_fit(answer, options, message):
    with pytest.raises(InputError, match=f"^https://example.org/api: .*{message}"):
        service(answer, **options)


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("json", [("titel", "a")], "Did you mean title"),
        ("feed", [("items", "a")], "no option"),
        ("json", [("id", "a"), ("id", "b")], "twice"),
        ("json", [("items", "$.a[")], "not a JSONPath"),
        ("json", [("items", "$[?match(@.a, 'x')]")], "not a JSONPath"),
        ("json", [("title", "{$..a..b}")], "too long"),
        ("json", [("timezone", "Paris")], "not a time zone"),
        ("json", [("header", "A: b\r\nC: d")], "not a name and a value"),
        ("feed", [("header", "Host: other")], "set by WAVES"),
        ("sql", [], "needs a query"),
        ("sql", [("query", "DELETE FROM a")], "only read"),
        ("sql", [("query", "SELECT 1; DROP TABLE a")], "only read"),
    ],
)
def test_bad_options(kind, options, message):
    with pytest.raises(InputError, match=message):
        check_options(kind, options)


def test_the_manuals_query(repairs):
    source = documented(1)
    (entry,) = read_sql(source_key(source.address, repairs), source.options).entries
    assert (entry.id, entry.title, entry.description) == ("1", "Repair in Mill Lane", "DN &lt; 100")
    assert (entry.published, entry.places) == (parse_date("2024-07-01T06:00Z"), ("Mill Lane",))


def test_a_query_is_sent_as_written(repairs):
    assert query(repairs, "-- it's first\nSELECT 'a; :b 5% ?' AS Title;")[0].title == "a; :b 5% ?"


def test_a_query_cannot_write(repairs):
    with pytest.raises(InputError, match="readonly"):
        query(repairs, "WITH a AS (SELECT 1) DELETE FROM repairs RETURNING street AS title")
    assert len(query(repairs, "SELECT street AS title FROM repairs")) == 1


def test_a_querys_mistakes(repairs, tmp_path):
    with pytest.raises(InputError, match="no such table: works"):
        query(repairs, "SELECT * FROM works")
    with pytest.raises(InputError, match=r'no column "road". Use one of: id, street'):
        query(repairs, "SELECT * FROM repairs", title="road")
    with pytest.raises(InputError, match="there is no file"):
        query(tmp_path, "SELECT 1")
    for address in ("repairs.db", "nosuch://a"):
        with pytest.raises(InputError, match="not a database's URL"):
            read_sql(address, [("query", "SELECT 1")])


def test_a_query_is_bounded(repairs, monkeypatch):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} AS title FROM n"
    for column in ("i", "zeroblob(5000000)"):
        with pytest.raises(InputError, match="more than 10,000 rows or 20 MB"):
            query(repairs, endless.format(column))
    monkeypatch.setattr(sql, "MOST_SECONDS", 0.1)
    with pytest.raises(InputError, match="no answer in"):
        query(repairs, endless.format("max(i)"))


def test_a_silent_server_is_left_and_its_password_hidden(monkeypatch):
    pytest.importorskip("psycopg2")
    monkeypatch.setattr(sql, "MOST_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as server, pytest.raises(InputError, match="no answer in") as failure:
        read_sql(f"postgresql://me:se/cret@127.0.0.1:{server.getsockname()[1]}/a", [("query", "SELECT 1")])
    assert "cret" not in str(failure.value)


postgres = pytest.fixture(postgres_server, name="postgres")


@pytest.mark.slow
def test_postgresql(postgres, monkeypatch):
    def ask(text):
        return read_sql(postgres, [("query", text)]).entries

    monkeypatch.setenv("PGPASSWORD", POSTGRES_PASSWORD)
    (entry,) = ask("SELECT '5%' AS title, '2024-07-01 10:00+02'::timestamptz AS date, ARRAY['a', 'b'] AS tags;")
    assert entry == Entry(title="5%", published=parse_date("2024-07-01T08:00Z"), categories=("a", "b"))
    (entry,) = ask("SELECT current_setting('transaction_read_only') title, current_setting('statement_timeout') id")
    assert (entry.title, entry.id) == ("on", "31s")
    with pytest.raises(InputError, match="more than 10,000 rows"):
        ask("SELECT generate_series(1, 1000000000) AS title")
