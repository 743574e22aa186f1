"""Answers each query in a process of its own."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pyoxigraph import QueryTriples, serialize

from waves.rdf.vocabulary import PREFIXES
from waves.server.confinement import confined
from waves.server.protocol import GRAPHS, RESULTS, Question, Refused, negotiate
from waves.serving.embedded import EmbeddedStore, watching_for_damage
from waves.serving.queries import Answer, Dataset
from waves.serving.remote import Remote, RemoteStore
from waves.serving.store import TripleStore

Ask = Callable[[TripleStore, str, Dataset | None], Answer]
"""It is sent to the process, so it must pickle."""
Answered = tuple[str, bytes]
"""A media type, and a body."""


@dataclass(frozen=True)
class Limits:
    seconds: float
    answer_bytes: int
    memory_bytes: int


@dataclass(frozen=True)
class Job:
    source: Path | Remote
    question: Question
    ask: Ask
    limits: Limits


async def evaluate(job: Job) -> Answered:
    """Cancelling it kills the process."""
    return await confined(partial(_answer, job), job.limits.seconds, job.limits.memory_bytes)


def _answer(job: Job) -> Answered:
    source, question, body = job.source, job.question, _Body(job.limits.answer_bytes)
    store = RemoteStore(source) if isinstance(source, Remote) else EmbeddedStore(source, read_only=True)
    answer = job.ask(store, question.sparql, question.dataset)
    with watching_for_damage():
        if isinstance(answer, QueryTriples):
            media_type, syntax = negotiate(question.accept, GRAPHS)
            serialize(answer, body, syntax, prefixes=PREFIXES)
        else:
            media_type, results = negotiate(question.accept, RESULTS)
            answer.serialize(body, results)
    return media_type, body.getvalue()


class _Body(io.BytesIO):
    def __init__(self, max_bytes: int) -> None:
        super().__init__()
        self._max_bytes = max_bytes

    def write(self, part: Any) -> int:
        if self.tell() + len(part) > self._max_bytes:
            raise Refused(400, f"the answer is over {self._max_bytes // 10**6} MB. Ask for less, or add a LIMIT.")
        return super().write(part)
