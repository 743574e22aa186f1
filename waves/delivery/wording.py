"""The words and the fields that all notices about alerts share."""

from collections.abc import Sequence

from waves.delivery.notices import Entry
from waves.delivery.readers import Reader
from waves.language import Language
from waves.report.titles import title_of
from waves.results import Alert
from waves.serving.cost import cost_of_water, cost_per_day
from waves.site import Site

MOST_ENTRIES = 20
_MOST_NAMES = 12


def flow_of(alert: Alert, say: Language) -> str:
    if (flow := alert.flow_m3h) is None:
        return ""
    return f"{say.number(1000 * flow)} L/h" if abs(flow) < 0.1 else f"{say.number(flow)} m³/h"


def lines_of(site: Site, alert: Alert, pipe: str | None, say: Language, marks: Sequence[str] = ()) -> list[str]:
    """When it began and what it costs, where to begin, and the evidence."""
    facts = [*marks, f"{say('since')} {say.time(alert.started_at)}"]
    if cost := cost_per_day(site, alert):
        facts.append(say("a_day", cost=say.money(cost, cost_of_water(site).currency)))
    lines = [" · ".join(facts), pipe and say("begin_at", pipe=pipe), alert.evidence and say.evidence(alert.evidence)]
    return [line for line in lines if line]


def entry_of(reader: Reader, name: str, alert: Alert, pipe: str | None, marks: Sequence[str] = ()) -> Entry:
    say = reader.say
    lines = lines_of(reader.site, alert, pipe, say, [name, *marks])
    return Entry(title_of(alert, say), reader.url("alerts", name), flow_of(alert, say), lines)


def fields_of(reader: Reader, name: str, alert: Alert, pipe: str | None, verdict: str) -> dict[str, object]:
    say = reader.say
    return {
        "id": name,
        **{field: getattr(alert, field) for field in ("kind", "sector", "sensor", "flow_m3h", "confidence")},
        "started_at": say.iso(alert.started_at),
        "detected_at": say.iso(alert.detected_at),
        "pipe": pipe,
        "verdict": verdict,
        "title": title_of(alert, say),
        "evidence": alert.evidence and say.evidence(alert.evidence),
        "url": reader.url("alerts", name),
    }


def listed(names: Sequence[str], say: Language, count: int = 0) -> str:
    rest = max(count, len(names)) - len(names[:_MOST_NAMES])
    return ", ".join(names[:_MOST_NAMES]) + (f" {say('more', n=rest)}" if rest else "")


def footer_of(reader: Reader, alerts: Sequence[Alert] = ()) -> list[str]:
    say, site, wishes = reader.say, reader.site, reader.wishes
    cost, is_priced = cost_of_water(site), any(cost_per_day(site, alert) for alert in alerts)
    lines = [
        wishes.sectors and say("delivery_your_sectors", names=listed(wishes.sectors, say)),
        wishes.kinds and say("delivery_your_kinds", names=", ".join(say(kind).lower() for kind in wishes.kinds)),
        is_priced and say("cost_set", cost=say.money(cost.per_m3, cost.currency)),
        say("delivery_footer", zone=site.settings.timezone),
    ]
    return [line for line in lines if isinstance(line, str)]
