"""WAVES finds leaks in drinking-water networks. These names are its public Python API; every other may change."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from waves.errors import InputError, WavesError

if TYPE_CHECKING:
    from waves.frames import read_alerts, read_readings, read_results, read_sector_days
    from waves.morning import run
    from waves.site import load_site

__all__ = [
    "InputError",
    "WavesError",
    "load_site",
    "read_alerts",
    "read_readings",
    "read_results",
    "read_sector_days",
    "run",
]

# Loaded on first use, so that Airflow does not import an engine each time that it parses the DAG.
_LAZY = {"load_site": "waves.site", "run": "waves.morning"}
_LAZY |= {name: "waves.frames" for name in __all__ if name.startswith("read_")}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'waves' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
