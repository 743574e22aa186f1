"""Playwright keeps an event loop running in the main thread, where `asyncio.run` then fails."""

import asyncio
from concurrent.futures import ThreadPoolExecutor


def awaited(coroutine):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, coroutine).result()
