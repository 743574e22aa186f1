import pytest

from tests.feeds.paper import paper_statements
from waves.errors import InputError
from waves.feeds.algebra import (
    And,
    Collection,
    Comparison,
    Field,
    Filter,
    Join,
    Keywords,
    Named,
    Not,
    Or,
    Source,
    Text,
    Union,
    Window,
)
from waves.feeds.language import parse_script, quoted, show_predicate, show_window
from waves.feeds.language.statements import CreateSource, Drop, Output, Subscribe, Unsubscribe
from waves.timeline import DAY, HOUR, MINUTE


def stream(text):
    return parse_script(f"CREATE FEED F AS RETURN {text}")[0].stream


def contains(field, text):
    return Comparison(Field(field), "contains", Text(text))


@pytest.fixture
def paper(outside_data):
    texts = paper_statements(outside_data)
    return dict(zip(texts, parse_script("\n".join(texts.values())), strict=True))


def test_the_papers_statements_are_read_as_one_script_and_alone(paper):
    assert len(paper) == 6
    for statement in paper.values():
        assert parse_script(statement.text) == [statement]
    output = Output("file", "critiques.rss")
    assert paper["subscription"] == Subscribe("CritiquesMonCinema", output, None, "Roses2RSSFull.xsl", 10 * MINUTE)


def test_each_condition_goes_to_the_stream_that_its_alias_names(paper):
    cinema = paper["MonCinema"].stream
    assert cinema.predicate == Not(
        Or((contains("description", "Richard Gere"), contains("description", "Julia Roberts")))
    )
    allocine, lemonde = cinema.input.inputs
    assert isinstance(allocine, Source)
    assert lemonde.predicate == paper["FestivalCannes"].stream.inputs[0].predicate == contains("description", "Cannes")
    critiques = paper["CritiquesMonCinema"].stream
    assert critiques.window == Window(Named("MonCinema"), duration=21 * DAY)
    assert critiques.input.predicate == contains("title", "critique")
    assert [type(each) for each in critiques.input.input.inputs] == [Filter, Source]
    assert paper["MonFluxContextuel"].stream.predicate == Comparison(
        Field("item", True), "contains", Keywords(Field("item"))
    )
    assert len(paper["Nadal"].stream.predicate.terms) == 3


def test_inline_conditions_mean_the_same_as_where():
    inline = stream('"a"[TITLE CONTAINS "x"] JOIN WITH "b"[AUTHOR = "y"] LAST 30 ITEMS ON TITLE = WINDOW.TITLE')
    spelt = stream(
        '"a" AS $a JOIN WITH "b" AS $b LAST 30 ITEMS ON $a[TITLE = WINDOW.TITLE] '
        'WHERE $b[AUTHOR = "y"] AND $a[TITLE CONTAINS "x"]'
    )
    assert inline == spelt
    assert show_window(inline.window) == "LAST 30 ITEMS"


def test_a_join_on_one_branch_leaves_the_other_alone():
    joined, other = stream('"a" AS $a | "b" JOIN WITH "c" LAST 1 DAY ON $a[TITLE SIMILAR TO WINDOW.TITLE]').inputs
    assert isinstance(joined, Join)
    assert other == Source("b")


def test_not_binds_before_and_and_and_before_or():
    a, b, c = (contains("title", each) for each in "abc")
    written = stream('"s" WHERE TITLE CONTAINS "a" OR TITLE NOT CONTAINS "b" AND TITLE CONTAINS "c"')
    assert written.predicate == Or((a, And((Not(b), c))))


def test_keywords_have_any_case_and_may_be_names():
    assert stream("Items | source | Collection | collection(“cinéma”) -- a remark") == Union(
        (Named("Items"), Named("source"), Named("Collection"), Collection("cinéma"))
    )
    assert parse_script("\ufeffcreate feed Été as\r\n return 'C:\\flux\\a.xml'")[0].stream == Source("C:\\flux\\a.xml")


def test_the_other_statements():
    assert parse_script('''
        CREATE SOURCE Works AS SQL "works.db" WITH Query = """SELECT "a"\nFROM b""", category = "roads"
        SUBSCRIBE TO F OUTPUT URL FORMAT atom EVERY HOUR
        DROP SUBSCRIPTION TO F; UNSUBSCRIBE FROM F OUTPUT MAIL "a@example.org"
        DROP MATERIALIZED FEED F DROP SOURCE Works
    ''') == [
        CreateSource("Works", "sql", "works.db", (("query", 'SELECT "a"\nFROM b'), ("category", "roads"))),
        Subscribe("F", Output("url"), "atom", None, HOUR),
        Unsubscribe("F"),
        Unsubscribe("F", Output("email", "a@example.org")),
        Drop("feed", "F"),
        Drop("source", "Works"),
    ]


