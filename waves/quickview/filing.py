"""Gives a pass its place in a site: among those that the console shows, and in the catalog."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from waves import clock
from waves.catalog import Catalog, Node, open_catalog
from waves.catalog.adding import add_path
from waves.catalog.contents import keep_bytes
from waves.catalog.entering import add_version
from waves.catalog.labels import Labels
from waves.catalog.model import Profile as Description
from waves.errors import InputError, WavesError
from waves.quickview.products import FRAMES, PACKETS, RAW, SUMMARY
from waves.quickview.profile import Profile
from waves.quickview.reception import Reception
from waves.quickview.status import STATUS
from waves.site import Site

log = logging.getLogger(__name__)


@contextmanager
def placed(site: Site, profile: Profile, out: Path | None) -> Iterator[Path]:
    """The pass's entry among the site's: its folder, or a link to `out` if that lies elsewhere."""
    if out and out.resolve().parent == site.passes.resolve():
        yield site.passes / out.resolve().name
        return
    stem = out.resolve().name if out else f"{site.calendar.local(clock.now()):%Y-%m-%d-%H%M%S}-{profile.name}"
    places = (site.passes / (_plain(stem) + (f"-{number}" if number > 1 else "")) for number in count(1))
    place = next(each for each in places if _is_free(each) or (out and each.resolve() == out.resolve()))
    if out and _is_free(place):
        site.passes.mkdir(parents=True, exist_ok=True)
        place.symlink_to(out.resolve(), target_is_directory=True)
    try:
        yield place
    finally:
        if place.is_symlink() and not (place / STATUS).exists():
            place.unlink()


def _is_free(place: Path) -> bool:
    return not (place.exists() or place.is_symlink())


def catalogue(site: Site, place: Path, profile: Profile, reception: Reception) -> None:
    """Each product's parents are what it was made from. Decoding again gives new versions of those that differ."""
    attributes = [("tag", "satellite"), ("pass", place.name), ("profile", profile.name)]

    def add(file: Path, name: str, description: str, parents: Sequence[Node], source: str = "internal") -> Node:
        labels = Labels([*attributes, ("source", source)], description, parents=parents)
        (added,) = add_path(catalog, file, labels, f"passes/{place.name}/{name}")
        if not added.reference:
            raise WavesError(f"{file} could not be catalogued: {added.problem}")
        return catalog.resolve(added.reference)[1]

    try:
        with open_catalog(site) as catalog:
            raw = add(reception.raw, RAW, "The downlink, as it was received.", (), "external")
            frames = add(place / FRAMES, FRAMES, "The good frames.", [raw, _enter_profile(catalog, profile)])
            packets = add(place / PACKETS, PACKETS, "The whole packets.", [frames])
            add(place / SUMMARY, SUMMARY, reception.summary.describe(), [frames])
            for image in reception.summary.images:
                add(place / image, image, "A quick-view picture.", [packets])
    except InputError as error:
        raise WavesError(f"the pass is decoded in {place}, but is not in the catalog: {error}") from error
    log.info("The pass is in %s, and in the catalog as files/passes/%s", place, place.name)


def _enter_profile(catalog: Catalog, profile: Profile) -> Node:
    text = profile.model_dump_json(indent=2, exclude_defaults=True)
    name, content = f"files/passes/profiles/{_plain(profile.name)}.json", keep_bytes(catalog.site, text.encode())
    known = catalog.named(name)
    if known and (last := catalog.latest(known.id)).sha256 == content.sha256 and not last.purged_at:
        return last
    return add_version(catalog, name, "file", content, Description("application/json", text))


def _plain(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name).strip(".-")[:80] or "pass"
