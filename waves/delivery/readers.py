"""A site's recipients: what each wants, in which words, and by which channel."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from waves.access.address import console_url
from waves.delivery.courier import Unequipped
from waves.delivery.mail import MailServer, write_mail
from waves.delivery.notices import Notice, one_line
from waves.delivery.outbox import Envelope, Outbox
from waves.delivery.webhook import Webhook, write_event
from waves.language import Language
from waves.results import Alert
from waves.site import Site
from waves.site.delivery import Recipient, Topic

_MAIL = "mail"


@dataclass(frozen=True)
class Reader:
    site: Site
    wishes: Recipient

    @cached_property
    def say(self) -> Language:
        return Language(self.wishes.language or self.site.settings.language, self.site.calendar)

    def url(self, *path: object) -> str:
        return "/".join([self._console, *(quote(str(part), safe="") for part in path or [""])])

    def wants(self, alert: Alert) -> bool:
        wishes = self.wishes
        return (
            (wishes.customers or not self.site.is_personal(alert))
            and (not wishes.kinds or alert.kind in wishes.kinds)
            and (self.watches_sector(alert.sector) or alert.sensor in self._sensors)
        )

    def watches_sector(self, name: str | None) -> bool:
        return not self.wishes.sectors or name in self.wishes.sectors

    def watches_sensor(self, name: str) -> bool:
        return not self.wishes.sectors or name in self._sensors

    def key(self, *about: object) -> str:
        return " ".join([*map(str, about), self.wishes.email.lower() if self.wishes.email else self.wishes.address])

    def post(self, outbox: Outbox, topic: str, keys: Sequence[str], notice: Notice) -> int | None:
        """Queue a notice unless it was, and return its number. Call it inside a transaction."""
        wishes, mail, uid = self.wishes, self.site.settings.mail, uuid.uuid4().hex
        body = write_mail(notice, mail.sender, wishes.email, uid) if wishes.email and mail else write_event(notice)
        way = _channel_of(wishes), wishes.address, wishes.label
        return outbox.add(keys, Envelope(*way, topic, one_line(notice.subject), uid, notice.is_confidential), body)

    @cached_property
    def _console(self) -> str:
        return console_url(self.site)

    @cached_property
    def _sensors(self) -> set[str]:
        return sensors_of(self.site, self.wishes.sectors)


def sensors_of(site: Site, sectors: Sequence[str]) -> set[str]:
    """Those in the sectors, and on their boundaries."""
    bounding = {name for sector in site.sectors if sector.id in sectors for name in sector.weights}
    return bounding | {sensor.id for sensor in site.sensors if sensor.entry.sector in sectors}


def readers_of(site: Site, topic: Topic | None = None) -> list[Reader]:
    return [Reader(site, each) for each in site.settings.recipients if topic is None or topic in each.receives]


def outbox_folder(site: Site) -> Path:
    """Feeds with no site keep theirs in their state folder."""
    return site.var if site.has_network else site.feeds_state


def channels_of(site: Site) -> dict[str, MailServer | Webhook]:
    settings = site.settings
    channels: dict[str, MailServer | Webhook] = {
        _channel_of(each): Webhook(each.webhook, site.folder, each.secret_file, each.ca_file)
        for each in settings.recipients
        if each.webhook
    }
    return channels | ({_MAIL: MailServer(settings.mail, site.folder)} if settings.mail else {})


def delivery_findings(site: Site) -> list[str]:
    """What would keep messages from leaving this process. No server is asked."""
    labels = {_channel_of(each): "mail" if each.email else f"webhook {each.label}" for each in site.settings.recipients}
    findings = []
    for name, channel in channels_of(site).items():
        try:
            channel.credentials()
        except Unequipped as error:
            findings.append(f"{labels.get(name, name)}: {error}")
    if site.settings.mail and _MAIL not in labels:
        findings.append("mail: nobody receives any. Add [[recipients]], each with an email.")
    return findings


def _channel_of(recipient: Recipient) -> str:
    return _MAIL if recipient.email else f"webhook {recipient.webhook}"
