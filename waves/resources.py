"""Finds `ontology/`, `sql/` and `dags/`, which a wheel carries inside the package and a checkout beside it."""

from functools import cache
from importlib.metadata import version
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_ROOT = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent

ONTOLOGY = _ROOT / "ontology"
SQL = _ROOT / "sql"
DAGS = _ROOT / "dags"


@cache
def release() -> str:
    return version("waves-water")
