"""How the feeds' webhooks and text messages leave the outbox."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx

from waves.delivery.calls import TIMEOUT_SECONDS, call
from waves.delivery.courier import FEEDS, Channel, Rejected, Unequipped
from waves.delivery.credentials import read_secret, tls_context
from waves.delivery.outbox import Message
from waves.delivery.webhook import signed, signing_key
from waves.feeds.acquisition.guard import Forbidden, Reach
from waves.feeds.acquisition.transport import GuardedTransport
from waves.feeds.diffusion.documents import Rendered
from waves.feeds.diffusion.settings import BLANK, SMS_SECRET, Sms
from waves.feeds.diffusion.surroundings import Surroundings
from waves.site.delivery import WEBHOOK_SECRET

MAIL, SMS = f"{FEEDS}mail", f"{FEEDS}sms"

_TRUSTED, _GUARDED = f"{FEEDS}webhook ", f"{FEEDS}guarded webhook "
_FORMAT = 1


def webhook_channel(url: str, is_trusted: bool) -> str:
    """One for each host, so that a dead one delays no other."""
    return (_TRUSTED if is_trusted else _GUARDED) + urlsplit(url).netloc.lower()


def channel_named(name: str, around: Surroundings) -> Channel | None:
    if name.startswith((_TRUSTED, _GUARDED)):
        return _Webhooks(around, name.startswith(_TRUSTED))
    if name == SMS and around.settings.sms:
        return _Gateway(around.settings.sms, around.folder)
    return around.mail_server if name == MAIL else None


def parcel(event: Rendered, secret: str) -> bytes:
    """A line before the body says how to post it, since the message may outlive its subscription."""
    head = {"format": _FORMAT, "media_type": event.content_type, "secret": secret}
    return json.dumps(head).encode() + b"\n" + event.content


@dataclass(frozen=True)
class _Webhooks:
    around: Surroundings
    is_trusted: bool

    def send(self, message: Message, body: bytes) -> None:
        line, _, content = body.partition(b"\n")
        if (head := json.loads(line))["format"] > _FORMAT:
            raise Unequipped("it was written by a newer WAVES. Upgrade WAVES.")
        # With the site's own secret, a user of the console could pass events on as the site's.
        secrets = [head["secret"], os.environ.get(WEBHOOK_SECRET) if self.is_trusted else None]
        keys = [signing_key(each) for each in secrets if each]
        headers = {"content-type": head["media_type"]} | signed(message.uid, content, keys)
        tls = tls_context(self.around.folder, self.around.settings.outputs.ca_file)
        transport = GuardedTransport(
            Reach(anywhere=True) if self.is_trusted else self.around.reach, TIMEOUT_SECONDS, tls
        )
        try:
            call("the webhook", "POST", message.address, tls, transport, content=content, headers=headers)
        except Forbidden as error:
            raise Rejected(error.cause) from None


@dataclass(frozen=True)
class _Gateway:
    settings: Sms
    folder: Path

    def send(self, message: Message, body: bytes) -> None:
        sms = self.settings
        secret = read_secret(self.folder, sms.secret_file, SMS_SECRET).strip() if sms.needs_a_secret else ""
        # httpx would quote in its error a header that it cannot send.
        if not (secret.isascii() and secret.isprintable()):
            raise Unequipped("the SMS gateway's secret must be one line of ASCII. Check it.")
        values = {"to": message.address, "text": body.decode(), "id": message.uid, "secret": secret}

        def filled(table: dict[str, str]) -> dict[str, str]:
            return {name: BLANK.sub(lambda blank: values[blank[1]], value) for name, value in table.items()}

        request: dict[str, Any] = {"headers": filled(sms.headers), "auth": (sms.user, secret) if sms.user else None}
        if sms.send_as == "query":
            method, url = "GET", str(httpx.URL(sms.url).copy_merge_params(filled(sms.fields)))
        else:
            method, url = "POST", sms.url
            request["json" if sms.send_as == "json" else "data"] = filled(sms.fields)
        call("the SMS gateway", method, url, tls_context(self.folder, sms.ca_file), **request)
