"""Whether people will be told: recipients, secrets, the mail server and the outbox."""

import os
from collections.abc import Iterator

from waves.care.findings import Finding, first_few
from waves.delivery.mail import MailServer
from waves.delivery.state import delivery_state
from waves.delivery.webhook import Webhook
from waves.errors import WavesError
from waves.site import Site
from waves.site.delivery import MAIL_PASSWORD, WEBHOOK_SECRET
from waves.site.gateways import HTTP_TOKEN, MQTT_PASSWORD
from waves.site.triplestore import PASSWORD


def secrets(site: Site) -> Iterator[Finding]:
    """Secrets"""
    missing = {variable: table for variable, table in _variables(site) if not os.environ.get(variable)}
    for variable, table in missing.items():
        remedy = "Set it in the environment of waves up, and of this command."
        yield Finding("secret", f"{table} needs {variable}, which is not set.", remedy)
    unusable = {}
    for each in site.settings.recipients:
        try:
            if each.webhook and (each.secret_file or WEBHOOK_SECRET not in missing):
                Webhook(each.webhook, site.folder, each.secret_file, each.ca_file).credentials()
        except WavesError as error:
            unusable[each.label] = Finding.of("secret", f"{each.label}: {error}", "Correct it under [[recipients]].")
    yield from first_few(list(unusable.values()))


def mail(site: Site) -> Iterator[Finding]:
    """The mail server"""
    server = site.settings.mail
    if not server or (server.user and not server.password_file and not os.environ.get(MAIL_PASSWORD)):
        return
    try:
        MailServer(server, site.folder).check()
    except WavesError as error:
        yield Finding.of("mail", error, "Check that it runs, and [mail] in site.toml.")


def outbox(site: Site) -> Iterator[Finding]:
    """The outbox"""
    state = delivery_state(site)
    if not state.recipients:
        problem = "Nobody is sent the report, urgent alerts, or word that the report is late."
        yield Finding("no_recipients", problem, "Add [mail] and [[recipients]] to site.toml.", "note")
    why = f" {state.error}" if state.error else ""
    if state.stuck_since:
        since = f"{site.calendar.local(state.stuck_since):%Y-%m-%d %H:%M}"
        remedy = "Mend the cause, and keep waves up running: it tries again. waves outbox list shows them."
        yield Finding("outbox", f"Messages wait to be sent: {state.pending:,}, since {since}.{why}", remedy)
    if state.failed:
        problem = f"Messages could not be sent in the last two weeks: {state.failed:,}.{'' if state.pending else why}"
        yield Finding("outbox", problem, "See waves outbox list. Mend the cause, then run waves outbox retry.")


def _variables(site: Site) -> Iterator[tuple[str, str]]:
    """Each that the settings call for, with the table that does."""
    settings, live = site.settings, site.settings.live
    if settings.triplestore.user:
        yield PASSWORD, "[triplestore]"
    for table, server in (("[live.kafka]", live.kafka), ("[live.redis]", live.redis)):
        if server and server.user:
            yield server.password_variable, table
    if live.mqtt and live.mqtt.user:
        yield MQTT_PASSWORD, "[live.mqtt]"
    if not live.http.is_loopback:
        yield HTTP_TOKEN, "[live.http]"
    if settings.mail and settings.mail.user and not settings.mail.password_file:
        yield MAIL_PASSWORD, "[mail]"
    if any(each.webhook and not each.secret_file for each in settings.recipients):
        yield WEBHOOK_SECRET, "[[recipients]]"
    yield from ((each.password_variable, "[[collect]]") for each in settings.collect if not each.key_file)
