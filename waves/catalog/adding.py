"""Adds any file or folder by hand, and one's own representation of a version."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeGuard

from waves.catalog.contents import keep_stream, path_of
from waves.catalog.entering import add_representation, add_version
from waves.catalog.forms import forms_of
from waves.catalog.labels import SOURCE, Labels, label, without_overruled
from waves.catalog.meters import Meters
from waves.catalog.model import RAW, Content, Node, Profile
from waves.catalog.naming import FILES, chosen_name, name_for, spelt
from waves.catalog.profiling import profile_file
from waves.catalog.store import Catalog
from waves.errors import InputError
from waves.files import sha256_of
from waves.ingest.raw import TEMPORARY
from waves.ingest.rewrites import holds_its_bytes

_LONGEST_FORM = 40

Outcome = Literal["added", "updated", "unchanged", "failed"]


@dataclass(frozen=True)
class Addition:
    path: str
    outcome: Outcome
    reference: str | None = None
    personal: bool = False
    problem: str | None = None
    """Why it was not added, or else why it could not be parsed."""
    taken: str | None = None
    """The name that it would have had, were that not another file's."""


def add_path(catalog: Catalog, path: Path, labels: Labels, name: str | None = None) -> Iterator[Addition]:
    """Each file is a transaction of its own, and one that fails stops no other."""
    path, meters = Path(os.path.normpath(path.absolute())), Meters.of(catalog.site)
    name = None if name is None else chosen_name(name)
    for file in _files(path, catalog.site.var.resolve()):
        if isinstance(file, Addition):
            yield file
            continue
        inner = file.relative_to(path).parts
        try:
            yield _add_file(catalog, file, name and spelt("/".join((name, *inner))), len(inner) + 1, labels, meters)
        except InputError as error:
            yield Addition(spelt(file), "failed", problem=error.cause)
        except OSError as error:
            # A full disk is not this file's fault, and the next would fare no better.
            if error.filename != str(file):
                raise
            yield Addition(spelt(file), "failed", problem=f"cannot be read: {error.strerror}.")


def add_form(catalog: Catalog, path: Path, reference: str, labels: Labels) -> Addition:
    """It derives from the version, or from another of its representations, if that is among its parents."""
    _, version, form = catalog.resolve(reference)
    if form == RAW or len(form) > _LONGEST_FORM:
        raise InputError(f"--as ends in a name for the form, of up to {_LONGEST_FORM} letters, as in NAME:summary.")
    kin = [each for each in labels.parents if (each.object, each.version) == (version.object, version.version)]
    source, labels = (*kin, version)[0], replace(labels, parents=[each for each in labels.parents if each not in kin])
    if form in (each.form for each in forms_of(catalog, version)):
        raise InputError(f'WAVES makes the form "{form}" itself. Choose another name, such as my-{form}.')
    if not (labels.script or labels.description):
        raise InputError("a representation keeps how it was made. Add --script or --description.")
    if not path.is_file():
        raise InputError("a representation is one file.", path)
    if version.purged_at:
        raise InputError(f"{catalog.reference(version)} has been purged, and takes no further representation.")
    held = catalog.in_form(source, form)
    if held and (held.purged_at or held.sha256 != sha256_of(path)):
        raise InputError(f"{catalog.reference(held)} exists already. Choose another name for this form.")
    content = _keep(catalog, path, sha256_of(path))
    profile, personal = profile_file(path_of(catalog.site, content.sha256), path.name, Meters.of(catalog.site))
    arc = {"description": labels.description, "script": labels.script}
    with catalog.transaction():
        node = held or add_representation(
            catalog, source, form, content, profile.media_type, properties={"path": spelt(path.absolute())}, **arc
        )
        owner = label(catalog, node, replace(labels, personal=labels.personal or personal))
    return Addition(spelt(path), "unchanged" if held else "added", catalog.reference(node), owner.personal)


def _files(place: Path, var: Path) -> Iterator[Path | Addition]:
    """In order of name, without hidden and temporary files, or the lake itself."""
    try:
        if place.is_file():
            yield place
        elif not place.is_dir():
            yield Addition(spelt(place), "failed", problem="it is neither a file nor a folder.")
        elif place.resolve() != var:
            for path in sorted(each for each in place.iterdir() if not TEMPORARY.search(each.name)):
                if path.is_symlink() and path.is_dir():
                    yield Addition(spelt(path), "failed", problem="a link to a folder is not followed. Name it too.")
                else:
                    yield from _files(path, var)
    except OSError as error:
        yield Addition(spelt(place), "failed", problem=f"cannot be read: {error.strerror}.")


def _add_file(catalog: Catalog, path: Path, name: str | None, depth: int, labels: Labels, meters: Meters) -> Addition:
    content = _keep(catalog, path, sha256_of(path))
    usual = name or FILES + spelt("/".join(path.parts[-depth:]))

    def place() -> tuple[str, Node | None]:
        own = name or name_for(catalog, path, depth, content.sha256)
        return own, catalog.latest(known.id) if (known := catalog.named(own)) else None

    def is_held(last: Node | None) -> TypeGuard[Node]:
        return last is not None and last.sha256 == content.sha256 and not last.purged_at

    profile, personal = Profile(), False
    # A meter that it names may have been declared a customer's since it was added.
    if not is_held(last := place()[1]) or (meters and not catalog.object(last.object).personal):
        profile, personal = profile_file(path_of(catalog.site, content.sha256), spelt(path.name), meters)
    twins = "WHERE personal AND id IN (SELECT object FROM nodes WHERE sha256 = ?) LIMIT 1"
    personal |= (
        labels.personal or meters.in_text(usual) or bool(content.size and catalog.objects(twins, content.sha256))
    )
    with catalog.transaction():
        # Another command may have added it while this one was parsing.
        own, last = place()
        if is_held(last):
            node = last
        else:
            node = add_version(
                catalog,
                own,
                "file",
                content,
                without_overruled(catalog, profile, last, labels),
                properties={"path": spelt(path), "written_at": path.stat().st_mtime_ns // 1000},
                parents=[(parent, SOURCE) for parent in labels.parents],
                description=labels.description,
                script=labels.script,
                personal=personal,
            )
        owner = label(catalog, node, replace(labels, personal=personal))
    outcome: Outcome = "unchanged" if node is last else "updated" if last else "added"
    taken = usual if outcome == "added" and own != usual else None
    return Addition(spelt(path), outcome, catalog.reference(node), owner.personal, catalog.profile(node).problem, taken)


def _keep(catalog: Catalog, path: Path, sha256: str) -> Content:
    """Adding a file again mends a copy that was lost or altered, but never brings back customers' purged data."""
    if holds_its_bytes(kept := path_of(catalog.site, sha256)):
        return Content(sha256, kept.stat().st_size)
    twins = catalog.nodes("WHERE sha256 = ?", sha256)
    if all(each.purged_at for each in twins):
        for purged in (each for each in twins if catalog.object(each.object).personal):
            raise InputError(f"it is {catalog.reference(purged)}, whose customers' data has been purged. Delete it.")
    with path.open("rb") as file:
        return keep_stream(catalog.site, file)
