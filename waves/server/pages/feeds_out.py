"""The documents of `OUTPUT URL`. A feed reader cannot sign in, so the token in the address is the credential."""

from contextlib import suppress
from email.utils import format_datetime, parsedate_to_datetime

from fastapi import APIRouter, Request, Response
from starlette.datastructures import Headers

from waves.care.feeds import feeds_database
from waves.feeds.diffusion import Served
from waves.server.feeds import feeds_of
from waves.server.protocol import Refused
from waves.server.state import Host
from waves.timeline import SECOND, instant, moment

router = APIRouter()

# A stylesheet may write any page, with items' text in it, and this is the console's own origin.
_HEADERS = {
    "Content-Security-Policy": "sandbox allow-popups allow-popups-to-escape-sandbox; "
    "default-src 'none'; style-src 'unsafe-inline'; img-src https: data:",
    "Referrer-Policy": "no-referrer",
    "X-Robots-Tag": "noindex",
}


@router.api_route("/feeds/out/{token}/{name}", methods=["GET", "HEAD"])
def document(request: Request, served: Host, token: str, name: str) -> Response:
    found = None
    if token.isalnum() and feeds_database(served.site).exists():
        with feeds_of(served.site) as feeds:
            found = feeds.diffusion.document(token)
    if not found:
        raise Refused(
            404, "no feed has this address. Its subscription has ended, or the feeds have not run since it began."
        )
    headers = _HEADERS | {"ETag": f'"{found.etag}"', "Last-Modified": format_datetime(moment(found.changed_at), True)}
    if _is_known(request.headers, found):
        return Response(status_code=304, headers=headers)
    return Response(found.content, media_type=found.media_type, headers=headers)


def _is_known(asked: Headers, document: Served) -> bool:
    """RFC 9110 §13.2.2: the date counts only where no tag is given."""
    if tags := asked.get("if-none-match"):
        return tags == "*" or f'"{document.etag}"' in tags
    with suppress(ValueError, TypeError, OverflowError):
        since = instant(parsedate_to_datetime(asked.get("if-modified-since", "")))
        return since // SECOND >= document.changed_at // SECOND
    return False
