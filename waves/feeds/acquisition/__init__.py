"""Turns sources, which can only be asked what they hold, into streams of new items (RoSeS §3)."""

from waves.feeds.acquisition.acquire import Acquisition
from waves.feeds.acquisition.health import SourceHealth
from waves.feeds.acquisition.polls import Poll, Wrappers, check_source
from waves.feeds.acquisition.settings import AcquisitionSettings
from waves.feeds.acquisition.sources import SourceSpec, source_key, without_secrets

__all__ = [
    "Acquisition",
    "AcquisitionSettings",
    "Poll",
    "SourceHealth",
    "SourceSpec",
    "Wrappers",
    "check_source",
    "source_key",
    "without_secrets",
]
