"""Catalogues the files that describe a site: its settings, its knowledge and its network model."""

from contextlib import suppress
from pathlib import Path

from waves.catalog import Catalog, Node, Profile
from waves.catalog.contents import keep_bytes
from waves.catalog.entering import add_version
from waves.digests import digest
from waves.files import encoding_of, stamp_of
from waves.ingest.raw import name_in
from waves.lake.store import late_stamps
from waves.lineage.marks import Marks
from waves.lineage.profiles import LONGEST_TEXT, names_a_customer

_MEDIA_TYPES = {"toml": "application/toml", "csv": "text/csv", "json": "application/json", "ttl": "text/turtle"}


def enter_settings(catalog: Catalog) -> list[tuple[Node, str]]:
    """The versions that the site was loaded from, each with its kind. None, if its files have been edited since."""
    site, marks = catalog.site, Marks(catalog)
    stamps = late_stamps(site) | dict(site.read_from)
    if (marks.get("settings") or {}).get("version") != (version := digest(*stamps.items())):
        noted = None
        with suppress(OSError):
            contents = {file: file.read_bytes() for file, stamp in stamps.items() if stamp}
            if site.read_from and all(stamp_of(file) == stamp for file, stamp in stamps.items()):
                noted = {"version": version, "nodes": [_enter(catalog, *each) for each in contents.items()]}
        marks.set("settings", noted)
    return noted_settings(catalog)


def noted_settings(catalog: Catalog) -> list[tuple[Node, str]]:
    """As `enter_settings` last found them."""
    return [(catalog.node(number), kind) for number, kind in (Marks(catalog).get("settings") or {}).get("nodes", ())]


def _enter(catalog: Catalog, file: Path, content: bytes) -> tuple[int, str]:
    site = catalog.site
    kind = "model" if site.settings.network and file == site.folder / site.settings.network else "settings"
    name, form = name_in(site, file), file.suffix.lower().lstrip(".")
    if (known := catalog.named(name)) and known.kind != kind:
        known = catalog.named(name := f"{kind}/{name}")
    kept, text = keep_bytes(site, content), content.decode(encoding_of(file), errors="replace")
    # Recipients are people too, and a webhook's address may hold a token.
    personal = names_a_customer(site, text) or (name == "site.toml" and bool(site.settings.recipients))
    if known and (last := catalog.latest(known.id)).sha256 == kept.sha256 and known.personal >= personal:
        return last.id, kind
    structure = "structured" if form == "csv" else "semi-structured"
    attributes = {"format": [form], "structure": [structure], "source": ["internal"]}
    if kind == "model":
        # The rest is a long table of junctions and pipes.
        text = "EPANET network model\n" + text.partition("[JUNCTIONS]")[0]
    profile = Profile(
        _MEDIA_TYPES.get(form, "text/plain"), "" if personal else text[:LONGEST_TEXT], attributes=attributes
    )
    description = "The file was edited." if known else None
    return add_version(catalog, name, kind, kept, profile, description=description, personal=personal).id, kind
