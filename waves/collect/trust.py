"""Which keys a server may show, and what WAVES shows in return."""

import base64
import hmac
import os
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from paramiko import PKey, SSHException
from paramiko.pkey import UnknownKeyType

from waves.errors import WavesError
from waves.files import read_text
from waves.site import Site
from waves.site.collect import Collect, read_host_key


def trusted_keys(site: Site, server: Collect) -> dict[str, str | None]:
    """Each one's type, if it is known, by its fingerprint."""
    texts, revoked = list(server.host_key), []
    if server.known_hosts:
        host = server.host if server.port == 22 else f"[{server.host}]:{server.port}"
        for line in read_text(_path(site, server.known_hosts)).splitlines():
            match line.split():
                case ["@revoked", *_]:
                    revoked.append(read_host_key(line))
                case [hosts, kind, key, *_] if hosts[0] not in "#@" and _is_listed(host, hosts):
                    texts.append(f"{kind} {key}")
    barred = {key[1] for key in revoked if key}
    return {key[1]: key[0] for key in map(read_host_key, texts) if key and key[1] not in barred}


def check_host_key(shown: PKey, trusted: dict[str, str | None]) -> None:
    if shown.fingerprint in trusted:
        return
    problem = "is not the one expected, so it may be another machine" if trusted else "is unknown"
    raise WavesError(
        f"its host key {problem}. It shows the {shown.get_name()} key {shown.fingerprint}. If the server's owner "
        f'confirms that, write host_key = "{shown.fingerprint}" under [[collect]].'
    )


def credential(site: Site, server: Collect) -> PKey | str:
    """The private key if one is named, and otherwise the password."""
    password = os.environ.get(server.password_variable)
    if not server.key_file:
        if not password:
            raise WavesError(f"there is no password. Put it in {server.password_variable}, or name a key_file.")
        return password
    path = _path(site, server.key_file)
    for secret in (None, *([os.fsencode(password)] if password else [])):
        try:
            return PKey.from_path(path, secret)  # type: ignore[arg-type]
        except OSError as error:
            raise WavesError(f"{path} cannot be read: {error.strerror}. Check key_file.") from None
        except (TypeError, ValueError, SSHException, UnknownKeyType, UnsupportedAlgorithm):
            continue
    raise WavesError(
        f"{path} cannot be opened as a private key. Give one in OpenSSH's form, and put its passphrase, if it has "
        f"one, in {server.password_variable}."
    )


def _path(site: Site, written: str) -> Path:
    # Unlike Path's, this raises nothing on an unknown user.
    return site.folder / os.path.expanduser(written)  # noqa: PTH111


def _is_listed(host: str, hosts: str) -> bool:
    """As sshd(8) describes known_hosts. Paramiko's reader knows no wildcard, and fails on a marker."""
    if hosts.startswith("|1|"):
        with suppress(ValueError):
            salt, hashed = map(base64.b64decode, hosts[3:].split("|"))
            return hmac.digest(salt, host.encode(), "sha1") == hashed
        return False
    patterns = hosts.lower().replace("[", "[[]").split(",")
    matching = [each for each in patterns if fnmatchcase(host, each.removeprefix("!"))]
    return bool(matching) and not any(each.startswith("!") for each in matching)
