"""Turns the catalog's records into the API's, whose times are in the site's zone."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, ValidationInfo

from waves.catalog import Catalog
from waves.console.described import Described


def _local(value: Any, info: ValidationInfo) -> Any:
    return info.context.local(value) if isinstance(value, int) and info.context else value


def dated(name: str, value: Any, info: ValidationInfo) -> Any:
    """By the catalog's custom, the name of an instant ends in `_at`."""
    return _local(value, info) if name.endswith("_at") else value


def _facts(facts: Mapping[str, Any], info: ValidationInfo) -> dict[str, Any]:
    return {name: dated(name, value, info) for name, value in facts.items()}


Moment = Annotated[datetime, BeforeValidator(_local)]
Facts = Annotated[dict[str, Any], BeforeValidator(_facts)]


class Shown(Described):
    """One that also inherits from a record has its fields, and names only those that hold a time."""

    model_config = ConfigDict(from_attributes=True, json_schema_serialization_defaults_required=True)

    @classmethod
    def of(cls, catalog: Catalog, record: object) -> Self:
        return cls.model_validate(record, context=catalog.site.calendar)
