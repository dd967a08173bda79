"""The compile policy: `kernel` for entry points, `helper` for the functions they call.

Both compile lazily, without fast-math and without Numba's reference counting. Compiled code can
therefore not allocate, and passing or slicing an array costs nothing.
"""

import functools
import gc
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import codegen, compiler, registry, types
from numba.extending import lower_builtin, type_callable

from fastlearn_kernels.disk_cache import DiskCache
from fastlearn_kernels.references import passed_type, passed_value

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` for calls from Python. It releases the GIL and is cached on disk."""
    dispatcher = numba.njit(
        nogil=True, error_model="numpy", no_cfunc_wrapper=True, pipeline_class=_Compiler, _nrt=False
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
        return _compile_for_inlining(implementation, argument_types)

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


class _Compiler(compiler.Compiler):
    """Numba's compiler, less the overheads that take a third of its time on a large kernel."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_enabled:
                gc.enable()

    # CPython maps and unmaps memory whenever its call stack crosses a 16 KiB chunk, which the
    # compiler's recursion does all the time. One large frame makes it take one large chunk.
    compile_extra.__code__ = compile_extra.__code__.replace(co_stacksize=2**17)


class _KernelLibrary(codegen.JITCodeLibrary):
    """LLVM code that is optimised once. Numba's other passes serve its reference counting."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _LinkOnlyLibrary(_KernelLibrary):
    """LLVM code that is only ever linked into its callers.

    Numba optimises every jitted function and emits its machine code, then does both again in each
    caller up the chain. Here both are left to the kernel at the top.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _compile_for_inlining(function: Callable[..., Any], argument_types: tuple[Any, ...]) -> Any:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.forceinline = flags.no_rewrites = True
    flags.nrt = False
    flags.error_model = "numpy"
    target = registry.cpu_target
    library = _LinkOnlyLibrary(target.target_context.codegen(), function.__qualname__)
    return compiler.compile_extra(
        target.typing_context,
        target.target_context,
        function,
        argument_types,
        return_type=None,
        flags=flags,
        locals={},
        library=library,
    )
