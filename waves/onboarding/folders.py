"""Finds the exports in and around a site, chooses those worth reading, and copies them into the inbox."""

import filecmp
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count, islice, zip_longest
from pathlib import Path

from waves.files import replacing
from waves.ingest.raw import TEMPORARY, files_in

_EXPORTS = ".csv .tsv .txt .dat .xlsx .xlsm .xls .json .jsonl .ndjson .xml .parquet .gz .zip"
_OWN_FOLDERS = ("inbox", "var", "rules", "knowledge")
_MONTHS = "jan f[eé][bv] mar a[pv]r ma[yi] jui?n jui?l a(?:ug|o[uû]) sep oct nov d[eé]c"
_MONTH = r"(?<![a-z])(?:{})(?:[a-z]*(?:ary|ier|ber|bre)|ch|s|il|e|y|let|ust|t)?(?![a-z])"
_DATE = re.compile(r"(?<!\d)(?:\d\d[-_./]?){0,2}20[0-6]\d(?:[-_./t h]?\d\d){0,5}(?!\d)")
_ANY_MONTH = re.compile(_MONTH.format(_MONTHS.replace(" ", "|")))

# Past the newest file of each kind, older ones are read only up to these totals.
_ENOUGH_FILES = 20
_ENOUGH_BYTES = 50_000_000
# A site's folder may be someone's whole home.
_MOST_LISTED = 100_000


def is_temporary(path: Path, folder: Path) -> bool:
    return any(TEMPORARY.search(part) for part in path.relative_to(folder).parts)


def is_model(path: Path) -> bool:
    return path.suffix.lower() == ".inp"


def is_export(path: Path) -> bool:
    return path.suffix.lower() in _EXPORTS.split()


def inbox_files(inbox: Path) -> list[Path]:
    """Those that a run reads, which may lie behind a link, and those that it passes over for their names."""
    return sorted({*files_in(inbox, set()), *(path for path in inbox.rglob("*") if path.is_file())})


def loose_files(folder: Path) -> list[Path]:
    """The files under a folder, apart from those that have their place in a site."""

    def walk() -> Iterator[Path]:
        for parent, folders, names in os.walk(folder):
            own = _OWN_FOLDERS if Path(parent) == folder else ()
            folders[:] = sorted(name for name in folders if name not in own and not TEMPORARY.search(name))
            yield from (Path(parent, name) for name in sorted(names) if not TEMPORARY.search(name))

    return [path for path in islice(walk(), _MOST_LISTED) if path.is_file()]


def kind_of(path: Path) -> str:
    """Files whose names differ only by a date are taken to be the same export, made again."""
    return _ANY_MONTH.sub("#", _DATE.sub("#", path.as_posix().lower()))


def choose(files: Iterable[Path], most_kinds: int) -> list[Path]:
    """The newest file of each kind, and then older ones while they are few."""
    kinds = defaultdict(list)
    for path in sorted(files, key=_age, reverse=True):
        kinds[kind_of(path)].append(path)
    rounds = zip_longest(*islice(kinds.values(), most_kinds))
    chosen = list(next(rounds, ()))
    size = sum(path.stat().st_size for path in chosen)
    for path in (path for each in rounds for path in each if path):
        size += path.stat().st_size
        if len(chosen) >= _ENOUGH_FILES or size > _ENOUGH_BYTES:
            break
        chosen.append(path)
    return sorted(chosen)


def _age(path: Path) -> tuple[str, int, int, Path]:
    """The date in its name comes first, since a folder that was copied has lost its files' times."""
    name = path.as_posix().lower()
    digits = re.sub(r"\D", "", ["", *_DATE.findall(name)][-1])
    if not re.match(r"20[0-6]\d(0\d|1[0-2]|$)", digits) and (year_last := re.match(r"(\d\d)?(\d\d)(20\d\d)", digits)):
        digits = year_last[3] + year_last[2] + (year_last[1] or "")
    months = (n for n, month in enumerate(_MONTHS.split(), 1) if re.search(_MONTH.format(month), path.name.lower()))
    return digits, next(months, 0), path.stat().st_mtime_ns, path


def free_name(path: Path, same_as: Path | None = None) -> Path:
    """The path, numbered if it is taken by other content."""
    stem, dot, suffixes = path.name.partition(".")
    names = (path.with_name(f"{stem}-{n}{dot}{suffixes}") if n > 1 else path for n in count(1))
    return next(each for each in names if not each.exists() or (same_as and filecmp.cmp(each, same_as, shallow=False)))


def copy_file(source: Path, target: Path) -> Path:
    """Nothing is overwritten. The copy keeps its modification time, by which deliveries are ordered."""
    target = free_name(target, same_as=source)
    if not target.exists():
        with replacing(target) as draft:
            shutil.copyfile(source, draft)
            os.utime(draft, ns=(source.stat().st_atime_ns, source.stat().st_mtime_ns))
    return target
