"""The outbox and its two channels, against real servers."""

import asyncio
import json
import signal
import ssl
import subprocess
from threading import Event

import pytest
from aiosmtpd.smtp import AuthResult

import waves
from tests.receivers import SECRET, Hook, Mailbox, recipient, text
from tests.servers import issue
from tests.sites import COMMAND, TOWN, make_site
from waves.delivery.courier import Courier, drain
from waves.delivery.outbox import BODY_KEPT, FIRST_PAUSE, TRIED_FOR, open_outbox
from waves.delivery.readers import channels_of
from waves.delivery.sending import post_tests
from waves.timeline import HOUR, MINUTE

DUTY = recipient("duty@example.org")


def queued(folder, settings, times=1, **more):
    site = waves.load_site(make_site(folder, TOWN + settings, **more))
    with open_outbox(site.var) as outbox:
        for _ in range(times):
            post_tests(outbox, site)
    return site


def drained(site):
    drain(site.var, channels_of(site))
    with open_outbox(site.var) as outbox:
        return outbox.latest()[::-1]


@pytest.fixture(scope="module")
def certified(tmp_path_factory):
    """A server's context, and the line that trusts it."""
    issue(folder := tmp_path_factory.mktemp("tls"), "server", "-nodes", "-addext", "subjectAltName=IP:127.0.0.1")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem", folder / "server.key")
    return context, f'ca_file = "{folder / "server.pem"}"\n'


def test_a_refusal_holds_up_nobody_and_only_a_passing_one_is_tried_again(tmp_path, box, later, cli):
    box.refusals = {"gone@example.org": "550 no such user", "full@example.org": "452 mailbox full"}
    site = queued(tmp_path, box.settings + recipient("gone@example.org") + recipient("full@example.org") + DUTY)
    gone, *_ = messages = drained(site)
    assert [each.state for each in messages] == ["failed", "pending", "sent"] and "550 no such user" in gone.error
    box.refusals.clear()
    assert [each.attempts for each in drained(site)] == [1, 1, 1]
    later(FIRST_PAUSE)
    assert [each.state for each in drained(site)] == ["failed", "sent", "sent"]

    assert "550 no such user" in cli("outbox", "list", tmp_path, "--only", "failed").out
    cli("outbox", "retry", tmp_path, gone.id)
    assert box.to("gone@example.org")[0]["Message-ID"] == f"<{gone.uid}@example.org>"
    assert "nothing is sent twice" in cli("outbox", "retry", tmp_path, gone.id, code=2).err
    assert "no message 99" in cli("outbox", "retry", tmp_path, 99, code=2).err
    assert len(box.received) == 3


def test_pauses_grow_while_the_server_is_down_and_then_all_goes_in_order(tmp_path, box, it_is, later):
    it_is("2024-01-21 07:00")
    box.stop()
    site, pauses = queued(tmp_path, box.settings + DUTY), []
    for _ in range(8):
        (message,) = drained(site)
        pauses.append(message.due_at - message.queued_at - sum(pauses))
        later(pauses[-1] - 1)
        assert drained(site) == [message]
        later(1)
    assert pauses == [FIRST_PAUSE * 2**n for n in range(6)] + [10 * MINUTE] * 2
    drained(site)
    box.start()
    messages = drained(queued(tmp_path, box.settings + DUTY))
    assert [mail["Message-ID"][1:33] for mail in box.received] == [each.uid for each in messages]


def test_it_gives_up_in_the_end_and_prunes_the_body_but_not_the_key(tmp_path, box, later, cli):
    box.stop()
    site = queued(tmp_path, box.settings + DUTY)
    with open_outbox(site.var) as outbox:
        (key,) = outbox._db.execute("SELECT key FROM keys").fetchone()
    later(TRIED_FOR)
    assert [each.state for each in drained(site)] == ["failed"]
    later(BODY_KEPT + HOUR)
    assert [each.has_body for each in drained(queued(tmp_path, box.settings + DUTY))] == [False, True]
    assert "too old" in cli("outbox", "retry", tmp_path, 1, code=2).err
    with open_outbox(site.var) as outbox:
        assert outbox.state_of(key) == "failed"


def test_a_server_that_hangs_holds_up_no_other(tmp_path, box, hook):
    answer = Event()
    hook.before = answer.wait
    site = queued(tmp_path, box.settings + recipient(hook.url) + DUTY)
    (courier := Courier(site.var)).start(channels_of(site))
    assert len(box.wait_for(1)) == len(hook.wait_for(1)) == 1
    answer.set()
    courier.wait()
    assert [each.state for each in drained(site)] == ["sent", "sent"]


def test_several_couriers_double_nothing(tmp_path, box):
    site = queued(tmp_path, box.settings + DUTY, times=10)
    for courier in (couriers := [Courier(site.var) for _ in range(4)]):
        courier.start(channels_of(site))
    for courier in couriers:
        courier.wait()
    assert len(box.received) == len({mail["Message-ID"] for mail in box.received}) == 10


@pytest.mark.slow
def test_several_processes_double_nothing(tmp_path, box):
    queued(tmp_path, box.settings + DUTY, times=100)
    processes = [subprocess.Popen([COMMAND, "outbox", "send", tmp_path]) for _ in range(3)]
    assert [each.wait() for each in processes] == [0, 0, 0]
    assert len(box.received) == len({mail["Message-ID"] for mail in box.received}) == 100


