import base64
import json
from urllib.parse import parse_qs, urlsplit

import pytest
from pydantic import ValidationError
from standardwebhooks import Webhook, WebhookVerificationError

from tests.receivers import SECRET, attachment, text
from tests.sites import TOWN, make_site
from waves import clock
from waves.delivery.courier import drain
from waves.delivery.outbox import Outbox, open_outbox
from waves.delivery.readers import channels_of
from waves.errors import InputError
from waves.feeds.diffusion.outlets import Outlets
from waves.site import load_site
from waves.timeline import DAY, HOUR, MINUTE

TITLE = '<xsl:value-of select="title"/>;'
PHONE = 'OUTPUT SMS "+33 (0)6 00 00 00 00"'


def posted(hook):
    return [[item["title"] for item in json.loads(body)["data"]["items"]] for _, _, body in hook.received]


def messages(folder):
    with open_outbox(folder) as outbox:
        return outbox.latest()


def test_a_digest_gathers_what_came_in_its_period(desk, box):
    desk.configure(box.settings)
    desk.subscribe('OUTPUT EMAIL "duty@example.org"')
    desk.deliver()
    desk.publish("Gel à\r\nBcc: x@example.org", description="<p>Il <b>gèle</b></p>", attached=["Road <works>"])
    desk.deliver()
    desk.publish("Two", "Three", link="javascript:alert(1)")
    desk.deliver()
    (first,) = box.received
    assert first["Subject"] == "[News] Gel à Bcc: x@example.org" and first["Bcc"] is None
    assert "Il gèle\n  https://example.org/1\n  + Road <works>" in text(first).replace("\r", "")
    assert "Road &lt;works&gt;</a>" in text(first, "html")
    for _ in range(2):
        desk.now += HOUR
        desk.deliver()
    _, second = box.received
    assert second["Subject"] == "[News] 2 new items" and "Gel" not in text(second)
    assert "Three" in text(second, "html") and "javascript" not in text(second, "html")


def test_a_stylesheet_writes_the_mail_or_its_attachment(desk, box, stylesheet):
    desk.configure(box.settings)
    for method, around in {"text": "{}", "html": "<html><p>{}</p></html>", "xml": "<list>{}</list>"}.items():
        stylesheet(method, TITLE, f"{method}.xsl", around, encoding="iso-8859-1")
        desk.subscribe(f'APPLY "{method}.xsl" OUTPUT EMAIL "{method}@example.org"')
    desk.publish("Été")
    desk.deliver()
    plain, page, other = box.received
    assert text(plain).strip() == "Été;" and not plain.is_multipart()
    assert any(form in text(page, "html") for form in ("<p>Été;</p>", "<p>&Eacute;t&eacute;;</p>"))
    assert "<list>Été;</list>".encode("iso-8859-1") in attachment(other).get_payload(decode=True)


def test_a_site_lends_its_mail_server_language_and_outbox(desk, box, tmp_path):
    site = load_site(make_site(tmp_path / "site", TOWN + box.settings, 'language = "fr"'))
    desk.configure("", site)
    desk.subscribe('OUTPUT EMAIL "duty@example.org"')
    desk.publish("Un", "Deux")
    desk.diffusion.deliver(desk.subscriptions.values(), desk, desk.now)
    drain(site.var, channels_of(site))
    assert [(each.state, each.error) for each in messages(site.var)] == [("pending", None)]
    desk.post.drain()
    assert [mail["Subject"] for mail in box.received] == ["[News] 2 nouveaux articles"]


def test_the_admin_limits_whom_the_console_writes_to(desk, box):
    desk.configure('outputs.recipients = ["*@Example.org"]' + box.settings)
    desk.subscribe('OUTPUT EMAIL "Duty@example.org"', is_trusted=False)
    desk.subscribe('OUTPUT EMAIL "duty@example.net"')
    with pytest.raises(InputError, match="not among the recipients"):
        desk.subscribe('OUTPUT EMAIL "duty@example.net"', is_trusted=False)


def test_a_webhook_gets_each_item_once_in_signed_batches(desk, hook):
    secret = desk.diffusion.standing(desk.subscribe(f'OUTPUT WEBHOOK "{hook.url}"')).secret
    desk.publish(*map(str, range(150)))
    desk.deliver()
    desk.deliver(force=True)
    assert [sorted(map(int, each)) for each in posted(hook)] == [list(range(100)), list(range(100, 150))]
    assert {Webhook(secret).verify(body, headers)["type"] for _, headers, body in hook.received} == {"feed.items"}
    assert desk.diffusion.owed() == {1: 150}


def test_only_a_trusted_webhook_is_also_signed_with_the_sites_secret(desk, hook, monkeypatch):
    monkeypatch.setenv("WAVES_WEBHOOK_SECRET", SECRET)
    desk.configure("", allows_private=True)
    desk.subscribe(f'OUTPUT WEBHOOK "{hook.url}/a" FORMAT ATOM')
    desk.subscribe(f'OUTPUT WEBHOOK "{hook.url}/b"', is_trusted=False)
    desk.publish("One")
    desk.deliver()
    (_, headers, body), (_, other_headers, other_body) = sorted(hook.received, key=lambda each: each[0])
    Webhook(SECRET).verify(body, headers, json_parse=False)
    assert "atom" in headers["content-type"] and b"<feed" in body
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(other_body, other_headers)


