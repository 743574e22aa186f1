"""Copies a server's new and changed files, each whole or not at all."""

import errno
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from paramiko import SFTPClient

from waves.collect.listing import RemoteFile, remote_files
from waves.collect.requests import read_file
from waves.errors import WavesError
from waves.files import replacing
from waves.site.collect import Collect

SETTLE_S = 1.1
"""SFTP gives times to the second. A file is read at least this long after it was listed, and must not have changed."""
_MB = 1_000_000


class _Changed(Exception):
    pass


def fetch_new(
    sftp: SFTPClient, server: Collect, place: Path, known: Mapping[str, str], troubles: list[str]
) -> Iterator[tuple[RemoteFile, bool]]:
    """Yield each file that is not `known` by its stamp, and whether it has been fetched or is still being written."""
    new = [file for file in remote_files(sftp, server, troubles) if known.get(file.name) != file.stamp]
    if new:
        time.sleep(SETTLE_S)
    for file in new:
        try:
            _check_size(file, server, place)
            _fetch(sftp, file, place / file.name)
        except (_Changed, FileNotFoundError):
            yield file, False
        except WavesError as error:
            troubles.append(f"{file.name} {error}")
        except OSError as error:
            channel = sftp.get_channel()
            if isinstance(error, TimeoutError) or channel is None or channel.closed:
                raise
            remedy = "Ask the server's owner" if error.errno in (None, errno.EACCES) else f"Check {place}"
            troubles.append(f"{file.name} cannot be copied ({error.strerror or error}). {remedy}, or narrow pattern.")
        else:
            yield file, True


def _check_size(file: RemoteFile, server: Collect, place: Path) -> None:
    if file.size > server.max_mb * _MB:
        raise WavesError(f"is larger than {server.max_mb:g} MB. Raise max_mb, or narrow pattern.")
    # The lake keeps a second copy, and the readings besides.
    if 3 * file.size > shutil.disk_usage(place).free:
        raise WavesError(f"would fill the disk of {place}. Make room.")


def _fetch(sftp: SFTPClient, file: RemoteFile, target: Path) -> None:
    with replacing(target) as draft:
        with draft.open("wb") as copy:
            copy.writelines(read_file(sftp, file.path, file.size))
            is_whole = copy.tell() == file.size
        if not is_whole or RemoteFile.of(file.name, file.path, sftp.stat(file.path)) != file:
            raise _Changed
        draft.chmod(0o640)
        # Where two exports disagree, the one that was written later holds.
        if file.written_s:
            os.utime(draft, (file.written_s, file.written_s))
