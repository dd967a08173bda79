"""The tuned back end: Numba with a shorter pipeline, leaner LLVM code and a disk cache of our own.

Every module of this package relies on Numba's internals. `lowering` also relies on two rules that
all kernels keep.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import types
from numba.extending import lower_builtin, type_callable

from fastlearn_kernels.compiler.tuned.disk_cache import DiskCache
from fastlearn_kernels.compiler.tuned.lowering import mark_access
from fastlearn_kernels.compiler.tuned.pipeline import (
    CompactCompiler,
    KernelCompiler,
    compile_for_inlining,
)
from fastlearn_kernels.compiler.tuned.references import passed_type, passed_value

__all__ = ["compact_kernel", "helper", "kernel", "mark_access"]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    return _compiled(function, KernelCompiler)


def compact_kernel(function: Function) -> Function:
    """Short loops compile sooner and run faster when they are not unrolled."""
    return _compiled(function, CompactCompiler)


def _compiled(function: Function, pipeline: type) -> Function:
    dispatcher = numba.njit(
        nogil=True, error_model="numpy", no_cfunc_wrapper=True, pipeline_class=pipeline, _nrt=False
    )(function)
    dispatcher._cache = DiskCache(function)
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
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
