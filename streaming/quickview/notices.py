"""What the parts of a pass tell each other. It is all in Kafka, so any of them can start late, or again."""

import json
from contextlib import closing
from threading import Event
from typing import Annotated, Literal, Self

from kafka import TopicPartition
from pydantic import BaseModel, Field, TypeAdapter

from streaming.quickview.passes import Pass
from streaming.quickview.sending import Sender
from streaming.quickview.waiting import Wait, despite_outages
from waves.errors import WavesError

VERSION = 1


class _Notice(BaseModel):
    version: int = VERSION


class Begun(_Notice):
    kind: Literal["begun"] = "begun"
    id: Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]
    """Tells this pass from an earlier one of the same name."""
    profile: str
    block_size: int
    partitions: int


class Mark(_Notice):
    """The first `blocks` blocks have this `digest`, and the first `stored` are in Kafka."""

    kind: Literal["mark"] = "mark"
    blocks: int
    digest: int
    stored: int
    is_last: bool


class AllDecoded(_Notice):
    kind: Literal["decoded"] = "decoded"


Notice = Begun | Mark | AllDecoded
_NOTICE: TypeAdapter[Notice] = TypeAdapter(Annotated[Notice, Field(discriminator="kind")])


class Notices:
    """The state of a pass, as far as its notices have been read."""

    def __init__(self, pass_: Pass, stop: Event) -> None:
        self._pass, self._stop = pass_, stop
        self._partition = TopicPartition(pass_.notices, 0)
        self._consumer = despite_outages(lambda: pass_.clients.consumer(fetch_max_wait_ms=200), stop)
        self._sender = Sender(pass_.clients, pass_.notices, stop)
        self.begun: Begun | None = None
        self.digests: dict[int, int] = {}
        """By number of blocks."""
        self.stored = 0
        self.total: int | None = None
        """Of blocks, once the stream has ended."""
        self.is_decoded = False

    @property
    def is_sent(self) -> bool:
        return self.stored == self.total

    def post(self, notice: Notice, confirm: bool = True) -> None:
        self._sender.send(notice.model_dump_json().encode())
        if confirm:
            self._sender.flush()

    def look(self, patience_ms: int = 0) -> None:
        if not self._consumer.assignment():
            self._consumer.assign([self._partition])
        records = despite_outages(lambda: self._consumer.poll(patience_ms), self._stop)
        for record in records.get(self._partition, ()):
            self._take(record.value)

    def catch_up(self) -> None:
        """Read all that has been posted so far."""
        self.look()
        consumer, partition, wait = self._consumer, self._partition, Wait(self._stop)
        end = despite_outages(lambda: consumer.end_offsets([partition], timeout_ms=5_000), self._stop)[partition]
        while (despite_outages(lambda: consumer.position(partition, timeout_ms=1_000), self._stop) or 0) < end:
            self.look(200)
            wait.go_on(f"the notices in {partition.topic}")

    def beginning(self) -> Begun:
        """It waits for the synchroniser."""
        wait, topic = Wait(self._stop), self._pass.notices
        while self.begun is None:
            if is_there := self._consumer.assignment() or topic in despite_outages(self._consumer.topics, self._stop):
                self.look(200)
            wait.go_on(f"a synchroniser to begin the pass {self._pass.name}", 0 if is_there else 0.3)
        return self.begun

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with closing(self._consumer), self._sender:
            pass

    def _take(self, message: bytes) -> None:
        match self._parse(message):
            case Begun() as begun:
                self.begun = self.begun or begun
            case Mark() as mark:
                self.digests.setdefault(mark.blocks, mark.digest)
                self.stored = max(self.stored, mark.stored)
                if mark.is_last:
                    self.total = mark.blocks
            case AllDecoded():
                self.is_decoded = True

    def _parse(self, message: bytes) -> Notice:
        try:
            if (content := json.loads(message))["version"] <= VERSION:
                return _NOTICE.validate_python(content)
        except (ValueError, KeyError, TypeError):
            cause = f"{self._pass.notices} holds a message that is not from WAVES. Give the pass another name."
            raise WavesError(cause) from None
        raise WavesError(f"the pass {self._pass.name} comes from a later WAVES. Run the same version for every part.")
