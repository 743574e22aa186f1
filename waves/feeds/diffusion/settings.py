"""The keys of `[outputs]`, `[mail]` and `[sms]` in the feeds' settings."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from waves.site.delivery import LOOPBACK, Mail, as_webhook
from waves.site.values import Duration, Name, Names, Table
from waves.timeline import HOUR, MINUTE

SMS_SECRET = "WAVES_SMS_SECRET"
BLANK = re.compile(r"\{(\w+)\}")


class Outputs(Table):
    items: Annotated[int, Field(ge=1, le=10_000)] = 1_000
    email_every: Duration = HOUR
    sms_every: Duration = 10 * MINUTE
    webhook_every: Duration = 0
    file_every: Duration = 0
    url_every: Duration = 0
    recipients: Names = ("*",)
    """Patterns of the e-mail addresses and phone numbers that may be subscribed in the console."""
    ca_file: Name | None = None


class Sms(Table):
    url: Annotated[str, AfterValidator(as_webhook)]
    send_as: Literal["json", "form", "query"] = "json"
    fields: dict[str, str] = Field(default_factory=lambda: {"to": "{to}", "text": "{text}"})
    headers: dict[str, str] = Field(default_factory=dict)
    user: Name | None = None
    secret_file: Name | None = None
    ca_file: Name | None = None
    length: Annotated[int, Field(ge=70, le=1_600)] = 160
    most_a_day: Annotated[int, Field(ge=1)] = 20

    @property
    def needs_a_secret(self) -> bool:
        return bool(self.user) or any("{secret}" in each for each in (*self.fields.values(), *self.headers.values()))

    @model_validator(mode="before")
    @classmethod
    def _holds_no_secret(cls, table: Any) -> Any:
        if isinstance(table, dict) and table.keys() & {"password", "secret", "token", "key"}:
            remedy = f"Put it in the environment variable {SMS_SECRET}, or in a file that secret_file names"
            raise ValueError(f"a secret does not belong in the settings. {remedy}")
        return table

    @model_validator(mode="after")
    def _makes_a_request(self) -> Self:
        for table, known in ((self.fields, ("to", "text", "id", "secret")), (self.headers, ("id", "secret"))):
            if unknown := {name for value in table.values() for name in BLANK.findall(value)} - {*known}:
                raise ValueError(f"{{{min(unknown)}}} cannot be filled in there. Use {{{'}, {'.join(known)}}}")
        if not any("{text}" in value for value in self.fields.values()):
            raise ValueError('no field holds the message. Add one, as text = "{text}"')
        if BLANK.search(self.url):
            raise ValueError('url takes no blanks. Put them under fields, with send_as = "query"')
        if not all(re.fullmatch(r"[\w-]+: [ -~]*", ": ".join(each), re.ASCII) for each in self.headers.items()):
            raise ValueError("a header has a character that HTTP does not allow. Write it on one line, in ASCII")
        address = urlsplit(self.url)
        if self.needs_a_secret and address.scheme == "http" and not LOOPBACK.fullmatch(address.hostname or ""):
            raise ValueError("the secret would travel in the clear. Give the gateway's https address")
        if self.secret_file and not self.needs_a_secret:
            raise ValueError("nothing uses secret_file. Add user, or {secret} in a field or a header")
        return self


class DiffusionSettings(Table):
    outputs: Outputs = Outputs()
    mail: Mail | None = None
    """In place of the site's."""
    sms: Sms | None = None
