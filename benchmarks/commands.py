"""Times a whole command, from the start of its process."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WAVES = Path(sys.executable).with_name("waves")


def timed(*command: object) -> tuple[float, int, str]:
    """Its seconds, its peak resident bytes, and what it printed."""
    with tempfile.TemporaryFile("w+") as log:
        started = time.monotonic()
        process = subprocess.Popen([str(each) for each in command], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - started
        log.seek(0)
        output = log.read()
    if status:
        sys.exit(output)
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), output
