"""The limit on guesses at a password."""

import math
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ipaddress import IPv6Address, IPv6Network, ip_address
from threading import Lock, Semaphore

from waves.access.accounts import account_name
from waves.errors import WavesError

WINDOW_SECONDS = 15 * 60
# One address reaches its limit on an account long before the account's own, and so cannot lock its owner out.
BY_BOTH, BY_ACCOUNT, BY_ADDRESS = 5, 20, 30

_REMEMBERED = 50_000
# Each check takes 64 MiB, and each that waits takes one of the server's threads.
_AT_ONCE, _IN_LINE = 2, 10

_Key = tuple[str | None, str | None]


class TooManyAttempts(WavesError):
    def __init__(self, seconds: int) -> None:
        super().__init__(f"too many attempts. Try again in {math.ceil(seconds / 60)} min.")
        self.seconds = seconds


class Attempts:
    """In memory. A name counts the same whether or not it has an account."""

    def __init__(self, seconds: Callable[[], float] = time.monotonic, remembered: int = _REMEMBERED) -> None:
        self._seconds = seconds
        self._remembered = remembered
        self._failures: OrderedDict[_Key, list[float]] = OrderedDict()
        self._lock = Lock()
        self._line, self._turn = Semaphore(_IN_LINE), Semaphore(_AT_ONCE)

    def __len__(self) -> int:
        return len(self._failures)

    def attempt(self, name: str, address: str, is_right: Callable[[], bool]) -> bool:
        """It counts as a failure until it is known not to be one, so that guesses sent together gain nothing."""
        name, address = account_name(name)[:100], _subscriber(address)
        limits: dict[_Key, int] = {(name, address): BY_BOTH, (name, None): BY_ACCOUNT, (None, address): BY_ADDRESS}
        with self._place():
            at = self._count(limits)
            with self._turn:
                if not is_right():
                    return False
        with self._lock:
            self._failures.pop((name, address), None)
            for key in limits:
                with suppress(KeyError, ValueError):
                    self._failures[key].remove(at)
        return True

    @contextmanager
    def _place(self) -> Iterator[None]:
        if not self._line.acquire(blocking=False):
            raise TooManyAttempts(5)
        try:
            yield
        finally:
            self._line.release()

    def _count(self, limits: dict[_Key, int]) -> float:
        with self._lock:
            now = self._seconds()
            recent = {key: [at for at in self._failures.get(key, ()) if at > now - WINDOW_SECONDS] for key in limits}
            if oldest := [recent[key][0] for key, most in limits.items() if len(recent[key]) >= most]:
                raise TooManyAttempts(math.ceil(max(oldest) + WINDOW_SECONDS - now))
            for key in limits:
                self._failures[key] = [*recent[key], now]
                self._failures.move_to_end(key)
            while len(self._failures) > self._remembered:
                self._failures.popitem(last=False)
            return now


def _subscriber(address: str) -> str:
    """With IPv6, one subscriber has a whole /64."""
    with suppress(ValueError):
        if isinstance(parsed := ip_address(address), IPv6Address):
            return str(parsed.ipv4_mapped or IPv6Network((int(parsed), 64), strict=False))
    return address
