import random
from dataclasses import replace
from itertools import product

import pytest

from waves.database import transaction
from waves.feeds.acquisition import Poll
from waves.feeds.formats import Document
from waves.feeds.items import Enclosure, Entry
from waves.timeline import DAY, HOUR

MONDAY = 19_990 * DAY
STORY = Entry("7", "Main bursts in Mill Lane", "Crews shut two valves.", link="https://a.org/7", published=MONDAY)
OTHER = Entry("8", "Frost tonight", "Lag your pipes before dusk.", link="https://a.org/8", published=MONDAY + HOUR)
STAYING = Entry("1", "Opening hours", "Nine to five.", link="https://a.org/1", published=MONDAY - DAY)


def titles(items):
    return [item.entry.title for item in items]


def prose(seed, length):
    return " ".join(f"word{number}" for number in random.Random(seed).sample(range(200), length))


def without(entry, *names):
    return replace(entry, **{name: getattr(Entry(), name) for name in names})


@pytest.mark.parametrize("order", [("-24h", "-7d", ""), ("-7d", "", "-24h")])
def test_the_gdacs_snapshots_give_each_item_once(reader, web, outside_data, order):
    items = []
    for name in order:
        address = web.put("/rss.xml", (outside_data / f"feeds/gdacs/gdacs-rss{name}.xml").read_bytes())
        items += reader.admit(next(reader.acquisition.poll([reader.spec(address)])))
    assert len(items) == len({item.uid for item in items}) == len({item.entry.id for item in items}) == 115


SAME = {
    "retitled": (STORY, replace(STORY, title="Water back on")),
    "rewritten": (STORY, replace(STORY, title="Water back on", description="Repairs ended at noon.")),
    "updated": (STORY, replace(STORY, description="Repairs ended at noon.", published=MONDAY + DAY)),
    "moved": (STORY, replace(STORY, link="https://b.org/mill-lane")),
    "moved and redated": (STORY, replace(STORY, link="https://b.org/mill-lane", published=MONDAY + DAY)),
    "retitled, and so moved": (STORY, replace(STORY, title="Water back on", link="https://a.org/back-on")),
    "only an id and a title": (Entry("7", "Draft"), Entry("7", "Final")),
    "new id": (STORY, replace(STORY, id="99")),
    "new id and date": (STORY, replace(STORY, id="99", published=MONDAY + DAY)),
    "id lost": (STORY, without(STORY, "id")),
    "no id, retitled": (without(STORY, "id"), replace(STORY, id=None, title="Water back on")),
    "no id, tracked": (without(STORY, "id"), replace(STORY, id=None, link="http://www.a.org/7/?utm_source=x#xtor=R")),
    "no id, a session in the link": (without(STORY, "id"), replace(STORY, id=None, link="https://a.org/7?s=1")),
    "no id or link, corrected": (Entry(None, "Burst", "Two valves shut"), Entry(None, "Burst", "Three valves shut")),
    "only text, redated": (Entry(description="Rain", published=MONDAY), Entry(description="Rain", published=DAY * 9)),
    "only a file": (Entry(enclosures=(Enclosure("https://a.org/1.mp3"),)),) * 2,
    "nothing at all": (Entry(), Entry()),
}
DIFFERENT = {
    "id reused": (STORY, replace(OTHER, id="7")),
    "id reused on the same day": (STORY, replace(OTHER, id="7", published=MONDAY)),
    "id reused, no date": (without(STORY, "published"), replace(OTHER, id="7", published=None)),
    "id reused, no link": (without(STORY, "link"), replace(OTHER, id="7", link=None)),
    "id and link reused": (STORY, replace(OTHER, id="7", link=STORY.link)),
    "id and title reused": (STORY, replace(OTHER, id="7", title=STORY.title)),
    "id reused, like titles": (Entry("7", "Story one", link="/1"), Entry("7", "Story two", link="/2")),
    "id reused, one template": (
        replace(STORY, title="Works in Mill Lane", description="Mill Lane is shut all day."),
        replace(STORY, title="Works in Park Lane", description="Park Lane is shut all day.", link="https://a.org/9"),
    ),
    "one page, two notices": (STORY, replace(OTHER, link=STORY.link)),
    "the site's link": (Entry(title="One", link="https://a.org/"), Entry(title="Two", link="https://a.org/")),
    "one title, two pages": (Entry(title="Bulletin", link="https://a.org/?n=1"), Entry(title="Bulletin", link="/?n=2")),
    "two anchors": (Entry(title="Release", link="https://a.org/log#1"), Entry(title="Release", link="//a.org/log#2")),
    "one title, two texts": (Entry(None, "Weather", "Sunny and warm"), Entry(None, "Weather", "Hail by evening")),
    "a notice that recurs": (Entry("1a", "Pump on", published=MONDAY), Entry("2a", "Pump on", published=MONDAY + DAY)),
    "two pictures": (Entry(description='<img src="1.png">'), Entry(description='<img src="2.png">')),
    "two rows": (Entry("2a"), Entry("3a")),
}


@pytest.mark.parametrize("case", SAME)
def test_an_entry_that_changes_is_not_new(reader, case):
    before, after = SAME[case]
    (item,) = reader.show(before)
    assert reader.show(after) == reader.show(before) == reader.show(after) == []
    assert [each.uid for each in reader.acquisition.held(item.source)] == [item.uid]


