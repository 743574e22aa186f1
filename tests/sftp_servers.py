"""SFTP servers on loopback: OpenSSH's, and paramiko's for passwords and for what OpenSSH never does."""

import getpass
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread

import paramiko

from streaming.servers.ports import LOOPBACK, free_port
from streaming.servers.service import Service
from tests.conftest import skip_outside_ci


def make_key(path, kind="ed25519", passphrase=""):
    subprocess.run(["ssh-keygen", "-q", "-a", "1", "-t", kind, "-N", passphrase, "-f", path], check=True)
    return Path(f"{path}.pub").read_text().strip()


class OpenSsh(Service):
    """It lets in the user who runs the tests, by the keys `client` and `locked`, and only to read."""

    ready_sign = "Server listening on"

    def __init__(self, folder):
        super().__init__("sshd", folder / "sshd.log")
        if not (program := shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin:/usr/local/sbin")):
            skip_outside_ci("no sshd on PATH")
        self.folder, self.port, self._program = folder, free_port(), program
        self.keys = {kind: make_key(folder / kind, kind) for kind in ("ed25519", "ecdsa")}
        clients = make_key(folder / "client"), make_key(folder / "locked", passphrase="open sesame")
        (folder / "authorized").write_text("\n".join(clients))
        listed = subprocess.run(["ssh-keygen", "-lf", folder / "ed25519"], capture_output=True, text=True, check=True)
        self.fingerprint = listed.stdout.split()[1]

    def prepare(self):
        if os.getuid() == 0:
            # Started by root, it confines its children there. Only the system's service would have made it.
            Path("/run/sshd").mkdir(0o755, exist_ok=True)
        lines = [f"ListenAddress {LOOPBACK}:{self.port}", f'AuthorizedKeysFile "{self.folder}/authorized"']
        lines += [f'HostKey "{self.folder / kind}"' for kind in self.keys]
        lines += ["PidFile none", "StrictModes no", "AuthenticationMethods publickey", "DisableForwarding yes"]
        lines += [f"AllowUsers {getpass.getuser()}", "Subsystem sftp internal-sftp", "ForceCommand internal-sftp -R"]
        (self.folder / "sshd.conf").write_text("\n".join([*lines, ""]))
        return [self._program, "-D", "-e", "-f", str(self.folder / "sshd.conf")]

    def table(self, folder, **changes):
        own = {"user": getpass.getuser(), "key_file": self.folder / "client", "host_key": self.fingerprint}
        return table(**{"port": self.port, "folder": folder} | own | changes)


def table(**keys):
    lines = (f"{key} = {str(value) if isinstance(value, Path) else value!r}" for key, value in keys.items() if value)
    return "\n".join(["[[collect]]", f'host = "{LOOPBACK}"', *lines, ""])


class _Door(paramiko.ServerInterface):
    def __init__(self, logins):
        self._logins = logins

    def check_auth_password(self, username, password):
        self._logins.append(password)
        return paramiko.AUTH_SUCCESSFUL if (username, password) == ("waves", "right") else paramiko.AUTH_FAILED

    def check_channel_request(self, kind, chanid):
        return paramiko.OPEN_SUCCEEDED


class _Files(paramiko.SFTPServerInterface):
    def __init__(self, server, files):
        self._files = files

    def list_folder(self, path):
        return [self.stat(f"./{name}") for name in self._files]

    def stat(self, path):
        status = paramiko.SFTPAttributes()
        status.filename, status.st_mode, status.st_atime, status.st_mtime = path[2:], 0o100644, 1, 1_700_000_000
        status.st_size = self._files[path[2:]][0]
        return status

    def open(self, path, flags, attr):
        handle = paramiko.SFTPHandle()
        handle.read = self._files[path[2:]][1]
        return handle


def holding(content):
    """Some servers give less at a time than they are asked for."""
    return len(content), lambda offset, length: content[offset : offset + min(length, 5000)]


@contextmanager
def password_server(files):
    """`files` has a size and a function that reads, by name. Yields its `[[collect]]` and the passwords tried."""
    key, logins, transports = paramiko.ECDSAKey.generate(), [], []

    def serve():
        with suppress(OSError):
            while True:
                transports.append(transport := paramiko.Transport(listener.accept()[0]))
                transport.add_server_key(key)
                transport.set_subsystem_handler("sftp", paramiko.SFTPServer, _Files, files)
                transport.start_server(server=_Door(logins))

    with socket.create_server((LOOPBACK, 0)) as listener:
        Thread(target=serve, daemon=True).start()
        try:
            yield table(port=listener.getsockname()[1], user="waves", host_key=key.fingerprint), logins
        finally:
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)
            for transport in transports:
                transport.close()
