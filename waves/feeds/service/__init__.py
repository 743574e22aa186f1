"""The feeds as one service: the catalog of definitions, the runner, and the face that manages both."""

from waves.feeds.service.face import Feeds, open_feeds
from waves.feeds.service.records import (
    COMMAND,
    Actor,
    Change,
    Forbidden,
    Imported,
    Page,
    Publication,
    SourceRow,
    SubscriptionRow,
    Unknown,
)
from waves.feeds.service.settings import ADJUSTABLE, FeedsSettings, load_settings

__all__ = [
    "ADJUSTABLE",
    "COMMAND",
    "Actor",
    "Change",
    "Feeds",
    "FeedsSettings",
    "Forbidden",
    "Imported",
    "Page",
    "Publication",
    "SourceRow",
    "SubscriptionRow",
    "Unknown",
    "load_settings",
    "open_feeds",
]
