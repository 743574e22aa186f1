"""The gateways' secrets and certificates, tried at the start so that a mistake in one is named."""

import logging
import os
import ssl

from waves.errors import InputError
from waves.site import Site
from waves.site.gateways import HTTP_TOKEN, MQTT_PASSWORD, Mqtt

log = logging.getLogger(__name__)

_SHORTEST_TOKEN = 16


def http_token(site: Site) -> str | None:
    http, token = site.settings.live.http, os.environ.get(HTTP_TOKEN, "").strip()
    if not http.is_loopback and len(token) < _SHORTEST_TOKEN:
        remedy = f"Put a token of at least {_SHORTEST_TOKEN} characters in the environment variable {HTTP_TOKEN}."
        raise _mistake(site, f"live.http.host lets other machines send readings. {remedy}")
    if not http.is_loopback and not http.cert_file:
        log.warning("The token travels in the clear. Set cert_file under [live.http], or put a TLS proxy in front.")
    return token or None


def http_tls(site: Site) -> ssl.SSLContext | None:
    http = site.settings.live.http
    return http.certify(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), site.folder, "live.http") if http.cert_file else None


def mqtt_password(site: Site, mqtt: Mqtt) -> str | None:
    if mqtt.user and MQTT_PASSWORD not in os.environ:
        raise _mistake(site, f"live.mqtt.user has no password. Put it in the environment variable {MQTT_PASSWORD}.")
    return os.environ.get(MQTT_PASSWORD) or None


def mqtt_tls(site: Site, mqtt: Mqtt) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=mqtt.ca_file and site.folder / mqtt.ca_file)
    except OSError:
        raise _mistake(
            site, "live.mqtt.ca_file cannot be read. Give the path of a certificate in PEM format."
        ) from None
    return mqtt.certify(context, site.folder, "live.mqtt")


def _mistake(site: Site, cause: str) -> InputError:
    return InputError(cause, site.folder / "site.toml")
