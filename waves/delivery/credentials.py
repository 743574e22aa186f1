"""The channels' secrets and certificates. They are read for each message, so a mended file needs no restart."""

import os
import ssl
from pathlib import Path

from waves.delivery.courier import Unequipped
from waves.errors import InputError
from waves.files import read_text

_LONGEST_SECRET = 4_096


def read_secret(folder: Path, file: str | None, variable: str) -> str:
    if file is None:
        if not (secret := os.environ.get(variable)):
            raise Unequipped(f"a secret is missing. Put it in the environment variable {variable}.")
        return secret
    try:
        is_small_file = (folder / file).is_file() and (folder / file).stat().st_size <= _LONGEST_SECRET
        lines = read_text(folder / file).strip("\r\n").splitlines() if is_small_file else []
    except (InputError, OSError):
        lines = []
    if len(lines) != 1:
        raise Unequipped(f"{folder / file} must be a readable file with one line, the secret.")
    return lines[0]


def tls_context(folder: Path, ca_file: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file and folder / ca_file)
    except (OSError, ValueError):
        raise Unequipped(f'ca_file "{ca_file}" cannot be read. Name a certificate in PEM format.') from None
