"""The XSLT 1.0 stylesheet of an APPLY. It reaches no file or network, and is bounded in time and memory."""

import json
import math
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Self

from waves.errors import InputError
from waves.feeds.formats.document import Channel, FormatError
from waves.feeds.formats.markup import tidy
from waves.feeds.formats.reading import read_feed
from waves.feeds.formats.writing import write_rss
from waves.feeds.items import Result

MOST_SOURCE_BYTES = 1_000_000
MOST_OUTPUT_BYTES = 50_000_000
MOST_MEMORY_BYTES = 512 * 2**20
MOST_SECONDS = 10.0

_SCRIPT = Path(__file__).with_name("xslt_process.py")
_ITEMS_A_PROCESS = 200


@dataclass(frozen=True)
class Stylesheet:
    source: bytes
    name: str
    media_type: str
    """Of what it writes."""

    @classmethod
    def load(cls, source: Path | bytes, name: str = "stylesheet") -> Self:
        if isinstance(source, Path):
            name = str(source)
            try:
                with source.open("rb") as file:
                    source = file.read(MOST_SOURCE_BYTES + 1)
            except OSError as error:
                raise InputError(f"cannot be read: {error.strerror}. Check the path after APPLY.", name) from None
        if len(source) > MOST_SOURCE_BYTES:
            raise InputError(f"is larger than {MOST_SOURCE_BYTES // 10**6} MB. Shorten the stylesheet.", name)
        return cls(source, name, _compile(source, name))

    def apply(self, channel: Channel, results: Sequence[Result]) -> bytes:
        """What it makes of the results as one RSS 2.0 document. That is not sanitised."""
        return _run(self.source, self.name, [write_rss(channel, results)])[0][0]

    def transform_all(self, results: Sequence[Result]) -> list[Result]:
        """Each is given as a feed of one item, and keeps its identity, its time and its annotations."""
        transformed: list[Result] = []
        for start in range(0, len(results), _ITEMS_A_PROCESS):
            batch = results[start : start + _ITEMS_A_PROCESS]
            inputs = [write_rss(Channel(self.name), [result]) for result in batch]
            transformed += map(self._rewritten, batch, inputs, _run(self.source, self.name, inputs)[0])
        return transformed

    def _rewritten(self, result: Result, given: bytes, made: bytes) -> Result:
        if not re.search(rb"<(\w+:)?(rss|feed|RDF)[\s>]", made) and (bare := re.search(rb"<item[\s>]", made)):
            made = made[: bare.start()] + b"<rss><channel>" + made[bare.start() :] + b"</channel></rss>"
        try:
            (before,), (after,) = (read_feed(each, address=self.name).entries for each in (given, made))
        except (FormatError, ValueError):
            cause = "must write one RSS or Atom item for each item of a materialised feed. To drop items, use WHERE."
            raise InputError(cause, self.name) from None
        # RSS cannot carry all of an entry exactly, so what the stylesheet left alone is taken from the original.
        changed = [name for name in asdict(after) if name != "id" and getattr(after, name) != getattr(before, name)]
        entry = replace(result.item.entry, **{name: getattr(after, name) for name in changed})
        return replace(result, item=replace(result.item, entry=entry))


@lru_cache(maxsize=64)
def _compile(source: bytes, name: str) -> str:
    return _run(source, name, [])[1]


def _run(source: bytes, name: str, inputs: Sequence[bytes]) -> tuple[list[bytes], str]:
    """The outputs and their media type."""
    request = {
        "source": source.decode("latin-1"),
        "inputs": [each.decode("latin-1") for each in inputs],
        "seconds": math.ceil(MOST_SECONDS) + 1,
        "memory_bytes": MOST_MEMORY_BYTES,
        "output_bytes": MOST_OUTPUT_BYTES,
    }
    command = [sys.executable, "-P", str(_SCRIPT)]
    try:
        done = subprocess.run(command, input=json.dumps(request).encode(), capture_output=True, timeout=MOST_SECONDS)
    except subprocess.TimeoutExpired:
        raise InputError(f"ran for more than {MOST_SECONDS:g} s. Simplify the stylesheet.", name) from None
    if done.returncode:
        raise InputError(f"ran out of its {MOST_MEMORY_BYTES >> 20} MB of memory. Simplify the stylesheet.", name)
    answer = json.loads(done.stdout)
    if "error" in answer:
        cause = f"{tidy(answer['error'])[:300].rstrip('.')}. Correct it: a stylesheet is one file of XSLT 1.0"
        raise InputError(f"{cause}, and can read or write no other.", name, answer["line"])
    is_well_formed = re.fullmatch(r"[\w.+-]+/[\w.+-]+", answer["media_type"], re.ASCII)
    media_type = answer["media_type"] if is_well_formed else "application/xml"
    return [each.encode("latin-1") for each in answer["outputs"]], media_type
