"""One result with every field, and one with none."""

from waves.feeds.formats import Channel
from waves.feeds.formats.dates import parse_date
from waves.feeds.items import Enclosure, Entry, Item, Result
from waves.timeline import HOUR

AT = parse_date("2024-01-20T03:00Z")
CHANNEL = Channel("Eau & gaz", "eau", "All <of> it", "https://example.org/", "https://example.org/feed", "fr")
ENTRY = Entry(
    id="A-1",
    title="Fuite <DN 100> & gel",
    description="<p>Près de l'école</p>",
    content="<p>Tout &amp; plus</p>",
    link="https://example.org/1?a=1&b=2",
    authors=("Régie", "Desk"),
    categories=("burst", "north"),
    language="fr",
    published=AT,
    places=("North",),
    point=(48.5, 2.25),
    enclosures=(Enclosure("https://example.org/a.png", "image/png", 12),),
)
WORKS = Item("u2", "works", AT, AT - HOUR, Entry(title="Works <A>", link="https://example.org/w", places=("North",)))
FULL = Result(Item("u1", "alerts", AT + HOUR, AT, ENTRY), (WORKS,))
BARE = Result(Item("u3", "notes", AT, AT, Entry()))
