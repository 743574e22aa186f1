"""Quick-view's whole chain, from bits to packets, beside libfec's Reed-Solomon decoder alone; and its peak memory.

    python benchmarks/quickview.py [speed] [threads] [memory]     default: all three

speed: the chain synchronises `snpp` frames that start 3 bits into a byte, descrambles and corrects them in the dual
basis, and extracts the packets, on one thread. libfec (Debian's libfec-dev) gets the same codewords already separated
and in the conventional basis, which is its fastest case, from a compiled loop. Times are of the CPU, the best of 5.
threads: the chain by the wall clock, for each number of threads and several sizes of block.
memory: `waves quickview decode` on 100 MB and on 1 GB, which takes 4 GB in the temporary folder.

Exits with 0 if the chain is 10 times as fast as libfec on clean frames and twice as fast with 8 errors in each
codeword, and memory grows by a tenth at most.
To use no more than AVX2, set NUMBA_CPU_NAME=haswell and NUMBA_CPU_FEATURES="".
"""

import argparse
import ctypes
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from ctypes.util import find_library
from functools import partial
from pathlib import Path

import numba
import numpy as np
from commands import WAVES, watched

from waves.quickview.link import Assembler, Synchroniser, Transmitter, Yield, decode_block, symbol_errors
from waves.quickview.link.machine import Bytes
from waves.quickview.link.reed_solomon import encode
from waves.quickview.profile import load_profile

PROFILE = load_profile("snpp")
PACKET_BYTES, PACKETS, BLOCK_BYTES = 1_000, 28_288, 1_000_000
LEAST_TIMES = {0: 10, 8: 2, 16: 0}
MOST_GROWTH = 1.1


def make_packets(count: int, random: np.random.Generator) -> Bytes:
    packets = random.integers(0, 256, (count, PACKET_BYTES), np.uint8)
    packets[:, :6] = list(b"\x03\x23\xc0\0" + (PACKET_BYTES - 7).to_bytes(2))
    return packets.ravel()


def make_stream(errors: int) -> tuple[bytes, Bytes]:
    random = np.random.default_rng(errors)
    packets, transmitter = make_packets(PACKETS, random), Transmitter(PROFILE, symbol_errors(PROFILE, errors, random))
    frames = np.concatenate([transmitter.send(16, packets), transmitter.finish()])
    return np.packbits(np.pad(np.unpackbits(frames), (3, 0))).tobytes(), packets


def chain(stream: bytes, threads: int = 1, block_bytes: int = BLOCK_BYTES) -> Iterator[Yield]:
    synchroniser, assembler = Synchroniser(PROFILE, block_bytes, whole_blocks=True), Assembler(PROFILE)
    for start in range(0, len(stream), block_bytes):
        for block in synchroniser.feed(memoryview(stream)[start : start + block_bytes]):
            yield assembler.add(decode_block(PROFILE, block, threads))
    for block in synchroniser.finish():
        yield assembler.add(decode_block(PROFILE, block, threads))


def chain_rate(stream: bytes, clock: Callable[[], float], threads: int = 1, block_bytes: int = BLOCK_BYTES) -> float:
    started = clock()
    assert sum(len(each.packets) for each in chain(stream, threads, block_bytes)) == PACKETS * PACKET_BYTES
    return len(stream) / (clock() - started) / 1e6


def libfec() -> Callable[[int], float]:
    """Its rate in MB/s, for a number of errors in each codeword."""
    decode = ctypes.CDLL(find_library("fec") or sys.exit("libfec is missing: apt-get install libfec-dev")).decode_rs_8
    decode.argtypes, decode.restype = [ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int, ctypes.c_int], ctypes.c_int
    code = PROFILE.reed_solomon.model_copy(update={"basis": "conventional", "interleave": 1})

    def decode_all(start: int, count: int) -> int:
        corrected = 0
        for each in range(count):
            corrected += decode(start + 255 * each, 0, 0, 0)
        return corrected

    compiled = numba.njit("int64(int64, int64)")(decode_all)

    def rate(errors: int) -> float:
        random = np.random.default_rng(errors)
        codewords = encode(code, random.integers(0, 256, (8_000, code.k), np.uint8))
        symbol_errors(PROFILE.model_copy(update={"reed_solomon": code}), errors, random)(codewords)
        started = time.process_time()
        assert compiled(codewords.ctypes.data, len(codewords)) == errors * len(codewords)
        return codewords.size / (time.process_time() - started) / 1e6

    return rate


def speed() -> bool:
    holds, peer_rate = True, libfec()
    for errors, least in LEAST_TIMES.items():
        stream, packets = make_stream(errors)
        assert np.array_equal(np.concatenate([each.packets for each in chain(stream)]), packets)
        ours, peers = np.max([(chain_rate(stream, time.process_time), peer_rate(errors)) for _ in range(5)], axis=0)
        holds &= ours >= least * peers
        print(f"{errors:2} errors a codeword: {ours:5.0f} MB/s, libfec {peers:5.1f} MB/s: {ours / peers:.1f} times")
    return holds


def threads() -> bool:
    cores = os.cpu_count() or 1
    for errors in (0, 8):
        rate = partial(chain_rate, make_stream(errors)[0], time.perf_counter)
        for block_bytes in (10_000, 100_000, 1_000_000, 5_000_000):
            counts = [count for count in (1, 2, 4, 8, 16) if count <= cores]
            rates = (f"{max(rate(count, block_bytes) for _ in range(5)):5.0f} MB/s on {count}" for count in counts)
            print(f"{errors:2} errors a codeword, blocks of {block_bytes // 1000:4} KB: {', '.join(rates)}")
    return True


def memory() -> bool:
    peaks, transmitter, packets = [], Transmitter(PROFILE), make_packets(1_000, np.random.default_rng(0))
    with tempfile.TemporaryDirectory() as work, Path(work, "pass.bin").open("wb") as file:
        # The first run may have to compile, which takes more memory than decoding does.
        for size in (10**6, 10**8, 10**9):
            while file.tell() < size:
                file.write(transmitter.send(16, packets).data)
            file.flush()
            out = Path(work, str(size))
            peaks.append(watched(WAVES, "quickview", "decode", file.name, "--profile", PROFILE.name, "--out", out)[1])
    _, short, long = peaks
    print(f"Peak memory: {short / 1e6:.0f} MB for 100 MB, {long / 1e6:.0f} MB for 1 GB: {long / short:.2f} times")
    return long <= MOST_GROWTH * short


def main() -> None:
    parts = {part.__name__: part for part in (speed, threads, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART")
    names = parser.parse_args().parts or list(parts)
    if unknown := set(names) - set(parts):
        parser.error(f"no part is called {unknown.pop()}. Choose among {', '.join(parts)}.")
    holds = [parts[name]() for name in names]
    sys.exit(0 if all(holds) else 1)


if __name__ == "__main__":
    main()
