"""Runs checks side by side, so that one that fails or hangs hides no other."""

import time
from collections.abc import Sequence
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path

from waves.background import in_background
from waves.care.checks import COSTLY, QUICK, WITHOUT_SETTINGS
from waves.care.findings import Check, Finding
from waves.care.stores import site_at_any_cost
from waves.site import Site

PATIENCE_S = 25.0


def diagnose(folder: Path) -> list[Finding]:
    """Faults first. Raises InputError only if the folder is no site at all."""
    site, mistake = site_at_any_cost(folder)
    if mistake:
        return [settings_finding(mistake), *examine(site, WITHOUT_SETTINGS)]
    return examine(site, [*quick_checks(), *COSTLY])


def quick_checks() -> list[Check]:
    return [*QUICK, *entry_points(group="waves.probes")["checks"].load()]


def settings_finding(mistake: str) -> Finding:
    return Finding.of("settings", mistake, "Correct it: no run starts until then.")


def examine(site: Site, checks: Sequence[Check]) -> list[Finding]:
    def run(check: Check, found: list[Finding]) -> None:
        # One at a time, since what a check has found before it fails still counts.
        for finding in check(site):
            found.append(finding)

    results: dict[Check, list[Finding]] = {check: [] for check in checks}
    running = {check: in_background(partial(run, check, found)) for check, found in results.items()}
    deadline, findings = time.monotonic() + PATIENCE_S, []
    for check, future in running.items():
        try:
            future.result(max(0, deadline - time.monotonic()))
        except Exception as error:
            cause = str(error).rstrip(".") if future.done() else f"there was no answer in {PATIENCE_S:.0f} s"
            problem = f"{check.__doc__ or check.__name__} could not be checked: {cause or type(error).__name__}."
            findings.append(Finding("unchecked", problem, "Mend the other findings, and look again."))
    return in_order([*(finding for found in results.values() for finding in found), *findings])


def in_order(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.level != "fault")
