"""A store behind the SPARQL 1.1 and Graph Store protocols: the site's owner, or an outside one such as Fuseki."""

import json
import os
import re
import ssl
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx
from pyoxigraph import (
    DefaultGraph,
    Literal,
    NamedNode,
    QueryResultsFormat,
    QuerySolutions,
    QueryTriples,
    RdfFormat,
    Store,
    Triple,
    parse_query_results,
)

from waves.errors import InputError, WavesError
from waves.rdf.identifiers import Identifiers
from waves.rdf.vocabulary import PREFIXES, RDF
from waves.serving.queries import (
    Answer,
    Dataset,
    amendment,
    as_stored,
    check_query,
    dataset_of,
    read_versions,
    reading,
    stamped,
)
from waves.site import Site
from waves.site.triplestore import PASSWORD
from waves.text import printable
from waves.timeline import SECOND

_CONNECT_SECONDS = 10
_JSON, _TRIPLES = "application/sparql-results+json", "application/n-triples"
_CHECK = "Check that it runs, and [triplestore] in site.toml."


class Unavailable(WavesError):
    """The store did not take the request, which may be sent again."""


class TooSlow(WavesError):
    pass


@dataclass(frozen=True)
class Remote:
    query_url: str
    update_url: str
    graph_store_url: str
    seconds: float
    within: str = ""
    """In a dataset that others may share, how the names of this site's graphs begin."""
    user: str | None = None
    secret: str | None = field(default=None, repr=False)
    """The user's password, or else a token."""
    ca_file: Path | None = None


def outside_store(site: Site) -> Remote | None:
    settings = site.settings.triplestore
    # A trial must leave the site's store as it is.
    if not settings.addresses or site.elsewhere:
        return None
    password = os.environ.get(PASSWORD) if settings.user else None
    if settings.user and not password:
        raise InputError(f"[triplestore] names a user. Set the password in {PASSWORD}.", site.folder / "site.toml")
    query, update, graphs = settings.addresses
    ca_file = site.folder / settings.ca_file if settings.ca_file else None
    within = Identifiers(site.name).prefix("graph")
    return Remote(query, update, graphs, settings.timeout / SECOND, within, settings.user, password, ca_file)


class RemoteStore:
    """Oxigraph reads each query and spells each literal first, so that the answers are those of the embedded store."""

    def __init__(self, remote: Remote) -> None:
        self._remote = remote
        self._client = httpx.Client(
            auth=(remote.user, remote.secret or "") if remote.user else None,
            headers={"Authorization": f"Bearer {remote.secret}"} if remote.secret and not remote.user else None,
            timeout=httpx.Timeout(remote.seconds, connect=min(remote.seconds, _CONNECT_SECONDS)),
            verify=_trusted(remote),
            # A proxy that the environment names must not be handed the token.
            trust_env=False,
        )

    def versions(self, within: str = "") -> Mapping[NamedNode, str]:
        return read_versions(lambda sparql: self._solutions({"query": sparql}), within or self._remote.within)

    def put(self, graph: NamedNode, triples: Iterable[Triple], version: str) -> None:
        body = as_stored(stamped(graph, triples, version)).dump(format=RdfFormat.N_TRIPLES, from_graph=DefaultGraph())
        url = httpx.URL(self._remote.graph_store_url).copy_add_param("graph", self._own(graph).value)
        self.send("PUT", url, content=body, headers={"Content-Type": _TRIPLES})

    def amend(self, graph: NamedNode, nodes: Iterable[object], triples: Iterable[Triple], version: str) -> None:
        update = _without_escapes(amendment(self._own(graph), nodes, triples, version))
        self.send("POST", self._remote.update_url, data={"update": update})

    def drop(self, graph: NamedNode) -> None:
        self.send("POST", self._remote.update_url, data={"update": f"DROP SILENT GRAPH {self._own(graph)}"})

    def query(self, sparql: str, base: str, dataset: Dataset | None = None) -> Answer:
        check_query(sparql, base)
        with reading():
            shape = Store().query(sparql, base_iri=base, prefixes=PREFIXES)
        prologue = "".join(f"PREFIX {name}: <{iri}> " for name, iri in PREFIXES.items())
        form = {
            "query": f"BASE <{base}> {prologue}{_without_escapes(sparql)}",
            # Not of the standard. Fuseki stops the query by it, and would otherwise go on after we have given up.
            "timeout": f"{self._remote.seconds + 1:.0f}",
            **self._graphs(dataset or dataset_of(sparql, base)),
        }
        if isinstance(shape, QueryTriples):
            return self._triples(form)
        return self._solutions(
            form, [each.value for each in shape.variables] if isinstance(shape, QuerySolutions) else None
        )

    def close(self) -> None:
        self._client.close()

    def send(self, method: str, url: str | httpx.URL, **content: Any) -> httpx.Response:
        store = f"the triplestore at {str(url).partition('?')[0]}"
        try:
            response = self._client.request(method, url, **content)
            if self._remote.user and response.headers.get("WWW-Authenticate", "").lower().startswith("digest"):
                self._client.auth = httpx.DigestAuth(self._remote.user, self._remote.secret or "")
                response = self._client.request(method, url, **content)
        except (httpx.ReadTimeout, httpx.WriteTimeout):
            remedy = " Raise timeout under [triplestore] if it needs longer." if self._remote.within else ""
            raise TooSlow(f"{store} gave no answer within {self._remote.seconds:g} s.{remedy}") from None
        except (httpx.InvalidURL, UnicodeError):
            raise InputError(f"{store} has no valid address. Correct it under [triplestore].") from None
        except httpx.RequestError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                remedy = "Check the host's name, and give its authority's certificate as ca_file under [triplestore]."
                raise WavesError(f"{store} has a certificate that cannot be trusted. {remedy}") from None
            cause = re.sub(r"^\[Errno -?\d+\] ", "", str(error)).rstrip(".")
            raise Unavailable(f"{store} does not answer: {cause}. {_CHECK}") from None
        if not response.is_success:
            raise _refusal(store, response)
        return response

    def _own(self, graph: NamedNode) -> NamedNode:
        if not graph.value.startswith(self._remote.within):
            raise ValueError(f"{graph} is not a graph of this site")
        return graph

    def _graphs(self, dataset: Dataset | None) -> dict[str, Sequence[str]]:
        """The protocol's dataset overrides the query's (SPARQL 1.1 Protocol §2.1.4), so others' graphs stay unseen."""
        within = self._remote.within
        if dataset is None:
            if not within:
                return {}
            graphs = tuple(graph.value for graph in self.versions())
            dataset = Dataset(graphs, graphs)
        default = [graph for graph in dataset.default if graph.startswith(within)]
        named = [graph for graph in dataset.named if graph.startswith(within)]
        # With no graph at all, the server would choose. This name is no graph's.
        return {"default-graph-uri": default or [within or "urn:waves:nothing"], "named-graph-uri": named}

    def _triples(self, form: Mapping[str, object]) -> Answer:
        response, spelt = self.send("POST", self._remote.query_url, data=form, headers={"Accept": _TRIPLES}), Store()
        try:
            spelt.load(response.content, RdfFormat.N_TRIPLES)
        except SyntaxError:
            raise self._garbled() from None
        return spelt.query("CONSTRUCT WHERE { ?s ?p ?o }")

    def _solutions(self, form: Mapping[str, object], variables: list[str] | None = None) -> Answer:
        response = self.send("POST", self._remote.query_url, data=form, headers={"Accept": _JSON})
        try:
            results = response.json()
            if variables is not None:
                results["head"]["vars"] = variables
                _respell(
                    [term for row in results["results"]["bindings"] for term in row.values() if "datatype" in term]
                )
            return parse_query_results(json.dumps(results), QueryResultsFormat.JSON)
        except (ValueError, LookupError, TypeError, AttributeError, SyntaxError):
            raise self._garbled() from None

    def _garbled(self) -> WavesError:
        url = self._remote.query_url
        return WavesError(f"the triplestore at {url} gave no SPARQL results, or broke off. {_CHECK}")