def test_a_private_webhook_is_refused_when_it_is_named_and_when_it_is_called(desk, hook):
    with pytest.raises(InputError, match="private address"):
        desk.subscribe(f'OUTPUT WEBHOOK "{hook.url}"', is_trusted=False)
    desk.configure("", allows_private=True)
    desk.subscribe(f'OUTPUT WEBHOOK "{hook.url}"', is_trusted=False)
    desk.configure("")
    desk.publish("One")
    desk.deliver()
    (refused,) = messages(desk.state)
    assert refused.state == "failed" and "private address" in refused.error and hook.received == []


@pytest.mark.parametrize(("kind", "step"), [(Outbox, "add"), (Outlets, "update")])
@pytest.mark.parametrize("calls", [0, 1])
def test_a_crash_loses_and_doubles_nothing(desk, hook, monkeypatch, kind, step, calls):
    desk.subscribe(f'OUTPUT WEBHOOK "{hook.url}"')
    desk.publish(*map(str, range(110)))
    real, left = getattr(kind, step), iter(range(calls + (kind is Outlets) * (calls + 1)))

    def dying(*arguments, **named):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return real(*arguments, **named)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(kind, step, dying)
        desk.deliver()
    desk.publish("110")
    desk.deliver()
    assert sorted(int(title) for batch in posted(hook) for title in batch) == list(range(111))


def test_a_message_waits_for_its_receiver_and_outlives_its_subscription(desk, hook, monkeypatch):
    secret = desk.diffusion.standing(desk.subscribe(f'OUTPUT WEBHOOK "{hook.url}?key=hidden"')).secret
    hook.answers = [(503, {})]
    desk.publish("One")
    desk.deliver()
    desk.diffusion.forget(1)
    (waiting,) = messages(desk.state)
    assert (waiting.state, waiting.label) == ("pending", f"127.0.0.1:{hook.port}")
    later = clock.now() + MINUTE
    monkeypatch.setattr(clock, "now", lambda: later)
    desk.deliver()
    (_, first, _), (_, again, body) = hook.received
    assert first["webhook-id"] == again["webhook-id"] and Webhook(secret).verify(body, again)


def test_a_text_message_has_its_link_or_as_many_titles_as_fit(desk, hook):
    desk.configure(f'sms.url = "{hook.url}"')
    desk.subscribe(PHONE)
    for titles in (["Frost {secret}"], [f"Story {n}" for n in range(40)]):
        desk.publish(*titles)
        desk.deliver(force=True)
    one, many = (json.loads(body) for _, _, body in hook.received)
    assert one == {"to": "+33600000000", "text": "[News] Frost {secret} https://example.org/1"}
    assert many["text"].startswith("[News] 40 new items: Story 39 / Story 38") and 150 < len(many["text"]) <= 160


def test_gateways_take_a_form_with_a_password_or_a_query(desk, hook, monkeypatch, stylesheet):
    monkeypatch.setenv("WAVES_SMS_SECRET", "s3cret")
    stylesheet("text", TITLE)
    for number, settings in enumerate(
        [
            'send_as = "form"\nuser = "AC1"\nfields = { To = "{to}", Body = "{text}" }',
            'send_as = "query"\nfields = { pass = "{secret}", msg = "{text}" }\nheaders = { X-Id = "{id}" }',
        ]
    ):
        desk.configure(f'[sms]\nurl = "{hook.url}?v=2"\n{settings}')
        desk.subscribe(f'APPLY "style.xsl" {PHONE}', id=1)
        desk.publish(f"A&B=é {number}")
        desk.deliver(force=True)
    (_, headers, form), (path, other_headers, _) = hook.received
    assert parse_qs(form.decode()) == {"To": ["+33600000000"], "Body": ["A&B=é 0;"]}
    assert headers["Authorization"] == f"Basic {base64.b64encode(b'AC1:s3cret').decode()}"
    assert parse_qs(urlsplit(path).query) == {"v": ["2"], "pass": ["s3cret"], "msg": ["A&B=é 1;"]}
    assert other_headers["X-Id"] == messages(desk.state)[0].uid


def test_a_number_past_its_allowance_gets_the_items_later(desk, hook):
    desk.configure(f'[sms]\nurl = "{hook.url}"\nmost_a_day = 1')
    desk.subscribe(PHONE)
    for title in "abc":
        desk.publish(title)
        failures = desk.deliver(force=True)
    assert len(hook.received) == 1 and "most_a_day" in failures[0]
    desk.now += DAY + HOUR
    assert desk.deliver() == []
    assert json.loads(hook.received[1][2])["text"] == "[News] 2 new items: c / b"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('token = "x"', "does not belong"),
        ('fields = { to = "{to}" }', "no field holds"),
        ('fields = { to = "{number}", text = "{text}" }', "{number} cannot be filled"),
        ('headers = { X = "{text}" }', "{text} cannot be filled"),
        ('headers = { X = "a\\nb" }', "one line"),
        ('user = "me"', "in the clear"),
        ('secret_file = "key"', "nothing uses"),
    ],
)
def test_a_gateways_settings_are_checked(desk, settings, cause):
    with pytest.raises(ValidationError, match=cause):
        desk.configure(f'[sms]\nurl = "http://sms.example.org/"\n{settings}')
