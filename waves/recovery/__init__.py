"""Backups of a site, and their restoring."""

from waves.recovery.backup import back_up
from waves.recovery.records import Backup
from waves.recovery.restore import check_backup, restore

__all__ = ["Backup", "back_up", "check_backup", "restore"]