@pytest.mark.parametrize("beside", [(), (STAYING,)], ids=["alone", "beside another"])
@pytest.mark.parametrize("case", DIFFERENT)
def test_another_article_is_new_whatever_it_shares(reader, case, beside):
    before, after = DIFFERENT[case]
    first, (second,) = reader.show(before, *beside), reader.show(after, *beside)
    assert second.entry == after and second.uid not in {item.uid for item in first}
    assert reader.show(after, before, *beside) == []


IDS = {
    "sound": lambda number, place, poll: f"id-{number}",
    "missing": lambda number, place, poll: None,
    "constant": lambda number, place, poll: "same",
    "by place": lambda number, place, poll: str(place),
    "in a cycle": lambda number, place, poll: str(number % 7),
    "unstable": lambda number, place, poll: f"{poll}-{number}",
}
LINKS = {
    "sound": lambda number, poll: f"https://a.org/{number}",
    "missing": lambda number, poll: None,
    "constant": lambda number, poll: "https://a.org/news",
    "with a session": lambda number, poll: f"https://a.org/{number}?s={poll}",
}
DATES = {
    "sound": lambda number, poll: MONDAY + number * HOUR,
    "missing": lambda number, poll: None,
    "constant": lambda number, poll: MONDAY,
    "of the poll": lambda number, poll: MONDAY + poll * HOUR,
}


@pytest.mark.parametrize(("ids", "links", "dates"), list(product(IDS, LINKS, DATES)))
def test_each_article_comes_once_however_the_source_marks_it(reader, ids, links, dates):
    draw, latest, delivered = random.Random(f"{ids} {links} {dates}"), 4, []
    for poll in range(12):
        latest += draw.choice([0, 1, 1, 2, 5])
        # Now and then a stale cache answers, and entries that had left come back.
        top = latest - 2 if poll % 4 == 3 and latest > 6 else latest
        entries = [
            Entry(
                IDS[ids](number, place, poll),
                prose(f"title {number}", 6),
                prose(f"text {number}", 20),
                link=LINKS[links](number, poll),
                published=DATES[dates](number, poll),
            )
            for place, number in enumerate(range(top, top - 5, -1))
        ]
        items = reader.show(*entries)
        assert set(titles(items)) == {entry.title for entry in entries} - set(titles(delivered)), poll
        delivered += items
    assert len({item.uid for item in delivered}) == len(delivered)


def test_sound_ids_tell_apart_entries_that_say_the_same(reader):
    rows = [Entry(str(number), "Pump started") for number in range(6)]
    assert [len(reader.show(*rows[first : first + 3])) for first in range(4)] == [3, 1, 1, 1]


def test_an_entry_listed_twice_is_one_item(reader):
    assert titles(reader.show(STORY, OTHER, STORY)) == [STORY.title, OTHER.title]


def test_two_sources_give_one_article_one_uid(reader):
    (first,) = reader.show(replace(STORY, id="tag:a.org,7"), source="front")
    (second,) = reader.show(replace(STORY, id=None, link=f"{STORY.link}?utm_medium=rss"), source="local")
    (third,) = reader.show(replace(STORY, id="tag:a.org,7", title="Water back on"), source="late")
    (other,) = reader.show(replace(OTHER, id="tag:a.org,7"), source="stranger")
    assert first.uid == second.uid == third.uid != other.uid


def test_a_date_is_believed_unless_it_is_absent_ahead_or_the_epoch(reader):
    dates = {"sound": MONDAY, "absent": None, "ahead": reader.now + DAY, "epoch": 0}
    items = reader.show(*(Entry(title=title, published=date) for title, date in dates.items()))
    assert [(item.entry.title, item.time) for item in items] == [
        ("sound", MONDAY),
        *((title, reader.now) for title in ("epoch", "ahead", "absent")),
    ]


def test_what_is_remembered_is_bounded_but_covers_a_feed_that_comes_back(reader):
    reader.set(remember=5)
    for first in range(0, 200, 10):
        entries = [STAYING, *(Entry(str(number + 10), f"Row {number}") for number in range(first, first + 20))]
        assert len(reader.show(*entries)) == (10 if first else 21)
    assert reader.db.execute("SELECT count(*) FROM seen_entries").fetchone()[0] == 21 + 21 + 5
    assert reader.show() == [] and titles(reader.show(OTHER)) == [OTHER.title]
    assert reader.show(*entries) == []


def test_nothing_is_marked_by_a_transaction_that_fails(reader):
    poll = Poll(reader.spec("feed"), reader.now, Document(entries=(STORY,)))
    with pytest.raises(KeyboardInterrupt), transaction(reader.db):
        reader.acquisition.admit(poll)
        raise KeyboardInterrupt
    assert reader.acquisition.health() == []
    assert titles(reader.admit(poll)) == [STORY.title]


def test_what_a_source_holds_follows_its_edits_until_it_is_forgotten(reader):
    _, item = reader.show(STORY, STAYING)
    reader.show(edited := replace(STORY, title="Water back on"))
    assert reader.acquisition.held(item.source) == [replace(item, entry=edited)]
    reader.acquisition.forget(item.source)
    assert reader.acquisition.held(item.source) == reader.acquisition.health() == []
