"""`waves quickview decode`: its sources, its interruptions and its diagnoses."""

import gzip
import os
import signal
import socket
import struct
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

from tests.quickview.passes import ZY_LINE_BYTES, picture_in, scene, simulated, summary_in
from waves.errors import InputError
from waves.quickview.images.window import window
from waves.quickview.recording import Recording
from waves.quickview.status import read_status

PICTURE = scene(12)


@pytest.fixture(scope="module")
def stream():
    return simulated(PICTURE)


@pytest.fixture
def decode(cli, tmp_path):
    def run(source, *options, profile="zy1-02c", code=0):
        if isinstance(source, bytes):
            (tmp_path / "pass.bin").write_bytes(source)
            source = tmp_path / "pass.bin"
        return cli("quickview", "decode", source, "--profile", profile, "--out", tmp_path / "out", *options, code=code)

    return run


@pytest.fixture
def demodulator():
    """Gives the address of a server that calls `serve` with its first connection."""
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as pool:
        server.settimeout(60)
        served = []

        def accept(serve):
            with server.accept()[0] as connection:
                serve(connection)

        def start(serve):
            served.append(pool.submit(accept, serve))
            return f"tcp://127.0.0.1:{server.getsockname()[1]}"

        yield start
        for each in served:
            each.result()


def wait_until(is_done):
    deadline = time.monotonic() + 120
    while True:
        with suppress(InputError, FileNotFoundError, IndexError):
            if is_done():
                return
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_tcp_stream_is_stored_and_can_be_watched_as_it_comes(decode, demodulator, stream, tmp_path):
    out = tmp_path / "out"

    def serve(connection):
        connection.sendall(stream[: 8 * ZY_LINE_BYTES + 4000])
        wait_until(lambda: read_status(out).channels[0].lines == 8)
        assert (read_status(out).state, read_status(out).is_locked) == ("receiving", True)
        assert window(out, "image", 100, 900).startswith(b"\x89PNG")
        connection.sendall(stream[8 * ZY_LINE_BYTES + 4000 :])

    decode(demodulator(serve))
    assert (out / "raw.bin").read_bytes() == stream
    assert np.array_equal(picture_in(out), PICTURE)
    assert read_status(out).state == "finished"


def test_a_broken_connection_keeps_what_came(decode, demodulator, stream, tmp_path):
    def serve(connection):
        connection.sendall(stream)
        wait_until(lambda: (tmp_path / "out/raw.bin").stat().st_size == len(stream))
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    assert "broke off: Connection reset" in decode(demodulator(serve), code=1).err
    assert np.array_equal(picture_in(tmp_path / "out"), PICTURE)


def test_the_stream_is_stored_whole_even_if_decoding_fails(decode, demodulator, stream, tmp_path):
    (tmp_path / "out/packets.bin").mkdir(parents=True)

    def serve(connection):
        wait_until((tmp_path / "out/frames.bin").exists)
        time.sleep(0.3)
        connection.sendall(stream)

    assert "Decoding has failed" in decode(demodulator(serve), code=1).err
    assert (tmp_path / "out/raw.bin").read_bytes() == stream


def test_a_listener_waits_for_a_connection_with_data_and_needs_no_reader(caplog, tmp_path):
    with caplog.at_level("INFO", "waves"), Recording("listen://:0", tmp_path / "raw.bin") as recording:
        address = caplog.records[-1].args
        assert address[0] == "127.0.0.1"
        socket.create_connection(address).close()
        with socket.create_connection(address, timeout=30) as connection:
            connection.sendall(bytes(20_000_000))
        recording.wait()
        assert sum(map(len, recording.chunks())) == 20_000_000


@pytest.mark.parametrize("number", [signal.SIGINT, pytest.param(signal.SIGKILL, marks=pytest.mark.slow)])
def test_a_pass_on_standard_input_survives_a_signal(number, decode, stream, tmp_path):
    out = tmp_path / "out"
    command = [sys.executable, "-m", "waves", "quickview", "decode", "-", "--profile", "zy1-02c", "--out", out]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        process.stdin.write(stream)
        process.stdin.flush()
        wait_until(lambda: read_status(out).counters.bytes_read == len(stream))
        process.send_signal(number)
        assert process.wait(60) == (0 if number == signal.SIGINT else -number)
    if number == signal.SIGKILL:
        assert read_status(out).state == "failed"
        decode(out / "raw.bin")
    assert np.array_equal(picture_in(out), PICTURE)
    assert (out / "raw.bin").read_bytes() == stream


