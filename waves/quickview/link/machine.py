"""What kernels are made of: compilation, threads, and vectors of 32 bytes.

The vectors are LLVM's own, so one source becomes AVX2, SSE2 or NEON. Nothing here checks bounds.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any, NewType, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Integers = NDArray[np.int64]
Vector = NewType("Vector", object)
LANES = 32

_Function = TypeVar("_Function", bound=Callable[..., Any])
# Handing over to a thread takes as long as checking this much.
_LEAST_BYTES_A_THREAD = 200_000


def kernel(function: _Function) -> _Function:
    """Compile at the first call, keep the result on disk, and run without the interpreter's lock.

    A kernel cannot allocate. In return it counts no references, which is an atomic operation at each call and slice.
    """
    options = {"nogil": True, "error_model": "numpy", "_nrt": False, "forceinline": True}
    try:
        return cast(_Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        # Neither the package's folder nor the user's cache can be written.
        return cast(_Function, numba.njit(**options)(function))


def spread(work: Callable[[slice], None], rows: Bytes, threads: int | None) -> None:
    """Share the rows among threads, by default one a core. Numba's own cannot be entered twice, or after a fork."""
    shares = max(1, min(threads or _cores(), rows.size // _LEAST_BYTES_A_THREAD))
    own, *others = (slice(*ends) for ends in pairwise(len(rows) * share // shares for share in range(shares + 1)))
    running = [_pool(os.getpid()).submit(work, share) for share in others]
    work(own)
    for future, share in zip(running, others, strict=True):
        # On a busy machine, doing a share is quicker than waiting for a thread to begin it.
        work(share) if future.cancel() else future.result()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_cores(), thread_name_prefix="kernel")


def aligned(values: Bytes) -> Bytes:
    """A copy in which no vector straddles two lines of the processor's cache."""
    room = np.empty(values.size + 64, np.uint8)
    copy = room[-room.ctypes.data % 64 :][: values.size].reshape(values.shape)
    copy[...] = values
    return copy


class _VectorType(types.Type):  # type: ignore[misc]
    pass


_VECTOR, _IN_LLVM = _VectorType("vector"), ir.VectorType(ir.IntType(8), LANES)
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _IN_LLVM))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(start, [arguments[1]]), _IN_LLVM.as_pointer())


def _zeros(typing: Any) -> Any:
    return _VECTOR(), lambda *_: ir.Constant(_IN_LLVM, None)


def _load(typing: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=1, typ=_IN_LLVM)

    return _VECTOR(array, types.intp), emit


def _store(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)

    return types.void(array, types.intp, _VECTOR), emit


def _xor(typing: Any, left: Any, right: Any) -> Any:
    return _VECTOR(_VECTOR, _VECTOR), lambda context, builder, signature, arguments: builder.xor(*arguments)


def _unequal_lanes(typing: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(builder.icmp_unsigned("!=", *arguments), ir.IntType(LANES)), ir.IntType(64))

    return types.int64(_VECTOR, _VECTOR), emit


def _ones_in(typing: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


zeros: Callable[[], Vector] = intrinsic(_zeros)
load: Callable[[Bytes, int], Vector] = intrinsic(_load)
store: Callable[[Bytes, int, Vector], None] = intrinsic(_store)
xor: Callable[[Vector, Vector], Vector] = intrinsic(_xor)
unequal_lanes: Callable[[Vector, Vector], int] = intrinsic(_unequal_lanes)
ones_in: Callable[[int], int] = intrinsic(_ones_in)
