"""Prints what files hold. Their control characters could move the cursor, or rewrite what is on the screen."""

import codecs
import io
import sys
from dataclasses import fields, is_dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from waves.cli.conventions import print_json
from waves.text import printable

if TYPE_CHECKING:
    from waves.site import Site


marked = partial(printable, mark="�")


class TerminalText(io.RawIOBase):
    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        sys.stdout.write(marked(self._decoder.decode(bytes(data)).replace("\r", ""), kept="\n\t"))
        return len(data)


def print_record(record: object, site: "Site") -> None:
    print_json(plain(record, site))


def plain(value: Any, site: "Site", name: str = "") -> Any:
    """As JSON has it. By the catalog's custom, the name of an instant ends in `_at`."""
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
        if "before" in value and "name" in value:
            return {key: plain(each, site, value["name"]) for key, each in value.items()}
    elif hasattr(value, "model_dump"):
        value = value.model_dump()
    if isinstance(value, dict):
        return {key: plain(each, site, key) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each, site) for each in value]
    if isinstance(value, int) and name.endswith("_at"):
        return site.calendar.local(value).isoformat(timespec="seconds")
    return value


def shown(value: Any, site: "Site", name: str = "") -> str:
    """On one line of a bounded length."""
    value = plain(value, site, name)
    if isinstance(value, dict):
        value = [f"{key} {each}" for key, each in value.items()]
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    text = "" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)
    return marked(text[:200] + "…" * (len(text) > 200))
