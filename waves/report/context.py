"""Has the feeds join the new alerts before the report. In a process of its own, they cannot fail it or hold it up."""

import logging
import subprocess
import sys

from waves.serving.context import has_context
from waves.site import Site

log = logging.getLogger(__name__)

PATIENCE_S = 30


def gather_context(site: Site) -> None:
    if not has_context(site):
        return
    command = [sys.executable, "-P", "-m", "waves", "feeds", "context", "--site", str(site.folder)]
    try:
        ended = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=PATIENCE_S, errors="replace", check=False
        )
    except subprocess.TimeoutExpired:
        log.warning("The feeds took over %d s. The report has what they had joined by then.", PATIENCE_S)
    except OSError as error:
        log.warning("The feeds could not be started, so the report has what they had joined before: %s", error)
    else:
        if ended.returncode:
            cause = ended.stderr.strip().rpartition("\n")[2] or f"code {ended.returncode}"
            log.warning("The feeds failed, so the report has what they had joined before: %s", cause)
