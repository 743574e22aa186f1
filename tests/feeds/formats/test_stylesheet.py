from dataclasses import replace
from pathlib import Path

import pytest
from lxml import html

from tests.feeds.formats.results import BARE, CHANNEL, ENTRY, FULL
from tests.feeds.web import Web
from waves.errors import InputError
from waves.feeds.formats import Stylesheet, stylesheet

COPY = '<xsl:template match="@*|node()"><xsl:copy><xsl:apply-templates select="@*|node()"/></xsl:copy></xsl:template>'


def sheet(body, head=""):
    text = f"""{head}<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
        xmlns:exsl="http://exslt.org/common" extension-element-prefixes="exsl">
        {body}</xsl:stylesheet>"""
    return Stylesheet.load(text.encode(), "a.xsl")


def at_root(body):
    return f'<xsl:template match="/">{body}</xsl:template>'


def doubling(step):
    """It calls itself forty times over."""
    return f"""{at_root('<xsl:call-template name="f"/>')}
        <xsl:template name="f"><xsl:param name="n" select="40"/><xsl:param name="s" select="'ab'"/>
        <xsl:if test="$n">{step}</xsl:if></xsl:template>"""


def call(text):
    return f"""<xsl:call-template name="f"><xsl:with-param name="n" select="$n - 1"/>
        <xsl:with-param name="s" select="{text}"/></xsl:call-template>"""


def test_the_example():
    example = Stylesheet.load(Path(__file__).parents[3] / "docs/examples/digest.xsl")
    page = html.fromstring(example.apply(CHANNEL, [FULL]))
    assert example.media_type == "text/html"
    assert page.xpath("//h2/a/text() | //div/p/text() | //li/a/text()") == [ENTRY.title, "Près de l'école", "Works <A>"]


def test_text_in_the_encoding_asked_for_with_an_entity():
    body = '<xsl:output method="text" encoding="ISO-8859-1"/>' + at_root('&e;<xsl:value-of select="count(//item)"/>')
    counter = sheet(body, head='<!DOCTYPE xsl:stylesheet [<!ENTITY e "&#233;">]>')
    assert (counter.apply(CHANNEL, [FULL, BARE]), counter.media_type) == (b"\xe92", "text/plain")


def test_a_transformation_changes_only_what_it_says():
    title = '<xsl:template match="item/title"><title>[Eau] <xsl:value-of select="."/></title></xsl:template>'
    changed = replace(FULL, item=replace(FULL.item, entry=replace(ENTRY, title=f"[Eau] {ENTRY.title}")))
    assert sheet(COPY + title).transform_all([FULL, BARE] * 101) == [changed, BARE] * 101


def test_a_bare_item_is_taken_and_sanitised():
    (made,) = sheet(at_root("<item><description><b>a</b><script>x()</script></description></item>")).transform_all(
        [FULL]
    )
    assert (made.item.entry.description, made.item.entry.title, made.item.entry.id) == ("<b>a</b>", "", "A-1")
    assert (made.item.uid, made.item.time, made.annotations) == ("u1", FULL.item.time, FULL.annotations)


def test_a_transformation_must_give_an_item():
    with pytest.raises(InputError, match=r"a\.xsl: must write one RSS or Atom item"):
        sheet(COPY + '<xsl:template match="item"/>').transform_all([FULL])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("<a>", "line 3: Opening and ending tag mismatch"),
        (at_root('<xsl:value-of select="a["/>'), "line 3: .*a\\["),
        (at_root('<xsl:value-of select="upper-case(.)"/>'), "line 3: Unregistered function.*XSLT 1.0"),
        (at_root('<xsl:message terminate="yes">No items</xsl:message>'), "No items"),
        (at_root('<xsl:apply-templates select="/"/>'), "recursion"),
        (at_root("""<xsl:copy-of select="document('')"/>"""), "line 3: it opens another document"),
    ],
    ids=["xml", "xpath", "function", "message", "recursion", "document"],
)
def test_mistakes(body, message):
    with pytest.raises(InputError, match=f"^a.xsl.*{message}"):
        sheet(body).apply(CHANNEL, [FULL])


def test_files_that_are_no_stylesheet(tmp_path):
    for source, message in (tmp_path / "none", "cannot be read"), (b"<a/>", "XSLT"), (b" " * 1_000_001, "1 MB"):
        with pytest.raises(InputError, match=message):
            Stylesheet.load(source)


def test_it_reaches_no_file_and_no_server(tmp_path):
    other = b'<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"/>'
    (file := tmp_path / "other.xsl").write_bytes(other)
    with Web() as web:
        for body, head in (
            (f'<xsl:include href="{file}"/>', ""),
            (f'<xsl:import href="{web.put("/a", other)}"/>', ""),
            (at_root(f"<xsl:copy-of select=\"document('{file}')\"/>"), ""),
            (at_root(f"<xsl:copy-of select=\"document('{web.put('/a', other)}')\"/>"), ""),
            (at_root(f'<exsl:document href="{tmp_path}/made">a</exsl:document>'), ""),
            (at_root("&e;"), f'<!DOCTYPE a [<!ENTITY e SYSTEM "{file}">]>'),
        ):
            with pytest.raises(InputError, match="can read or write no other"):
                sheet(body, head).apply(CHANNEL, [])
        assert not web.requests
    assert list(tmp_path.iterdir()) == [file]


def test_it_is_bounded_in_time(monkeypatch):
    slow = sheet(doubling(call("$s") * 2))
    monkeypatch.setattr(stylesheet, "MOST_SECONDS", 0.3)
    with pytest.raises(InputError, match="ran for more than"):
        slow.apply(CHANNEL, [])


def test_it_is_bounded_in_memory_and_output(monkeypatch):
    monkeypatch.setattr(stylesheet, "MOST_MEMORY_BYTES", 64 * 2**20)
    monkeypatch.setattr(stylesheet, "MOST_OUTPUT_BYTES", 100)
    with pytest.raises(InputError, match="64 MB of memory"):
        sheet(doubling(call("concat($s, $s)"))).apply(CHANNEL, [])
    with pytest.raises(InputError, match="writes more than"):
        sheet(COPY).apply(CHANNEL, [FULL])
