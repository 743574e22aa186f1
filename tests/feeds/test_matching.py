import re
from pathlib import Path

import pytest

from tests.feeds.queries import NOW, graph_of, item, stream
from waves.feeds.evaluation import evaluate_alone
from waves.feeds.language import parse_script
from waves.timeline import DAY, HOUR


def gives(text, *items):
    """Through the graph, whose indexes must agree with the plain reading."""
    results = graph_of(F=text).evaluate(items, NOW).get("F", [])
    assert [results] == list(evaluate_alone(stream(text), [(items, NOW)]))
    return bool(results)


def holds(condition, title="x", **entry):
    return gives(f'"a" WHERE {condition}', item(title, **entry))


def joins(condition, one, other):
    return gives(
        f'"a" JOIN WITH "b" LAST 1 WEEKS ON {condition}', item(uid="1", **one), item(source="b", uid="2", **other)
    )


@pytest.mark.parametrize(
    ("text", "match", "miss"),
    [
        ("Cannes", "Le festival de CANNES, enfin", "Deux scanners et une canne"),
        ("ete", "Un ÉTÉ pourri", "Un hêtre"),
        ("été", "e\u0301te\u0301", "société"),
        ("coeur", "Le Cœur", "Le chœur"),
        ("strasse", "Die Straße", "Die Hauptstraße"),
        ("Roland Garros", "À Roland-Garros", "Garros, Roland"),
        ("l'eau", "Prix de l’eau", "Une eau"),
        ("eau", "Prix de l’eau", "Le réseau"),
        ("canalisation", "canali\xadsation", "canali sation"),
        ("fuit*", "Des fuites", "Il s'enfuit"),
        ("night fl*", "Night flows", "Flows at night"),
        ("C++", "Modern C++: a tour", "Modern C: a tour"),
        ("C#", "C# 12", "C++ 12"),
        ("#muse", "Muse live", "Musée"),
        ("€", "12€ le m³", "12$ le m³"),
        ("$", "Only $12", "Only 12"),
        ("Java", "Java™ 21", "JavaScript"),
        ("nhk", "\uff2e\uff28\uff2bニュース", "NHL"),
        ("東京", "東京都で断水", "京都の東"),
        ("ガス", "都市ガスの値上げ", "カスタム"),
        ("서울", "서울에서 단수", "울산에서"),
        ("น้ำ", "ท่อน้ำแตก", "ท่อแตก"),
        ("पानी", "पानी की कमी", "पान की कमी"),
        ("москва", "Москва сегодня", "Москвач"),
        ("istanbul", "İSTANBUL", "Istanbullu"),
    ],
)
def test_contains_finds_whole_words_in_order(text, match, miss):
    assert holds(f'TITLE CONTAINS "{text}"', match)
    assert not holds(f'TITLE CONTAINS "{text}"', miss)


@pytest.mark.parametrize("text", ["?!", "*"])
def test_a_text_with_no_word_is_in_nothing(text):
    assert not holds(f'TITLE CONTAINS "{text}"', "What?! *")
    assert not holds(f'TITLE SIMILAR "{text}"', "?!")


def test_markup_is_not_text():
    description = '<p title="a > Venise"><b>C</b>annes&nbsp;d&eacute;bute</p><p>Palme<br>d’or &lt;vidéo&gt;</p>'
    for text in ("Cannes débute", "palme d'or", "video"):
        assert holds(f'DESCRIPTION CONTAINS "{text}"', description=description)
    for text in ("Venise", "p", "nbsp", "title"):
        assert not holds(f'ITEM CONTAINS "{text}"', description=description)
    assert holds('TITLE CONTAINS "video"', "The <video> element")


def test_item_is_every_text_but_no_phrase_spans_two():
    entry = {"description": "b", "content": "<p>c</p>", "authors": ("d",), "categories": ("e", "f"), "places": ("g",)}
    assert all(holds(f'ITEM CONTAINS "{word}"', "a", **entry) for word in "abcdefg")
    assert not any(holds(f'ITEM CONTAINS "{words}"', "a", **entry) for words in ("a b", "e f"))
    assert not holds('DESCRIPTION CONTAINS "c"', **entry)
    assert holds('DESCRIPTION CONTAINS "c"', content="<p>c</p>")


