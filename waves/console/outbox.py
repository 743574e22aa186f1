"""Who is told what, and what became of each message."""

from datetime import datetime

from pydantic import BaseModel, Field

from waves.delivery.outbox import Message, State, open_outbox, outbox_path
from waves.delivery.readers import delivery_findings, outbox_folder
from waves.site import Site


class MessageRow(BaseModel):
    id: int
    queued_at: datetime
    to: str = Field(description="An e-mail address, a phone number, or a webhook's host.")
    topic: str = Field(description="report, urgent, retraction, late, test or feed.")
    subject: str | None = Field(description="Left out if it may hold customers' data that you have no right to.")
    state: State
    attempts: int
    next_at: datetime | None
    ended_at: datetime | None
    error: str | None
    may_retry: bool
    retried_by: str | None


class RecipientRow(BaseModel):
    to: str
    language: str
    receives: list[str]
    sectors: list[str] = Field(description="All, if empty.")
    kinds: list[str] = Field(description="All, if empty.")
    customers: bool


class OutboxView(BaseModel):
    recipients: list[RecipientRow]
    findings: list[str] = Field(description="Secrets and certificates that this process lacks.")
    messages: list[MessageRow] = Field(description="The last first.")
    before: int | None = Field(description="Gives the next page, if there is one.")


def outbox_view(
    site: Site, customers: bool, state: State | None = None, limit: int = 50, before: int | None = None
) -> OutboxView:
    messages: list[Message] = []
    if outbox_path(outbox_folder(site)).exists():
        with open_outbox(outbox_folder(site)) as outbox:
            messages = outbox.latest(state, limit + 1, before)
    recipients = [
        RecipientRow(
            to=each.label,
            language=each.language or site.settings.language,
            **each.model_dump(include={"receives", "sectors", "kinds", "customers"}),
        )
        for each in site.settings.recipients
    ]
    return OutboxView(
        recipients=recipients,
        findings=delivery_findings(site),
        messages=[message_row(site, each, customers) for each in messages[:limit]],
        before=messages[limit - 1].id if len(messages) > limit else None,
    )


def message_row(site: Site, message: Message, customers: bool) -> MessageRow:
    local = site.calendar.local
    return MessageRow(
        id=message.id,
        queued_at=local(message.queued_at),
        to=message.label,
        topic=message.topic,
        subject=message.subject if customers or not message.is_confidential else None,
        state=message.state,
        attempts=message.attempts,
        next_at=local(message.due_at) if message.state == "pending" else None,
        ended_at=local(message.ended_at) if message.ended_at else None,
        error=message.error,
        may_retry=message.state != "sent" and message.has_body,
        retried_by=message.retried_by,
    )
