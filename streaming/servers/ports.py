"""Ports on the loopback interface."""

import random
import socket
import ssl

from waves.errors import WavesError

LOOPBACK = "127.0.0.1"
# Below the ports that systems lend to outgoing connections, one of which could take ours while its server restarts.
_PORTS = range(20_000, 32_000)


def is_free(port: int, host: str = LOOPBACK) -> bool:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError:
        return False
    return True


def free_port(*taken: int) -> int:
    for port in random.SystemRandom().sample(_PORTS, 200):
        if port not in taken and is_free(port):
            return port
    raise WavesError(f"no port from {_PORTS[0]} to {_PORTS[-1]} can be opened on {LOOPBACK}. Check that it is up.")


def require_free(port: int, server: str, setting: str) -> None:
    if not is_free(port):
        raise WavesError(
            f"{server} cannot listen on port {port}, which is in use or reserved. "
            f"Stop the program that has it, or set {setting} in site.toml."
        )


def reachable(host: str) -> str:
    """Where this machine finds a server that listens on `host`."""
    return {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)


def web_address(host: str, port: int) -> str:
    host = reachable(host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def reply(port: int, request: bytes, length: int, host: str = LOOPBACK, tls: bool = False) -> bytes:
    """The start of a server's answer, or nothing if none comes."""
    try:
        connection = socket.create_connection((host, port), timeout=3)
        if tls:
            # The server is our own and is told nothing, and its certificate is for the name that others use.
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            connection = context.wrap_socket(connection)
        with connection, connection.makefile("rb") as answer:
            connection.sendall(request)
            return answer.read(length)
    except OSError:
        return b""