@pytest.mark.slow
def test_a_kill_during_a_send_loses_nothing_and_the_repeat_has_the_same_id(tmp_path, hook):
    site = queued(tmp_path, recipient(hook.url), times=2)
    process = subprocess.Popen([COMMAND, "outbox", "send", tmp_path])
    hook.before = lambda: (process.kill(), process.wait())
    assert process.wait() == -signal.SIGKILL
    first, second = drained(site)
    assert [headers["webhook-id"] for _, headers, _ in hook.received] == [first.uid, first.uid, second.uid]


@pytest.mark.filterwarnings("ignore:Requiring AUTH while not requiring TLS", "ignore:Session.login_data")
@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_tls_is_verified_and_the_password_comes_from_outside(tmp_path, certified, security, monkeypatch, cli):
    context, trust = certified
    options = (
        {"tls_context": context} if security == "starttls" else {"ssl_context": context, "auth_require_tls": False}
    )

    def check(server, session, envelope, mechanism, given):
        return AuthResult(success=given == (b"waves", b"not real"), handled=False)

    with Mailbox(authenticator=check, auth_required=True, **options) as box:
        mail = box.settings.replace('"none"', f'"{security}"') + 'user = "waves"\n'
        site = queued(tmp_path, mail + DUTY)
        assert "WAVES_MAIL_PASSWORD" in drained(site)[0].error and "WAVES_MAIL_PASSWORD" in cli("check", tmp_path).err
        monkeypatch.setenv("WAVES_MAIL_PASSWORD", "mistaken")
        assert "not trusted" in cli("outbox", "retry", tmp_path, code=1).err
        make_site(tmp_path, TOWN + mail + trust + DUTY)
        said = cli("outbox", "retry", tmp_path, code=1).err
        assert "refuses the user or the password" in said and "mistaken" not in said and not box.received
        (tmp_path / "password").write_bytes(b"\xef\xbb\xbfnot real\r\n")
        make_site(tmp_path, TOWN + mail + trust + 'password_file = "password"\n' + DUTY)
        cli("outbox", "retry", tmp_path)
        assert len(box.received) == 1


def test_a_process_without_the_secret_leaves_the_message_to_one_that_has_it(tmp_path, hook, monkeypatch):
    site = queued(tmp_path, recipient(hook.url))
    with monkeypatch.context() as other:
        other.delenv("WAVES_WEBHOOK_SECRET")
        assert "WAVES_WEBHOOK_SECRET" in drained(site)[0].error
    assert [(each.state, each.attempts, each.error) for each in drained(site)] == [("sent", 1, None)]


def test_starttls_never_falls_back_to_the_clear(tmp_path, box):
    (message,) = drained(queued(tmp_path, box.settings.replace('security = "none"', "") + DUTY))
    assert message.state == "pending" and "STARTTLS" in message.error and not box.received


def test_names_stay_text(tmp_path, box):
    name = r"Île <b>\r\nBcc: other@example.org\u2028\n.\n=?utf-8?q?=0D=0AX-Added:_1?="
    drained(queued(tmp_path, box.settings + DUTY, name=name))
    (mail,) = box.received
    assert mail["Subject"].startswith("[Île <b>  Bcc: other@example.org") and not mail.defects
    assert not {"Bcc", "X-Added"} & set(mail.keys()) and mail["X-Envelope-To"] == "duty@example.org"
    assert "<b>" not in text(mail, "html") and text(mail).startswith("Île <b>  Bcc")


@pytest.mark.parametrize(("status", "state"), [(200, "sent"), (307, "failed"), (410, "failed"), (503, "pending")])
def test_a_webhooks_answer_decides_and_no_redirect_is_followed(tmp_path, hook, status, state):
    hook.answers = [(status, {"Location": f"{hook.url}/elsewhere", "Retry-After": "120"})]
    (message,) = drained(queued(tmp_path, recipient(hook.url)))
    assert message.state == state and [event["type"] for event in hook.events] == ["test"]
    assert state != "pending" or message.due_at >= message.queued_at + 2 * MINUTE


def test_a_webhook_over_tls_with_a_secret_of_its_own(tmp_path, certified, cli):
    context, trust = certified
    with Hook(context) as hook:
        make_site(tmp_path, settings := TOWN + recipient(hook.url + "?token=abc", secret_file="secret"))
        (tmp_path / "secret").write_text("too short")
        assert "at least 24 bytes" in cli("check", tmp_path).err
        (tmp_path / "secret").write_text(SECRET + "\n")
        assert "CERTIFICATE_VERIFY_FAILED" in cli("outbox", "test", tmp_path, code=1).err
        make_site(tmp_path, settings + trust)
        cli("outbox", "retry", tmp_path)
        assert [event["data"]["site"] for event in hook.events] == ["Town"]
    listed = cli("outbox", "list", tmp_path, "--format", "json").out
    assert json.loads(listed)["messages"][0]["state"] == "sent" and "abc" not in listed


def test_a_server_that_scans_a_mail_before_it_answers_gets_it_once(tmp_path, monkeypatch):
    class Scanning(Mailbox):
        async def handle_DATA(self, *given):
            reply = await super().handle_DATA(*given)
            await asyncio.sleep(1.5)
            return reply

    monkeypatch.setattr("waves.delivery.mail.TIMEOUT_SECONDS", 1)
    with Scanning() as box:
        assert [each.state for each in drained(queued(tmp_path, box.settings + DUTY))] == ["sent"]
