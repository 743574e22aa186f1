"""`waves up` in a process of its own, as its user runs it."""

import os
import signal
import subprocess
from contextlib import contextmanager

import psutil

from tests.servers import is_gone, until
from tests.sites import COMMAND


def _words_of(process):
    """The console answers each query in a process of its own, which may end while it is looked at."""
    try:
        return process.name(), *" ".join(process.cmdline()).split()
    except psutil.NoSuchProcess:
        return ()


class Up:
    def __init__(self, site, errors, options, variables):
        self.site, self._errors = site, errors
        with errors.open("w") as file:
            command = [COMMAND, "up", site, *options]
            self.process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=file, env=os.environ | variables, start_new_session=True
            )

    @property
    def said(self):
        return self._errors.read_text()

    def ready(self):
        assert self.process.stdout.readline() == b"ready\n", self.said
        return self

    def family(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def program(self, word):
        return next(each for each in self.family() if word in _words_of(each))

    def press_ctrl_c(self):
        family = self.family()
        os.killpg(self.process.pid, signal.SIGINT)
        assert self.process.wait(120) == 0, self.said
        until(lambda: all(map(is_gone, family)), 5)
        assert "Traceback" not in self.said


@contextmanager
def stacks(folder, *options):
    """Yields a function that starts one, given a site and more environment variables."""
    started = []

    def start(site, **variables):
        started.append(Up(site, folder / f"up-{len(started)}.txt", options, variables))
        return started[-1]

    try:
        yield start
    finally:
        for each in started:
            each.process.terminate()
        for each in started:
            each.process.communicate(timeout=120)
