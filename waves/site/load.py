"""Reads `site.toml`, and points each mistake in it to its line."""

import csv
import io
import re
import tomllib
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from waves.errors import InputError
from waves.files import read_text, stamp_of
from waves.site.amendments import AMENDMENTS, with_amendments
from waves.site.consistency import KeyPath, Mistake, mistakes
from waves.site.model import Site
from waves.site.settings import SensorEntry, Settings
from waves.site.swap import finish_restore
from waves.text import did_you_mean

Model = TypeVar("Model", bound=BaseModel)

_TOML_REMEDIES = {
    "overwrite|twice|Duplicate": "Give each name once; what changes over time is a list of entries.",
    "Unescaped|hex": "Write paths with / in place of \\.",
}
_CONSOLE_KEYS = ("name", "timezone", "language", "console")


def load_site(folder: str | Path) -> Site:
    """Read and validate a site. Raises InputError, with file and line, on its first mistake."""
    finish_restore(Path(folder))
    site = site_as_written(folder)
    amendments = site.folder / AMENDMENTS
    return with_amendments(replace(site, read_from=(*site.read_from, (amendments, stamp_of(amendments)))))


def load_folder(folder: Path) -> Site:
    """A site, or a folder of feeds or passes, which may have a `console.toml`."""
    finish_restore(folder)
    if not folder.is_dir() or (folder / "site.toml").exists() or not _stands_alone(folder):
        return load_site(folder)
    file = folder / "console.toml"
    text = read_text(file) if file.exists() else ""
    content = {"name": folder.resolve().name or "WAVES", "timezone": "UTC"} | _parse_toml(text, file)
    if unknown := sorted(content.keys() - set(_CONSOLE_KEYS)):
        cause = f"{unknown[0]}: this file takes only {', '.join(_CONSOLE_KEYS)}."
        raise InputError(cause, file, _line_of((unknown[0],), text))
    try:
        return Site(folder.resolve(), Settings.model_validate(content), has_network=False)
    except ValidationError as error:
        path, cause = _explain(error.errors()[0])
        raise InputError(f"{'.'.join(map(str, path))}: {cause}", file, _line_of(path, text)) from None


def load_table(file: Path, model: type[Model], under: str | None = None) -> Model:
    """Any other file of settings, or one table of it. Raises InputError, with file and line, on its first mistake."""
    text = read_text(file)
    content = _parse_toml(text, file)
    try:
        return model.model_validate(content.get(under, {}) if under else content)
    except ValidationError as error:
        path, cause = first_mistake(error, model)
        path = (under, *path) if under else path
        place = ".".join(key for key in path if isinstance(key, str))
        raise InputError(f"{place}: {cause}" if place else cause, file, _line_of(path, text)) from None


def first_mistake(error: ValidationError, model: type[BaseModel]) -> Mistake:
    """A misspelt key is both unknown and missing, and the first tells more."""
    return _explain(min(error.errors(), key=lambda each: each["type"] != "extra_forbidden"), model)


def _stands_alone(folder: Path) -> bool:
    """An empty one does, since the operator opens the console before the pass begins."""
    signs = ("console.toml", "feeds.toml", "feeds.sqlite", "status.json", "*/status.json")
    is_empty = all(each.name == "var" or each.name.startswith(".") for each in folder.iterdir())
    return is_empty or any(any(folder.glob(sign)) for sign in signs)


def edits_of(folder: Path) -> list[object]:
    """Changes when what `load_site` gives may have. It reads no file's content."""
    return [stamp_of(file) for file in (folder / "site.toml", folder / AMENDMENTS, *sorted(folder.glob("*.csv")))]


def site_as_written(folder: str | Path) -> Site:
    file = Path(folder) if Path(folder).name == "site.toml" else Path(folder, "site.toml")
    if not file.is_file():
        raise InputError("no such file. A site is a folder with a site.toml, which waves init drafts.", file)
    stamps, text = {file.name: stamp_of(file)}, read_text(file)
    content = _parse_toml(text, file)
    fleet = None
    if isinstance(content.get("sensors"), str):
        fleet = file.parent / content["sensors"]
        stamps[content["sensors"]] = stamp_of(fleet)
        content["sensors"], fleet_lines = _read_fleet(fleet)

    try:
        read_from = tuple((file.parent.resolve() / name, stamp) for name, stamp in stamps.items())
        site = Site(file.parent.resolve(), Settings.model_validate(content), read_from=read_from)
        mistake = next(mistakes(site), None)
    except ValidationError as error:
        mistake = first_mistake(error, Settings)
    else:
        if mistake is None:
            return site

    path, cause = mistake
    message = ".".join(key for key in path if isinstance(key, str)) + ": " + cause
    if fleet and path[0] == "sensors":
        entry = next((key for key in path if isinstance(key, int)), -1)
        raise InputError(message, fleet, fleet_lines[path[1]][entry])
    raise InputError(message, file, _line_of(path, text))


