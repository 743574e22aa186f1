"""Writes a batch of results as an e-mail digest, a webhook's event or a text message."""

import json
import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from waves.delivery.mail import write_mail
from waves.delivery.notices import Attachment, Entry, Notice, one_line
from waves.delivery.outbox import Envelope
from waves.delivery.webhook import write_event
from waves.feeds.diffusion.channels import MAIL, SMS, parcel, webhook_channel
from waves.feeds.diffusion.documents import Rendered, render
from waves.feeds.diffusion.subscriptions import Subscription
from waves.feeds.diffusion.surroundings import Surroundings
from waves.feeds.diffusion.targets import recipient_of
from waves.feeds.formats import Channel, plain_text, write_feed
from waves.feeds.items import Item, Result
from waves.language import Language

TOPIC = "feed"
MOST_IN_ONE = {"email": 200, "webhook": 100, "sms": 10_000}

_LONGEST_TITLE, _LONGEST_EXCERPT, _MOST_RELATED = 200, 300, 5


@dataclass(frozen=True)
class Letter:
    subscription: Subscription
    results: Sequence[Result]
    around: Surroundings

    def sealed(self, secret: str) -> tuple[Envelope, bytes]:
        to, uid = recipient_of(self.subscription), uuid.uuid4().hex
        match self.subscription.kind:
            case "email":
                channel, label, body = MAIL, to, self._mail(to, uid)
            case "sms":
                channel, label, body = SMS, to, self._text().encode()
            case _:
                channel, label = webhook_channel(to, self.subscription.is_trusted), urlsplit(to).netloc
                body = parcel(self._event(), secret)
        return Envelope(channel, to, label, TOPIC, self._subject, uid, is_confidential=False), body

    @property
    def _name(self) -> str:
        return self.subscription.statement.publication

    @property
    def _count(self) -> str:
        return self.around.say("outputs_new_items", n=len(self.results))

    @property
    def _subject(self) -> str:
        say = self.around.say
        headline = _title(self.results[0].item, say) if len(self.results) == 1 else self._count
        return say("delivery_subject", site=self._name, headline=headline)

    def _styled(self) -> Rendered | None:
        return render(self.subscription, self.results, self.around) if self.subscription.statement.stylesheet else None

    def _mail(self, to: str, uid: str) -> bytes:
        say, server, styled = self.around.say, self.around.mail_server, self._styled()
        assert server
        part = {"text/plain": "text", "text/html": "html"}.get(styled.media_type) if styled else None
        notice = Notice(
            TOPIC,
            say.code,
            self._subject,
            self._name,
            self._count,
            "calm",
            entries=[_entry(each, say) for each in self.results],
            footer=[say("outputs_footer", owner=self.subscription.owner, name=self._name)],
            attachment=Attachment(f"{self._name}.xml", styled.media_type, styled.content)
            if styled and not part
            else None,
        )
        return write_mail(notice, server.settings.sender, to, uid, **{part: styled.text} if styled and part else {})

    def _event(self) -> Rendered:
        if self.subscription.statement.stylesheet or self.subscription.statement.format:
            return render(self.subscription, self.results, self.around)
        items = json.loads(write_feed("json", Channel(self._name, id=self._name), self.results))["items"]
        data = {"publication": self._name, "items": items}
        notice = Notice("feed.items", self.around.say.code, self._subject, self._name, self._count, data=data)
        return Rendered("application/json", write_event(notice))

    def _text(self) -> str:
        assert self.around.settings.sms
        length, say = self.around.settings.sms.length, self.around.say
        if styled := self._styled():
            return _cut(styled.text if styled.media_type == "text/plain" else plain_text(styled.text), length)
        if len(self.results) > 1:
            titles = " / ".join(_title(each.item, say) for each in self.results[:length])
            return _cut(f"{self._subject}: {titles}", length)
        link = _link(self.results[0].item)
        # Half a link is of no use.
        return f"{self._subject} {link}" if 0 < len(link) < length - len(self._subject) else _cut(self._subject, length)


def _entry(result: Result, say: Language) -> Entry:
    item, entry = result.item, result.item.entry
    origin = " · ".join(filter(None, [say.time(item.time), urlsplit(_link(item)).hostname, *entry.authors[:2]]))
    excerpt = _cut(plain_text(entry.description or entry.content), _LONGEST_EXCERPT) if entry.title else ""
    related = [Entry(_title(each, say), _link(each)) for each in result.annotations[:_MOST_RELATED]]
    if (left := len(result.annotations) - _MOST_RELATED) > 0:
        related.append(Entry(say("outputs_more", n=left), ""))
    return Entry(_title(item, say), _link(item), lines=[origin, excerpt], related=related)


def _title(item: Item, say: Language) -> str:
    entry = item.entry
    return _cut(entry.title or plain_text(entry.description or entry.content), _LONGEST_TITLE) or say(
        "outputs_untitled"
    )


def _link(item: Item) -> str:
    link = item.entry.link or ""
    return link if re.fullmatch(r"(?i)https?://[\w.:@%-]+([/?#]\S*)?", link) else ""


def _cut(text: str, length: int) -> str:
    # Three stops, since an ellipsis is not in GSM's alphabet and would double the price of a text message.
    text = " ".join(one_line(text[: 20 * length]).split())
    return text if len(text) <= length else f"{text[: length - 3].rstrip()}..."
