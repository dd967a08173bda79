"""Pass `NamedTuple`s to helpers by reference.

Numba passes a tuple as all of its scalars, seven for each array in it. For a workspace of twenty
arrays, writing and then optimising away that code is a large part of compile time.
"""

from typing import Any

from numba.core import cgutils, types
from numba.core.typing import templates
from numba.extending import lower_getattr_generic, models, register_model


class Reference(types.Type):
    """Numba's type for a pointer to a `NamedTuple`, whose fields are read as attributes."""

    def __init__(self, referent: Any) -> None:
        self.referent = referent
        super().__init__(f"&{referent}")

    @property
    def key(self) -> Any:
        return self.referent


register_model(Reference)(models.OpaqueModel)


def passed_type(argument_type: Any) -> Any:
    """Return the type as which a helper receives an argument."""
    if isinstance(argument_type, types.BaseNamedTuple):
        return Reference(argument_type)
    return argument_type


def passed_value(builder: Any, value: Any, argument_type: Any) -> Any:
    if isinstance(argument_type, types.BaseNamedTuple):
        return builder.bitcast(cgutils.alloca_once_value(builder, value), cgutils.voidptr_t)
    return value


@templates.infer_getattr
class _FieldTyping(templates.AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        referent = reference.referent
        return (
            passed_type(referent[referent.fields.index(name)]) if name in referent.fields else None
        )


@lower_getattr_generic(Reference)
def _field(context: Any, builder: Any, reference: Reference, pointer: Any, name: str) -> Any:
    referent = reference.referent
    position = referent.fields.index(name)
    whole = builder.bitcast(pointer, context.get_value_type(referent).as_pointer())
    field = cgutils.gep_inbounds(builder, whole, 0, position)
    if isinstance(referent[position], types.BaseNamedTuple):
        return builder.bitcast(field, cgutils.voidptr_t)
    return builder.load(field)
