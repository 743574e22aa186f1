"""Finds the routes: each module of `api` and of `pages` has a `router`."""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

from fastapi import APIRouter


def routers_of(package: ModuleType) -> Iterator[APIRouter]:
    for module in iter_modules(package.__path__, f"{package.__name__}."):
        yield import_module(module.name).router