def test_a_recording_that_is_stopped_takes_what_is_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with (
        Recording(str(tmp_path / "pipe"), tmp_path / "raw.bin") as recording,
        (tmp_path / "pipe").open("wb", 0) as pipe,
    ):
        pipe.write(b"last bytes")
        recording.stop()
        assert b"".join(recording.chunks()) == b"last bytes"


def test_nothing_received_is_overwritten(decode, stream, tmp_path):
    decode(stream)
    assert "overwritten by its own products" in decode(tmp_path / "out/frames.bin", code=2).err
    (tmp_path / "out/raw.bin").write_bytes(b"earlier")
    assert "holds an earlier pass" in decode("listen://:0", code=2).err
    assert "holds another pass" in decode(stream, code=2).err
    assert (tmp_path / "out/raw.bin").read_bytes() == b"earlier"
    assert summary_in(tmp_path / "out")["packets"] == 36


def test_a_paced_replay_gives_the_same(decode, stream, tmp_path):
    decode(stream, "--rate", 10)
    assert np.array_equal(picture_in(tmp_path / "out"), PICTURE)


def test_a_source_that_cannot_be_opened_makes_no_folder(decode, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "Connection refused" in decode(f"tcp://127.0.0.1:{closed.getsockname()[1]}", code=2).err
    assert "No such file" in decode(tmp_path / "none.bin", code=2).err
    assert "Is a directory" in decode(tmp_path, code=2).err
    for address in ("tcp://127.0.0.1", "tcp://127.0.0.1:99999", "udp://127.0.0.1:1", "tcp://["):
        assert "tcp://HOST:PORT" in decode(address, code=2).err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda _: b"", "is empty"),
        (lambda _: np.random.default_rng(0).bytes(500_000), "It is noise"),
        (lambda _: bytes(50_000), "only the byte 0x00"),
        (lambda stream: stream[:700], "cut short"),
        (lambda stream: stream[:5000], "none make a whole packet"),
        (gzip.compress, "gunzip"),
        (lambda stream: np.unpackbits(np.frombuffer(stream, np.uint8)).tobytes(), "bits_per_byte = 1"),
        (lambda stream: (stream[:1058] + bytes(221)) * 9, "a marker every 1,279 bytes"),
        (lambda _: simulated(PICTURE[:1])[:4] + np.random.default_rng(0).bytes(3000), "has the marker, but no frame"),
        (lambda _: simulated(PICTURE[:2], symbol_errors=7), "none can be corrected"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_useless_stream_is_diagnosed(spoil, cause, decode, tmp_path):
    assert cause in decode(spoil(simulated(np.full((2, 1), 7, np.uint8))), code=2).err
    assert summary_in(tmp_path / "out")["frames"] == (tmp_path / "out/packets.bin").stat().st_size == 0


@pytest.mark.parametrize("right", ["snpp", "meteor-lrpt", "zy1-02c"])
def test_the_profile_that_fits_is_named(right, decode):
    stream = simulated(scene(16, 1568), right, lead_bits=4_000_003)
    for wrong in {"snpp", "meteor-lrpt", "zy1-02c"} - {right}:
        assert f"Try --profile {right}." in decode(stream, profile=wrong, code=2).err


def test_a_cut_file_gives_what_it_holds(decode, stream, tmp_path):
    assert "ends within a frame" in decode(stream[: 5 * ZY_LINE_BYTES + 500]).err
    assert np.array_equal(picture_in(tmp_path / "out"), PICTURE[:5])


def test_without_numba_the_window_loads_and_the_command_names_the_extra():
    script = "import sys; sys.modules['numba'] = None; import waves.quickview.images.window, waves.cli as c; c.main()"
    arguments = ["quickview", "decode", "-", "--profile", "snpp", "--out", "none"]
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert (done.returncode, "waves-water[quickview]" in done.stderr) == (1, True)
