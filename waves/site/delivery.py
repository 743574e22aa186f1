"""The keys of `[mail]` and `[[recipients]]`. Secrets come from the environment, or from a file beside `site.toml`."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from waves.site.values import Name, Names, Port, Switch, Table, as_list

MAIL_PASSWORD = "WAVES_MAIL_PASSWORD"
WEBHOOK_SECRET = "WAVES_WEBHOOK_SECRET"

Kind = Literal["burst", "leak", "transfer", "customer_leak", "sensor_fault", "pressure", "water_quality", "rule"]
Topic = Literal["report", "urgent", "late"]
URGENT: tuple[Kind, ...] = ("burst", "pressure", "water_quality")

_HOST = r"[\w-]{1,63}(?:\.[\w-]{1,63})*"
_WORD = r"[\w!#$%&'*+/=?^`{|}~-]+"
_PORTS = {"starttls": 587, "tls": 465, "none": 25}
LOOPBACK = re.compile(r"localhost|127(\.\d{1,3}){3}|::1")


def as_mailbox(address: str) -> str:
    """A domain in another script is kept in its ASCII form, which every server takes."""
    name, _, domain = address.strip().rpartition("@")
    try:
        domain = domain.encode("idna").decode().lower()
    except UnicodeError:
        domain = ""
    mailbox = f"{name}@{domain}"
    if len(mailbox) > 254 or "=?" in name or not re.fullmatch(rf"{_WORD}(\.{_WORD})*@{_HOST}", mailbox, re.ASCII):
        raise ValueError(f'{address!r} is not an e-mail address. Write one, with no name, as "duty@example.org"')
    return mailbox


def as_webhook(url: str) -> str:
    # The text is not repeated, since it may hold a token.
    parts = re.fullmatch(rf"https?://(?:{_HOST}|\[[0-9a-fA-F:]+\])(?::(\d{{1,5}}))?(?:[/?][^\s<>#]*)?", url, re.ASCII)
    if not parts or not 0 < int(parts[1] or 1) < 65_536 or not url.isprintable() or len(url) > 2_000:
        raise ValueError('write the address as "https://host/path", with no user or password')
    return url


def _refuse_secret(table: Any, key: str, variable: str) -> Any:
    """It must come first, since the message for any other mistake may quote the value."""
    if isinstance(table, dict) and any(re.fullmatch("(?i)pass(word|wd)?|pwd|secret|token", each) for each in table):
        remedy = f"Put it in the environment variable {variable}, or in a file that {key}_file names"
        raise ValueError(f"a {key} does not belong in site.toml. {remedy}")
    return table


Mailbox = Annotated[str, AfterValidator(as_mailbox)]
Kinds = Annotated[tuple[Kind, ...], BeforeValidator(as_list), Field(min_length=1)]


class Mail(Table):
    host: str
    port: Port | None = None
    security: Literal["starttls", "tls", "none"] = "starttls"
    sender: Mailbox = Field(alias="from")
    user: Name | None = None
    password_file: Name | None = None
    ca_file: Name | None = None

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or _PORTS[self.security]

    @model_validator(mode="before")
    @classmethod
    def _holds_no_password(cls, table: Any) -> Any:
        table = _refuse_secret(table, "password", MAIL_PASSWORD)
        return {"security": "tls", **table} if isinstance(table, dict) and table.get("port") == _PORTS["tls"] else table

    @field_validator("host")
    @classmethod
    def _is_a_host(cls, host: str) -> str:
        if not re.fullmatch(rf"{_HOST}|[0-9a-fA-F]*(:[0-9a-fA-F]*){{2,7}}", host, re.ASCII):
            raise ValueError('write only the name of the server, as "smtp.example.org". The port has its own key')
        return host

    @model_validator(mode="after")
    def _keeps_its_password(self) -> Self:
        if self.password_file and not self.user:
            raise ValueError("password_file needs user. Add it")
        if self.security == "none" and self.ca_file:
            raise ValueError('ca_file is of no use with security = "none". Remove one of them')
        if self.security == "none" and self.user and not LOOPBACK.fullmatch(self.host):
            raise ValueError('the password would travel in the clear. Set security to "starttls" or "tls"')
        return self


class Recipient(Table):
    email: Mailbox | None = None
    webhook: Annotated[str, AfterValidator(as_webhook)] | None = None
    secret_file: Name | None = None
    ca_file: Name | None = None
    language: Literal["en", "fr"] | None = None
    receives: Annotated[tuple[Topic, ...], BeforeValidator(as_list), Field(min_length=1)] = ("report", "urgent", "late")
    sectors: Annotated[Names, Field(min_length=1)] = ()
    kinds: Kinds = ()
    urgent_kinds: Kinds = URGENT
    customers: Switch = False

    @property
    def address(self) -> str:
        return self.email or self.webhook or ""

    @property
    def label(self) -> str:
        """For lists and logs. The rest of a webhook's address may be a token."""
        return self.email or urlsplit(self.address).netloc

    @model_validator(mode="before")
    @classmethod
    def _holds_no_secret(cls, table: Any) -> Any:
        return {"email": table} if isinstance(table, str) else _refuse_secret(table, "secret", WEBHOOK_SECRET)

    @model_validator(mode="after")
    def _can_be_told_something(self) -> Self:
        if bool(self.email) == bool(self.webhook):
            raise ValueError("give either email or webhook. Each address has its own [[recipients]]")
        if self.email and (self.secret_file or self.ca_file):
            raise ValueError("secret_file and ca_file are for a webhook. Remove them")
        if "customer_leak" in {*self.kinds, *self.urgent_kinds} and not self.customers:
            raise ValueError("a customer_leak is customers' data. Add customers = true, or remove that kind")
        if self.kinds and "urgent_kinds" in self.model_fields_set and (left := {*self.urgent_kinds} - {*self.kinds}):
            raise ValueError(f'"{min(left)}" is in urgent_kinds but not in kinds, so it would never be sent. Add it')
        if self.receives == ("urgent",) and self.kinds and not {*self.kinds} & {*self.urgent_kinds}:
            raise ValueError("none of these kinds is urgent, so nothing would be sent. Name them in urgent_kinds")
        return self
