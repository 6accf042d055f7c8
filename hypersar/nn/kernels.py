"""The CPU's sparse product, with edge dropout, row selection and a skip term fused in."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from hypersar.util.compiled import compiled

BLOCK_ROWS, LANES, AHEAD, CACHE_LINE_FLOATS, FLOAT_BYTES = 128, 64, 16, 16, 4
ROW_MIX, COLUMN_MIX, FINAL_MIX, LOW_32 = 0x2C1B3C6D, 0x297A2D39, 0x45D9F3B, 0xFFFFFFFF


@numba.njit(inline="always")
def _mix(bits: Any) -> np.uint32:
    return np.uint32(np.uint32(bits ^ (bits >> np.uint32(16))) * np.uint32(FINAL_MIX))


@numba.njit(inline="always")
def _edge_hash(row_part: Any, column: Any, column_mix: Any) -> np.uint32:
    """Must equal `csr.edge_hash`. In 32 bits, so that many are worked out at once."""
    return _mix(_mix(np.uint32(row_part + np.uint32(column) * column_mix)))


@numba.njit(inline="always")
def _address(array: np.ndarray, offset: int) -> np.intp:
    return np.intp(array.ctypes.data) + FLOAT_BYTES * offset


@intrinsic
def _accumulate(
    typing: Any,
    out: Any,
    start: Any,
    factor: Any,
    x: Any,
    width: Any,
    sources: Any,
    weights: Any,
    count: Any,
) -> Any:
    """Set LANES floats: out = factor · start + Σ_k weights[k] · x[sources[k] · width :].

    Arrays are given as addresses. Written as one LLVM vector, the sum stays in registers, and
    rows can be fetched AHEAD of their use; Numba's own loops do neither.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        out, start, factor, x, width, sources, weights, count = arguments
        real, lane = ir.FloatType(), ir.IntType(32)
        vector = ir.VectorType(real, LANES)
        prefetch = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(ir.VoidType(), [real.as_pointer(), lane, lane, lane]),
            "llvm.prefetch.p0",
        )

        def at(address: Any, kind: Any, offset: Any) -> Any:
            return builder.gep(builder.inttoptr(address, kind.as_pointer()), [offset])

        def row(k: Any) -> Any:
            source = builder.zext(builder.load(at(sources, lane, k)), width.type)
            return at(x, real, builder.mul(source, width))

        def times(number: Any, floats: Any) -> Any:
            single = builder.insert_element(vector(None), number, lane(0))
            repeated = builder.shuffle_vector(single, single, ir.VectorType(lane, LANES)(None))
            loaded = builder.load(builder.bitcast(floats, vector.as_pointer()), align=4)
            return builder.fmul(repeated, loaded, flags=["contract"])

        total = cgutils.alloca_once_value(builder, times(factor, at(start, real, lane(0))))
        with cgutils.for_range(builder, count) as loop:
            coming = row(builder.add(loop.index, count.type(AHEAD)))
            for line in range(0, LANES, CACHE_LINE_FLOATS):
                builder.call(
                    prefetch, [builder.gep(coming, [lane(line)]), lane(0), lane(3), lane(1)]
                )
            term = times(builder.load(at(weights, real, loop.index)), row(loop.index))
            builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        builder.store(builder.load(total), at(out, vector, lane(0)), align=4)
        return context.get_dummy_value()

    number = numba.intp
    return numba.void(number, number, numba.float32, *[number] * 5), generate


@compiled(parallel=True)
def csr_product(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    longest_row: int,
    x: np.ndarray,
    scale: np.float32,
    rows: np.ndarray,
    held_at: np.ndarray,
    skip: np.ndarray,
    skip_scale: np.float32,
    seed: int,
    threshold: int,
    transposed: bool,
    threads: int,
    out: np.ndarray,
) -> None:
    """Set out[n] = scale · A[r] x + skip_scale · skip[r], for r = rows[n].

    Empty `rows` means all. Entries are left out whose hash is under `threshold`. If `held_at` is
    not empty, it has each column's row in x, or -1 for zeros. Each row is summed by one thread in
    one order, so the result does not depend on `threads`.
    """
    count, width = out.shape
    whole = width - width % LANES
    room = min(BLOCK_ROWS * longest_row, len(columns)) + AHEAD + 1
    row_mix = COLUMN_MIX if transposed else ROW_MIX
    column_mix = np.uint32(ROW_MIX if transposed else COLUMN_MIX)
    for thread in numba.prange(threads):
        sources, weights = np.empty(room, np.uint32), np.empty(room, np.float32)
        survives = np.ones(longest_row, np.uint32)
        ends = np.zeros(BLOCK_ROWS + 1, np.int64)
        # Interleaved blocks share the long rows out evenly.
        for block in range(thread * BLOCK_ROWS, count, threads * BLOCK_ROWS):
            size, kept = min(BLOCK_ROWS, count - block), 0
            for n in range(size):
                row = rows[block + n] if len(rows) else block + n
                first_entry = np.uint64(starts[row])
                length = np.uint64(starts[row + 1] - starts[row])
                if threshold:
                    row_part = np.uint32(row * row_mix + seed)
                    for place in range(length):
                        hashed = _edge_hash(row_part, columns[first_entry + place], column_mix)
                        survives[place] = hashed >= np.uint32(threshold)
                for place in range(length):
                    entry = first_entry + place
                    source = held_at[np.uint32(columns[entry])] if len(held_at) else columns[entry]
                    keep = survives[place] & (source >= 0)
                    # Writing first and counting after avoids a branch that cannot be predicted.
                    sources[np.uint64(kept)] = source
                    weights[np.uint64(kept)] = values[entry] * scale
                    kept += keep
                ends[n + 1] = kept
            for n in range(size):
                row, begin = rows[block + n] if len(rows) else block + n, ends[n]
                for first in range(0, whole, LANES):
                    _accumulate(  # type: ignore[call-arg]
                        _address(out, (block + n) * width + first),
                        _address(skip, row * width + first if skip_scale else 0),
                        skip_scale,
                        _address(x, first),
                        width,
                        _address(sources, begin),
                        _address(weights, begin),
                        ends[n + 1] - begin,
                    )
                if whole < width:
                    for j in range(whole, width):
                        out[block + n, j] = skip_scale * skip[row, j] if skip_scale else 0
                    for k in range(begin, ends[n + 1]):
                        source, weight = sources[k], weights[k]
                        for j in range(np.uint64(whole), np.uint64(width)):
                            out[block + n, j] += weight * x[source, j]
