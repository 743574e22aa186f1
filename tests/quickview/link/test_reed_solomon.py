import ctypes
import os
import subprocess
import sys
from ctypes.util import find_library

import numpy as np
import pytest

from tests.conftest import skip_outside_ci
from tests.quickview.link.links import SNPP
from waves.quickview.link import symbol_errors
from waves.quickview.link.reed_solomon import correct, encode
from waves.quickview.tables import Code

PLAIN = {"basis": "conventional"}
CODES = {
    "ccsds": Code(interleave=5),
    "ccsds-8": Code(k=239, interleave=8),
    "shortened": Code(n=160, k=128, interleave=2),
    "meteor": Code(interleave=4, **PLAIN),
    "ziyuan": Code(k=243, interleave=38, **PLAIN),
    "dvb": Code(n=204, k=188, polynomial=0x11D, first_root=0, root_step=1, **PLAIN),
    "odd": Code(n=33, k=26, polynomial=0x12D, first_root=254, root_step=254, interleave=255, **PLAIN),
    "least": Code(n=3, k=1, **PLAIN),
    "most": Code(k=127, **PLAIN),
}
each_code = pytest.mark.parametrize("code", CODES.values(), ids=CODES)


@pytest.fixture(scope="module")
def libfec():
    library = ctypes.CDLL(find_library("fec") or skip_outside_ci("libfec is not installed: make libfec"))
    library.init_rs_char.restype = ctypes.c_void_p
    return library


def pointer(array):
    return array.ctypes.data_as(ctypes.c_void_p)


def codewords(code, count, random):
    return encode(code, random.integers(0, 256, (count, code.k * code.interleave), np.uint8))


def damaged(code, rows, errors, random):
    rows = rows.copy()
    symbol_errors(SNPP.model_copy(update={"reed_solomon": code}), errors, random)(rows)
    return rows


@each_code
def test_any_number_of_errors_up_to_the_limit_is_corrected(code, random):
    sent = codewords(code, 40, random)
    for errors in range(code.correctable + 1):
        rows = damaged(code, sent, errors, random)
        assert (correct(code, rows) == errors * code.interleave).all()
        assert np.array_equal(rows, sent)


@each_code
def test_past_the_limit_a_row_is_left_alone_or_becomes_a_near_codeword(code, random):
    received = damaged(code, codewords(code, 200, random), code.correctable + 1, random)
    rows = received.copy()
    verdicts = correct(code, rows)
    assert (verdicts < 0).mean() > 0.9
    assert np.array_equal((rows != received).sum(axis=1), verdicts.clip(0))
    assert not correct(code, rows[verdicts >= 0]).any()


def test_one_bad_codeword_spoils_its_row_only(random):
    code = CODES["ccsds"]
    sent = codewords(code, 3, random)
    received = damaged(code, sent, 2, random)
    received[1, 4:200:5] ^= 0x55
    rows = received.copy()
    assert correct(code, rows).tolist() == [10, -1, 10]
    assert np.array_equal(rows, [sent[0], received[1], sent[2]])


@pytest.mark.parametrize("name", ["meteor", "ziyuan", "dvb", "odd", "most"])
def test_libfec_has_the_same_codewords(libfec, name, random):
    code = CODES[name]
    peer = libfec.init_rs_char(8, code.polynomial, code.roots[0], code.root_step, code.checks, 255 - code.n)
    for word in codewords(code, 2, random).reshape(2, code.n, -1).transpose(0, 2, 1).reshape(-1, code.n).copy():
        parity = np.zeros(code.checks, np.uint8)
        libfec.encode_rs_char(ctypes.c_void_p(peer), pointer(word), pointer(parity))
        assert np.array_equal(parity, word[code.k :])


@pytest.mark.parametrize("n", [255, 200])
def test_libfec_decodes_the_dual_basis_alike(libfec, n, random):
    code = Code(n=n, k=n - 32)
    rows = np.concatenate([damaged(code, codewords(code, 20, random), errors, random) for errors in range(20)])
    expected = rows.copy()
    counts = [max(-1, libfec.decode_rs_ccsds(pointer(row), None, 0, 255 - n)) for row in expected]
    assert correct(code, rows).tolist() == counts
    assert np.array_equal(rows, expected)


@pytest.mark.parametrize("threads", [2, 7, None])
def test_threads_change_nothing(threads, random):
    sent = codewords(CODES["meteor"], 1501, random)
    rows = damaged(CODES["meteor"], sent, 3, random)
    assert (correct(CODES["meteor"], rows, threads) == 12).all()
    assert np.array_equal(rows, sent)


def test_rows_of_another_length_never_reach_a_kernel():
    with pytest.raises(ValueError, match="rows of 255 bytes"):
        correct(Code(), np.zeros((2, 254), np.uint8))


@pytest.mark.slow
def test_the_kernels_on_the_plainest_processor_with_bounds_checked(tmp_path):
    settings = {"CPU_NAME": "generic", "CPU_FEATURES": "", "BOUNDSCHECK": "1", "CACHE_DIR": str(tmp_path)}
    environment = os.environ | {f"NUMBA_{name}": value for name, value in settings.items()}
    command = [sys.executable, "-m", "pytest", "-q", "-m", "not slow", __file__.rpartition("/")[0]]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
