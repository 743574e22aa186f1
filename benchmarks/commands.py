"""Times a whole command, from the start of its process."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

WAVES = Path(sys.executable).with_name("waves")
_OUTPUT_KEPT = 4096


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


def watched(*command: object) -> tuple[float, int, str]:
    """Its seconds, the peak resident bytes of all its processes together, and the end of its standard output."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile("w+") as log:
        started, peak = time.monotonic(), 0
        process = psutil.Popen([str(each) for each in command], stdout=output, stderr=log)
        known: set[psutil.Process] = set()
        while process.poll() is None:
            sizes = _resident_sizes(process)
            # When Java starts a program, the child shows all of Java's memory as its own for an instant.
            # So a process counts from its second sample on.
            peak, known = max(peak, sum(size for each, size in sizes.items() if each in known)), set(sizes)
            time.sleep(0.05)
        seconds = time.monotonic() - started
        if process.returncode:
            log.seek(0)
            sys.exit(log.read())
        output.seek(max(0, output.tell() - _OUTPUT_KEPT))
        return seconds, peak, output.read().decode(errors="replace")


def _resident_sizes(process: psutil.Process) -> dict[psutil.Process, int]:
    sizes = {}
    with suppress(psutil.Error):
        for each in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                sizes[each] = each.memory_info().rss
    return sizes
