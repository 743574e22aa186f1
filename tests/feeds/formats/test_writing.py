import io
import json
from dataclasses import replace

import feedparser
import pytest
from lxml import etree

from tests.feeds.formats.results import AT, BARE, CHANNEL, ENTRY, FULL
from waves.feeds.formats import MEDIA_TYPES, Channel, read_feed, write_feed
from waves.feeds.items import Entry, Result


def read_back(format, results, channel=CHANNEL):
    return read_feed(write_feed(format, channel, results), address="feed")


@pytest.mark.parametrize(("format", "version"), [("rss", "rss20"), ("atom", "atom10")])
def test_another_parser_reads_it(format, version):
    parsed = feedparser.parse(io.BytesIO(write_feed(format, CHANNEL, [FULL, BARE])))
    first, second = parsed.entries
    assert (parsed.bozo, parsed.version, parsed.feed.title) == (False, version, CHANNEL.title)
    assert (first.title, first.link, first.summary) == (ENTRY.title, ENTRY.link, ENTRY.description)
    assert first.published_parsed[:4] == (2024, 1, 20, 3)
    assert '<a href="https://example.org/w">Works &lt;A&gt;</a>' in first.content[0].value
    assert first.id != second.id


@pytest.mark.parametrize("format", MEDIA_TYPES)
def test_what_is_written_is_read_back(format):
    document = read_back(format, [Result(FULL.item)])
    lost = {"description": "Près de l'école", "places": (), "point": None} if format == "json" else {}
    assert (document.title, document.description, document.link) == (CHANNEL.title, CHANNEL.description, CHANNEL.link)
    assert replace(document.entries[0], id=ENTRY.id, updated=None) == replace(ENTRY, **lost)
    assert read_back(format, [], Channel("Empty")).entries == ()


@pytest.mark.parametrize("format", MEDIA_TYPES)
def test_no_character_breaks_a_feed(format):
    result = Result(replace(BARE.item, entry=Entry(title="a\ud800\uffff]]>\0b", categories=("\x01c",))))
    (entry,) = read_back(format, [result]).entries
    assert (entry.title, entry.categories, entry.published) == ("a]]>b", ("c",), AT)


@pytest.mark.parametrize("format", ["rss", "atom"])
def test_annotations_in_xml(format):
    (annotation,) = etree.fromstring(write_feed(format, CHANNEL, [FULL])).iter("{urn:waves:feeds:1}annotation")
    assert {etree.QName(each).localname: each.text for each in annotation} == {
        "guid": "u2",
        "title": "Works <A>",
        "link": "https://example.org/w",
        "date": "2024-01-20T02:00:00+00:00",
        "place": "North",
    }


def test_annotations_in_json():
    full, bare = json.loads(write_feed("json", CHANNEL, [FULL, BARE]))["items"]
    assert [(each["id"], each["title"]) for each in full["_waves"]["annotations"]] == [("u2", "Works <A>")]
    assert bare == {"id": "u3", "content_html": "", "date_published": "2024-01-20T03:00:00+00:00"}


def test_rss_has_its_three_required_elements_without_an_address():
    channel = etree.fromstring(write_feed("rss", Channel("News"), [])).find("channel")
    assert all(channel.findtext(name) for name in ("title", "link", "description"))
