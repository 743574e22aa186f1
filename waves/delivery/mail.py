"""Writes a notice as an e-mail, and hands it to an SMTP server."""

import smtplib
import ssl
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from email import policy
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import format_datetime
from functools import cache
from pathlib import Path

from jinja2 import Template

from waves import clock
from waves.delivery.courier import Deferred, Rejected, Unequipped, Unreachable
from waves.delivery.credentials import read_secret, tls_context
from waves.delivery.notices import Notice, one_line
from waves.delivery.outbox import Message
from waves.language.pages import template
from waves.site.delivery import MAIL_PASSWORD, Mail
from waves.timeline import moment

TIMEOUT_SECONDS = 20
# RFC 5321 §4.5.3.2.6. A server may scan a mail that it has taken before it answers, and to hang up would repeat it.
_SECONDS_FOR_A_VERDICT = 600
_LONGEST_SUBJECT = 250
_NEEDS_SIGN_IN, _TOO_LARGE = 530, 552


def write_mail(notice: Notice, sender: str, to: str, uid: str, text: str = "", html: str = "") -> bytes:
    """`html` takes the place of the usual page, and `text` of the whole body."""
    mail = EmailMessage(policy.SMTP.clone(cte_type="7bit"))
    mail["From"], mail["To"] = Address("WAVES", addr_spec=sender), Address(addr_spec=to)
    # A name that looks like an encoded word would be decoded, line breaks and all.
    mail["Subject"] = one_line(notice.subject)[:_LONGEST_SUBJECT].replace("=?", "= ?")
    mail["Date"] = format_datetime(moment(clock.now()))
    mail["Message-ID"] = f"<{uid}@{sender.rpartition('@')[2]}>"
    mail["Auto-Submitted"] = "auto-generated"
    mail.set_content(text or notice.text)
    if not text:
        mail.add_alternative(html or _page().render(notice=notice).encode(errors="replace").decode(), subtype="html")
    if attached := notice.attachment:
        main, _, sub = attached.media_type.partition("/")
        mail.add_attachment(attached.content, maintype=main, subtype=sub, filename=attached.name)
    return mail.as_bytes()


@cache
def _page() -> Template:
    return template("waves.delivery", "notice.html")


@dataclass(frozen=True)
class MailServer:
    settings: Mail
    folder: Path
    """Where the settings' paths start."""

    def credentials(self) -> tuple[str | None, ssl.SSLContext]:
        mail = self.settings
        password = read_secret(self.folder, mail.password_file, MAIL_PASSWORD) if mail.user else None
        if not f"{mail.user}{password}".isascii():
            raise Unequipped("the mail server's user and password must be in ASCII. Choose others.")
        return password, tls_context(self.folder, mail.ca_file)

    def check(self) -> None:
        """Sign in, and send nothing. Raises Unreachable."""
        with self._session():
            pass

    def send(self, message: Message, body: bytes) -> None:
        with self._session() as smtp:
            with self._reaching():
                options = [f"SIZE={len(body)}"] if smtp.has_extn("size") else []
                code, words = smtp.mail(self.settings.sender, options)
            if code != 250:
                blame = Rejected if code == _TOO_LARGE else Unreachable
                raise blame(f"the mail server refuses a mail from {self.settings.sender}: {_reply(code, words)}")
            _step(lambda: smtp.rcpt(message.address), "the address")
            assert smtp.sock
            smtp.sock.settimeout(_SECONDS_FOR_A_VERDICT)
            _step(lambda: smtp.data(body), "the message")
            smtp.sock.settimeout(TIMEOUT_SECONDS)

    @contextmanager
    def _session(self) -> Iterator[smtplib.SMTP]:
        mail, (password, tls) = self.settings, self.credentials()
        with self._reaching():
            smtp = (
                smtplib.SMTP_SSL(*mail.address, timeout=TIMEOUT_SECONDS, context=tls)
                if mail.security == "tls"
                else smtplib.SMTP(*mail.address, timeout=TIMEOUT_SECONDS)
            )
        with closing(smtp):
            with self._reaching():
                if mail.security == "starttls":
                    smtp.starttls(context=tls)
                smtp.ehlo_or_helo_if_needed()
                if mail.user and password:
                    smtp.login(mail.user, password)
            yield smtp
            # The mail has been taken, however the farewell goes.
            with suppress(OSError):
                smtp.quit()

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        host, port = self.settings.address
        try:
            yield
        except OSError as error:
            raise Unreachable(f"the mail server {host}:{port} {_trouble(error)}") from None


def _step(command: Callable[[], tuple[int, bytes | str]], about: str) -> None:
    try:
        code, words = command()
    except smtplib.SMTPResponseException as error:
        code, words = error.smtp_code, error.smtp_error
    except OSError as error:
        raise Deferred(f"the mail server broke off at {about}: {error}.") from None
    if code // 100 != 2:
        blame = Unreachable if code == _NEEDS_SIGN_IN else Rejected if code // 100 == 5 else Deferred
        raise blame(f"the mail server refuses {about}: {_reply(code, words)}")


def _trouble(error: OSError) -> str:
    match error:
        case ssl.SSLCertVerificationError():
            return f"has a certificate that is not trusted ({error.verify_message}). Check host and ca_file in [mail]."
        case ssl.SSLError():
            return "does not speak TLS on that port. Check port and security in [mail]."
        case smtplib.SMTPAuthenticationError():
            return f"refuses the user or the password (code {error.smtp_code}). Check them."
        case smtplib.SMTPNotSupportedError():
            return f"lacks what [mail] asks for: {error} Check security and user."
        case smtplib.SMTPResponseException():
            return f"answers {_reply(error.smtp_code, error.smtp_error)}"
    return f"cannot be reached: {error.strerror or error}."


def _reply(code: int, words: bytes | str) -> str:
    return f"{code} {words.decode(errors='replace') if isinstance(words, bytes) else words}"
