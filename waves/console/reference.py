"""The API's OpenAPI document, rearranged for a person to read."""

import json
from dataclasses import dataclass
from typing import Any

Schema = dict[str, Any]

_BOUNDS = {
    "minimum": "≥ {:g}",
    "exclusiveMinimum": "> {:g}",
    "maximum": "≤ {:g}",
    "exclusiveMaximum": "< {:g}",
    "minLength": "length ≥ {}",
    "maxLength": "length ≤ {}",
    "maxItems": "length ≤ {}",
}


@dataclass(frozen=True)
class Kind:
    text: str
    model: str | None = None
    """The model that it is, or is a list of."""


@dataclass(frozen=True)
class Entry:
    name: str
    kind: Kind
    is_required: bool
    about: str


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    about: str
    right: str | None
    needs_session: bool
    parameters: list[Entry]
    body: Kind | None
    answers: dict[str, Kind | None]


def operations_by_tag(document: Schema) -> dict[str, list[Operation]]:
    found: dict[str, list[Operation]] = {}
    for path, methods in document["paths"].items():
        for method, told in methods.items():
            found.setdefault(told.get("tags", ["server"])[0], []).append(_operation(method, path, told))
    return dict(sorted(found.items()))


def models_of(document: Schema) -> dict[str, list[Entry]]:
    return {
        name: [_entry(key, field, key in model.get("required", ())) for key, field in model["properties"].items()]
        if "properties" in model
        else [_entry(name, model, False)]
        for name, model in document["components"].get("schemas", {}).items()
    }


def _operation(method: str, path: str, told: Schema) -> Operation:
    return Operation(
        method.upper(),
        path,
        told.get("description") or told["summary"],
        told.get("x-right"),
        told.get("security") == [{"session": []}],
        [_entry(each["name"], each["schema"], each["required"]) for each in told.get("parameters", ())],
        _content(told.get("requestBody", {})),
        {status: _content(answer) for status, answer in told["responses"].items() if status < "4"},
    )


def _content(message: Schema) -> Kind | None:
    content = message.get("content", {})
    if schema := content.get("application/json", {}).get("schema"):
        return _kind(schema)
    return Kind(", ".join(content)) if content else None


def _entry(name: str, schema: Schema, is_required: bool) -> Entry:
    limits = [
        wording.format(option[key])
        for option in schema.get("anyOf", [schema])
        for key, wording in _BOUNDS.items()
        if key in option
    ]
    if schema.get("default") is not None:
        limits.append(f"default {json.dumps(schema['default'], ensure_ascii=False)}")
    about = schema.get("description", "") + (f" ({', '.join(limits)})" if limits else "")
    return Entry(name, _kind(schema), is_required, about.strip())


def _kind(schema: Schema) -> Kind:
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return Kind(name, name)
    if options := [_kind(each) for each in schema.get("anyOf") or schema.get("oneOf", ())]:
        return Kind(
            " | ".join(each.text for each in options), next((each.model for each in options if each.model), None)
        )
    if values := schema.get("enum") or ([schema["const"]] if "const" in schema else None):
        return Kind(" | ".join(map(json.dumps, values)))
    for key, wording in (("items", "[{}]"), ("additionalProperties", "{{string: {}}}")):
        if isinstance(schema.get(key), dict):
            inner = _kind(schema[key])
            return Kind(wording.format(inner.text), inner.model)
    return Kind(schema.get("format") or schema.get("type", "any"))
