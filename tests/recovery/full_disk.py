"""Run as a program, with a mount namespace of its own, in which it needs no privilege to have a small disk."""

import io
import json
import os
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from itertools import count
from pathlib import Path

import pytest

from waves.cli import main


def waves(arguments):
    with redirect_stderr(io.StringIO()) as said, redirect_stdout(io.StringIO()), pytest.raises(SystemExit) as stop:
        main(arguments)
    return stop.value.code, said.getvalue()


def try_each(work, arguments, stride):
    """Give the command ever more room, until it has enough. Keep the site as each try left it, and what was said."""
    disk, outcomes = work / "disk", []
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "none", disk], check=True)
    for number in count():
        shutil.copytree(work / "start", disk, dirs_exist_ok=True)
        with (disk / "ballast").open("wb") as ballast:
            os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(disk).free - 4096 * round(stride**number - 1))
        outcomes.append(waves([each.replace("DISK", str(disk)) for each in arguments]))
        (disk / "ballast").unlink()
        shutil.copytree(disk, work / str(number))
        for each in disk.iterdir():
            shutil.rmtree(each)
        if outcomes[-1][0] == 0 and not any(word in outcomes[-1][1] for word in ("full", "space")):
            break
    return outcomes


if __name__ == "__main__":
    print(json.dumps(try_each(Path(sys.argv[1]), sys.argv[3:], float(sys.argv[2]))))
