"""The settings: `feeds.toml` or a site's `[feeds]`, under those that the command or the console has set."""

import json
import sqlite3
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import Field, ValidationError

from waves.errors import InputError
from waves.feeds.acquisition import AcquisitionSettings
from waves.feeds.diffusion import DiffusionSettings
from waves.feeds.evaluation import MOST_THREADS, Strategy
from waves.feeds.service.registry import note_change
from waves.site import Site
from waves.site.load import first_mistake, load_table
from waves.text import did_you_mean

# What reaches this machine's files, or holds a secret, takes the right to edit the settings' file.
ADJUSTABLE = ("strategy", "threads", "refresh", "period", "budget", "parallel", "per_host", "allow_private", "keep")


class FeedsSettings(AcquisitionSettings, DiffusionSettings):
    strategy: Strategy = "fullest"
    threads: int = Field(1, ge=1, le=MOST_THREADS)
    keep: int = Field(1_000, ge=1, le=1_000_000)
    """Results a publication."""


def settings_file(state: Path, site: Site | None) -> Path:
    return site.folder / "site.toml" if site and site.has_network else state / "feeds.toml"


def load_settings(state: Path, site: Site | None = None) -> FeedsSettings:
    """As the file has them. A site's are those that it was loaded with."""
    if site and site.has_network:
        with suppress(ValidationError):
            return FeedsSettings.model_validate(site.settings.feeds)
    return reread_settings(state, site)


def reread_settings(state: Path, site: Site | None) -> FeedsSettings:
    if site and site.has_network:
        return load_table(settings_file(state, site), FeedsSettings, under="feeds")
    return (
        load_table(file, FeedsSettings)
        if (file := settings_file(state, site)).exists()
        else FeedsSettings.model_validate({})
    )


def adjustments(db: sqlite3.Connection) -> dict[str, object]:
    return {key: json.loads(value) for key, value in db.execute("SELECT * FROM settings")}


def adjusted(settings: FeedsSettings, values: Mapping[str, object]) -> FeedsSettings:
    try:
        given = FeedsSettings.model_validate(values)
    except ValidationError as error:
        path, cause = first_mistake(error, FeedsSettings)
        raise InputError(f"{path[0]}: {cause}") from None
    return settings.model_copy(update={key: getattr(given, key) for key in values})


def adjust(db: sqlite3.Connection, values: Mapping[str, object]) -> None:
    """Within a transaction. None gives a key back to the file."""
    for key, value in values.items():
        if key not in ADJUSTABLE:
            hint = did_you_mean(key, ADJUSTABLE) or f" Use one of {', '.join(ADJUSTABLE)}, or edit the settings' file."
            raise InputError(f"{key} cannot be set here.{hint}")
        db.execute("DELETE FROM settings WHERE key = ?", (key,))
        if value is not None:
            adjusted(FeedsSettings.model_validate({}), {key: value})
            db.execute("INSERT INTO settings VALUES (?, ?)", (key, json.dumps(value)))
    note_change(db)
