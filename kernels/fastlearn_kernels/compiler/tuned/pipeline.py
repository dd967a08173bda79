"""Numba's compiler, less the steps that kernels do not need. They take half of its time."""

import gc
from collections.abc import Callable
from typing import Any

from llvmlite import binding
from numba.core import codegen, compiler, config, registry, typed_passes, untyped_passes
from numba.core.compiler_machinery import PassManager, register_pass

from fastlearn_kernels.compiler.tuned.lowering import Lowering


class _RememberedTyping:
    """Numba's typing context, which otherwise tries every overload of `+` at every `+`."""

    def __init__(self) -> None:
        self._signatures: dict[Any, Any] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(registry.cpu_target.typing_context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        key = function, tuple(arguments), tuple(dict(keywords).items())
        if key not in self._signatures:
            resolve = registry.cpu_target.typing_context.resolve_function_type
            self._signatures[key] = resolve(function, arguments, keywords)
        return self._signatures[key]


_TYPING = _RememberedTyping()


@register_pass(mutates_CFG=True, analysis_only=False)
class _LoweringPass(typed_passes.BaseNativeLowering):
    _name = "fastlearn_lowering"
    lowering_class = Lowering


class _Pipeline(compiler.CompilerBase):
    """The few passes that plain loops need: no closures, exceptions or array expressions."""

    def define_pipelines(self) -> list[Any]:
        self.state.typingctx = _TYPING
        manager = PassManager("kernel")
        for each in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            *([untyped_passes.ReconstructSSA] if self.state.flags.enable_ssa else []),
            typed_passes.NopythonTypeInference,
            typed_passes.PreLowerStripPhis,
            typed_passes.IRLegalization,
            _LoweringPass,
            typed_passes.NoPythonBackend,
        ):
            manager.add_pass(each)
        manager.finalize()
        return [manager]


class KernelCompiler(_Pipeline):
    unrolls = True

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        library.enable_object_caching()
        library.unrolls, self.state.library = self.unrolls, library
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


class CompactCompiler(KernelCompiler):
    unrolls = False


class _KernelLibrary(codegen.JITCodeLibrary):
    """LLVM code that is optimised once. Numba's other passes serve its reference counting."""

    unrolls: bool

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        options = binding.create_pipeline_tuning_options(min(config.OPT, 3 if self.unrolls else 2))
        options.loop_vectorization, options.slp_vectorization = True, False
        options.loop_unrolling = options.loop_interleaving = self.unrolls
        builder = binding.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _LinkOnlyLibrary(_KernelLibrary):
    """LLVM code that is only ever linked into its callers.

    Numba optimises every jitted function and emits its machine code, then does both again in each
    caller up the chain. Here both are left to the kernel at the top.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def compile_for_inlining(function: Callable[..., Any], argument_types: tuple[Any, ...]) -> Any:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.forceinline = True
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
        pipeline_class=_Pipeline,
    )
