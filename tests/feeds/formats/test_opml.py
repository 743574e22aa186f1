import pytest

from waves.errors import InputError
from waves.feeds.formats import Outline, read_opml, write_opml


def test_folders_and_tags_become_categories():
    text = """<?xml version="1.0" encoding="UTF-8"?><opml version="1.0"><head/><body>
      <outline text="Actualités"><outline title="Eau">
        <outline text="R&D "eau" <1>" type="rss" xmlUrl="https://a.example/?a=1&b=2" htmlUrl="https://a.example/"/>
      </outline></outline>
      <outline text="Again" xmlUrl="https://a.example/?a=1&amp;b=2" category="/France/Nord,TCP/IP"/>
      <outline xmlurl=" feed://b.example/rss "/>
      <outline text="A page" type="link" url="https://c.example/"/>
    </body></opml>"""
    categories = "Actualités", "Eau", "France", "Nord", "TCP/IP"
    assert read_opml(text.encode("cp1252"), "a.opml") == [
        Outline("https://a.example/?a=1&b=2", 'R&D "eau" <1>', categories, "https://a.example/"),
        Outline("http://b.example/rss"),
    ]


def test_an_export_is_imported_unchanged():
    outlines = [
        Outline(
            "https://a.example/?a&b", 'L\'eau <"vive">', ("Eau, gaz", "Nord", "Roads, bridges"), "https://a.example/"
        ),
        Outline("https://b.example/", "B", ("Eau, gaz", "Sud", "TCP/IP")),
        Outline("https://c.example/"),
    ]
    assert read_opml(write_opml(outlines), "a.opml") == outlines
    assert read_opml(write_opml([]), "a.opml") == []


@pytest.mark.parametrize(
    ("data", "message"),
    [(b"", "not OPML"), (b"<rss/>", "not OPML"), (b"<opml><body><outl", "cut short"), (b" " * 10_000_001, "10 MB")],
    ids=["empty", "feed", "cut", "large"],
)
def test_what_is_refused(data, message):
    with pytest.raises(InputError, match=f"^a.opml.*{message}"):
        read_opml(data, "a.opml")
