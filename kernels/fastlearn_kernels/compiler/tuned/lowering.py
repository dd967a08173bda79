"""Turn a kernel's commonest statements into as little LLVM code as they need.

Numba's general code for them is slow to write and to optimise, and some of it survives.
Kernels accept two rules in return:

- An index or a slice bound is never negative.
- Arrays of different element types never overlap in one call. LLVM is told so, and can keep a
  record's fields in registers while a loop writes to arrays.
"""

from typing import Any

from llvmlite import ir as llvm
from numba.core import cgutils, config, errors, ir, lowering, types

_INT64 = llvm.IntType(64)
# The members of Numba's array structure.
_SIZE, _ITEM_BYTES, _DATA, _SHAPE, _STRIDES = range(2, 7)


def mark_access(instruction: Any, kind: str) -> Any:
    """Tell LLVM that a load or a store can only touch the memory of others of its kind."""
    module = instruction.module
    node = module.add_metadata([kind, module.add_metadata(["kernels"]), _INT64(0)])
    instruction.set_metadata("tbaa", module.add_metadata([node, node, _INT64(0)]))
    return instruction


class Lowering(lowering.Lower):
    """Falls back to Numba's own code for everything that it does not name."""

    def lower_inst(self, statement: Any) -> None:
        self.debuginfo.mark_location(self.builder, self.loc.line)
        if isinstance(statement, ir.Del):
            return  # there are no reference counts
        if isinstance(statement, ir.SetAttr) and self._is_record(statement.target):
            address, kind = self._field(statement.target, statement.attr)
            self._store(address, kind, statement.value, f".{statement.attr}")
        else:
            super().lower_inst(statement)

    def lower_expr(self, result: Any, expression: Any) -> Any:
        if expression.op == "getattr" and self._is_record(expression.value):
            return self._load(
                *self._field(expression.value, expression.attr), f".{expression.attr}"
            )
        if expression.op == "getiter" and self._is(expression.value, types.RangeType):
            return self._start_range(result, self.loadvar(expression.value.name))
        if expression.op == "iternext" and self._is(expression.value, types.RangeIteratorType):
            return self._advance_range(result, self.loadvar(expression.value.name))
        return super().lower_expr(result, expression)

    def lower_call(self, result: Any, call: Any) -> Any:
        is_len = getattr(self.typeof(call.func.name), "typing_key", None) is len
        if is_len and self._is(call.args[0], types.Array):
            return self.builder.extract_value(self.loadvar(call.args[0].name), [_SHAPE, 0])
        return super().lower_call(result, call)

    def lower_getitem(self, result: Any, expression: Any, array: Any, index: Any, sig: Any) -> Any:
        indices = self._indices(array, index)
        if indices is None:
            return super().lower_getitem(result, expression, array, index, sig)
        address, shape = self._locate(self.loadvar(array.name), indices)
        if shape:
            return self._view(result, self.loadvar(array.name), address, shape)
        return address if isinstance(result, types.Record) else self._load(address, result)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        indices, kind = self._indices(array, index), self.typeof(array.name)
        if indices is not None and not isinstance(kind.dtype, types.Record):
            address, shape = self._locate(self.loadvar(array.name), indices)
            if not shape:
                return self._store(address, kind.dtype, value)
        return super().lower_setitem(array, index, value, signature)

    def _is(self, variable: Any, kind: Any) -> bool:
        return isinstance(self.typeof(variable.name), kind)

    def _is_record(self, variable: Any) -> bool:
        return self._is(variable, types.Record) and bool(self.typeof(variable.name).aligned)

    def _field(self, variable: Any, name: str) -> tuple[Any, Any]:
        record = self.typeof(variable.name)
        kind, offset = record.typeof(name), record.offset(name)
        stored = self.context.get_data_type(kind)
        return cgutils.get_record_member(
            self.builder, self.loadvar(variable.name), offset, stored
        ), kind

    def _load(self, address: Any, kind: Any, field: str = "") -> Any:
        stored = self.builder.load(address)
        mark_access(stored, field or str(stored.type))
        return self.context.data_model_manager[kind].from_data(self.builder, stored)

    def _store(self, address: Any, kind: Any, variable: Any, field: str = "") -> None:
        source = self.typeof(variable.name)
        value = self.context.cast(self.builder, self.loadvar(variable.name), source, kind)
        stored = self.context.data_model_manager[kind].as_data(self.builder, value)
        mark_access(self.builder.store(stored, address), field or str(stored.type))

    def _indices(self, array: Any, index: Any) -> list[Any] | None:
        """Return integers, and perhaps a last slice without a step, into a C-ordered array."""
        array_kind, kind = self.typeof(array.name), self.typeof(index.name)
        kinds = list(kind) if isinstance(kind, types.BaseTuple) else [kind]
        is_slice = isinstance(kinds[-1], types.SliceType) and not kinds[-1].has_step
        if not (
            isinstance(array_kind, types.Array)
            and array_kind.layout == "C"
            and array_kind.aligned
            and all(isinstance(each, types.Integer) for each in kinds[: len(kinds) - is_slice])
        ):
            return None
        if any(isinstance(each, types.IntegerLiteral) and each.literal_value < 0 for each in kinds):
            raise errors.UnsupportedError("A kernel cannot index from the end.", loc=self.loc)
        values = [self.loadvar(index.name)]
        if isinstance(kind, types.BaseTuple):
            values = cgutils.unpack_tuple(self.builder, values[0])
        return [
            self.context.cast(self.builder, value, each, types.intp)
            if isinstance(each, types.Integer)
            else value
            for value, each in zip(values, kinds, strict=True)
        ]

    def _locate(self, array: Any, indices: list[Any]) -> tuple[Any, list[Any]]:
        """Return the address of the first element indexed, and the shape that is left."""
        builder, offset, left = self.builder, None, []
        for axis in range(array.type.elements[_SHAPE].count):
            size = builder.extract_value(array, [_SHAPE, axis])
            if axis >= len(indices):
                index = _INT64(0)
                left.append(size)
            elif indices[axis].type == _INT64:
                index = indices[axis]
                if config.BOUNDSCHECK:
                    cgutils.do_boundscheck(self.context, builder, index, size)
            else:
                stop = self._bound(builder.extract_value(indices[axis], 1), size)
                index = self._bound(builder.extract_value(indices[axis], 0), stop)
                left.append(builder.sub(stop, index, flags=["nsw"]))
            if offset is not None:
                index = builder.add(builder.mul(offset, size, flags=["nsw"]), index, flags=["nsw"])
            offset = index
        return builder.gep(builder.extract_value(array, _DATA), [offset], inbounds=True), left

    def _bound(self, bound: Any, most: Any) -> Any:
        bound = self.builder.select(self.builder.icmp_signed("<", bound, most), bound, most)
        if config.BOUNDSCHECK:
            cgutils.do_boundscheck(
                self.context, self.builder, bound, self.builder.add(most, _INT64(1))
            )
        return bound

    def _view(self, kind: Any, array: Any, address: Any, shape: list[Any]) -> Any:
        builder, size = self.builder, _INT64(1)
        view = builder.insert_value(self.context.get_constant_null(kind), address, _DATA)
        item_bytes = _INT64(self.context.get_abi_sizeof(address.type.pointee))
        for axis in reversed(range(len(shape))):
            view = builder.insert_value(view, shape[axis], [_SHAPE, axis])
            view = builder.insert_value(view, builder.mul(size, item_bytes), [_STRIDES, axis])
            size = builder.mul(size, shape[axis])
        return builder.insert_value(
            builder.insert_value(view, size, _SIZE), item_bytes, _ITEM_BYTES
        )

    def _start_range(self, kind: Any, bounds: Any) -> Any:
        """Return Numba's iterator of (next, stop, step), without its count of steps."""
        start, stop, step = (self.builder.extract_value(bounds, at) for at in range(3))
        iterator = self.context.get_constant_null(kind)
        for at, member in enumerate([cgutils.alloca_once_value(self.builder, start), stop, step]):
            iterator = self.builder.insert_value(iterator, member, at)
        return iterator

    def _advance_range(self, kind: Any, iterator: Any) -> Any:
        builder = self.builder
        counter, stop, step = (builder.extract_value(iterator, at) for at in range(3))
        value = builder.load(counter)
        builder.store(builder.add(value, step, flags=["nsw"]), counter)
        is_inside = builder.select(
            builder.icmp_signed(">", step, step.type(0)),
            builder.icmp_signed("<", value, stop),
            builder.icmp_signed(">", value, stop),
        )
        pair = builder.insert_value(self.context.get_constant_null(kind), value, 0)
        return builder.insert_value(pair, is_inside, 1)
