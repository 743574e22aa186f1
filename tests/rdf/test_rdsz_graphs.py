import random
import tracemalloc
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyoxigraph import BaseDirection, BlankNode, Literal, NamedNode, RdfFormat, Triple, parse

from tests.manual import examples
from waves.errors import InputError
from waves.rdf.rdsz import MOST_EVENTS, MOST_NESTING, Codec, Event, LocalContexts, TooLarge
from waves.rdf.vocabulary import RDF, XSD, Namespace

EX = Namespace("http://example.org/")
NOW = 1_700_000_000_000_000
SPELLINGS = [
    *("0", "00", "007", "-0", "-007", "+5", "5.", ".5", "-0.0", "1.50", "01.5", "1e3", "1.0E0", "NaN", "-INF", "٣"),
    *(str(2**63), str(2**64 - 1), str(2**64), str(-(2**63)), "9" * 18 + ".5", "0." + "1" * 18, "1" * 5000),
    *("13.320000000000002", "0.30000000000000004", "0.0000000", "-0.0000001", "0.00001000000000000001"),
    *("2024-02-29T23:59:59Z", "2024-02-30T00:00:00Z", "2024-01-01T24:00:00", "0001-01-01T00:00:00.10+05:30"),
    *("9999-12-31T23:59:59.9999999Z", "-2024-01-01T00:00:00", "", " ", "\0", "a\0!1", "_:b", '"', "@en 1", "1\n"),
]
LEXICAL = (
    st.sampled_from(SPELLINGS) | st.text(max_size=6) | st.text("019.-e", max_size=22) | st.floats(-1e9, 1e9).map(repr)
)
LOCAL = st.text("ab019-_", max_size=8) | st.sampled_from(["%20", "a%209", "é#1", "2024-01-01T00:00:00Z", "s/1/o/02"])
IRIS = st.builds(str.__add__, st.sampled_from([EX.iri, "urn:x:", "http://[::1]:80/"]), LOCAL).map(NamedNode)
NODES = IRIS | st.sampled_from(["b", "b1", "007", "0" * 32, "a.é", "f" * 32]).map(BlankNode)
LITERALS = st.builds(Literal, LEXICAL, datatype=st.sampled_from([XSD.string, XSD.double, RDF.langString]) | IRIS) | (
    st.builds(
        Literal,
        LEXICAL,
        language=st.sampled_from(["fr", "en-GB", "de-1996"]),
        direction=st.sampled_from([None, BaseDirection.LTR, BaseDirection.RTL]),
    )
)
PREDICATES = st.sampled_from([EX.p, EX.q, RDF["_1"]])
OBJECTS = st.recursive(NODES | LITERALS, lambda inner: st.builds(Triple, NODES, PREDICATES, inner), max_leaves=3)
GRAPHS = st.frozensets(st.builds(Triple, NODES, PREDICATES, OBJECTS), max_size=3)
EVENTS = st.builds(Event, NODES, st.integers(-(2**63), 2**63 - 1) | st.integers(NOW, NOW + 99), GRAPHS)


def event(number, *values, name=None):
    name = name or EX[f"event/{number}"]
    triples = (Triple(name, EX[f"p{n}"], value) for n, value in enumerate(values) if value is not None)
    return Event(name, NOW + number * 1_000_000, frozenset(triples))


def sent(messages):
    """The sizes and the contexts, once a new decoder has read each message, last first."""
    contexts = LocalContexts()
    encoded = list(map(Codec(contexts).encode, messages))
    assert list(map(Codec(contexts).decode, encoded[::-1])) == messages[::-1]
    return list(map(len, encoded)), contexts


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(st.lists(EVENTS, max_size=5), max_size=3))
def test_any_events_come_back(messages):
    sent(messages)


def test_every_spelling_comes_back_alone_and_among_the_others():
    events = [event(n, Literal(text, datatype=XSD.decimal), Literal(text)) for n, text in enumerate(SPELLINGS)]
    sent([events, *([each] for each in events)])