@pytest.mark.parametrize(
    ("condition", "match", "miss"),
    [
        ('AUTHOR = "Julien Criticon"', {"authors": ("Anne", "julien  CRITICON")}, {"authors": ("Julien Criticons",)}),
        ('AUTHOR = "Julien"', {"authors": ("j@example.org (Julien)",)}, {"authors": ("Anne (Julien)",)}),
        ('AUTHOR != "Julien"', {}, {"authors": ("Anne", "Julien")}),
        ('AUTHOR = ""', {}, {"authors": ("Anne",)}),
        ('"cinema" = CATEGORY', {"categories": ("Cinéma",)}, {"categories": ("Cinéma muet",)}),
        ('LANG = "fr"', {"language": "fr-FR"}, {"language": "fry"}),
        ('LANG = "fr-CA"', {"language": "fr_ca"}, {"language": "fr-FR"}),
        ('LANG != "fr"', {}, {"language": "FR"}),
        ('LINK CONTAINS "example.org/eau"', {"link": "https://example.org/eau/1"}, {"link": "https://example.org/"}),
        ('CATEGORY > "9"', {"categories": ("10",)}, {"categories": ("8.5",)}),
        ('AUTHOR < "M"', {"authors": ("Émile",)}, {}),
        ('"Lyon, Paris" CONTAINS PLACE', {"places": ("Paris",)}, {"places": ("Paris 12",)}),
        ('DATE = "2010-05-28"', {"time": NOW - 1}, {"time": NOW}),
        ('DATE != "2010-05-28"', {"time": NOW}, {"time": NOW - DAY}),
        ('DATE > "2010-05-28"', {"time": NOW}, {"time": NOW - 1}),
        ('DATE <= "2010-05-28"', {"time": NOW - 1}, {"time": NOW}),
        ('"2010-05-29T01:00+02:00" <= DATE', {"time": NOW - HOUR}, {"time": NOW - HOUR - 1}),
        ('TITLE CONTAINS KEYWORDS("the bursts of a main")', {"title": "A burst"}, {"title": "The day of a vote"}),
        ('KEYWORDS CONTAINS "frost warnings"', {"title": "Warning: frost"}, {"title": "Flood warning"}),
    ],
)
def test_comparisons(condition, match, miss):
    assert holds(condition, **match)
    assert not holds(condition, **miss)


@pytest.mark.parametrize(
    ("title", "match", "near_miss"),
    [
        ("Des hommes et des dieux", "Critique : un homme et son dieu", "Critique : des hommes et des femmes"),
        ("Robin des Bois ouvre le festival de Cannes", "Critique : Robin des Bois déçoit", "Critique : Robin Williams"),
        ("Biutiful", "Critique de Biutiful, avec Javier Bardem", "Critique de Beautiful"),
        (
            "Water main bursts, flooding Mill Lane homes",
            "Mill Lane closed after burst floods shops and school",
            "Mill Lane school wins national chess prize again",
        ),
        ("Elle", "ELLE", "Lui"),
        ("東京で水道管が破裂", "水道管の破裂、東京で", "東京で桜が満開"),
    ],
)
def test_similar(title, match, near_miss):
    for other, expected in ((match, True), (near_miss, False)):
        assert joins("TITLE SIMILAR WINDOW.TITLE", {"title": title}, {"title": other}) is expected
        assert joins("TITLE SIMILAR WINDOW.TITLE", {"title": other}, {"title": title}) is expected
        assert holds(f'TITLE SIMILAR "{title}"', other) is expected


def test_two_empty_titles_are_not_similar():
    assert not joins("TITLE SIMILAR WINDOW.TITLE", {}, {})


@pytest.mark.parametrize(
    "mine",
    [
        {"title": "je vais au concert de Muse ce week-end !"},
        {"description": "<p>je vais au concert de muse ce week-end !</p>"},
        {"title": "Enfin", "description": "Demain, photos du stade avec Muse. Photos à venir."},
        {"title": "Enfin", "categories": ("Muse",)},
    ],
)
def test_keywords(mine):
    on = "WINDOW.ITEM CONTAINS KEYWORDS"
    assert joins(on, mine, {"title": "Ma vidéo", "description": "<i>MUSE</i> à Wembley"})
    assert not joins(on, mine, {"title": "Je vais au musée ce week-end", "description": "Photos du stade"})


def test_numbers_and_a_language_s_common_words_are_no_keywords():
    on = "WINDOW.TITLE CONTAINS KEYWORDS"
    assert not joins(on, {"title": "Budget 2010"}, {"title": "Cannes 2010"})
    assert not joins(on, {"title": "Das war knapp", "language": "de-AT"}, {"title": "War ends"})
    assert joins(on, {"title": "The war", "language": "en"}, {"title": "War ends"})


def test_a_join_compares_fields_and_dates():
    alert = {"title": "Burst", "places": ("North", "Mill Lane")}
    assert joins("WINDOW.ITEM CONTAINS PLACE", alert, {"description": "Works in Mill Lane"})
    assert not joins("WINDOW.ITEM CONTAINS PLACE", alert, {"description": "A lane by the mill"})
    assert joins("WINDOW.DATE < DATE", {}, {"time": NOW - 1})
    assert not joins("WINDOW.DATE < DATE", {}, {})


def test_the_manual_s_examples_are_true():
    page = (Path(__file__).parents[2] / "docs/reference/feed-language.md").read_text(encoding="utf-8")
    assert [len(parse_script(script)) for script in re.findall(r"```sql\n(.*?)```", page, re.S)] == [3, 1, 1]
    rows = re.findall(r'^\| `((?:TITLE|KEYWORDS) .*".*)` \| (.+) \| (.+) \|$', page, re.M)
    assert len(rows) == 9
    for condition, match, miss in rows:
        assert (holds(condition, match), holds(condition, miss)) == (True, False), condition
