"""A dense product in which each entry is summed in one order, whatever the batch.

BLAS rounds a lone request and a batch differently, which would reorder near ties.
"""

from typing import Any, Protocol

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from hypersar.util.compiled import compiled

LANES, TOGETHER = 16, 6


class Multiplier(Protocol):
    def times(self, others: np.ndarray) -> np.ndarray: ...


class Panels:
    """Vectors laid out LANES at a time, to be multiplied by many others."""

    def __init__(self, vectors: np.ndarray) -> None:
        self.count, width = vectors.shape
        padded = np.pad(vectors.astype(np.float32, copy=False), ((0, -self.count % LANES), (0, 0)))
        self.panels = np.ascontiguousarray(
            padded.reshape(len(padded) // LANES, LANES, width).transpose(0, 2, 1)
        )

    def times(self, others: np.ndarray) -> np.ndarray:
        """Return others @ vectors.T."""
        if others.shape[1] != self.panels.shape[1]:
            raise ValueError(f"The widths {others.shape[1]} and {self.panels.shape[1]} differ.")
        out = np.empty((len(others), self.count), np.float32)
        _multiply(np.ascontiguousarray(others, np.float32), self.panels, out)
        return out


def _tile_of(rows: int) -> Any:
    """Return a function that multiplies `rows` vectors by one panel, with the sums in registers."""

    @intrinsic
    def tile(typing: Any, x: Any, panel: Any, width: Any, out: Any, stride: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            x, panel, width, out, stride = arguments
            real, lane = ir.FloatType(), ir.IntType(32)
            vector = ir.VectorType(real, LANES)
            multiply_add = cgutils.get_or_insert_function(
                builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{LANES}f32"
            )

            def at(address: Any, kind: Any, offset: Any) -> Any:
                return builder.gep(builder.inttoptr(address, kind.as_pointer()), [offset])

            sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(rows)]
            with cgutils.for_range(builder, width) as loop:
                column = builder.load(at(panel, vector, loop.index), align=4)
                for row, total in enumerate(sums):
                    place = builder.add(builder.mul(width, width.type(row)), loop.index)
                    factor = builder.load(at(x, real, place))
                    one = builder.insert_element(vector(None), factor, lane(0))
                    spread = builder.shuffle_vector(one, one, ir.VectorType(lane, LANES)(None))
                    terms = [spread, column, builder.load(total)]
                    builder.store(builder.call(multiply_add, terms), total)
            for row, total in enumerate(sums):
                target = at(out, real, builder.mul(stride, stride.type(row)))
                pointer = builder.bitcast(target, vector.as_pointer())
                builder.store(builder.load(total), pointer, align=4)
            return context.get_dummy_value()

        return numba.void(*[numba.intp] * 5), generate

    return tile


_several, _one = _tile_of(TOGETHER), _tile_of(1)


@compiled()
def _multiply(x: np.ndarray, panels: np.ndarray, out: np.ndarray) -> None:
    width, count, size = x.shape[1], out.shape[1], x.itemsize
    last = np.empty((len(x), LANES), np.float32)
    for number in range(len(panels)):
        first, panel = number * LANES, np.intp(panels.ctypes.data) + size * number * width * LANES
        is_whole = first + LANES <= count
        stride = count if is_whole else LANES
        target = np.intp(out.ctypes.data) + size * first if is_whole else np.intp(last.ctypes.data)
        row = 0
        while row < len(x):
            source = np.intp(x.ctypes.data) + size * row * width
            if row + TOGETHER <= len(x):
                _several(source, panel, width, target + size * row * stride, stride)
                row += TOGETHER
            else:
                _one(source, panel, width, target + size * row * stride, stride)
                row += 1
    whole = count - count % LANES
    for row in range(len(x)):
        for place in range(whole, count):
            out[row, place] = last[row, place - whole]
