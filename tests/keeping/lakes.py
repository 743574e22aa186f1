"""Small catalogs made by hand, and a search of every byte that a site keeps."""

import gzip
import sqlite3
from contextlib import closing

import pyarrow.parquet as pq

from waves import clock, load_site
from waves.catalog import Profile, open_catalog
from waves.catalog.contents import keep_bytes, path_of
from waves.catalog.entering import add_representation, add_version
from waves.timeline import DAY


def enter(site, name, text, kind="file", form=None, **more):
    """Add a version, and if `form` is given a representation with that text. Return the version's file."""
    with open_catalog(load_site(site)) as catalog:
        content = keep_bytes(catalog.site, text.encode())
        profile = Profile("text/plain", text, preview={"start": text})
        version = add_version(catalog, name, kind, content, profile, **more)
        if form:
            kept = keep_bytes(catalog.site, form.encode())
            add_representation(catalog, version, "summary", kept, "text/plain", script=f"echo {form}")
        return path_of(catalog.site, content.sha256)


def wait_days(monkeypatch, days):
    now = clock.now
    monkeypatch.setattr(clock, "now", lambda: now() + days * DAY)


def spoil(file, content=b"something else"):
    file.chmod(0o640)
    file.write_bytes(content)


def execute(site, script):
    with closing(sqlite3.connect(site / "var/lake/catalog.sqlite")) as db:
        db.executescript(script)


def holders(site, word):
    """The files under var/ that hold a word, in any case, even in a free page or compressed."""
    files = (each for each in (site / "var").rglob("*") if each.is_file())
    return {str(file.relative_to(site / "var")) for file in files if word.lower().encode() in _unpacked(file).lower()}


def _unpacked(file):
    content = file.read_bytes()
    if content.startswith(b"PAR1"):
        return content + str(pq.ParquetFile(file).read().to_pydict()).encode()
    if content.startswith(b"\x1f\x8b"):
        return content + gzip.decompress(content)
    # Oxigraph leaves its table of strings uncompressed, which the tests check before they purge.
    return content
