"""Stores a downlink as it comes, in a thread that nothing holds back. Decoding reads what has been stored."""

import errno
import logging
import os
import select
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, Self
from urllib.parse import urlsplit

from waves.errors import InputError, WavesError
from waves.files import flush

log = logging.getLogger(__name__)

_READ_BYTES = 2**20
_PAUSE_S = 0.1
_CONNECT_S = 10
_FLUSH_EVERY_S = 1


class Recording:
    """`source` is a path, `-`, `tcp://HOST:PORT` or `listen://HOST:PORT`.

    A regular file is stored already, so it is read in place unless `copy_file`. `append` continues an earlier `raw`.
    """

    def __init__(self, source: str, raw: Path, *, append: bool = False, copy_file: bool = False) -> None:
        self._source = source
        self._append = append
        self._is_file = source != "-" and "://" not in source and Path(source).is_file()
        is_raw = self._is_file and raw.exists() and raw.samefile(source)
        self.is_live = not self._is_file or (copy_file and not is_raw)
        self.path = raw if self.is_live else Path(source)
        self.failure: WavesError | None = None
        """Why the stream ended before its time."""
        self._listener: socket.socket | None = None
        self._thread: threading.Thread | None = None
        self._is_stopped = False
        self._is_whole = not self.is_live
        self._news = threading.Event()

    def __enter__(self) -> Self:
        if self.is_live and not self._append and self.path.exists() and self.path.stat().st_size:
            raise InputError("holds an earlier pass, which is never overwritten. Choose another folder.", self.path)
        with ExitStack() as stack:
            descriptor = self._open(stack)
            if self.is_live:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                raw = stack.enter_context(self.path.open("ab"))
                if self._is_file:
                    os.lseek(descriptor, raw.tell(), os.SEEK_SET)
                self._thread = threading.Thread(target=self._record, args=(descriptor, raw), name="recording")
                self._thread.start()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()
        self.wait()
        self._stack.close()

    def stop(self) -> None:
        """Take what is waiting, and no more. It may be called from a signal handler."""
        self._is_stopped = True

    def wait(self) -> None:
        """Return when the stream has ended and is on disk."""
        if self._thread:
            self._thread.join()
            flush(self.path)

    def chunks(self, size: int = _READ_BYTES) -> Iterator[bytes]:
        """All that is stored, from the first byte to the stream's end. An empty chunk means that it is silent."""
        flushed = time.monotonic()
        with self.path.open("rb", buffering=0) as file:
            while self.is_live or not self._is_stopped:
                self._news.clear()
                was_whole = self._is_whole
                if self.is_live and time.monotonic() - flushed > _FLUSH_EVERY_S:
                    os.fsync(file.fileno())
                    flushed = time.monotonic()
                if chunk := file.read(size):
                    yield chunk
                elif was_whole:
                    return
                elif not self._news.wait(_PAUSE_S):
                    yield b""

    def _open(self, stack: ExitStack) -> int:
        if self._source == "-":
            if sys.stdin.isatty():
                raise InputError("standard input is a terminal. Pipe the downlink into it, or name a file.")
            return sys.stdin.fileno()
        try:
            if "://" in self._source:
                return stack.enter_context(self._socket()).fileno()
            if Path(self._source).is_dir():
                raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
            # Opening a named pipe would otherwise wait for its writer.
            descriptor = os.open(self._source, os.O_RDONLY | os.O_NONBLOCK)
        except OSError as error:
            remedy = " Check the address, and that the demodulator is up." if self._source.startswith("tcp:") else ""
            raise InputError(f"cannot be read: {error.strerror or error}.{remedy}", self._source) from None
        stack.callback(os.close, descriptor)
        return descriptor

    def _socket(self) -> socket.socket:
        try:
            parts = urlsplit(self._source)
            host, port = (parts.hostname or "127.0.0.1").encode("idna").decode(), parts.port
        except ValueError:
            port = None
        if port is None or parts.scheme not in ("tcp", "listen"):
            raise InputError("a stream's address is tcp://HOST:PORT or listen://HOST:PORT.", self._source)
        if parts.scheme == "tcp":
            return socket.create_connection((host, port), _CONNECT_S)
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._listener = socket.create_server((host, port), family=family)
        log.info("Listening on %s, port %d", *self._listener.getsockname()[:2])
        return self._listener

    def _record(self, descriptor: int, raw: BinaryIO) -> None:
        try:
            if not self._listener:
                self._copy(descriptor, raw)
                return
            # A connection that sends nothing is a probe of the port, not the pass.
            has_come = False
            while not has_come and not self._is_stopped and self._is_readable(descriptor):
                with self._listener.accept()[0] as connection:
                    has_come = self._copy(connection.fileno(), raw)
        except OSError as error:
            self.failure = WavesError(f"the recording broke off: {error.strerror}. What came is in {self.path}.")
        finally:
            self._is_whole = True
            self._news.set()

    def _copy(self, descriptor: int, raw: BinaryIO) -> bool:
        start = raw.tell()
        is_last = False
        while not is_last and self._is_readable(descriptor):
            is_last = self._is_stopped
            if not (data := os.read(descriptor, _READ_BYTES)):
                break
            raw.write(data)
            raw.flush()
            self._news.set()
        return raw.tell() > start

    def _is_readable(self, descriptor: int) -> bool:
        waiting = select.poll()
        waiting.register(descriptor, select.POLLIN)
        while not waiting.poll(1000 * _PAUSE_S):
            if self._is_stopped:
                return bool(waiting.poll(0))
        return True
