"""A feed reader's list as CREATE SOURCE statements, and the sources as such a list."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

from waves.errors import InputError
from waves.feeds.acquisition import source_key, without_secrets
from waves.feeds.formats import Outline
from waves.feeds.language import quoted
from waves.feeds.language.statements import CreateSource
from waves.feeds.service.addresses import Addresses
from waves.feeds.service.directory import Directory
from waves.feeds.service.records import Actor, Imported

_LONGEST_NAME = 40


def sources_for(
    outlines: Iterable[Outline], actor: Actor, base: Path, directory: Directory, addresses: Addresses
) -> tuple[str, Imported]:
    """A script, and what it leaves out. A list of hundreds is not refused for one bad line."""
    mine = (each for each in directory.definitions.values() if each.owner == actor.name and each.kind == "source")
    known = {directory.specs_of(each)[0].key for each in mine}
    taken, lines = set(directory.definitions), []
    created, refused, present = [], [], 0
    for outline in outlines:
        try:
            addresses.check(outline.address, base, actor.is_trusted)
        except InputError as error:
            refused.append(f"{outline.title or outline.address[:200]}: {error.cause}")
            continue
        if (key := addresses.spec(outline.address, base, actor.is_trusted).key) in known:
            present += 1
            continue
        name = next(name for name in _names(outline) if name not in taken)
        known.add(key)
        taken.add(name)
        created.append(name)
        options = [("title", outline.title), *(("category", each) for each in outline.categories)]
        described = ", ".join(f"{option} = {quoted(value)}" for option, value in options if value)
        lines.append(f"CREATE SOURCE {name} AS {quoted(outline.address)}{described and ' WITH '}{described};")
    return "\n".join(lines), Imported(tuple(created), present, tuple(refused))


def outlines_of(actor: Actor, directory: Directory) -> Iterator[Outline]:
    """Feeds only, since another reader could not use a wrapper. Addresses are as written, and not a mirror's."""
    rows = {spec.key: row for spec, row in directory.entries(actor)}
    for definition in sorted(directory.registry.visible(actor), key=lambda each: each.kind != "source"):
        written = definition.shape.addresses
        if definition.kind == "source" and isinstance(statement := definition.statement, CreateSource):
            written = [statement.address]
        for address, spec in zip(written, directory.specs_of(definition), strict=True):
            if spec.kind == "feed" and not address.startswith("waves:") and (row := rows.pop(spec.key, None)):
                whole = source_key(address, Path(definition.base))
                shown = whole if definition.confides_in(actor) else without_secrets(whole)
                yield Outline(shown, row.title, (*row.categories, *row.tags))


def _names(outline: Outline) -> Iterator[str]:
    words = re.findall(r"[^\W_]+", outline.title or re.sub(r"^\w+://(www\.)?", "", outline.address))
    stem = unicodedata.normalize("NFC", "".join(word[0].upper() + word[1:] for word in words))[:_LONGEST_NAME]
    stem = stem if stem[:1].isalpha() and stem.isalnum() else "Source" + re.sub(r"\W", "", stem)
    yield stem
    yield from (f"{stem}_{number}" for number in count(2))
