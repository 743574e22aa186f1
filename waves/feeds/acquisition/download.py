"""Gets a source's bytes, from the web or a file, unless they have not changed."""

import hashlib
import zlib
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC
from email.utils import parsedate_to_datetime
from pathlib import Path

import httpx

from waves import clock
from waves.errors import InputError
from waves.feeds.acquisition.guard import Reach
from waves.feeds.acquisition.settings import AcquisitionSettings
from waves.feeds.acquisition.sources import web_url
from waves.feeds.acquisition.transport import GuardedTransport
from waves.timeline import DAY, SECOND, Instant, instant, spell_duration

MOST_REDIRECTS = 10
LONGEST_WAIT = DAY

_HEADERS = {
    "user-agent": "WAVES (feed reader)",
    "accept": "application/atom+xml, application/rss+xml, application/feed+json, application/json;q=0.9, "
    "application/xml;q=0.9, */*;q=0.5",
    "accept-encoding": "gzip, deflate",
}
_PERMANENT = (301, 308)
_GZIP = b"\x1f\x8b"
_REMEDIES = {
    401: " Check the user and password, as in https://user:password@example.org/feed.xml.",
    404: " Check the address.",
    410: " The feed has been withdrawn: remove it.",
}


@dataclass(frozen=True)
class Validators:
    """What one answer leaves for the next request."""

    etag: str | None = None
    last_modified: str | None = None
    digest: str | None = None
    moved_to: str | None = None


@dataclass(frozen=True)
class Download:
    data: bytes | None
    """None if nothing has changed."""
    validators: Validators
    address: str
    """Where it was found, after redirects."""
    content_type: str | None = None


class Postponed(InputError):
    """The server has said how long to stay away."""

    def __init__(self, cause: str, wait: int) -> None:
        super().__init__(cause)
        self.wait = wait


def read_file(path: Path, known: Validators, settings: AcquisitionSettings) -> Download:
    try:
        if not path.is_file():
            raise InputError("there is no such file. Check the path, or begin a web address with https://.")
        with path.open("rb") as file:
            data = file.read(settings.max_bytes + 1)
    except OSError as error:
        raise InputError(f"the file cannot be read: {error.strerror}.") from None
    return _unless_same(Download(_inflated(data, "", settings), Validators(), str(path)), known)


def download(
    address: str, known: Validators, reach: Reach, settings: AcquisitionSettings, headers: Mapping[str, str]
) -> Download:
    """`headers` may hold a secret, and go only to the address's own server."""
    transport = GuardedTransport(reach, settings.timeout / SECOND)
    try:
        with httpx.Client(transport=transport, headers=_HEADERS) as client:
            found = _follow(client, web_url(address), known, settings, headers)
        if not transport.is_late:
            return _unless_same(found, known)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        if not transport.is_late and not isinstance(error, httpx.TimeoutException):
            cause = str(error).rstrip(".") or "the connection was closed"
            raise InputError(f"the server cannot be read: {cause}.") from None
    except InputError:
        if not transport.is_late:
            raise
    raise InputError(f"no whole answer came within {spell_duration(settings.timeout)}. If it is slow, raise timeout.")


def _follow(
    client: httpx.Client, home: httpx.URL, known: Validators, settings: AcquisitionSettings, own: Mapping[str, str]
) -> Download:
    url, moved_to, is_permanent = web_url(known.moved_to) if known.moved_to else home, known.moved_to, True
    conditions = {"if-none-match": known.etag, "if-modified-since": known.last_modified}
    for _ in range(MOST_REDIRECTS + 1):
        is_home = url.host == home.host and (url.scheme, url.port) in ((home.scheme, home.port), ("https", None))
        headers = {name: value.encode("latin-1") for name, value in conditions.items() if value}
        headers |= {name: value.encode() for name, value in own.items() if is_home}
        auth = (home.username, home.password) if is_home and home.userinfo else None
        url = url.copy_with(userinfo=b"")
        request = client.build_request("GET", url, headers=[(name.encode(), value) for name, value in headers.items()])
        with closing(client.send(request, auth=auth, stream=True)) as answer:
            if answer.status_code == httpx.codes.NOT_MODIFIED and any(conditions.values()):
                return Download(None, replace(known, moved_to=moved_to), str(url))
            if not answer.next_request:
                data = _body(answer, settings)
                return Download(data, _validators(answer, moved_to), str(url), answer.headers.get("content-type"))
            url = answer.next_request.url
            if url.scheme not in ("http", "https"):
                raise InputError("the server redirects to an address that is not on the web. Check the address.")
            if is_permanent := is_permanent and answer.status_code in _PERMANENT:
                moved_to = str(web_url(str(url)))
    raise InputError(f"the server redirects more than {MOST_REDIRECTS} times. Give the feed's final address.")