def test_terms_that_went_together_may_part():
    ids = [(NOW // 1000 - 946_684_800_000 + 1000 * n) << 23 for n in range(3)]
    first = event(0, EX[f"E-{ids[0]}"], EX[f"E-{ids[0]}_r"], Literal(300), Literal(300))
    second = event(1, EX.none, EX[f"E-{ids[1]}_r"], Literal("none"), Literal(300))
    third = event(2, EX[f"E-{ids[2]}"], EX.none, Literal(7), BlankNode())
    sent([[first], [second], [third], [third, second, first] * 3])


def survey(number, subjects):
    triples = [Triple(EX.all, EX.has, EX[f"s{n}"]) for n in range(subjects)]
    triples += (Triple(EX[f"s{n}"], each, Literal(n % 9)) for n in range(subjects) for each in (EX.p, EX.q))
    return Event(EX[f"survey/{number}"], NOW, frozenset(triples))


def test_large_graphs_of_any_size_share_the_contexts_of_their_subjects():
    sizes, contexts = sent([[survey(n, 100 + n)] for n in range(12)])
    assert max(sizes) < 300
    assert len(contexts) == 2
    sent([[survey(0, 99), survey(0, 99), event(1), survey(1, 30), event(2, *map(Literal, range(99)))]])


def test_nesting_is_limited():
    def nested(depth):
        value = Literal(1)
        for _ in range(depth):
            value = Triple(EX.s, EX.p, value)
        return [[event(0, value)]]

    sent(nested(MOST_NESTING))
    with pytest.raises(TooLarge, match="nested"):
        sent(nested(MOST_NESTING + 1))


def test_a_term_that_is_not_rdf_is_refused_by_the_encoder():
    for line in ("<a:s> <a:p> <relative> .", "<a:s> <relative> <a:o> ."):
        (quad,) = parse(line, RdfFormat.N_TRIPLES, lenient=True)
        with pytest.raises(InputError, match="not a valid RDF term"):
            sent([[Event(EX.e, 0, frozenset([quad.triple]))]])


def test_events_are_packed_in_order_within_the_limits():
    codec, draw = Codec(LocalContexts()), random.Random(0)
    events = [event(n, Literal(draw.randbytes(50).hex())) for n in range(100)]
    messages = codec.pack(events, 1000)
    assert max(map(len, messages)) <= 1000
    assert [each for message in messages for each in codec.decode(message)] == events
    with pytest.raises(TooLarge, match="event/0> is too large"):
        Codec(LocalContexts()).pack(events, 10)
    assert len(codec.pack([event(0)] * (MOST_EVENTS + 1), 10**6)) == 2


def named(draw):
    return "".join(draw.choices("abcdefghij", k=8))


STREAMS = {
    "many sensors": lambda n, draw: event(n, EX[f"sensor/{named(random.Random(n % 150))}/meter"], Literal(n / 8)),
    "ids that never return": lambda n, draw: event(n, Literal(1), name=EX[str(uuid.UUID(int=draw.getrandbits(128)))]),
    "values that are equal by chance": lambda n, draw: event(n, *(Literal(draw.randrange(3)) for _ in range(8))),
    "blank nodes": lambda n, draw: Event(
        EX[f"e{n}"], NOW, frozenset(Triple(BlankNode(named(draw)), each, Literal(n)) for each in (EX.p, EX.q, EX.r))
    ),
    "endless shapes": lambda n, draw: event(n, *(draw.choice([None, Literal(n)]) for _ in range(12))),
}


@pytest.mark.parametrize("stream", STREAMS)
def test_contexts_stay_few(stream):
    draw = random.Random(0)
    sizes, contexts = sent([[STREAMS[stream](n, draw)] for n in range(600)])
    assert len(contexts) <= 8
    assert stream == "endless shapes" or sum(sizes[-100:]) < 100 * 70


def test_more_shapes_than_a_message_may_name_are_carried():
    events = [event(n, *(Literal(n) if n >> bit & 1 else None for bit in range(7))) for n in range(80)]
    _, contexts = sent([events] * 5)
    assert len(contexts) < 30


def test_an_encoder_forgets_what_it_no_longer_sees():
    codec, draw = Codec(LocalContexts()), random.Random(0)

    def held_after(count):
        for _ in range(count):
            codec.encode([Event(EX.e, NOW, frozenset([Triple(EX.s, EX[named(draw) * 500], EX.o)]))])
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        assert held_after(300) * 1.3 > held_after(300)
    finally:
        tracemalloc.stop()


def test_a_context_that_could_not_be_stored_is_not_used():
    class Failing(LocalContexts):
        is_away = True

        def put(self, content):
            if self.is_away:
                raise ConnectionError
            super().put(content)

    codec = Codec(contexts := Failing())
    with pytest.raises(ConnectionError):
        codec.encode([event(0, EX.a)])
    contexts.is_away = False
    assert Codec(contexts).decode(codec.encode([event(0, EX.a)])) == [event(0, EX.a)]


def test_threads_share_a_codec():
    codec, draw = Codec(LocalContexts()), random.Random(0)
    messages = [[STREAMS["many sensors"](n, draw)] for n in range(200)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda events: codec.decode(codec.encode(events)), messages)) == messages


def test_the_manuals_example():
    exec(examples("docs/reference/rdsz.md", "python")[0], {})
