"""What a site's topics, consumer groups and Redis keys are called. Several sites can share both servers."""

import re
import unicodedata
from dataclasses import dataclass

from waves.digests import digest
from waves.site import Site


@dataclass(frozen=True)
class Names:
    prefix: str

    @classmethod
    def of(cls, site: Site) -> "Names":
        return cls(site.settings.live.prefix or f"waves.{_plain(site.name.lower())}")

    @property
    def sensors(self) -> str:
        """The topic to which sensors send."""
        return f"{self.prefix}.sensors"

    @property
    def dead_letters(self) -> str:
        return f"{self.prefix}.dead-letters"

    @property
    def contexts(self) -> str:
        """The compacted topic of RDSZ's contexts."""
        return f"{self.prefix}.contexts"

    @property
    def native_group(self) -> str:
        return f"{self.prefix}.native"

    def stream(self, name: str) -> str:
        return f"{self.prefix}.S-{_plain(name)}"

    def group(self, filter_name: str) -> str:
        return f"{self.prefix}.F-{_plain(filter_name)}"

    def key(self, *parts: object) -> str:
        return ":".join(map(str, (self.prefix, *parts)))


def _plain(name: str) -> str:
    """Kafka allows few characters, and takes `_` for `.`. A name that has lost some is told apart by its hash."""
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    plain = re.sub(r"[^A-Za-z0-9]+", "-", letters).strip("-")[:80]
    return plain if plain == name else f"{plain}-{digest(name)[:6]}".lstrip("-")
