"""The errors that reach a user as one message, with no traceback."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath


class WavesError(Exception):
    """A failure that is not the fault of the input. The command exits with 1."""


class InputError(WavesError):
    """A mistake in something that the user wrote or delivered. The command exits with 2."""

    def __init__(
        self, cause: str, file: str | PurePath | None = None, line: int | None = None, column: int | None = None
    ) -> None:
        super().__init__(cause, file, line, column)
        self.cause = cause
        self.file = file
        self.line = line
        self.column = column

    def __str__(self) -> str:
        parts = self.file, self.line and f"line {self.line}", self.column and f"column {self.column}"
        place = ", ".join(str(part) for part in parts if part)
        return f"{place}: {self.cause}" if place else self.cause

    def within(self, file: str | PurePath, line: int | None = None) -> "InputError":
        """The same error, placed by a caller that knows which file was being read."""
        return InputError(self.cause, file, self.line or line, self.column)


class NotFound(InputError):
    """What was asked for by name does not exist. Over HTTP, it is a 404."""


class NewerFormat(WavesError):
    def __init__(self, what: str | PurePath, found: object) -> None:
        super().__init__(what, found)

    def __str__(self) -> str:
        return "{} was written by a newer WAVES (format {}). Upgrade WAVES.".format(*self.args)


class DiskFull(WavesError):
    pass


def is_disk_full(error: BaseException | None) -> bool:
    """Or a quota reached. Each library has its own error for it, and most only quote the system's words."""
    signs = "database or disk is full", os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT)
    while error and (isinstance(error, WavesError) or not any(sign in str(error) for sign in signs)):
        error = error.__cause__ or error.__context__
    return error is not None


@contextmanager
def explaining_full_disk(disk: str, remedy: str = "Free some space, and try again.") -> Iterator[None]:
    """Whatever the error has become on its way up, since a remedy meant for damage would be the wrong one."""
    try:
        yield
    except Exception as error:
        if is_disk_full(error) and not isinstance(error, DiskFull):
            raise DiskFull(f"{disk} is full. {remedy}") from error
        raise
