"""Fetches exports from SFTP servers into `var/collected`, which is read like the inbox. The servers are only read."""

from waves.collect.visits import Visit, collect_exports, last_troubles

__all__ = ["Visit", "collect_exports", "last_troubles"]
