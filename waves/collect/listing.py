"""Finds the files of a server that an entry of `[[collect]]` asks for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import count
from stat import S_ISDIR, S_ISLNK, S_ISREG

from paramiko import SFTPAttributes, SFTPClient

from waves.collect.requests import read_folder
from waves.errors import WavesError
from waves.ingest.raw import TEMPORARY
from waves.site.collect import Collect

MOST_ENTRIES = 200_000
# The server chooses the names, and they become paths here. TEMPORARY leaves out "." and "..".
_UNSAFE = re.compile(r"^$|[/\x00-\x1f\x7f]")


@dataclass(frozen=True)
class RemoteFile:
    name: str
    """Its path from the entry's folder."""
    path: bytes
    size: int
    written_s: int

    @classmethod
    def of(cls, name: str, path: bytes, status: SFTPAttributes) -> "RemoteFile":
        return cls(name, path, status.st_size or 0, status.st_mtime or 0)

    @property
    def stamp(self) -> str:
        return f"{self.size} {self.written_s}"


def remote_files(sftp: SFTPClient, server: Collect, troubles: list[str]) -> list[RemoteFile]:
    """Oldest first, so that a correction is never taken in before what it corrects."""
    seen = count(1)

    def walk(folder: bytes, above: str, patterns: list[list[str]]) -> Iterator[RemoteFile]:
        for raw, status in read_folder(sftp, folder):
            if next(seen) > MOST_ENTRIES:
                raise WavesError(f"it lists more than {MOST_ENTRIES:,} files. Have the old ones moved away.")
            name, path = _decode(raw), folder.rstrip(b"/") + b"/" + raw
            rests = [rest for first, *rest in patterns if name.lower() == first or fnmatchcase(name.lower(), first)]
            if not rests or TEMPORARY.search(name):
                continue
            if _UNSAFE.search(name):
                troubles.append(f"{above + name!r} is not a name that a file may have. Have it renamed.")
                continue
            try:
                if S_ISLNK(status.st_mode or 0):
                    status = sftp.stat(path)
                if S_ISDIR(status.st_mode or 0) and any(rests):
                    yield from walk(path, f"{above}{name}/", [rest for rest in rests if rest])
                elif (status.st_mode is None or S_ISREG(status.st_mode)) and not all(rests):
                    yield RemoteFile.of(above + name, path, status)
            except FileNotFoundError:
                continue
            except PermissionError:
                troubles.append(f"{above}{name} may not be read. Ask the server's owner, or narrow pattern.")

    check_folder(sftp, server)
    files = walk(server.folder.encode(), "", [each.lower().split("/") for each in server.pattern])
    return sorted(files, key=lambda file: (file.written_s, file.name))


def check_folder(sftp: SFTPClient, server: Collect) -> None:
    try:
        next(read_folder(sftp, server.folder.encode()), None)
    except (FileNotFoundError, PermissionError) as error:
        raise WavesError(f'its folder "{server.folder}" cannot be listed ({error.strerror}). Check folder.') from None


def _decode(name: bytes) -> str:
    try:
        return name.decode()
    except UnicodeDecodeError:
        return name.decode("cp1252", errors="replace")
