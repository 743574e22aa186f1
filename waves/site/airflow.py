"""The keys of `[airflow]` in `site.toml`."""

import re
from typing import Self

from pydantic import field_validator, model_validator

from waves.site.gateways import Host
from waves.site.values import Port, Table


class Airflow(Table):
    """With neither `home` nor `url`, `waves up` runs an Airflow for this site alone."""

    home: str | None = None
    """The folder of an Airflow that `waves up` runs for all the sites that name it."""
    host: Host = "127.0.0.1"
    port: Port | None = None
    url: str | None = None
    """An Airflow that someone else runs."""

    @field_validator("home")
    @classmethod
    def _is_a_path(cls, home: str) -> str:
        if not home.strip() or not home.isprintable() or len(home) > 1000:
            raise ValueError('write the path of a folder, such as "/srv/waves-airflow"')
        return home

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
        if self.url and (others := self.model_fields_set - {"url"}):
            raise ValueError(f"{min(others)} is for the Airflow of waves up, and url for one of your own. Remove one")
        return self
