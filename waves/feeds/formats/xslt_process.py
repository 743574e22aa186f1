"""Runs a stylesheet, as a script in a process of its own: libxslt cannot be interrupted, or told to spare memory.

It reads one JSON request and prints one JSON answer. It imports nothing of WAVES, so that it starts fast.
"""

import json
import re
import resource
import sys
from pathlib import Path
from typing import Any

from lxml import etree

_XSL = "{http://www.w3.org/1999/XSL/Transform}"
_NOISE = re.compile("(runtime|compilation|unknown) error|XPath evaluation returned|Templates:")
_DENIED = re.compile("(read|write) rights for .* denied")
_MEDIA_TYPES = {"html": "text/html", "text": "text/plain"}


def answer(request: dict[str, Any]) -> dict[str, Any]:
    """Bytes travel as Latin-1. An output is in the encoding that the stylesheet asks for."""
    try:
        sheet = etree.fromstring(request["source"].encode("latin-1"), etree.XMLParser(resolve_entities="internal"))
        for outside in sheet.iter(f"{_XSL}include", f"{_XSL}import"):
            return {"error": "it may not include or import a file", "line": outside.sourceline}
        transform = etree.XSLT(sheet, access_control=etree.XSLTAccessControl.DENY_ALL)
        trees: list[Any] = [transform(etree.fromstring(each.encode("latin-1"), _input())) for each in request["inputs"]]
        outputs = [bytes(tree) for tree in trees]
    except etree.XMLSyntaxError as error:
        return {"error": error.msg.partition(", line")[0], "line": error.lineno}
    except etree.XSLTError as error:
        if _peak_bytes() > request["memory_bytes"] // 3:
            raise MemoryError from error
        lines = (each.line for each in error.error_log if each.line > 0)
        messages = dict.fromkeys(
            each.message.strip(". \n") for each in error.error_log if not _NOISE.match(each.message)
        )
        said = "; ".join(list(messages)[:2]) or str(error)
        # libxslt would name it by an address in memory.
        return {"error": "it opens another document" if _DENIED.search(said) else said, "line": next(lines, None)}
    if sum(map(len, outputs)) > request["output_bytes"]:
        return {"error": f"it writes more than {request['output_bytes'] // 10**6} MB", "line": None}
    return {"outputs": [each.decode("latin-1") for each in outputs], "media_type": _media_type(sheet)}


def _peak_bytes() -> int:
    """libxslt reports a failed allocation as some other mistake. `getrusage` would count the parent's memory too."""
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text()) if sys.platform == "linux" else None
    return int(peak[1]) * 1024 if peak else 0


def _input() -> "etree.XMLParser[etree._Element]":
    return etree.XMLParser(remove_blank_text=True, huge_tree=True)


def _media_type(sheet: etree._Element) -> str:
    stated = {name: value for output in sheet.iter(f"{_XSL}output") for name, value in output.items()}
    made = (etree.QName(each).localname.lower() for each in sheet.iter("{*}html", "{*}HTML", "{*}rss", "{*}feed"))
    by_root = {"html": "text/html", "rss": "application/rss+xml", "feed": "application/atom+xml"}.get(next(made, ""))
    return stated.get("media-type") or _MEDIA_TYPES.get(stated.get("method", "")) or by_root or "application/xml"


def main() -> None:
    request = json.load(sys.stdin)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # It ends by itself, should its parent be killed.
    resource.setrlimit(resource.RLIMIT_CPU, (request["seconds"],) * 2)
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (request["memory_bytes"],) * 2)
    json.dump(answer(request), sys.stdout)


if __name__ == "__main__":
    main()
