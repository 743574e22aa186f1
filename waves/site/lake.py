"""The keys of `[lake]` in `site.toml`. The credentials are not among them: they come from the environment."""

import re
from typing import Any

from pydantic import field_validator, model_validator

from waves.site.values import Table

KEY_ID, SECRET, SESSION = "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"


class Storage(Table):
    """Where the lake is, on S3 or on a server that speaks its protocol."""

    url: str
    endpoint: str | None = None
    region: str = "us-east-1"

    @property
    def bucket(self) -> str:
        return self.url.split("/")[2]

    @property
    def prefix(self) -> str:
        """Empty, or with a slash at its end."""
        return "".join(f"{part}/" for part in self.url.split("/")[3:])

    @model_validator(mode="before")
    @classmethod
    def _holds_no_secret(cls, table: Any) -> Any:
        if isinstance(table, dict) and any(re.search("key|secret|password|token", name, re.I) for name in table):
            raise ValueError(f"credentials do not belong in site.toml. Put them in the variables {KEY_ID} and {SECRET}")
        return table

    # Neither message repeats the text, since it may hold a secret.
    @field_validator("url")
    @classmethod
    def _names_a_bucket(cls, url: str) -> str:
        if not re.fullmatch(r"s3://[a-z0-9][a-z0-9.-]{1,61}[a-z0-9](/[A-Za-z0-9][\w.-]*)*/?", url, re.ASCII):
            raise ValueError('write it as "s3://bucket/folder", with letters, digits, ".", "_" and "-"')
        return url.rstrip("/")

    @field_validator("endpoint")
    @classmethod
    def _names_a_server(cls, url: str) -> str:
        parts = re.fullmatch(r"https?://(?:[A-Za-z0-9.-]+|\[[0-9a-fA-F:]+\])(?::(\d{1,5}))?/?", url)
        if not parts or int(parts[1] or 0) > 65_535:
            raise ValueError('write it as "https://host:9000", with no bucket and no credentials')
        return url.rstrip("/")

    @field_validator("region")
    @classmethod
    def _names_a_region(cls, region: str) -> str:
        if not re.fullmatch(r"[A-Za-z]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?", region):
            raise ValueError('write it as "eu-west-3"')
        return region