def _body(answer: httpx.Response, settings: AcquisitionSettings) -> bytes | None:
    if not answer.is_success:
        said = f"the server answers {answer.status_code} {httpx.codes.get_reason_phrase(answer.status_code)}".strip()
        if wait := _retry_after(answer.headers):
            raise Postponed(f"{said}, and asks to wait {spell_duration(wait)}.", wait)
        raise InputError(f"{said}.{_REMEDIES.get(answer.status_code, '')}")
    if answer.status_code == httpx.codes.NO_CONTENT:
        return None
    if (declared := answer.headers.get("content-length", "")).isdecimal():
        _check_size(int(declared), settings)
    data = bytearray()
    # Raw, because httpx would inflate a chunk whole, to any size.
    for chunk in answer.iter_raw():
        data += chunk
        _check_size(len(data), settings)
    return _inflated(bytes(data), answer.headers.get("content-encoding", "").lower(), settings)


def _inflated(data: bytes, encoding: str, settings: AcquisitionSettings) -> bytes:
    """Gzip is known by its first bytes, since servers mislabel it both ways and files have no label."""
    _check_size(len(data), settings)
    if data.startswith(_GZIP):
        window = zlib.MAX_WBITS + 16
    elif encoding == "deflate":
        has_header = data[:1] and data[0] & 0x0F == zlib.DEFLATED and int.from_bytes(data[:2]) % 31 == 0
        window = zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS
    else:
        return data
    inflater = zlib.decompressobj(window)
    try:
        inflated = inflater.decompress(data, settings.max_bytes + 1)
    except zlib.error:
        inflated = b""
    _check_size(len(inflated), settings)
    if not inflater.eof:
        raise InputError("its compressed content is cut or damaged.")
    return inflated


def _check_size(size: int, settings: AcquisitionSettings) -> None:
    if size > settings.max_bytes:
        raise InputError(f"it is larger than {settings.max_megabytes:g} MB. If it is a feed, raise max_megabytes.")


def _validators(answer: httpx.Response, moved_to: str | None) -> Validators:
    sent = {name.lower(): value.decode("latin-1") for name, value in answer.headers.raw}
    modified, date = _http_date(sent.get(b"last-modified")), _http_date(sent.get(b"date"))
    # A second change within the same second would have the same date, and be answered with 304.
    is_telling = modified is not None and (date is None or modified < date)
    return Validators(sent.get(b"etag"), sent[b"last-modified"] if is_telling else None, moved_to=moved_to)


def _unless_same(found: Download, known: Validators) -> Download:
    digest = known.digest if found.data is None else hashlib.sha256(found.data).hexdigest()
    data = None if digest == known.digest else found.data
    return replace(found, data=data, validators=replace(found.validators, digest=digest))


def _retry_after(headers: httpx.Headers) -> int:
    if (said := headers.get("retry-after", "").strip()).isdecimal():
        return min(int(said[:12]) * SECOND, LONGEST_WAIT)
    # Against the server's own clock, which may not agree with ours.
    wait = (_http_date(said) or 0) - (_http_date(headers.get("date")) or clock.now())
    return min(max(0, wait - wait % SECOND), LONGEST_WAIT)


def _http_date(text: str | None) -> Instant | None:
    try:
        when = parsedate_to_datetime(text or "")
        return instant(when if when.tzinfo else when.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        return None
