"""Catalogues the files that describe a site: its settings, its knowledge and its network model."""

import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from waves.catalog import Catalog, Node, Profile
from waves.catalog.contents import keep_bytes
from waves.catalog.entering import add_version
from waves.errors import WavesError
from waves.files import encoding_of, read_text
from waves.ingest.raw import name_in
from waves.lineage.marks import Marks
from waves.lineage.profiles import LONGEST_TEXT, names_a_customer
from waves.rdf.network import knowledge_files
from waves.site import Site, load_site
from waves.site.amendments import AMENDMENTS
from waves.site.model import digest

_MEDIA_TYPES = {"toml": "application/toml", "csv": "text/csv", "json": "application/json", "ttl": "text/turtle"}


def enter_settings(catalog: Catalog) -> list[tuple[Node, str]]:
    """The versions that the site was loaded from, each with its kind. None, if its files have been edited since."""
    site, marks = catalog.site, Marks(catalog)
    known = marks.get("settings") or {"files": [], "version": None}
    if known["version"] != _version(site, [site.folder / name for name in known["files"]]):
        try:
            files = list(_files(site))
            version, contents = _version(site, files), [file.read_bytes() for file in files]
            if load_site(site.folder).settings != site.settings or version != _version(site, files):
                marks.set("settings", None)
                return []
        except (OSError, WavesError, tomllib.TOMLDecodeError):
            marks.set("settings", None)
            return []
        nodes = [_enter(catalog, file, content) for file, content in zip(files, contents, strict=True)]
        known = {"files": [name_in(site, file) for file in files], "version": version, "nodes": nodes}
        marks.set("settings", known)
    return noted_settings(catalog)


def noted_settings(catalog: Catalog) -> list[tuple[Node, str]]:
    """As `enter_settings` last found them."""
    return [(catalog.node(number), kind) for number, kind in (Marks(catalog).get("settings") or {}).get("nodes", ())]


def _files(site: Site) -> Iterator[Path]:
    yield (main := site.folder / "site.toml")
    fleet = tomllib.loads(read_text(main)).get("sensors")
    yield from (site.folder / name for name in (fleet, site.settings.network) if isinstance(name, str))
    yield from _optional_files(site)


def _optional_files(site: Site) -> list[Path]:
    present = (file for file in (site.folder / AMENDMENTS, site.folder / "rules.waves") if file.exists())
    return [*present, *knowledge_files(site)]


def _version(site: Site, files: list[Path]) -> str:
    """Changes when the settings in use do, or a file may have. It reads no file's content."""
    stamps = []
    for file in sorted({file.resolve() for file in (*files, *_optional_files(site))}):
        with suppress(OSError):
            status = file.stat()
            stamps.append((file, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return digest(site.settings.model_dump_json(exclude_defaults=True), *stamps)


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
