"""One poll of one source, through the wrapper for its kind. It writes nothing, and never raises."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Semaphore

from waves import clock
from waves.confinement import KEPT, confined
from waves.errors import InputError, WavesError
from waves.feeds.acquisition.download import Postponed, Validators, download, read_file
from waves.feeds.acquisition.guard import Forbidden
from waves.feeds.acquisition.settings import AcquisitionSettings
from waves.feeds.acquisition.sources import SourceSpec, web_url, without_secrets
from waves.feeds.formats import Document, read_feed, read_json_service, read_sql, request_headers
from waves.timeline import SECOND, Instant

log = logging.getLogger(__name__)

Wrappers = Mapping[str, Callable[[SourceSpec], Document]]

_LONGEST_ERROR = 1_000
# The parsers cannot be interrupted, and some markup takes them the square of its length. Up to here that is harmless.
_MOST_BYTES_UNCONFINED = 50_000
_CONFINED = Semaphore(KEPT)


@dataclass(frozen=True)
class Poll:
    """With neither a document nor an error, the source has not changed."""

    spec: SourceSpec
    at: Instant
    document: Document | None = None
    error: str | None = None
    validators: Validators = field(default_factory=Validators)
    not_before: Instant | None = None
    was_asked: bool = True


def check_source(spec: SourceSpec, settings: AcquisitionSettings) -> None:
    """Refuse a source that could never be read, or that its author may not read. Nothing is looked up."""
    if spec.is_web:
        settings.reach(spec.is_trusted).check_host(web_url(spec.address).host)
    elif spec.kind != "sql" and spec.address.startswith("waves:"):
        return
    elif spec.kind != "sql" and "://" in spec.address:
        raise InputError(f'"{without_secrets(spec.address)}" cannot be read. Give an http or https address, or a path.')
    elif not (spec.is_trusted or settings.allow_files):
        raise Forbidden(
            "files and databases cannot be read from here. Give an address that begins with https://, "
            "or ask an administrator to set allow_files."
        )


def poll_source(spec: SourceSpec, known: Validators, settings: AcquisitionSettings, wrappers: Wrappers) -> Poll:
    wait = 0
    try:
        document, validators = _read(spec, known, settings, wrappers)
        return Poll(spec, clock.now(), document, validators=validators)
    except Postponed as error:
        cause, wait = error.cause, error.wait
    except InputError as error:
        cause = f"line {error.line}: {error.cause}" if error.line else error.cause
    except WavesError as error:
        cause = str(error)
    except Exception as error:
        # Whatever a stranger's document provokes in a library, the other sources must go on.
        log.debug("%s failed", without_secrets(spec.address), exc_info=True)
        cause = f"it cannot be read: {type(error).__name__}: {error}"
    now = clock.now()
    cause = without_secrets(cause[:_LONGEST_ERROR]).encode(errors="replace").decode()
    return Poll(spec, now, error=cause, not_before=now + wait if wait else None)


def _read(
    spec: SourceSpec, known: Validators, settings: AcquisitionSettings, wrappers: Wrappers
) -> tuple[Document | None, Validators]:
    if wrapper := wrappers.get(spec.address):
        return wrapper(spec), Validators()
    check_source(spec, settings)
    if spec.kind == "sql":
        return read_sql(spec.address, spec.options), Validators()
    if spec.is_web:
        headers = request_headers(spec.options)
        found = download(spec.address, known, settings.reach(spec.is_trusted), settings, headers)
    elif spec.address.startswith("waves:"):
        raise InputError("there is no such source here. waves:alerts needs a site: run with --site.")
    else:
        found = read_file(Path(spec.address), known, settings)
    if found.data is None:
        return None, found.validators
    # A link such as "#more" would inherit the query, and give the key in it to every reader.
    base = found.address.partition("?")[0] if spec.is_web else found.address
    if spec.kind == "json":
        parse = partial(read_json_service, found.data, spec.options, base)
    else:
        parse = partial(read_feed, found.data, address=base, content_type=found.content_type)
    if len(found.data) <= _MOST_BYTES_UNCONFINED:
        return parse(), found.validators
    with _CONFINED:
        return confined(parse, cpu_seconds=settings.timeout / SECOND), found.validators
