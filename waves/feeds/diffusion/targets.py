"""Checks where a subscription wants its results. What is not trusted names no file outside the state folder."""

import re
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import quote, urlsplit

from waves.errors import InputError
from waves.feeds.diffusion.subscriptions import Subscription
from waves.feeds.diffusion.surroundings import Surroundings
from waves.feeds.formats import Stylesheet
from waves.feeds.language.statements import Format
from waves.site.delivery import as_mailbox, as_webhook

_PLAIN_NAME = re.compile(r"\w[\w. -]{0,59}")
_FORMATS: dict[str, Format] = {".atom": "atom", ".json": "json"}
# Scripts, stylesheets, settings and stores lie beside the outputs, and a slip of the pen must not cost one.
_NEVER_WRITTEN = (".roses", ".xsl", ".xslt", ".toml", ".sqlite", ".opml")


def check(subscription: Subscription, around: Surroundings) -> None:
    statement, kind = subscription.statement, subscription.kind
    if statement.format and kind in ("email", "sms", "reader"):
        raise InputError(f"{kind.upper()} takes no format. Remove it.")
    if statement.stylesheet and kind == "reader":
        raise InputError("READER shows items as they are. Remove APPLY, or apply it in a MATERIALIZED FEED.")
    stylesheet_of(subscription, around.state)
    match kind:
        case "file":
            _check_file(file_of(subscription, around.state))
        case "url" if subscription.target and not _PLAIN_NAME.fullmatch(subscription.target):
            remedy = 'Give it only a name, as URL "news.atom", or none. To post to an address, use WEBHOOK.'
            raise InputError(f"the console chooses a URL's address. {remedy}")
        case "email" | "sms":
            _check_person(recipient_of(subscription), subscription, around)
        case "webhook":
            host = urlsplit(recipient_of(subscription)).hostname or ""
            if not subscription.is_trusted:
                around.reach.check_host(host)


def format_of(subscription: Subscription) -> Format:
    return subscription.statement.format or _FORMATS.get(Path(subscription.target).suffix.lower(), "rss")


def file_of(subscription: Subscription, state: Path) -> Path:
    if subscription.is_trusted:
        return _resolved(subscription.base, subscription.target)
    if not _PLAIN_NAME.fullmatch(subscription.target):
        raise InputError('from the console, a file has only a short name, as "news.rss". It goes in your own folder.')
    return state.resolve() / "outputs" / quote(subscription.owner, safe="@").replace(".", "%2E") / subscription.target


def stylesheet_path(name: str, base: Path, is_trusted: bool, state: Path) -> Path:
    if is_trusted:
        return _resolved(base, name)
    if not _PLAIN_NAME.fullmatch(name) or not (state / "stylesheets" / name).is_file():
        raise InputError(f'there is no stylesheet "{name[:60]}". An admin puts them in the feeds\' folder stylesheets.')
    return state / "stylesheets" / name


def stylesheet_file(subscription: Subscription, state: Path) -> Path | None:
    name = subscription.statement.stylesheet
    return stylesheet_path(name, subscription.base, subscription.is_trusted, state) if name else None


def stylesheet_of(subscription: Subscription, state: Path) -> Stylesheet | None:
    return Stylesheet.load(file) if (file := stylesheet_file(subscription, state)) else None


def recipient_of(subscription: Subscription) -> str:
    reader = {"email": as_mailbox, "sms": _as_phone_number, "webhook": as_webhook}[subscription.kind]
    try:
        address = reader(subscription.target.removeprefix("mailto:"))
        # It refuses brackets around what is no IPv6 address.
        urlsplit(address)
        return address
    except ValueError as error:
        raise InputError(f"{error}.") from None


def require_a_server(subscription: Subscription, around: Surroundings) -> None:
    if subscription.kind == "email" and not around.mail_server:
        raise InputError(f"no mail server is set. Add {around.table('mail')}.")
    if subscription.kind == "sms" and not around.settings.sms:
        raise InputError(f"no SMS gateway is set. Add {around.table('sms')}.")


def _check_person(recipient: str, subscription: Subscription, around: Surroundings) -> None:
    require_a_server(subscription, around)
    patterns = around.settings.outputs.recipients
    if not subscription.is_trusted and not any(fnmatchcase(recipient.lower(), each.lower()) for each in patterns):
        raise InputError(f"{recipient} is not among the recipients that the settings allow. Ask an admin.")


def _check_file(path: Path) -> None:
    if path.suffix.lower() in _NEVER_WRITTEN:
        raise InputError(f'a {path.suffix} file is never overwritten. Choose another name, as "news.rss".')
    try:
        if path.exists() and not path.is_file():
            raise InputError(f'{path} is not a plain file. Name one, as "news.rss".')
    except OSError as error:
        raise InputError(f"this file cannot be written: {error.strerror}. Choose another.") from None


def _resolved(base: Path, name: str) -> Path:
    try:
        return (base / Path(name).expanduser()).resolve()
    except RuntimeError as error:
        raise InputError(f'"{name[:200]}" leads nowhere ({error}). Write the path in full.') from None


def _as_phone_number(text: str) -> str:
    number = re.sub(r"[\s.()-]", "", text.replace("(0)", ""))
    if not re.fullmatch(r"\+?[0-9]{4,15}", number):
        raise ValueError(f'{text[:40]!r} is not a phone number. Write one, as "+33 6 00 00 00 00"')
    return number
