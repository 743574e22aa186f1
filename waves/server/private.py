"""The embedded store for the site's other commands, under the owner's token: queries, updates and whole graphs."""

import secrets
from asyncio import to_thread
from functools import partial

from fastapi import APIRouter, Depends, Request, Response
from pyoxigraph import DefaultGraph, Triple, parse

from waves.errors import InputError
from waves.rdf.identifiers import Identifiers
from waves.server.answers import answer
from waves.server.evaluation import Limits
from waves.server.protocol import (
    GRAPHS,
    Refused,
    iri,
    media_type,
    negotiate,
    read_body,
    read_fields,
    read_question,
    the_one,
)
from waves.server.state import State
from waves.serving.embedded import Graph
from waves.serving.queries import Answer, Dataset
from waves.serving.store import OWNER_SECONDS, TripleStore

_BYTES = 10**9
_LIMITS = Limits(OWNER_SECONDS - 5, _BYTES, 8 * _BYTES)


async def _require_token(request: Request, served: State) -> None:
    host, port = request.scope["server"]
    if served.console.is_public and served.owner.url != f"http://{host}:{port}":
        raise Refused(404, "the store answers only on this machine, at the address in var/owner.json.")
    given = request.headers.get("authorization", "")
    if not secrets.compare_digest(given.encode(), f"Bearer {served.owner.token}".encode()):
        raise Refused(401, "this address needs the token in var/owner.json. For queries, there is /sparql.")


router = APIRouter(prefix="/store", dependencies=[Depends(_require_token)], include_in_schema=False)


@router.api_route("/query", methods=["GET", "POST"])
async def query(request: Request, served: State) -> Response:
    ask = partial(_ask_store, Identifiers(served.site.name).base)
    return await answer(request, served, await read_question(request, _BYTES), ask, _LIMITS)


def _ask_store(base: str, store: TripleStore, sparql: str, dataset: Dataset | None) -> Answer:
    return store.query(sparql, base, dataset)


@router.post("/update")
async def update(request: Request, served: State) -> Response:
    fields = await read_fields(request, "update", _BYTES)
    if fields.keys() & {"using-graph-uri", "using-named-graph-uri"}:
        raise InputError("name the graphs in the update itself, with USING.")
    await to_thread(served.store.update, the_one(fields, "update"), Identifiers(served.site.name).base)
    return Response(status_code=204)


@router.api_route("/data", methods=["GET", "HEAD"])
def read_graph(request: Request, served: State) -> Response:
    name, syntax = negotiate(request.headers.get("accept", ""), GRAPHS)
    return Response(served.store.dump(_existing(request, served), syntax), media_type=name, headers={"Vary": "Accept"})


@router.api_route("/data", methods=["PUT", "POST"])
async def write_graph(request: Request, served: State) -> Response:
    graph, store = _graph(request), served.store
    if media_type(request) not in GRAPHS:
        raise Refused(415, f"send the graph as one of {', '.join(GRAPHS)}.")
    body = await read_body(request, _BYTES)
    triples = await to_thread(_triples, body, media_type(request), Identifiers(served.site.name).base)
    existed = await to_thread(store.has, graph)
    await to_thread(store.replace if request.method == "PUT" else store.add, graph, triples)
    return Response(status_code=204 if existed else 201)


@router.delete("/data")
def delete_graph(request: Request, served: State) -> Response:
    served.store.drop(_existing(request, served))
    return Response(status_code=204)


@router.post("/draft")
def take_draft(served: State) -> Response:
    served.store.take_draft()
    return Response(status_code=204)


def _graph(request: Request) -> Graph:
    named, default = request.query_params.getlist("graph"), "default" in request.query_params
    if len(named) + default != 1:
        raise InputError("name one graph, with ?graph=IRI or ?default.")
    return DefaultGraph() if default else iri(named[0])


def _existing(request: Request, served: State) -> Graph:
    if not served.store.has(graph := _graph(request)):
        raise Refused(404, f"there is no graph {graph}.")
    return graph


def _triples(body: bytes, name: str, base: str) -> list[Triple]:
    try:
        quads = parse(body, GRAPHS[name], base_iri=base, without_named_graphs=True, rename_blank_nodes=True)
        return [quad.triple for quad in quads]
    except SyntaxError as error:
        raise InputError(f"not valid {GRAPHS[name].name}: {error.msg[:200]}.") from None
