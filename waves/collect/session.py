"""A connection to an SFTP server, which ends when its time is up."""

import logging
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager
from threading import Event, Timer

from paramiko import AuthenticationException, SFTPClient, SFTPError, SSHException, Transport

from waves.collect.trust import check_host_key, credential, trusted_keys
from waves.errors import WavesError
from waves.site import Site
from waves.site.collect import Collect
from waves.timeline import SECOND, spell_duration

_SILENCE_S = 30.0
# Paramiko logs a traceback for each failure that it also raises.
_UNHEARD = logging.getLogger(f"{__name__}.paramiko")
_UNHEARD.addHandler(logging.NullHandler())
_UNHEARD.propagate = False


class LoginRefused(WavesError):
    pass


@contextmanager
def connect(site: Site, server: Collect) -> Iterator[SFTPClient]:
    """Raises WavesError for whatever goes wrong on the line, in the block too."""
    patience_s, expired = min(_SILENCE_S, server.timeout / SECOND), Event()
    try:
        line = socket.create_connection((server.host, server.port), patience_s)
    except OSError as error:
        raise WavesError(
            f"it cannot be reached ({error.strerror or error}). Check host, port and the firewall."
        ) from None
    with closing(line), Transport(line) as transport:

        def hang_up() -> None:
            expired.set()
            transport.close()

        (alarm := Timer(server.timeout / SECOND, hang_up)).daemon = True
        alarm.start()
        try:
            yield _sign_in(site, server, transport, patience_s)
        except (SSHException, SFTPError, EOFError, OSError) as error:
            if expired.is_set():
                limit = spell_duration(server.timeout)
                raise WavesError(f"it took more than {limit}. Check the server, or raise timeout.") from None
            cause = str(error) or "no answer"
            raise WavesError(f"the connection failed ({cause}). Check that it is an SFTP server, and up.") from None
        finally:
            alarm.cancel()


def _sign_in(site: Site, server: Collect, transport: Transport, patience_s: float) -> SFTPClient:
    trusted = trusted_keys(site, server)
    transport.set_log_channel(_UNHEARD.name)
    # A server has a key of each type, and shows the first that it is asked for.
    options = transport.get_security_options()
    options.key_types = sorted(
        options.key_types, key=lambda kind: ("ssh-rsa" if kind.startswith("rsa-") else kind) not in trusted.values()
    )
    transport.start_client(timeout=patience_s)
    check_host_key(transport.get_remote_server_key(), trusted)
    secret = credential(site, server)
    try:
        if isinstance(secret, str):
            transport.auth_password(server.user, secret)
        else:
            transport.auth_publickey(server.user, secret)
    except AuthenticationException:
        if not transport.is_active():
            raise
    if not transport.is_authenticated():
        given = server.key_file or f"the password in {server.password_variable}"
        raise LoginRefused(f"it does not let {server.user} in with {given}. Check both with the server's owner.")
    channel = transport.open_session(timeout=patience_s)
    channel.settimeout(patience_s)
    channel.invoke_subsystem("sftp")
    return SFTPClient(channel)
