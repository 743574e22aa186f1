"""What each line of an alert's chart is made from."""

from dataclasses import dataclass
from typing import Literal

from waves.detect.checks import UNITS
from waves.lake import Lake
from waves.lake.series import Values
from waves.language import Language
from waves.results import LOSSES, Alert
from waves.serving.records import Published
from waves.timeline import Span

FLOW = UNITS["flow"]


@dataclass(frozen=True)
class Trace:
    phrase: str
    role: Literal["measured", "reference", "limit", "other"]
    values: Values


@dataclass(frozen=True)
class Study:
    """An alert, and the period of it to draw."""

    lake: Lake
    published: Published
    span: Span
    say: Language

    @property
    def alert(self) -> Alert:
        return self.published.alert

    @property
    def is_on_inflow(self) -> bool:
        return self.alert.kind in (*LOSSES, "transfer") or self.alert.filter == "losses"

    @property
    def subject(self) -> tuple[str, str | None]:
        alert = self.alert
        return ("sensor", alert.sensor) if alert.sensor and not self.is_on_inflow else ("sector", alert.sector)

    @property
    def unit(self) -> str:
        if self.is_on_inflow:
            return FLOW
        return "L/h" if self.alert.kind == "customer_leak" else str(self.published.figures.get("unit", "")).strip()

    @property
    def has_unit_of_subject(self) -> bool:
        """Otherwise a rule judged something else than the readings themselves, such as their number."""
        entries = self.lake.site.settings.sensors.get(self.alert.sensor or "", ())
        return self.unit == (UNITS[entries[-1].observes] if entries and not self.is_on_inflow else FLOW)

    def limit_along(self, values: Values) -> Trace:
        return Trace("limit", "limit", dict.fromkeys(values, self.published.figures.get("limit")))