def _respell(literals: list[dict[str, str]]) -> None:
    """Stores spell one value in several ways, such as 24, 24.0 and 24.0e0."""
    numbers = {each: n for n, each in enumerate({(term["value"], term["datatype"]) for term in literals})}
    spelt = as_stored(
        Triple(NamedNode(f"n:{n}"), RDF.value, Literal(text, datatype=NamedNode(kind)))
        for (text, kind), n in numbers.items()
    )
    spellings: dict[int, Any] = {int(str(quad.subject)[3:-1]): quad.object for quad in spelt}
    for term in literals:
        literal = spellings[numbers[term["value"], term["datatype"]]]
        term.update(value=literal.value, datatype=literal.datatype.value)


def _without_escapes(sparql: str) -> str:
    """Some stores expand \\u before they parse, where it could end a string or a comment and bring in a SERVICE."""
    endings = {0x22: '\\"', 0x27: "\\'", 0x5C: "\\\\", 0x0A: "\\n", 0x0D: "\\r"}
    escape = r"\\\\|\\(?:u+|U0000)(00[0-9a-fA-F]{2})"
    return re.sub(escape, lambda found: endings.get(int(found[1] or "0", 16), found[0]), sparql)


def _refusal(store: str, response: httpx.Response) -> WavesError:
    status, is_text = response.status_code, response.headers.get("Content-Type", "").startswith("text/plain")
    said = (response.text.strip() if is_text else "").partition("\n")[0][:300] or response.reason_phrase
    said = printable(said).rstrip(".")
    if status in (401, 403):
        remedy = f"Check user under [triplestore], {PASSWORD}, and that this user may read and write."
        return Unavailable(f"{store} refuses access (HTTP {status}). {remedy}")
    if status == 400 and response.request.headers["Accept"] in (_JSON, _TRIPLES):
        return InputError(f"{store} refuses the query: {said}.")
    if response.is_redirect or status in (400, 404, 405):
        remedy = "Check its address under [triplestore], and that the dataset takes updates."
        return WavesError(f"{store} refuses the request (HTTP {status}: {said}). {remedy}")
    return (Unavailable if status == 503 else WavesError)(f"{store} failed (HTTP {status}): {said}.")


def _trusted(remote: Remote) -> ssl.SSLContext:
    if not any(url.startswith("https") for url in (remote.query_url, remote.update_url, remote.graph_store_url)):
        # It trusts nobody, and spares each command the loading of the system's certificates.
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return ssl.create_default_context(cafile=remote.ca_file)
    except OSError as error:
        cause = "it holds no certificate in PEM" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(f"{cause}. Correct ca_file under [triplestore].", remote.ca_file) from None
