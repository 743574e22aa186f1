"""Unpacks gzip and zip into files of our own naming, within limits that all the levels of one delivery share."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from waves.errors import InputError
from waves.files import unique_name

MAX_UNPACKED_BYTES = 50 * 10**9
MAX_RATIO = 1_000
"""Deflate reaches 1,030 on one byte repeated, and about 500 on one row repeated."""
MAX_NESTING = 3
MAX_MEMBERS = 10_000
_ALWAYS_UNPACKED = 20_000_000
_CHUNK = 1_000_000
_NO_EXPORT = re.compile(
    r"(^|/)(__macosx/|\.[^./]|~\$|(readme|lisez-?moi|licen[cs]e|changelog)[^/]*$|thumbs\.db$|desktop\.ini$)"
    r"|\.(md|rst|pdf|docx?|odt|pptx?|rtf|html?|css|js|xs[dl]t?|dtd|png|jpe?g|gif|svg|ico|crc|md5|sha\d*|sig|asc)$",
    re.IGNORECASE,
)


class Allowance:
    """What is left for one delivered file to unpack to."""

    def __init__(self, size: int) -> None:
        self._size, self._unpacked, self._members = size, 0, 0

    def spend(self, size: int, members: int = 0) -> None:
        self._unpacked, self._members = self._unpacked + size, self._members + members
        if self._members > MAX_MEMBERS:
            raise InputError(f"it holds more than {MAX_MEMBERS:,} files. Split it.")
        if self._unpacked > MAX_UNPACKED_BYTES:
            raise InputError(f"it unpacks to more than {MAX_UNPACKED_BYTES // 10**9} GB. Split it.")
        _check_ratio(self._unpacked, self._size)


def check_nesting(depth: int) -> None:
    if depth >= MAX_NESTING:
        raise InputError(f"archives are nested more than {MAX_NESTING} deep. Unpack it into the inbox.")


def gunzip(path: Path, scratch: Path, allowance: Allowance) -> Path:
    target = scratch / unique_name()
    with _undamaged("gzip file"), path.open("rb") as packed, gzip.open(packed) as file, target.open("wb") as output:
        while chunk := file.read(_CHUNK):
            allowance.spend(output.write(chunk))
            _check_ratio(output.tell(), packed.tell())
    return target


def zip_names(path: Path) -> set[str]:
    with _undamaged("zip archive or the workbook"), zipfile.ZipFile(path) as archive:
        return set(archive.namelist())


def spend_on_workbook(path: Path, allowance: Allowance) -> None:
    with _undamaged("workbook"), zipfile.ZipFile(path) as archive:
        allowance.spend(sum(member.file_size for member in archive.infolist()))


def unzip(path: Path, scratch: Path, allowance: Allowance) -> Iterator[tuple[str, Path]]:
    """The name and content of each member that may be an export, one at a time."""
    with _undamaged("zip archive"), zipfile.ZipFile(path) as archive:
        listed = [each for each in archive.infolist() if each.file_size]
        members = [each for each in listed if not _NO_EXPORT.search(each.filename.replace("\\", "/"))]
        # zipfile gives no more of a member than its declared size.
        allowance.spend(sum(member.file_size for member in members), len(members))
        for member in members:
            _check_member(member)
        for member in members:
            target = scratch / unique_name()
            with archive.open(member) as file, target.open("wb") as output:
                while chunk := file.read(_CHUNK):
                    output.write(chunk)
            yield "".join(filter(str.isprintable, member.filename))[-200:], target


def _check_member(member: zipfile.ZipInfo) -> None:
    if member.flag_bits & 1:
        raise InputError("the archive is encrypted. Deliver it without a password.")
    # zipfile unpacks each block of bzip2 or LZMA whole, whatever its size.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        method = zipfile.compressor_names.get(member.compress_type, "an unknown method")  # type: ignore[attr-defined]
        raise InputError(f"the archive is compressed with {method}. Unpack it into the inbox, or use deflate.")
    _check_ratio(member.file_size, member.compress_size)


def _check_ratio(unpacked: int, packed: int) -> None:
    if unpacked > max(_ALWAYS_UNPACKED, MAX_RATIO * packed):
        raise InputError(
            f"it unpacks to more than {MAX_RATIO:,} times its size. If it is an export, deliver it unpacked."
        )


@contextmanager
def _undamaged(what: str) -> Iterator[None]:
    try:
        yield
    # zipfile raises the last three on a damaged directory: an unknown version, a name that is not text, a bad offset.
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError) as e:
        if isinstance(e, OSError) and e.errno not in (None, 22):
            raise
        raise InputError(f"the {what} is damaged or cut short ({e}). Deliver it again.") from None