def _parse_toml(text: str, file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        problem = str(error).split(" (at ")[0]
        remedy = next((each for sign, each in _TOML_REMEDIES.items() if re.search(sign, problem)), "")
        cause = f"not valid TOML: {problem}. {remedy or 'Put quotes around text, and names with spaces.'}"
        raise InputError(cause, file, int(line[1]) if line else text.count("\n") + 1) from None


def _read_fleet(file: Path) -> tuple[dict[str, list[Any]], dict[str | int, list[int]]]:
    """Read sensors from a CSV with one entry a row, and the line of each."""
    text = read_text(file)
    text = re.sub(r"\Asep=.", "", text)
    rows = csv.reader(io.StringIO(text), delimiter=max(",;\t", key=text.lstrip().partition("\n")[0].count))
    sensors: dict[str, list[Any]] = {}
    lines: dict[str | int, list[int]] = {}
    try:
        header = [name.strip().lower() for name in next(filter(any, rows), [])]
        if "id" not in header or len(set(filter(None, header))) < len(list(filter(None, header))):
            raise InputError("the header must name id, measures and unit, and each column once.", file, rows.line_num)
        for row in rows:
            if any(cell.strip() for cell in row[len(header) :]):
                raise InputError("more cells than the header has. Quote the one with a separator.", file, rows.line_num)
            entry: dict[str, Any] = {key: cell.strip() for key, cell in zip(header, row, strict=False) if cell.strip()}
            if not entry:
                continue
            if "id" not in entry:
                raise InputError("the row has no id. Fill it in.", file, rows.line_num)
            for key in entry.keys() & {"min_bar", "max_bar", "min", "max", "pulse"}:
                entry[key] = entry[key].replace(",", ".")
            if "aliases" in entry:
                entry["aliases"] = tuple(entry["aliases"].split("|"))
            lines.setdefault(entry["id"], []).append(rows.line_num)
            sensors.setdefault(entry.pop("id"), []).append(_fleet_entry(*entry.items()))
    except csv.Error as error:
        raise InputError(f"not valid CSV: {error}.", file, rows.line_num) from None
    return sensors, lines


@lru_cache(2**16)
def _fleet_entry(*cells: tuple[str, Any]) -> SensorEntry | dict[str, Any]:
    """Most rows differ only in their id, and so share one entry. One with a mistake is left for the site to refuse."""
    try:
        return SensorEntry.model_validate(dict(cells))
    except ValidationError:
        return dict(cells)


def _explain(error: ErrorDetails, top: type[BaseModel] = Settings) -> Mistake:
    path = error["loc"]
    match error["type"]:
        case "extra_forbidden":
            if len(path) > 1 and isinstance(error["input"], dict):
                return path, 'unknown key. If this is a name with a dot in it, quote it: "A.B" = { ... }.'
            if len(path) > 1 and path[-1] in top.model_fields:
                return path, "this key belongs at the top of the file, above the first [table]."
            known = _keys_within(top) if len(path) > 1 else set(top.model_fields)
            return path, "unknown key." + (did_you_mean(str(path[-1]), known - {path[-1]}) or " Remove it.")
        case "missing":
            return path, "this key is required. Add it."
        case "value_error":
            return path, f"{error['ctx']['error']}."
        case "model_type" if path[1:] and path[1] in top.model_fields:
            return path, "this key belongs at the top of the file, above the first [table]."
        case "too_short":
            return path, "the list is empty. Give it an entry, or remove it."
        case "model_type" | "dict_type":
            return path, f"expected a table such as {{ key = value }}, not {error['input']!r}."
    return path, f"{error['msg'].replace('Input should', 'must')}, not {error['input']!r}."


def _keys_within(kind: Any) -> set[str]:
    fields = getattr(kind, "model_fields", {})
    inner = (*get_args(kind), *(field.annotation for field in fields.values()))
    return {field.alias or name for name, field in fields.items()}.union(*map(_keys_within, inner))


def _line_of(path: KeyPath, text: str) -> int:
    """Follow a path of keys down the text, as far as it goes. tomllib keeps no positions."""
    text = re.sub(r"(?m)^\s*?#.*", lambda comment: "\n" * comment[0].count("\n"), text)
    position = repeats = 0
    for key in path:
        if isinstance(key, int):
            repeats = key
            continue
        pattern = re.compile(
            rf"""(?m)(?:^[ \t\[]*|[.{{,][ \t]*)(["']?){re.escape(key)}\1[ \t]*(?=[=.]|\](?=\]?\s*(#|$)))"""
        )
        # The nth entry of a list is taken to hold the nth use of the key.
        for _ in range(repeats + 1):
            if found := pattern.search(text, position):
                position = found.end()
        repeats = 0
    return text.count("\n", 0, position) + 1
