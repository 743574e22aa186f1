"""Turns a server's settings, and the secrets in the environment, into its client's options."""

import os
import ssl
from pathlib import Path
from typing import Any

from waves.errors import InputError
from waves.site import Site
from waves.site.live import Kafka, Redis, Server


def kafka_options(settings: Path, table: str, kafka: Kafka) -> dict[str, Any]:
    """`kafka` was read from that `table` of the file `settings`."""
    options: dict[str, Any] = {"bootstrap_servers": list(kafka.servers)}
    if kafka.uses_tls:
        ca, certificate, key, password = _certificates(settings, kafka, table)
        options |= {"ssl_cafile": ca, "ssl_certfile": certificate, "ssl_keyfile": key, "ssl_password": password}
        options["security_protocol"] = "SSL"
    if kafka.sasl:
        options |= {
            "security_protocol": "SASL_SSL" if kafka.uses_tls else "SASL_PLAINTEXT",
            "sasl_mechanism": kafka.sasl,
            "sasl_plain_username": kafka.user,
            "sasl_plain_password": _password(settings, kafka, table),
        }
    return options


def redis_options(site: Site, redis: Redis) -> dict[str, Any]:
    settings = site.folder / "site.toml"
    options = {"username": redis.user, "password": _password(settings, redis, "live.redis")}
    if redis.uses_tls:
        ca, certificate, key, password = _certificates(settings, redis, "live.redis")
        options |= {"ssl_ca_certs": ca, "ssl_certfile": certificate, "ssl_keyfile": key, "ssl_password": password}
    return options


def _password(settings: Path, server: Server, table: str) -> str | None:
    password = os.environ.get(server.password_variable) or None
    if server.user and not password:
        cause = f"{table}.user has no password. Put it in the environment variable {server.password_variable}."
        raise InputError(cause, settings)
    return password


def _certificates(settings: Path, server: Server, table: str) -> tuple[str | None, ...]:
    """The three paths and the key's password, tried here, since a client would only say that it cannot connect."""
    names = {"ca_file": server.ca_file, "cert_file": server.cert_file, "key_file": server.key_file}
    paths = {key: str(settings.parent / name) for key, name in names.items() if name}
    password = os.environ.get(server.key_password_variable) or None
    for key, path in paths.items():
        if not Path(path).is_file() or not os.access(path, os.R_OK):
            raise InputError(f"{table}.{key}: there is no file that can be read at {path}. Correct it.", settings)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if server.ca_file:
            context.load_verify_locations(paths["ca_file"])
    except ssl.SSLError:
        raise InputError(f"{table}.ca_file holds no certificate. Give one in PEM format.", settings) from None
    try:
        if server.cert_file:
            # Given no password at all, OpenSSL would ask the terminal for one.
            context.load_cert_chain(paths["cert_file"], paths.get("key_file"), password or "")
    except ssl.SSLError:
        raise InputError(
            f"{table}.cert_file and its key cannot be used. They must match and be in PEM format, and the password "
            f"of an encrypted key goes in {server.key_password_variable}.",
            settings,
        ) from None
    return paths.get("ca_file"), paths.get("cert_file"), paths.get("key_file"), password