@pytest.mark.parametrize(
    "condition",
    [
        '(TITLE = "a" OR AUTHOR <> "b") AND NOT(DATE >= "2010-05-29") AND WINDOW.DATE < "2010-05-29T08:00+02:00"',
        "WINDOW.KEYWORDS SIMILAR KEYWORDS(TITLE) OR ITEM CONTAINS KEYWORDS('gel et neige')",
        "WINDOW.ITEM CONTAINS " + quoted('a "b" \\" \\'),
    ],
)
def test_a_printed_predicate_reads_back(condition):
    head = '"a" JOIN WITH "b" LAST 2 HOURS ON '
    assert stream(head + show_predicate(stream(head + condition).predicate)) == stream(head + condition)


@pytest.mark.parametrize(
    ("line", "column", "cause"),
    [
        ('RETURN "a" WHER TITLE = "x"', 12, 'Did you mean "WHERE"'),
        ('RETURN "a" WHERE TITEL = "x"', 18, 'Did you mean "TITLE"'),
        ('RETURN "a WHERE', 8, "not closed"),
        ('RETURN ("a" | "b"', 18, "ends too early"),
        ('RETURN "a" AS $a WHERE $b[TITLE = "x"]', 24, r"called \$b"),
        ('RETURN "a" AS $a | "b" AS $a', 27, "two streams"),
        ('RETURN "a" AS $a | "b" AS $b WHERE $a[LANG = "x"] OR $b[LANG = "x"]', 54, "cannot span"),
        ('RETURN "a"[TITLE = WINDOW.TITLE]', 12, "only after the ON"),
        ('RETURN "a" JOIN WITH "b" LAST 1 DAYS ON TITLE = "x"', 12, "with the window"),
        ('RETURN "a" JOIN WITH "b" LAST 0 ITEMS ON TITLE = WINDOW.TITLE', 31, "from 1 to"),
        ('RETURN "a" JOIN WITH "b" AS $b LAST 1 DAYS ON $b[TITLE = WINDOW.TITLE]', 47, "of RETURN is"),
        ('RETURN "a" WHERE DATE > "03/04/2024"', 23, "not a date"),
        ('RETURN "a" WHERE TITLE CONTAINS ""', 24, "not empty"),
        ('RETURN "a" APPLY "x.xsl"', 18, "MATERIALIZED"),
        ('RETURN "a" WHERE ' + "NOT " * 100 + 'TITLE = "x"', 254, "nested more than"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_has_its_line_and_column(line, column, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        parse_script(f"CREATE FEED F AS\n{line}", "news.roses")
    assert str(refusal.value).startswith(f"news.roses, line 2, column {column}: ")


@pytest.mark.parametrize(
    ("tail", "cause", "furthest"),
    [
        pytest.param(("WHERE ", "("), "nested more than 60 deep", 400, id="parentheses"),
        pytest.param(("WHERE ", "NOT "), "nested more than 60 deep", 1_400, id="negations"),
        pytest.param(("", '|"b"'), "at most 100,000 words and signs", 210_000, id="union"),
    ],
)
def test_an_absurd_statement_is_refused_before_its_end(tail, cause, furthest):
    with pytest.raises(InputError, match=cause) as refusal:
        parse_script(f'CREATE FEED F AS RETURN "a" {tail[0]}{tail[1] * 2_000_000}')
    assert refusal.value.column < furthest


@pytest.mark.parametrize(
    ("tail", "advice"),
    [
        ("WHERE TITLE CONTAINS Cannes", "column 50: Cannes is not a field.* A text goes in quotes"),
        ("WHERE TITLE > 5", "column 43: .* a field or a text in quotes"),
        ('WHERE TITLE = "x" JOIN WITH "b"', "column 47: .* A JOIN comes before WHERE"),
        ('JOIN WITH "b" LAST 1.5 DAYS ON TITLE = WINDOW.TITLE', "column 48: this number must be whole"),
    ],
)
def test_a_common_slip_is_told_its_remedy(tail, advice):
    with pytest.raises(InputError, match=advice):
        parse_script(f'CREATE FEED F AS RETURN "a" {tail}')
