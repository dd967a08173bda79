"""The compile policy: `kernel` for entry points, `helper` for the functions they call.

Both compile lazily, without fast-math and without Numba's reference counting. Compiled code can
therefore not allocate, and passing or slicing an array costs nothing. `lowering` has two more rules.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import types
from numba.extending import lower_builtin, type_callable

from fastlearn_kernels.disk_cache import DiskCache
from fastlearn_kernels.pipeline import CompactCompiler, KernelCompiler, compile_for_inlining
from fastlearn_kernels.references import passed_type, passed_value

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` for calls from Python. It releases the GIL and is cached on disk."""
    return _compiled(function, KernelCompiler)


def compact_kernel(function: Function) -> Function:
    """Like `kernel`, for many short loops. Not unrolled, they compile sooner and run faster."""
    return _compiled(function, CompactCompiler)


def _compiled(function: Function, pipeline: type) -> Function:
    dispatcher = numba.njit(
        nogil=True, error_model="numpy", no_cfunc_wrapper=True, pipeline_class=pipeline, _nrt=False
    )(function)
    dispatcher._cache = DiskCache(function)
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Make `function` callable from kernels and other helpers, into which it is inlined.

    A `functools.singledispatch` function is resolved at compile time, on the `NamedTuple` class of
    its first argument.
    """

    @functools.cache
    def compiled(argument_types: tuple[Any, ...]) -> Any:
        implementation = function
        if hasattr(function, "dispatch"):
            implementation = function.dispatch(argument_types[0].referent.instance_class)
        return compile_for_inlining(implementation, argument_types)

    @type_callable(function)
    def typing(_context: Any) -> Any:
        @functools.wraps(function, updated=())
        def return_type(*argument_types: Any) -> Any:
            return compiled(tuple(map(passed_type, argument_types))).signature.return_type

        return return_type

    @lower_builtin(function, types.VarArg(types.Any))
    def lowering(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = compiled(tuple(map(passed_type, signature.args)))
        arguments = [
            passed_value(builder, *argument)
            for argument in zip(arguments, signature.args, strict=True)
        ]
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, result.signature, arguments)

    return function
