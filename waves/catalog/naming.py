"""Names a file that is added by hand, so that only a later state of the same file becomes its next version."""

import unicodedata
from pathlib import Path, PurePosixPath

from waves.catalog.model import RAW
from waves.catalog.store import Catalog
from waves.errors import InputError
from waves.text import printable

FILES = "files/"
_LONGEST = 400


def spelt(path: Path | str) -> str:
    """Printable, and the same whichever system wrote its accents."""
    text = str(path).encode(errors="surrogateescape").decode(errors="backslashreplace")
    return printable(unicodedata.normalize("NFC", text))


def chosen_name(name: str) -> str:
    parts = PurePosixPath(spelt(name).strip().removeprefix(FILES).lstrip("/")).parts
    if not parts or ".." in parts or len(name) > _LONGEST:
        raise InputError(f'a name reads like "repairs/2024.csv", with no ".." and up to {_LONGEST} characters.')
    return FILES + "/".join(parts)


def name_for(catalog: Catalog, path: Path, depth: int, sha256: str) -> str:
    """The name that this path had before, or else its last `depth` parts, with more of them if that name is taken."""
    origin = spelt(path)
    parts = PurePosixPath(origin).parts[1:]
    names = [FILES + "/".join(parts[-n:]) for n in range(1, len(parts) + 1)]
    known = {name: found.id for name in names if (found := catalog.named(name))}
    from_here = "WHERE object = ? AND form = ? AND properties ->> 'path' = ? LIMIT 1"
    for name in (*names[depth - 1 :], *names[: depth - 1]):
        if name in known and catalog.nodes(from_here, known[name], RAW, origin):
            return name
    for name in names[depth - 1 :]:
        if name not in known or catalog.latest(known[name]).sha256 == sha256:
            return name
    raise InputError(f"{names[-1]} is already the name of another file. Give this one a --name.")
