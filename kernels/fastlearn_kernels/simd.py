"""Short vectors for kernels, as generic LLVM vectors that compile for any CPU.

Vectors support `+ - * /`, `>> << & |`, the ordering comparisons and `vector[lane]`. A scalar on
either side of an operator is broadcast. A comparison gives a mask for `where` and `bitmask`.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from fastlearn_kernels.arrays import LINE_BYTES
from fastlearn_kernels.compiler import mark_access

Vector: TypeAlias = Any


def _processor_features() -> str:
    try:
        return str(binding.get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM cannot tell on every system
        return ""


# How many float64 fill a register. Only what changes no bit of a result may depend on it.
REGISTER_LANES = 8 if "+avx512f" in _processor_features() else 4

_INT32 = ir.IntType(32)


class VectorType(types.Type):
    """Numba's type for `lanes` values of one scalar type."""

    def __init__(self, scalar: Any, lanes: int) -> None:
        self.scalar = scalar
        self.lanes = lanes
        super().__init__(f"{scalar}x{lanes}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        scalar = manager.lookup(vector.scalar).get_value_type()
        super().__init__(manager, vector, ir.VectorType(scalar, vector.lanes))


def _broadcast(context: Any, builder: Any, value: Any, source: Any, target: VectorType) -> Any:
    if isinstance(source, VectorType):
        return value
    undefined = ir.Constant(context.get_value_type(target), ir.Undefined)
    scalar = context.cast(builder, value, source, target.scalar)
    first = builder.insert_element(undefined, scalar, _INT32(0))
    return builder.shuffle_vector(first, undefined, ir.VectorType(_INT32, target.lanes)(None))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: VectorType) -> Any:
    """Return a pointer to the vector at flat index `arguments[1]` of array `arguments[0]`."""
    array = cgutils.create_struct_proxy(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    if config.BOUNDSCHECK:
        for end in (index, builder.add(index, index.type(vector.lanes - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    element = builder.gep(array.data, [index], inbounds=True)
    return builder.bitcast(element, context.get_value_type(vector).as_pointer())


@intrinsic(prefer_literal=True)
def load(_typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`load(array, index, lanes)`: read `lanes` values at a flat index of a C-ordered array."""
    if array.layout != "C" or not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = VectorType(array.dtype, lanes.literal_value)
    return vector(array, index, lanes), _emit_load


@intrinsic
def load_line(_typing: Any, array: Any, index: Any) -> Any:
    """`load_line(array, index)`: like `load`, for as many values as fill a cache line."""
    vector = VectorType(array.dtype, LINE_BYTES * 8 // array.dtype.bitwidth)
    return (vector(array, index), _emit_load) if array.layout == "C" else None


def _emit_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = _address(context, builder, signature, arguments, signature.return_type)
    vector = builder.load(address, align=1)
    return mark_access(vector, str(vector.type.element))


@intrinsic
def store(_typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """`store(array, index, vector)`: write a vector at a flat index of a C-ordered array."""
    element = getattr(array.dtype, "name", "").removeprefix("u")  # the sign is not stored
    if array.layout != "C" or not array.mutable or element != vector.scalar.name.removeprefix("u"):
        return None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, vector)
        mark_access(builder.store(arguments[2], address, align=1), str(arguments[2].type.element))

    return types.none(array, index, vector), emit


@intrinsic(prefer_literal=True)
def splat(_typing: Any, value: Any, lanes: Any) -> Any:
    """`splat(value, lanes)`: return a vector with `value` in every lane."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = VectorType(types.unliteral(value), lanes.literal_value)

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _broadcast(context, builder, arguments[0], value, vector)

    return vector(value, lanes), emit


@intrinsic
def vector_of(_typing: Any, like: Any, values: Any) -> Any:
    """`vector_of(like, values)`: return a tuple as a vector, with the dtype of the array `like`."""
    vector = VectorType(like.dtype, len(values))

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        result = ir.Constant(context.get_value_type(vector), ir.Undefined)
        for lane in range(vector.lanes):
            value = builder.extract_value(arguments[1], lane)
            scalar = context.cast(builder, value, values[lane], vector.scalar)
            result = builder.insert_element(result, scalar, _INT32(lane))
        return result

    return vector(like, values), emit


@intrinsic
def twice(_typing: Any, vector: Any) -> Any:
    """`twice(vector)`: return the vector followed by itself."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        order = ir.VectorType(_INT32, 2 * vector.lanes)(2 * list(range(vector.lanes)))
        return builder.shuffle_vector(arguments[0], arguments[0], order)

    return VectorType(vector.scalar, 2 * vector.lanes)(vector), emit


@intrinsic(prefer_literal=True)
def delayed(_typing: Any, previous: Any, vector: Any, by: Any) -> Any:
    """`delayed(previous, vector, by)`: move the lanes up, and let the last of `previous` follow."""
    if not isinstance(by, types.IntegerLiteral):
        return None

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        start = vector.lanes - by.literal_value
        order = ir.VectorType(_INT32, vector.lanes)(list(range(start, start + vector.lanes)))
        return builder.shuffle_vector(arguments[0], arguments[1], order)

    return vector(previous, vector, by), emit


@intrinsic
def greatest(_typing: Any, vector: Any) -> Any:
    """`greatest(vector)`: return its highest lane. The number of lanes is a power of two."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        folded, is_float = arguments[0], isinstance(vector.scalar, types.Float)
        while folded.type.count > 1:
            half = folded.type.count // 2
            orders = (ir.VectorType(_INT32, half)(list(range(at, at + half))) for at in (0, half))
            halves = [builder.shuffle_vector(folded, folded, order) for order in orders]
            folded = _extremum(">")(builder, is_float, *halves)
        return builder.extract_element(folded, _INT32(0))

    return vector.scalar(vector), emit


@intrinsic
def converted(_typing: Any, vector: Any, like: Any) -> Any:
    """`converted(vector, like)`: return floats, or non-negative integers, with the dtype of `like`."""
    result = VectorType(like.dtype, vector.lanes)

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        grows = like.dtype.bitwidth > vector.scalar.bitwidth
        if isinstance(like.dtype, types.Integer):
            resize = builder.zext if grows else builder.trunc
        elif isinstance(vector.scalar, types.Integer):
            resize = builder.sitofp
        else:
            resize = builder.fpext if grows else builder.fptrunc
        return resize(arguments[0], context.get_value_type(result))

    return result(vector, like), emit


@intrinsic
def reinterpreted(_typing: Any, vector: Any) -> Any:
    """`reinterpreted(vector)`: return the bits of floats as integers, or of integers as floats."""
    kind = "int" if isinstance(vector.scalar, types.Float) else "float"
    result = VectorType(getattr(types, f"{kind}{vector.scalar.bitwidth}"), vector.lanes)

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(result))

    return result(vector), emit


@intrinsic
def where(_typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """`where(mask, chosen, otherwise)`: choose lane by lane. One choice may be a scalar."""
    vector = _common_vector(chosen, otherwise)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        choices = _operands(context, builder, signature.args[1:], arguments[1:])
        return builder.select(arguments[0], *choices)

    return None if vector is None else (vector(mask, chosen, otherwise), emit)


@intrinsic
def bitmask(_typing: Any, mask: Any) -> Any:
    """`bitmask(mask)`: return an integer whose bit i is lane i of the mask."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(arguments[0], ir.IntType(mask.lanes)), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def mask_of(_typing: Any, word: Any) -> Any:
    """`mask_of(word)`: return a mask with a lane for each bit of an integer. It undoes `bitmask`."""
    mask = VectorType(types.boolean, word.bitwidth)

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(mask))

    return mask(word), emit


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """`prefetch(array, index)`: start to cache a flat index. It may be out of bounds."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        data = cgutils.create_struct_proxy(array)(context, builder, arguments[0]).data
        element = builder.gep(data, [context.cast(builder, arguments[1], index, types.intp)])
        address = builder.bitcast(element, context.get_value_type(types.voidptr))
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])  # read, keep, data

    return types.none(array, index), emit


def _common_vector(*operands: Any) -> VectorType | None:
    """Return the one vector type among `operands`, if all the others are scalars."""
    others = {each for each in operands if not isinstance(each, types.Number)}
    vector = others.pop() if len(others) == 1 else None
    return vector if isinstance(vector, VectorType) else None


def _operands(context: Any, builder: Any, operand_types: Any, values: Any) -> list[Any]:
    vector = _common_vector(*operand_types)
    assert vector is not None
    return [
        _broadcast(context, builder, value, source, vector)
        for value, source in zip(values, operand_types, strict=True)
    ]


def _llvm_function(name: str, *operands: Any) -> Any:
    """Return the signature and the code of an LLVM intrinsic on float vectors."""
    vector = _common_vector(*operands)
    assert vector is not None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = _operands(context, builder, signature.args, arguments)
        kind = ir.FunctionType(values[0].type, [value.type for value in values])
        full_name = f"llvm.{name}.v{vector.lanes}f{vector.scalar.bitwidth}"
        return builder.call(builder.module.declare_intrinsic(full_name, fnty=kind), values)

    return vector(*operands), emit


@intrinsic
def multiply_add(_typing: Any, one: Any, other: Any, total: Any) -> Any:
    """`multiply_add(one, other, total)`: `one * other + total`, fused where the CPU can."""
    return _llvm_function("fmuladd", one, other, total)


@intrinsic
def absolute(_typing: Any, vector: Any) -> Any:
    return _llvm_function("fabs", vector)


@intrinsic
def rounded(_typing: Any, vector: Any) -> Any:
    return _llvm_function("rint", vector)


@intrinsic
def square_root(_typing: Any, vector: Any) -> Any:
    return _llvm_function("sqrt", vector)


@intrinsic
def raised(_typing: Any, vector: Any, power: Any) -> Any:
    return _llvm_function("pow", vector, power)


def _define(function: Any, emit: Callable[..., Any], *, gives_mask: bool = False) -> None:
    """Teach Numba a lane-wise function of two operands, as `emit(builder, is_float, a, b)`."""

    def result_type(left: Any, right: Any) -> VectorType | None:
        vector = _common_vector(left, right)
        return VectorType(types.boolean, vector.lanes) if vector and gives_mask else vector

    type_callable(function)(lambda _context: result_type)

    @lower_builtin(function, VectorType, VectorType)
    @lower_builtin(function, VectorType, types.Number)
    @lower_builtin(function, types.Number, VectorType)
    def lowering(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = _operands(context, builder, signature.args, arguments)
        return emit(builder, not isinstance(left.type.element, ir.IntType), left, right)


def _arithmetic(for_floats: str, for_integers: str) -> Callable[..., Any]:
    def emit(builder: Any, is_float: bool, left: Any, right: Any) -> Any:
        return getattr(builder, for_floats if is_float else for_integers)(left, right)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, is_float: bool, left: Any, right: Any) -> Any:
        return (builder.fcmp_ordered if is_float else builder.icmp_signed)(symbol, left, right)

    return emit


def _extremum(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, is_float: bool, left: Any, right: Any) -> Any:
        return builder.select(_comparison(symbol)(builder, is_float, left, right), left, right)

    return emit


_define(operator.add, _arithmetic("fadd", "add"))
_define(operator.sub, _arithmetic("fsub", "sub"))
_define(operator.mul, _arithmetic("fmul", "mul"))
_define(operator.truediv, _arithmetic("fdiv", "sdiv"))
_define(operator.lshift, _arithmetic("shl", "shl"))
_define(operator.rshift, _arithmetic("ashr", "ashr"))
_define(operator.and_, _arithmetic("and_", "and_"))
_define(operator.or_, _arithmetic("or_", "or_"))
_define(operator.lt, _comparison("<"), gives_mask=True)
_define(operator.le, _comparison("<="), gives_mask=True)
_define(operator.gt, _comparison(">"), gives_mask=True)
_define(operator.ge, _comparison(">="), gives_mask=True)
_define(min, _extremum("<"))
_define(max, _extremum(">"))


@type_callable(operator.getitem)
def _lane_type(_context: Any) -> Any:
    return lambda vector, lane: vector.scalar if isinstance(vector, VectorType) else None


@lower_builtin(operator.getitem, VectorType, types.Integer)
def _lane(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    return builder.extract_element(*arguments)
