"""Progress of long work: a bar on a terminal, and a log line now and then anywhere else."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

log = logging.getLogger(__name__)
_LINES = 4


@contextmanager
def progress(title: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes how much of `total` is done."""
    console = Console(stderr=True)
    log.info("%s", title)
    if console.is_terminal and log.isEnabledFor(logging.INFO):
        columns = TextColumn(" "), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
        with Progress(*columns, console=console, transient=True) as bar:
            task = bar.add_task(title, total=total)
            yield lambda done: bar.update(task, completed=done)
        return

    logged = 0

    def advance(done: float) -> None:
        nonlocal logged
        if done < total and (share := int(_LINES * done / total)) > logged:
            logged = share
            log.info("  %.0f%%", 100 * done / total)

    yield advance
