"""Federation: asks the SPARQL endpoints that a site lists, and no other."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from urllib.request import HTTPRedirectHandler, Request, build_opener

from pyoxigraph import QueryResultsFormat, QuerySolutions, parse_query_results

from waves import clock
from waves.background import in_background
from waves.digests import digest
from waves.errors import InputError, WavesError
from waves.files import replacing
from waves.site import Site
from waves.site.settings import Endpoint
from waves.text import did_you_mean
from waves.timeline import SECOND, spell_duration

log = logging.getLogger(__name__)

MAX_BYTES = 20_000_000
Solution = dict[str, Any]


class EndpointError(WavesError):
    pass


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would lead to an address that the site does not list."""

    def redirect_request(self, *_: object) -> None:
        return None


@dataclass(frozen=True)
class Endpoints:
    listed: Mapping[str, Endpoint] = field(default_factory=dict)
    cache: Path | None = None
    keeps: bool = True
    """Whether new answers go into the cache."""
    _answers: dict[str, list[Solution] | EndpointError] = field(default_factory=dict)

    @classmethod
    def of(cls, site: Site) -> "Endpoints":
        return cls({each.url: each for each in site.settings.endpoints.values()}, site.var / "endpoints")

    def require(self, url: str, line: int) -> None:
        if url not in self.listed:
            remedy = did_you_mean(url, self.listed) or " List it under [endpoints] in site.toml."
            raise InputError(f"SERVICE <{url}> is refused: the site does not list this endpoint.{remedy}", line=line)

    def select(self, url: str, sparql: str) -> list[Solution]:
        """One run asks once, so that all its windows see one answer. Raises EndpointError if there is none."""
        key = digest(url, sparql)
        if key not in self._answers:
            try:
                self._answers[key] = self._cached(self.listed[url], sparql, key)
            except EndpointError as error:
                self._answers[key] = error
        if isinstance(answer := self._answers[key], EndpointError):
            raise answer
        return answer

    def _cached(self, endpoint: Endpoint, sparql: str, key: str) -> list[Solution]:
        assert self.cache
        file = self.cache / key
        try:
            kept, age = _solutions(file.read_bytes()), clock.now() - file.stat().st_mtime * SECOND
        except (OSError, SyntaxError):
            kept, age = None, 0
        if kept is not None and age < endpoint.cache:
            return kept
        try:
            body = _within_timeout(endpoint, sparql)
            solutions = _solutions(body)
        except (OSError, HTTPException, SyntaxError, ValueError) as error:
            cause = "it gave no SPARQL results" if isinstance(error, SyntaxError) else getattr(error, "reason", error)
            status = f"HTTP {code} " if (code := getattr(error, "code", None)) else ""
            failure = f"the endpoint <{endpoint.url}> failed: {status}{cause}."
            if kept is None:
                raise EndpointError(failure) from None
            log.warning("Using an answer %.0f hours old, since %s", age / SECOND / 3600, failure)
            return kept
        if self.keeps:
            with replacing(file) as draft:
                draft.write_bytes(body)
        return solutions


def _within_timeout(endpoint: Endpoint, sparql: str) -> bytes:
    """A socket's timeout starts anew with each byte, so a thread does the waiting and the whole call is timed."""

    def ask() -> bytes:
        accept = {"Accept": "application/sparql-results+json, application/sparql-results+xml;q=0.9"}
        request = Request(endpoint.url, urlencode({"query": sparql}).encode(), accept | {"User-Agent": "WAVES"})
        with build_opener(_NoRedirects).open(request, timeout=endpoint.timeout / SECOND + 1) as response:
            return bytes(response.read(MAX_BYTES + 1))

    try:
        body = in_background(ask).result(endpoint.timeout / SECOND)
    except TimeoutError:
        raise OSError(f"no answer within {spell_duration(endpoint.timeout)}") from None
    if len(body) > MAX_BYTES:
        raise OSError(f"its answer is over {MAX_BYTES // 10**6} MB")
    return body


def _solutions(body: bytes) -> list[Solution]:
    syntax = QueryResultsFormat.XML if body.lstrip().startswith(b"<") else QueryResultsFormat.JSON
    found = parse_query_results(body, syntax)
    if not isinstance(found, QuerySolutions):
        raise SyntaxError
    return [{variable.value: row[variable] for variable in found.variables} for row in found]
