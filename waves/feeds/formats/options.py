"""The options of CREATE SOURCE, and the JSONPath expressions and templates in them."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache
from zoneinfo import ZoneInfo

from jsonpath import CompoundJSONPath, JSONPath, JSONPathEnvironment, JSONPathError

from waves.errors import InputError

Options = Sequence[tuple[str, str]]

FIELDS = (
    *("id", "title", "description", "content", "link", "author", "category", "language"),
    *("date", "updated", "place", "latitude", "longitude"),
)
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")

_KNOWN = {"feed": ("header",), "json": ("items", "header", "timezone", *FIELDS), "sql": ("query", "timezone", *FIELDS)}
_REPEATABLE = "header", "author", "category", "place"
_HEADER = re.compile(r"([A-Za-z0-9_-]+): *([!-~][ -~]*)")
_RESERVED_HEADERS = "host", "content-length", "transfer-encoding", "connection", "accept-encoding"
_QUOTED_SQL = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?(?:\*/|\Z)""", re.S)

_PATHS = JSONPathEnvironment(strict=True)
# A regular expression can run for ever, and a source may come from any user of the console.
del _PATHS.function_extensions["match"], _PATHS.function_extensions["search"]


def check_options(kind: str, options: Options) -> None:
    """Finds what is wrong without asking the source."""
    keys = [key for key, _ in options]
    for key, value in options:
        if key not in _KNOWN[kind]:
            close = get_close_matches(key, _KNOWN[kind], n=1)
            remedy = f"Did you mean {close[0]}?" if close else f"Use {', '.join(_KNOWN[kind])}."
            raise InputError(f'a {kind} source has no option "{key}". {remedy}')
        if keys.count(key) > 1 and key not in _REPEATABLE:
            raise InputError(f"the option {key} is given twice. Keep one.")
        if kind == "json" and key in ("items", *FIELDS):
            for path in PLACEHOLDER.findall(value) or [value]:
                json_path(path)
    request_headers(options)
    zone_of(options)
    if kind == "sql":
        _check_query(dict(options).get("query", ""))


def request_headers(options: Options) -> dict[str, str]:
    headers = {}
    for line in (value for key, value in options if key == "header"):
        if (header := _HEADER.fullmatch(line.strip())) is None:
            raise InputError('a header is not a name and a value in ASCII. Write header = "X-Api-Key: 123".')
        if header[1].lower() in _RESERVED_HEADERS:
            raise InputError(f"the header {header[1]} is set by WAVES. Leave it out.")
        headers[header[1]] = header[2]
    return headers


def zone_of(options: Options) -> ZoneInfo:
    name = dict(options).get("timezone", "UTC")
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InputError(f'"{name}" is not a time zone. Write it as Europe/Paris.') from None


@lru_cache(maxsize=1024)
def json_path(text: str) -> JSONPath | CompoundJSONPath:
    """RFC 9535, or keys joined by dots."""
    path = text.strip()
    if re.fullmatch(r"(?!\$)[^.\[\]'\\*]+(\.[^.\[\]'\\*]+)*", path):
        path = "$" + "".join(f"['{key}']" for key in path.split("."))
    elif not path.startswith("$"):
        path = f"${path}" if path.startswith("[") else f"$.{path}"
    unquoted = re.sub(r"""'[^']*'|"[^"]*\"""", "", path)
    if any(unquoted.count(sign) > 1 for sign in ("..", "$", ",")):
        raise InputError(f'"{text}" could take too long, as it has "..", "$" or "," twice. Name each key.')
    try:
        return _PATHS.compile(path)
    except (JSONPathError, RecursionError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f'"{text}" is not a JSONPath ({cause}). Write it as $.results[*] or fields.name.') from None


def _check_query(query: str) -> None:
    bare = _QUOTED_SQL.sub(" ", query).strip().rstrip("; \t\r\n")
    if not query.strip():
        raise InputError('a sql source needs a query. Add WITH query = "SELECT id, title FROM …".')
    if ";" in bare or not re.match(r"[(\s]*(select|with)\b", bare, re.I):
        raise InputError("a source may only read. Make its query one SELECT statement.")
