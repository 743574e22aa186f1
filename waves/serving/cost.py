"""What a loss costs."""

from waves.results import LOSSES, Alert
from waves.site import Site
from waves.site.settings import Cost

# The value of lost water in the scoring of BattLeDIM 2020, the competition in leak detection.
ASSUMED = Cost(per_m3=0.8, currency="€")


def cost_of_water(site: Site) -> Cost:
    return site.settings.cost or ASSUMED


def cost_per_day(site: Site, alert: Alert) -> float | None:
    if alert.kind not in LOSSES or alert.flow_m3h is None:
        return None
    return round(24 * alert.flow_m3h * cost_of_water(site).per_m3, 2)
