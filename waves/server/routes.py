"""Finds the routes: each module of `api` and of `pages` has a `router`."""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

from fastapi import APIRouter

# How the names begin of the modules that need no water network.
_ALONE = ("accounts", "tokens", "sign_in", "schema", "reference", "feeds", "passes")


def routers_of(package: ModuleType, has_network: bool) -> Iterator[APIRouter]:
    for module in iter_modules(package.__path__):
        if has_network or module.name.startswith(_ALONE):
            yield import_module(f"{package.__name__}.{module.name}").router
