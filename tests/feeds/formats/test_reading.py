import json
from contextlib import suppress

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from waves.feeds.formats import FormatError, plain_text, read_feed, sanitise
from waves.feeds.formats.dates import parse_date
from waves.feeds.items import Enclosure, Entry
from waves.timeline import HOUR

ADDRESS = "https://example.org/news/feed.xml"
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="fr-FR" xml:base="/blog/"
    xmlns:g="http://www.georss.org/georss" xmlns:x="urn:other">
  <title type="html">Eau &amp;amp; ville</title><subtitle>Tout</subtitle><author><name>Régie</name></author>
  <category term="eau"/>
  <entry xml:base="2024/">
    <x:title>Not this</x:title><id>tag:1</id><title>a &lt;b&gt; c</title>
    <source><title>Nor this</title></source>
    <link rel="replies" href="comments"/><link href="gel"/>
    <link rel="enclosure" href="a.mp3" type="audio/mpeg" length="12"/>
    <summary>x &lt; y</summary>
    <content type="xhtml"><h:div xmlns:h="http://www.w3.org/1999/xhtml"><h:script/>Il <h:b>gèle</h:b></h:div></content>
    <category term="wx" label="Météo"/><updated>2024-01-15T10:00:00+01:00</updated>
    <g:point>48.5 2.25</g:point><g:featurename>Melun</g:featurename>
  </entry>
</feed>"""


def rss(*items, head=""):
    body = "".join(f"<item>{item}</item>\n" for item in items)
    return f'{head}<rss version="2.0"><channel><title>News</title>\n{body}</channel></rss>'


def read(text, content_type=None, address=ADDRESS):
    return read_feed(text if isinstance(text, bytes) else text.encode(), address=address, content_type=content_type)


def titles(text, content_type=None):
    return [entry.title for entry in read(text, content_type).entries]


def test_atom():
    document = read(ATOM)
    assert (document.title, document.description, document.categories) == ("Eau & ville", "Tout", ("eau",))
    assert document.entries == (
        Entry(
            id="tag:1",
            title="a <b> c",
            description="x &lt; y",
            content="<div>Il <b>gèle</b></div>",
            link="https://example.org/blog/2024/gel",
            authors=("Régie",),
            categories=("wx", "Météo"),
            language="fr-fr",
            updated=parse_date("2024-01-15T09:00Z"),
            places=("Melun",),
            point=(48.5, 2.25),
            enclosures=(Enclosure("https://example.org/blog/2024/a.mp3", "audio/mpeg", 12),),
        ),
    )


def test_rss():
    item = """<guid>https://example.org/1</guid><author>desk@example.org (The desk)</author>
        <content:encoded>Body</content:encoded><pubDate>soon</pubDate><dc:date>03/04/2024</dc:date>"""
    document = read(rss(item, "").replace("</title>", "</title><language>fr_FR</language><ttl>120</ttl>"))
    (entry,) = document.entries
    assert (entry.link, entry.authors, entry.description) == ("https://example.org/1", ("The desk",), "Body")
    assert (entry.published, document.ttl) == (parse_date("2024-04-03"), 2 * HOUR)


def test_rss_090_and_atom_03():
    netscape = """<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
        xmlns="http://my.netscape.com/rdf/simple/0.9/"><channel/><item><title>Old</title></item></rdf:RDF>"""
    atom = """<feed xmlns="http://purl.org/atom/ns#"><entry><title>Old</title><issued>2004-01-02</issued></entry>
        </feed>"""
    assert titles(netscape) == titles(atom) == ["Old"]
    assert read(atom).entries[0].published == parse_date("2004-01-02")


def test_json_feed():
    item = {"id": 7, "url": "/7", "content_text": "a < b\nc", "tags": ["x", None], "attachments": [{"url": "a.mp3"}]}
    feed = {"version": "https://jsonfeed.org/version/1", "author": {"name": "Desk"}, "items": [item, None]}
    assert read(json.dumps(feed).encode("utf-8-sig")).entries == (
        Entry(
            id="7",
            description="a &lt; b<br>c",
            link="https://example.org/7",
            authors=("Desk",),
            categories=("x",),
            enclosures=(Enclosure("https://example.org/news/a.mp3"),),
        ),
    )


@pytest.mark.parametrize(
    ("title", "real", "declared", "served"),
    [
        ("L’été à 5 €", "utf-8", "ISO-8859-1", "ISO-8859-1"),
        ("L’été à 5 €", "cp1252", "UTF-8", "utf-8"),
        ("L’été à 5 €", "cp1252", "ISO-8859-1", None),
        ("L’été à 5 €", "iso-8859-1", None, None),
        ("Œuvre à 5 €", "iso-8859-15", "ISO-8859-15", None),
        ("été", "utf-8", "UTF-16", None),
        ("été", "utf-8-sig", "nonsense", "base64"),
        ("été", "utf-16", "UTF-8", None),
        ("été", "utf-16-be", "UTF-16", None),
        ("SÃO JOÃO", "utf-8", None, None),
        ("Новости", "cp1251", "windows-1251", "ISO-8859-1"),
        ("Новости", "koi8-r", None, "koi8-r"),
        ("Новости", "utf-8", "windows-1251", None),
        ("水道①", "cp932", "Shift_JIS", None),
        ("水道", "iso-2022-jp", "ISO-2022-JP", None),
    ],
)
def test_encodings(title, real, declared, served):
    text = rss(f"<title>{title}</title>", head=f'<?xml version="1.0" encoding="{declared}"?>' if declared else "")
    assert titles(text.encode(real, "xmlcharrefreplace"), served and f"text/xml; charset={served}") == [title]


def test_mixed_and_doubled_encodings():
    data = rss("<title>l’été</title>", "<title>X</title>").encode()
    assert titles(data.replace(b"X", b"No\xebl")) == ["l’été", "Noël"]
    assert titles(data.decode("cp1252")) == titles(data.decode("latin-1")) == ["l’été", "X"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Eau & gaz, R&D; AT&T", "Eau & gaz, R&D; AT&T"),
        ("caf&eacute; &amp; th&#233;", "café & thé"),
        ("l&#146;eau", "l’eau"),
        ("l&amp;#8217;eau", "l’eau"),
        ("pH < 7 et > 5", "pH < 7 et > 5"),
        ("a\x0b&#0;&#x1F;b", "ab"),
        ("&#55357;&#56487; &#xD83D;&#xDCA7;", "💧 💧"),
        ("Vec&lt;T&gt; &amp;copy=1", "Vec<T> &copy=1"),
        ("<![CDATA[<b>Gel</b> & neige]]>", "Gel & neige"),
        ("<b>Gel</b><br>ce soir", "Gel ce soir"),
    ],
)
def test_titles(written, meant):
    assert titles(rss(f"<title>{written}</title>", "<title><![CDATA[a & b]]></title>")) == [meant, "a & b"]


def test_broken_markup_loses_nothing():
    first = "<title>1</title><description><p>a<br>b</description><link>/x?a=1&copy=2</link>"
    text = rss(first, "<title>2</title><hr>", "<title>3</title><dc:creator>Desk</dc:creator>")
    one, two, three = read(f"\n<b>Warning</b>: slow\n<?xml version='1.0'?>{text}<script>x</script>").entries
    assert (one.description, one.link) == ("<p>a<br>b</p>", "https://example.org/x?a=1&copy=2")
    assert (two.title, three.authors) == ("2", ("Desk",))


def test_links_in_a_file_start_from_the_feeds_own():
    text = rss('<link>/a b"</link>').replace("</title>", "</title><link>http://example.org</link>")
    assert read(text, address="/feeds/a.xml").entries[0].link == "http://example.org/a%20b%22"
    assert read(rss("<title>a</title><link>/a</link>"), address="/feeds/a.xml").entries[0].link is None


def test_html_is_sanitised():
    markup = """<p onclick="x()" style="top:0">Hi<script>x()</script><iframe src="/x">no</iframe>
