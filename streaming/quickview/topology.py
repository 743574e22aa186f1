"""The topology file: how a pass is cut, spread and copied, and where Kafka and Spark are."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PrivateAttr, ValidationInfo, field_validator

from waves.site.live import Kafka
from waves.site.load import load_table
from waves.site.values import Duration, Name, Table
from waves.timeline import DAY, HOUR

NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}"
"""What can be part of a topic's name."""
SMALLEST_BLOCK, LARGEST_BLOCK = 100_000, 2**20

_UNITS = {"": 1, "k": 10**3, "m": 10**6, "ki": 2**10, "mi": 2**20}


def _as_block_size(value: Any) -> int:
    found = re.fullmatch(r"(\d{1,9}(?:\.\d{1,9})?)\s*([km]i?|)[bo]?", str(value).strip().lower())
    if not found or not SMALLEST_BLOCK <= (size := round(float(found[1]) * _UNITS[found[2]])) <= LARGEST_BLOCK:
        raise ValueError(f'must be from "100 KB" to "1 MB", not "{value}"')
    return size


class Topology(Table):
    block_size: Annotated[int, BeforeValidator(_as_block_size)] = 500_000
    parallelism: Annotated[int, Field(ge=1, le=256)] = 2
    replication: Annotated[int, Field(ge=1, le=9)] = 1
    brokers: Annotated[int, Field(ge=1, le=9)] | None = None
    kafka: Kafka | None = None
    spark: dict[str, Any] = Field(default_factory=dict)
    prefix: str = "waves.quickview"
    retention: Duration = DAY
    folder: Name = "var"

    _file: Path = PrivateAttr(Path("topology.toml"))

    @classmethod
    def load(cls, file: Path) -> Self:
        """Raises InputError, with file and line, on its first mistake."""
        return load_table(file, cls).at(file)

    def at(self, file: Path) -> Self:
        """As if it had been read from that file, where its paths start."""
        placed = self.model_copy()
        placed._file = file
        return placed

    @property
    def file(self) -> Path:
        return self._file

    @property
    def home(self) -> Path:
        """Of its brokers' data, Spark's checkpoints and the logs."""
        return (self._file.parent / Path(self.folder).expanduser()).absolute()

    @property
    def own_brokers(self) -> int:
        return 0 if self.kafka else self.brokers or self.replication

    @property
    def copies_required(self) -> int:
        """Before a block counts as stored. One copy may be missing, so that the pass goes on without its broker."""
        return max(1, self.replication - 1)

    @field_validator("brokers")
    @classmethod
    def _can_hold_the_copies(cls, brokers: int, earlier: ValidationInfo) -> int:
        if brokers < (copies := earlier.data.get("replication", 1)):
            raise ValueError(f"replication = {copies} needs as many brokers. Raise this, or lower that")
        return brokers

    @field_validator("kafka")
    @classmethod
    def _is_the_only_cluster(cls, kafka: Kafka, earlier: ValidationInfo) -> Kafka:
        if earlier.data.get("brokers"):
            raise ValueError("brokers is the number that WAVES starts itself. Remove it, or [kafka]")
        return kafka

    @field_validator("spark")
    @classmethod
    def _holds_only_sparks_keys(cls, spark: dict[str, Any]) -> dict[str, Any]:
        """Spark would take them without a word, and the pass would have fewer copies than its operator thinks."""
        if ours := sorted(spark.keys() & cls.model_fields.keys() - {"spark", "kafka"}):
            raise ValueError(f"{ours[0]} belongs at the top of the file, above the first [table]")
        return spark

    @field_validator("prefix")
    @classmethod
    def _can_begin_a_topics_name(cls, prefix: str) -> str:
        if not re.fullmatch(NAME, prefix):
            raise ValueError('use up to 100 letters, digits, dots and dashes, as in "station.north"')
        return prefix

    @field_validator("retention")
    @classmethod
    def _outlasts_a_pass(cls, retention: int) -> int:
        if retention < HOUR:
            raise ValueError('must be at least "1h", or blocks could expire before they are decoded')
        return retention
