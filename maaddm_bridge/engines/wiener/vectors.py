"""The series' inner loop in vector instructions. It is too short for the compiler to choose them by itself."""

from __future__ import annotations

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from maaddm_bridge.kernel import VECTOR

_FUSED = ("contract",)


def _convolution(width: int) -> Any:
    """`work[target + j] = sum over k < count of work[source + k] * (work[down + k - j] - work[up + k + j])`.

    That is for each j under `width`.
    """
    vector, places = ir.VectorType(ir.DoubleType(), width), ir.VectorType(ir.IntType(32), width)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        work = context.make_array(VECTOR)(context, builder, arguments[0]).data
        source, count, down, up, target = arguments[1:]

        def at(place: Any) -> Any:
            return builder.bitcast(builder.gep(work, [place]), vector.as_pointer())

        def shuffled(lanes: Any, order: list[int]) -> Any:
            return builder.shuffle_vector(lanes, lanes, ir.Constant(places, order))

        sums = [cgutils.alloca_once_value(builder, ir.Constant(vector, None)) for _ in range(2)]
        starts = [builder.sub(down, down.type(width - 1)), up]
        with cgutils.for_range(builder, count) as loop:
            weight = builder.load(builder.gep(work, [builder.add(source, loop.index)]))
            weights = builder.insert_element(ir.Constant(vector, None), weight, places.element(0))
            for total, start in zip(sums, starts, strict=True):
                row = builder.load(at(builder.add(start, loop.index)), align=8)
                term = builder.fmul(shuffled(weights, [0] * width), row, flags=_FUSED)
                builder.store(builder.fadd(builder.load(total), term, flags=_FUSED), total)
        falling = shuffled(builder.load(sums[0]), list(range(width))[::-1])
        builder.store(builder.fsub(falling, builder.load(sums[1])), at(target), align=8)

    @intrinsic
    def convolve(typing: Any, work: Any, source: Any, count: Any, down: Any, up: Any, target: Any) -> Any:
        return numba.void(VECTOR, *[numba.intp] * 5), generate

    return convolve


convolve_four, convolve_eight = _convolution(4), _convolution(8)
