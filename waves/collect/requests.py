"""The two requests that paramiko's client makes badly. They follow draft-ietf-secsh-filexfer-02, §6.4 and §6.7."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from paramiko import Message, SFTPAttributes
from paramiko.sftp import CMD_CLOSE, CMD_DATA, CMD_OPENDIR, CMD_READ, CMD_READDIR, int64

_CHUNK = 32_768
_AHEAD = 64 * _CHUNK


def read_folder(sftp: Any, folder: bytes) -> Iterator[tuple[bytes, SFTPAttributes]]:
    """Paramiko's own listing cannot be cut short, and fails whole on one name that is not UTF-8."""
    handle = sftp._request(CMD_OPENDIR, folder)[1].get_binary()
    with suppress(EOFError):
        while True:
            message = sftp._request(CMD_READDIR, handle)[1]
            for _ in range(message.get_int()):
                name, _long_name = message.get_binary(), message.get_binary()
                yield name, SFTPAttributes._from_msg(message)  # type: ignore[attr-defined]
    sftp._request(CMD_CLOSE, handle)


def read_file(sftp: Any, path: bytes, size: int) -> Iterator[bytes]:
    """Up to `size` bytes, asked for ahead so that the line's delay counts little.

    Paramiko does that in a thread, which outlives a file that shrinks or a line that drops, and prints a traceback.
    """
    with sftp.open(path) as file:
        position, chunk = 0, _CHUNK
        while position < size:
            answers = _Answers()
            lengths = {at: min(chunk, size - at) for at in range(position, min(size, position + _AHEAD), chunk)}
            asked = {sftp._async_request(answers, CMD_READ, file.handle, int64(at), n): n for at, n in lengths.items()}
            while len(answers) < len(asked):
                sftp._read_response()
            for number, length in asked.items():
                kind, message = answers[number]
                if kind != CMD_DATA:
                    with suppress(EOFError):
                        sftp._convert_status(message)
                    return
                if not (part := message.get_binary()[:length]):
                    return
                position += len(part)
                yield part
                # A server may give less than it is asked for.
                if len(part) < length:
                    chunk = max(len(part), 1024)
                    break


class _Answers(dict[int, tuple[int, Message]]):
    def _async_response(self, kind: int, message: Message, number: int) -> None:
        self[number] = kind, message