<a href=" java&#9;script:x()">a</a><a href="file:///a">b</a><img src="p.png" onerror="x()"></p>"""
    (entry,) = read(rss(f"<link>javascript:x()</link><description><![CDATA[{markup}]]></description>")).entries
    link = '<a rel="noopener noreferrer">'
    assert entry.description == f'<p>Hi\n{link}a</a>{link}b</a><img src="https://example.org/news/p.png"></p>'
    assert entry.link is None


def test_plain_text_parts_blocks_and_not_words():
    assert plain_text("<p>Can<b>nes</b></p><p>a&amp;b<br>c</p><style>p {}</style>") == "Cannes a&b c"


def test_deep_html_is_cut_and_long_html_is_not():
    assert sanitise("<div>" * 100_000).count("<div>") < 1000
    assert sanitise("<p>é</p>" * 2000) == "<p>é</p>" * 2000


def test_entities_are_neither_expanded_nor_fetched(tmp_path):
    (secret := tmp_path / "secret").write_text("hidden")
    head = f'<!DOCTYPE rss [<!ENTITY a "<rss>"><!ENTITY b "&a;&a;"><!ENTITY c SYSTEM "{secret.as_uri()}">]>'
    assert titles(rss("<title>&b; &c;</title>", head=head)) == ["&b; &c;"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "is empty"),
        ("a,b\n1,2", "is not RSS, Atom or JSON Feed"),
        (b"\x89PNG\r\n\x1a\n\0\0", "is not RSS, Atom or JSON Feed"),
        ("<opml><body/></opml>", "OPML"),
        ("<rdf:RDF xmlns:rdf='urn:x'></rdf:RDF>", "no <channel>"),
        (rss("<title>a</title>", "<title>b</title>")[:-30], "line 3: ends before </rss>"),
        ("<feed><entry><feedburner:x>a</feedburner:x><title>Ha", "cut short"),
        (rss("<title>a</title>", "<title><![CDATA[b</title>", "<title>c</title>"), "too broken"),
        (rss("<title>a</title>", "<title><![CDATA[b</title>"), "too broken"),
        (rss("<title>a</title> <!-- b", "<title>b</title>"), "too broken"),
        (rss("<x>" * 300, "<title>b</title>"), "line 2: is XML too broken"),
        ('{"items": [\n{"id": 1,]}', "line 2, column"),
        ('{"items": [{"name": "a"}]}', "CREATE SOURCE"),
        ("[" * 100_000, "nested too deeply"),
        (rss(*[""] * 50_001), "more than 50,000 items"),
        ("<!DOCTYPE html><p>Log in<pre><rss></rss></pre>", "is a web page, not a feed, and links to none"),
        ('<html><link rel=alternate type="application/atom+xml" href="/atom">', "links to: https://example.org/atom"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_what_is_refused(text, message):
    with pytest.raises(FormatError) as refusal:
        read(text)
    assert str(refusal.value).startswith(ADDRESS)
    assert message in str(refusal.value)


def test_an_error_holds_no_password():
    with pytest.raises(FormatError, match=r"^https://example\.org/@a: "):
        read("", address="https://me:secret@example.org/@a")


@seed(1)
@settings(max_examples=300, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, len(ATOM)), st.integers(0, 30), st.text("<>&/\"'![]:#;x1 \0é", max_size=6))))
def test_a_damaged_feed_is_read_or_refused(edits):
    text = ATOM
    for start, length, inserted in edits:
        text = text[:start] + inserted + text[start + length :]
    with suppress(FormatError):
        assert all("<script" not in entry.description + entry.content for entry in read(text).entries)


@pytest.mark.parametrize(
    "fault",
    [
        "<guid isPermaLink=false>1</guid>",
        "<enclosure url=https://example.org/a.mp3 hidden/>",
        "<category>a</b></category></p>",
        "<Category>a</category><br>",
        "<author>Desk <desk@example.org></author>",
        "<comments>x<y and z</comments>",
    ],
)
def test_a_faulty_tag_leaves_the_fields_after_it_in_their_item(fault):
    first, second = read(rss(f"{fault}<title>a</title><pubDate>2024-01-02</pubDate>", "<title>b</title>")).entries
    assert (first.title, first.published, second.title) == ("a", parse_date("2024-01-02"), "b")


@pytest.mark.parametrize(
    "text",
    [
        "<RSS><CHANNEL><ITEM><TITLE>Gel</TITLE></ITEM></CHANNEL></RSS>",
        "<rss><item><title>Gel</title></item></rss>",
        "[Warning] slow\n" + rss("<title>Gel</title>"),
        rss("<title>&lt;![CDATA[Gel]]&gt;</title>"),
        """<!DOCTYPE RDF [<!ENTITY ns "http://purl.org/rss/1.0/"><!ENTITY e '&#101;'>]>
        <RDF xmlns="&ns;"><channel/><item><title>G&e;l</title></item></RDF>""",
    ],
)
def test_a_feed_of_an_odd_shape(text):
    assert titles(text) == ["Gel"]


def test_fields_that_are_written_amiss():
    item = """<title>a ]]> b</title><link>www.example.net/a</link><author>Desk <desk@example.org></author>
        <description><![CDATA[a <![CDATA[<b>b</b>]]> c]]></description><pubDate>1704153600</pubDate>"""
    assert read(rss(item)).entries == (
        Entry(
            title="a ]]> b",
            link="http://www.example.net/a",
            authors=("Desk <desk@example.org>",),
            description="a <b>b</b> c",
            published=parse_date("2024-01-02"),
        ),
    )


def test_one_title_that_is_encoded_twice_is_repaired_alone():
    assert titles(rss(*(f"<title>{each}</title>" for each in ("Ã©tÃ©", "été", "IRÃ…")))) == ["été", "été", "IRÃ…"]


def test_neither_html_nor_entities_can_swell():
    assert sanitise(f'<p><a href="https://example.org/{"a" * 5000}">' + "<p>x" * 500) == " ".join("x" * 500)
    (title,) = titles(rss(f"<title>{'&a;' * 20_000}</title>", head=f'<!DOCTYPE rss [<!ENTITY a "{"x" * 200}">]>'))
    assert len(title) < 2_100_000
