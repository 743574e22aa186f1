"""The wrapper for a web service that answers in JSON."""

from urllib.parse import urlsplit

from jsonpath import JSONPathError

from waves.feeds.formats.decoding import decode, parse_json
from waves.feeds.formats.document import Document, FormatError, check_count
from waves.feeds.formats.markup import safe_link, tidy
from waves.feeds.formats.options import Options, check_options, json_path
from waves.feeds.formats.reading import located
from waves.feeds.formats.records import Record, entries_of
from waves.feeds.formats.values import listed


def read_json_service(data: bytes, options: Options, address: str) -> Document:
    check_options("json", options)
    with located(address):
        records, base = _records(parse_json(decode(data)), dict(options).get("items")), safe_link(address)
        check_count(len(records))
        return Document(title=urlsplit(base or "").hostname or "", entries=entries_of(records, options, _select, base))


def _records(answer: object, path: str | None) -> list[Record]:
    found = _only_list(answer) if path is None else [each for match in _select(answer, path) for each in listed(match)]
    records: list[Record] = [each for each in found if isinstance(each, dict)]
    if found and not records:
        raise FormatError('its items are not objects. Point items = "…" at a list of objects.')
    if path and not found and not _has_start_of(answer, path):
        raise FormatError(f'has nothing at "{path}".{_keys(answer)} Correct items, or check the address.')
    return records


def _only_list(answer: object) -> list[object]:
    if isinstance(answer, list):
        return answer
    lists = [each for each in answer.values() if isinstance(each, list)] if isinstance(answer, dict) else []
    of_objects = [each for each in lists if each and isinstance(each[0], dict)]
    if not lists or len(of_objects) > 1:
        raise FormatError(f'it is not clear where its items are.{_keys(answer)} Add items = "$.key[*]".')
    return of_objects[0] if of_objects else []


def _has_start_of(answer: object, path: str) -> bool:
    """Tells a list that is empty today from a mistyped path, or from an error that came with status 200."""
    start = path.partition("[")[0].partition("*")[0].partition("..")[0].rstrip(".")
    return bool(_select(answer, start or "$"))


def _keys(answer: object) -> str:
    keys = [tidy(key)[:40] for key in answer][:20] if isinstance(answer, dict) else []
    return f" Its keys are: {', '.join(keys)}." if keys else ""


def _select(value: object, path: str) -> list[object]:
    try:
        # The library would parse a string as a document of its own.
        return json_path(path).findall(value) if isinstance(value, dict | list) else []
    except (JSONPathError, RecursionError):
        raise FormatError(f'is nested too deeply for "{path}". Name the keys on the way.') from None
