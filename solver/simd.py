"""`Lanes`: a run of floats that compiled code keeps in vector registers.

Numba vectorises simple loops, but it will not hold a tile of accumulators in registers, nor
vectorise an arg-max or an exponential. `Lanes` is a plain LLVM vector, four registers wide, so
that each operation on it is four independent instructions and their latencies overlap. It takes
`+ - * /` with another `Lanes` or a number. Everything here exists in compiled code only.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.polynomial import Chebyshev, Polynomial

from solver.arrays import Reals
from solver.jit import inlined

Lanes: TypeAlias = Any
_Typed: TypeAlias = tuple[Any, Callable[..., Any]]

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
HAS_32_REGISTERS = "+avx512f" in _FEATURES
LANE_BYTES = 4 * (64 if "+avx512f" in _FEATURES else 32 if "+avx" in _FEATURES else 16)
_CACHE_LINE = 64


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.count = LANE_BYTES * 8 // dtype.bitwidth
        super().__init__(name=f"Lanes({dtype})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _broadcast(builder: Any, scalar: Any, count: int) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, count), ir.Undefined)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), count)(None))


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, lanes: _LanesType) -> Any:
    if kind == lanes:
        return value
    return _broadcast(builder, context.cast(builder, value, kind, lanes.dtype), lanes.count)


def _bits(lanes: _LanesType) -> Any:
    return ir.VectorType(ir.IntType(lanes.dtype.bitwidth), lanes.count)


def _address(context: Any, builder: Any, array: Any, args: Any) -> Any:
    struct, offset = context.make_array(array)(context, builder, args[0]), args[1]
    lanes = _LanesType(array.dtype)
    if config.BOUNDSCHECK:
        # Numba checks only its own indexing, and these accesses are the likeliest to overrun.
        for index in (offset, builder.add(offset, offset.type(lanes.count - 1))):
            cgutils.do_boundscheck(context, builder, index, struct.nitems)
    start = builder.gep(struct.data, [offset])
    return builder.bitcast(start, context.get_value_type(lanes).as_pointer())


@intrinsic
def width(_: Any, array: Any) -> _Typed:
    """How many of `array`'s elements one `Lanes` holds."""
    count = _LanesType(array.dtype).count
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> _Typed:
    """The lanes from a flat `offset` of a C-contiguous array. Only NUMBA_BOUNDSCHECK checks it."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args), align=1)

    return _LanesType(array.dtype)(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, offset: Any, lanes: Any) -> _Typed:
    def build(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, args), align=1)

    return types.none(array, types.intp, _LanesType(array.dtype)), build


@intrinsic
def splat(_: Any, like: Any, number: Any) -> _Typed:
    """`number` in every lane, in the precision of `like`, an array or a `Lanes`."""
    lanes = _LanesType(like.dtype)

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _as_lanes(context, builder, args[1], number, lanes)

    return lanes(like, number), build


def _define(function: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    """Make `function` of two operands work lane by lane, broadcasting a number."""

    @type_callable(function)
    def result_type(_: Any) -> Any:
        return lambda a, b: next((t for t in (a, b) if isinstance(t, _LanesType)), None)

    @lower_builtin(function, _LanesType, _LanesType)
    @lower_builtin(function, _LanesType, types.Number)
    @lower_builtin(function, types.Number, _LanesType)
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b = (
            _as_lanes(context, builder, value, kind, signature.return_type)
            for value, kind in zip(args, signature.args, strict=True)
        )
        return emit(builder, a, b)


# "contract" lets a product and a sum fuse; nothing is reordered.
_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(np.maximum, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_define(np.minimum, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


@intrinsic
def largest(_: Any, lanes: Any) -> _Typed:
    """The largest lane. None may be NaN."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        name = f"llvm.vector.reduce.fmax.v{lanes.count}f{lanes.dtype.bitwidth}"
        kind = ir.FunctionType(args[0].type.element, [args[0].type])
        reduce = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, args, fastmath=["nnan", "nsz"])

    return lanes.dtype(lanes), build


TAG_LIMIT = 1 << 13
"""Positions below this fit in a tag, which leaves a float32 ten bits of its mantissa."""


