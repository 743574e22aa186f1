"""The keys of `[airflow]` in `site.toml`."""

import re
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from waves.site.values import Table


class Airflow(Table):
    """With neither key, `waves up` runs an Airflow for this site alone."""

    home: Annotated[str, Field(pattern=r"^[^\x00-\x1f]+$", max_length=1000)] | None = None
    """The folder of an Airflow that `waves up` runs for all the sites that name it."""
    url: str | None = None
    """An Airflow that someone else runs."""

    @field_validator("url")
    @classmethod
    def _is_an_address(cls, url: str) -> str:
        # The text is not repeated, since it may hold a password.
        parts = re.fullmatch(r"https?://(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::(\d{1,5}))?(?:/[\w.~%/-]*)?", url, re.ASCII)
        if not parts or int(parts[1] or 0) > 65_535:
            raise ValueError('write the address as "https://host:8080", with no password')
        return url.rstrip("/")

    @model_validator(mode="after")
    def _names_one_airflow(self) -> Self:
        if self.home and self.url:
            raise ValueError("home is for an Airflow that waves up runs, and url for one of your own. Remove one")
        return self
