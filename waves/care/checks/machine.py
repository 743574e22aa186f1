"""What the machine must offer: programs, libraries, room and rights."""

import os
import pwd
import shlex
import shutil
import stat
import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import entry_points
from importlib.util import find_spec

from waves import jars
from waves.care.findings import Finding, Level
from waves.care.programs import up_mark
from waves.errors import WavesError
from waves.site import Site

_GB = 10**9
_LEAST_FREE, _LITTLE_FREE = 1 * _GB, 5 * _GB
_PANGO = "On Debian: sudo apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0"


def needed(is_needed: object) -> Level:
    return "fault" if is_needed else "note"


def java(site: Site) -> Iterator[Finding]:
    """Java"""
    try:
        jars.java()
    except WavesError as error:
        has_own_kafka = up_mark(site).exists() and not site.settings.live.kafka
        yield Finding.of(
            "java", error, "Install it.", needed(site.settings.schedule.engine == "spark" or has_own_kafka)
        )


def extras(site: Site) -> Iterator[Finding]:
    """The engine and Airflow's package"""
    engine, engines = site.settings.schedule.engine, entry_points(group="waves.engines").names
    if engine not in engines:
        remedy = f"Set engine under [schedule] to {' or '.join(sorted(engines))}."
        yield Finding("settings", f'There is no engine "{engine}", so each scheduled run fails.', remedy)
    if not site.settings.airflow.url and not find_spec("airflow"):
        yield Finding(
            "airflow_extra",
            "Airflow is not installed, so waves up cannot schedule the morning run.",
            "Run pip install 'waves-water[airflow]', or schedule waves run yourself.",
            needed(site.settings.airflow.home or (site.var / "airflow").exists()),
        )


def pdf(site: Site) -> Iterator[Finding]:
    """The libraries that make PDFs"""
    # Apart, since WeasyPrint is large, and prints advice when Pango is missing.
    if subprocess.run([sys.executable, "-P", "-c", "import weasyprint"], capture_output=True, check=False).returncode:
        is_mailed = any(each.email and "report" in each.receives for each in site.settings.recipients)
        yield Finding("pdf", "No PDF of the report can be made.", f"Install Pango. {_PANGO}", needed(is_mailed))


def disk(site: Site) -> Iterator[Finding]:
    """Disk space"""
    place = site.var if site.var.is_dir() else site.folder
    if (free := shutil.disk_usage(place).free) < _LITTLE_FREE:
        remedy = "Make room: old folders of var/reports and files of var/logs can be deleted. Or enlarge the disk."
        problem = f"Only {free / _GB:.1f} GB are free on the disk of {place}."
        yield Finding("disk", problem, remedy, needed(free < _LEAST_FREE))


def rights(site: Site) -> Iterator[Finding]:
    """Rights on var/ and the inbox"""
    var = site.var
    if site.inbox.is_dir() and not os.access(site.inbox, os.R_OK | os.X_OK):
        yield Finding("rights", f"{site.inbox} cannot be read by {_user()}.", "Let that account read it.")
    if not var.is_dir():
        if os.path.lexists(var):
            yield Finding("rights", f"{var} is not a folder.", "Move it away, or mount the disk that it links to.")
        elif not os.access(site.folder, os.W_OK):
            yield Finding("rights", f"{var} cannot be made by {_user()}.", "Make it, and give it to that account.")
        return
    places = [var, *(path for pattern in ("*", "lake/*", "logs/*") for path in var.glob(pattern) if path.exists())]
    if barred := [path for path in places if not os.access(path, os.R_OK | os.W_OK | (os.X_OK * path.is_dir()))]:
        more = f" and {len(barred) - 1:,} more" if barred[1:] else ""
        remedy = f"Run WAVES as their owner, or take them over: sudo chown -R {_user()} {shlex.quote(str(var))}"
        yield Finding("rights", f"{barred[0]}{more} cannot be written by {_user()}.", remedy)
    if site.customers and all(folder.stat().st_mode & stat.S_IXOTH for folder in (var, *var.resolve().parents)):
        problem = f"Any user of this machine can look into {var}, which holds customers' readings."
        yield Finding("rights", problem, f"Run chmod o-rwx {shlex.quote(str(var))}", "note")


def _user() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())
