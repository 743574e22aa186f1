"""A state that is moved or copied with its scripts goes on with them, and writes nothing where it was."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from waves.feeds.service.definitions import Definition
from waves.feeds.service.registry import Registry, Subscribed, spelt
from waves.feeds.service.state import State

Placed = TypeVar("Placed", Definition, Subscribed)


def follow_move(state: State) -> None:
    """Call it inside a transaction."""
    (written,) = state.db.execute("SELECT folder FROM home").fetchone()
    if written == str(state.folder):
        return
    state.db.execute("UPDATE home SET folder = ?", (str(state.folder),))
    registry, was = Registry(state.db), Path(written or state.folder)
    registry.definitions = {name: _moved(each, was, state.folder) for name, each in registry.definitions.items()}
    subscriptions = [_respelt(_moved(each, was, state.folder)) for each in registry.subscriptions.values()]
    registry.subscriptions = {each.key: each for each in subscriptions}
    registry.save()
    for each in subscriptions:
        state.diffusion.relocate(each.for_diffusion())


def _moved(placed: Placed, was: Path, now: Path) -> Placed:
    """A script has come along if it lies where it did, as seen from the state."""
    base = Path(os.path.normpath(now / os.path.relpath(placed.base, was)))
    if placed.script:
        script = base / Path(placed.script).name
        return replace(placed, base=str(base), script=str(script)) if script.is_file() else placed
    has_come = Path(placed.base).is_relative_to(was) or (base.is_dir() and not Path(placed.base).exists())
    return replace(placed, base=str(base)) if has_come else placed


def _respelt(subscription: Subscribed) -> Subscribed:
    output = subscription.for_diffusion().statement.output
    return replace(subscription, output=spelt(output, Path(subscription.base), subscription.is_trusted))
