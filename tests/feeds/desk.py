"""A folder with a script, a state and a web server, driven as a user would."""

import json
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event

import pytest

from tests.feeds.web import Web, item, rss
from waves.background import in_background
from waves.feeds.formats import read_feed
from waves.feeds.service import open_feeds

SHOUTING = """<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:template match="@*|node()"><xsl:copy><xsl:apply-templates select="@*|node()"/></xsl:copy></xsl:template>
  <xsl:template match="channel/item/title"><title><xsl:value-of select="."/> flash</title></xsl:template>
</xsl:stylesheet>"""


@dataclass
class Desk:
    folder: Path
    web: Web
    cli: object

    @property
    def state(self):
        return self.folder / "state"

    def serve(self, name, *titles, **channel):
        """Gives its address in quotes."""
        return '"' + self.web.put(f"/{name}", rss(*(item(title, guid=title) for title in titles), **channel)) + '"'

    def settle(self, text):
        self.state.mkdir(exist_ok=True)
        (self.state / "feeds.toml").write_text(text)

    def feeds(self, *arguments, code=0):
        return self.cli("feeds", *arguments, "--state", self.state, code=code)

    def run(self, script=None, name="script.roses", code=0):
        if script is not None:
            (self.folder / name).write_text(script, encoding="utf-8")
        return self.feeds("run", self.folder / name, "--once", code=code)

    def listed(self, *arguments):
        return json.loads(self.feeds(*arguments, "--format", "json").out)

    def titles(self, publication, *options):
        return sorted(each["title"] for each in self.listed("read", publication, *options)["items"])

    def written(self, name):
        path = self.folder / name
        entries = read_feed(path.read_bytes(), address=str(path)).entries if path.exists() else ()
        return sorted(entry.title for entry in entries)

    @contextmanager
    def running(self):
        stop, ready = Event(), Event()

        def run():
            with open_feeds(self.state) as feeds:
                feeds.run(stop, ready.set)

        runner = in_background(run)
        try:
            until(lambda: ready.is_set() or runner.done())
            yield
        finally:
            stop.set()
            runner.result(30)


def until(holds, seconds=60):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def desk(tmp_path, cli):
    with Web() as web:
        yield Desk(tmp_path, web, cli)
