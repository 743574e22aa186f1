"""Real feeds give the items, titles and dates that two other parsers expect of them."""

import html
import json
import re
from datetime import datetime

import pytest

from waves.feeds.formats import read_feed
from waves.timeline import instant

RSS_PARSER = "craigslist.rss encoding.rss guardian.rss heise.atom heraldsun.rss reddit.rss rss-1.rss uolNoticias.rss"
FEED_RS = """atom_example_6.xml jsonfeed_elastic_1.1.json rss_0.91_encoding_1.xml rss_0.91_encoding_2.xml
    rss_0.91_missing_id.xml rss_0.92_spec_1.xml rss_1.0_debian.xml rss_1.0_iso8859.xml rss_2.0_ilmessaggero.xml
    rss_2.0_nbcny.xml rss_2.0_spiegel.xml"""


def entries_of(path):
    return read_feed(path.read_bytes(), address=str(path)).entries


def at(text):
    return text and instant(datetime.fromisoformat(text))


def shown(title):
    """The expected files keep a title's markup and line breaks."""
    return " ".join(html.unescape(re.sub(r"</?\w+>", "", title)).split())


@pytest.mark.parametrize("name", RSS_PARSER.split())
def test_rss_parsers_feeds(outside_data, name):
    path = outside_data / "feeds/rss-parser" / name
    text = path.with_suffix(".expected.json").read_text("latin-1" if name == "encoding.rss" else "utf-8")
    for entry, expected in zip(entries_of(path), json.loads(text)["feed"]["items"], strict=True):
        title = " ".join(entry.title.split())
        if name == "uolNoticias.rss":
            # Its parser lost every accent, and read no Portuguese date.
            assert re.fullmatch(re.escape(shown(expected["title"])).replace("\ufffd", "[\xa0-\xff]"), entry.title)
            assert entry.published == at(f"2018-09-24T{expected['pubDate'][17:25]}-03:00")
        else:
            assert (title, entry.published or entry.updated) == (shown(expected["title"]), at(expected.get("isoDate")))
        assert entry.link == expected["link"].strip()


@pytest.mark.parametrize("name", FEED_RS.split())
def test_feed_rss_feeds(outside_data, name):
    path = outside_data / "feeds/feed-rs" / name
    entries = json.loads(path.with_suffix(".serde.json").read_bytes())["entries"]
    for entry, expected in zip(entries_of(path), entries, strict=True):
        date = "2023-12-16T14:02:33Z" if "nbcny" in name else expected["published"] or expected["updated"]
        assert entry.title == shown((expected["title"] or {"content": ""})["content"])
        assert (entry.published or entry.updated) == at(date)


def test_disasters_have_ids_and_places(outside_data):
    snapshots = [entries_of(outside_data / f"feeds/gdacs/gdacs-rss{span}.xml") for span in ("-24h", "-7d", "")]
    assert [len(entries) for entries in snapshots] == [21, 115, 16]
    assert len({entry.id for entries in snapshots for entry in entries}) == 115
    assert (snapshots[2][0].places, snapshots[2][0].point) == (("Mauritius",), (-19.4, 59.8))


def test_weather_warnings_have_their_counties(outside_data):
    entries = entries_of(outside_data / "feeds/nws/nws-indiana-2014-05-21.atom")
    assert len(entries) == 5
    assert entries[0].places == ("Fountain", "Montgomery", "Parke", "Vermillion", "Warren")
    assert entries[0].point == pytest.approx((40.025, -87.275))
    assert ("Flash Flood Warning",) in [entry.categories for entry in entries]
