"""What each thing under `var/` is to a backup. Whatever is not named here cannot be made again, and is copied."""

from fnmatch import fnmatch

RESTORING, REPLACED, RESTORED = "restoring", "replaced", "restored.json"
BUCKET_RECORD = "bucket.json"

_DERIVED = ("triplestore*", "rollup.sqlite*", "replays", "scratch", "snapshots", "endpoints", "location", "backtests")
_OF_PROGRAMS = ("*.lock", "*.locks", "running", "logs", "servers", "airflow", "owner.json", "console.json")


def stays(name: str) -> bool:
    """It belongs to this machine and its programs, and a restore leaves it in place."""
    patterns = *_OF_PROGRAMS, BUCKET_RECORD, RESTORING, REPLACED, "lost+found", ".*"
    return any(fnmatch(name, pattern) for pattern in patterns)


def is_derived(name: str) -> bool:
    """It is made again when it is missing, so a restore deletes it."""
    return any(fnmatch(name, pattern) for pattern in (*_DERIVED, RESTORED))