@intrinsic
def tagged(_: Any, lanes: Any, offset: Any) -> _Typed:
    """Finite lanes with their last bits replaced by their positions, counted from `offset`.

    The maximum of tagged values is then an arg-max too, right to one part in a thousand.
    """

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        bits = _bits(lanes)
        first = context.cast(
            builder, args[1], types.intp, getattr(types, f"int{bits.element.width}")
        )
        kept = builder.and_(builder.bitcast(args[0], bits), bits([-TAG_LIMIT] * lanes.count))
        positions = builder.or_(
            _broadcast(builder, first, lanes.count), bits(list(range(lanes.count)))
        )
        return builder.bitcast(builder.or_(kept, positions), args[0].type)

    return lanes(lanes, types.intp), build


@intrinsic
def tag_of(_: Any, number: Any) -> _Typed:
    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        bits = ir.IntType(number.bitwidth)
        position = builder.and_(builder.bitcast(args[0], bits), bits(TAG_LIMIT - 1))
        return builder.zext(position, context.get_value_type(types.intp))

    return types.intp(number), build


def _power_series(degree: int) -> list[float]:
    """Coefficients for 2^r on [−½, ½]: Taylor's series with its tail folded into the lower terms.

    Dropping Chebyshev terms instead of powers gives the accuracy of two more degrees.
    """
    taylor = Polynomial(np.cumprod([1.0] + [np.log(2) / k for k in range(1, degree + 5)]))
    tail = taylor - taylor.cutdeg(degree)
    folded = (
        tail.convert(domain=[-0.5, 0.5], kind=Chebyshev).cutdeg(degree).convert(kind=Polynomial)
    )
    return list((taylor.cutdeg(degree) + folded).coef)


@intrinsic
def exp2(_: Any, lanes: Any) -> _Typed:
    """2^x to the precision's last bits, as 2^n · 2^r with n = round(x) and a series in r.

    Results are held above 2^-100 in float32 and 2^-900 in float64, clear of slow subnormals;
    x must be below 127.
    """
    mantissa, floor, degree = (23, -100, 6) if lanes.dtype.bitwidth == 32 else (52, -900, 10)
    series = _power_series(degree)

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        def constant(value: float) -> Any:
            return args[0].type([float(value)] * lanes.count)

        above = builder.fcmp_ordered(">", args[0], constant(floor))
        x = builder.select(above, args[0], constant(floor))
        # Adding 1.5·2^mantissa rounds x to a whole number and leaves it in the last bits.
        rounder = constant(1.5 * 2**mantissa)
        shifted = builder.fadd(x, rounder)
        r = builder.fsub(x, builder.fsub(shifted, rounder))
        power = constant(series[-1])
        for term in series[-2::-1]:
            product = builder.fmul(power, r, flags=["contract"])
            power = builder.fadd(product, constant(term), flags=["contract"])
        bits = _bits(lanes)
        exponent = builder.shl(builder.bitcast(shifted, bits), bits([mantissa] * lanes.count))
        return builder.bitcast(builder.add(builder.bitcast(power, bits), exponent), x.type)

    return lanes(lanes), build


@inlined
def aligned_zeros(size: int, like: Reals) -> Reals:
    """Zeros that start on a cache line, because a vector across two lines costs two loads."""
    spare = np.zeros(size + _CACHE_LINE // like.itemsize, like.dtype)
    skip = (-np.intp(spare.ctypes.data) % _CACHE_LINE) // like.itemsize
    return spare[skip : skip + size]


def padded(size: int) -> int:
    """`size` rounded up to whole `Lanes`, in either precision."""
    return size + -size % (LANE_BYTES // 4)


def aligned_empty(n_rows: int, n_columns: int, precision: type[np.floating[Any]]) -> Reals:
    """An uninitialised matrix whose padded rows each start on a cache line."""
    size = n_rows * padded(n_columns) * np.dtype(precision).itemsize
    spare = np.empty(size + _CACHE_LINE, np.uint8)
    skip = -spare.ctypes.data % _CACHE_LINE
    return spare[skip : skip + size].view(precision).reshape(n_rows, padded(n_columns))
