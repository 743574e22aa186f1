"""The serving layer: gives alerts their ids, journals operators' statuses, and keeps the triplestore up to date."""

from waves.serving.alerts import list_alerts
from waves.serving.publish import publish, published_store
from waves.serving.words import set_status

__all__ = ["list_alerts", "publish", "published_store", "set_status"]
