"""Single machine instructions that Numba has no name for. They assume a little-endian processor, as Numba does.

Those that touch memory honour `NUMBA_BOUNDSCHECK`.
"""

from typing import Any

from llvmlite import ir
from numba import config, types
from numba.extending import intrinsic

_BYTE, _INT, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_PREFETCH = "llvm.prefetch.p0"


def _pointer(context: Any, builder: Any, signature: Any, args: Any, width: int, pointee: Any) -> Any:
    """A pointer to the `width` items from `args[0][args[1]]` on."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    if config.BOUNDSCHECK and width:
        from numba.core.cgutils import do_boundscheck

        for index in (args[1], builder.add(args[1], _WORD(width - 1))):
            do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [args[1]]), pointee.as_pointer())


@intrinsic
def load8(_: Any, data: Any, position: Any) -> Any:
    """The eight bytes from `data[position]` on, as one integer."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, args, 8, _WORD), align=1)

    return types.uint64(data, types.int64), emit


@intrinsic
def store8(_: Any, data: Any, position: Any, value: Any) -> Any:
    """Write an integer over the eight bytes from `data[position]` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _pointer(context, builder, signature, args, 8, _WORD), align=1)

    return types.void(data, types.int64, types.uint64), emit


@intrinsic
def at_least64(_: Any, data: Any, position: Any, byte: Any) -> Any:
    """Bit i says whether `data[position + i] >= byte`, for i up to 63."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(_BYTE, 64)
        block = builder.load(_pointer(context, builder, signature, args, 64, vector), align=1)
        first = builder.insert_element(vector(None), args[2], _INT(0))
        wanted = builder.shuffle_vector(first, first, ir.VectorType(_INT, 64)(None))
        return builder.bitcast(builder.icmp_unsigned(">=", block, wanted), _WORD)

    return types.uint64(data, types.int64, types.uint8), emit


@intrinsic
def add4(_: Any, sums: Any, position: Any, terms: Any, start: Any) -> Any:
    """Add the four 32-bit floats from `terms[start]` on to those from `sums[position]` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.FloatType(), 4)
        target = _pointer(context, builder, signature, args, 4, vector)
        source = _pointer(context, builder, types.void(*signature.args[2:]), args[2:], 4, vector)
        builder.store(builder.fadd(builder.load(target, align=4), builder.load(source, align=4)), target, align=4)

    return types.void(sums, types.int64, terms, types.int64), emit


@intrinsic
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """Start to bring `array.flat[position]` into the cache. Any position is safe."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _pointer(context, builder, signature, args, 0, _BYTE)
        shape = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = builder.module.globals.get(_PREFETCH) or ir.Function(builder.module, shape, _PREFETCH)
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])

    return types.void(array, types.int64), emit


@intrinsic
def either(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """One of two integers, without a branch that the processor would often guess wrong."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), emit


@intrinsic
def bits_of(_: Any, number: Any) -> Any:
    """A float's bit pattern. Numba's own `view` has a function compiled for each pair of types."""
    return types.uint64(types.float64), lambda _, builder, __, args: builder.bitcast(args[0], _WORD)


@intrinsic
def float_of(_: Any, bits: Any) -> Any:
    """The float that has this bit pattern."""
    return types.float64(types.uint64), lambda _, builder, __, args: builder.bitcast(args[0], ir.DoubleType())


@intrinsic
def trailing_zeros(_: Any, value: Any) -> Any:
    """The position of the lowest set bit."""
    return types.int64(types.uint64), lambda _, builder, __, args: builder.cttz(args[0], ir.IntType(1)(0))


@intrinsic
def reverse_bytes(_: Any, value: Any) -> Any:
    """Turn eight loaded bytes into an integer that sorts as they do."""
    return types.uint64(types.uint64), lambda _, builder, __, args: builder.bswap(args[0])


@intrinsic
def mix(_: Any, left: Any, right: Any) -> Any:
    """The two halves of the 128-bit product, exclusive-ored: one step of a hash."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(builder.zext(args[0], wide), builder.zext(args[1], wide))
        return builder.xor(builder.trunc(product, _WORD), builder.trunc(builder.lshr(product, wide(64)), _WORD))

    return types.uint64(types.uint64, types.uint64), emit


@intrinsic
def count_ones(_: Any, value: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])
