"""The stock back end: `numba.njit` and `numba.extending`, with no hook into Numba's internals.

Numba's disk cache has two faults that would give wrong results. It watches only the kernel's own
file, so it misses a change in a helper elsewhere. And two processes that compile different
signatures at once can leave its index pointing at each other's code. Both are avoided by compiling
each signature as a function of its own. Numba names its files after the function, so that name holds
a hash of the signature, the processor and the source of all kernels.
"""

import contextlib
import functools
import threading
from collections.abc import Callable, Hashable
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import binding
from numba.extending import overload

from fastlearn_kernels.compiler.cache_keys import BUILD, hash_variant

Function = TypeVar("Function", bound=Callable[..., Any])

# `_nrt=False` turns reference counting off, as the documentation of `register_jitable` shows.
_OPTIONS = {"error_model": "numpy", "_nrt": False}
# Threads that need the same new signature wait for one compilation.
_COMPILING = threading.Lock()


class Kernel:
    """A function that is compiled for the types of its arguments when it first meets them."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self.py_func = function
        # By signature, like the attribute of this name on a function of `numba.njit`.
        self.overloads: dict[tuple[Any, ...], Any] = {}
        self._by_key: dict[Hashable, Any] = {}

    def __call__(self, *arguments: Any) -> Any:
        key = _type_key(arguments)
        compiled = self._by_key.get(key)
        if compiled is None:
            signature = tuple(map(numba.typeof, arguments))
            with _COMPILING:
                if signature not in self.overloads:
                    self.overloads[signature] = _compile(self.py_func, signature)
            compiled = self._by_key[key] = self.overloads[signature]
        return compiled(*arguments)

    def __reduce__(self) -> str:
        """Pickle by name, as a plain function does."""
        return self.py_func.__qualname__


def _type_key(value: Any) -> Hashable:
    """Return a key that determines the value's Numba type, and is much quicker to find."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    if isinstance(value, tuple):
        return type(value), *map(_type_key, value)
    return cast(Hashable, numba.typeof(value))


def _processor() -> tuple[Any, ...]:
    """Describe what the code is compiled for. Different machines may share one cache folder."""
    host = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    return *host, numba.config.CPU_NAME, numba.config.CPU_FEATURES


def _compile(function: Any, signature: tuple[Any, ...]) -> Any:
    if numba.config.DISABLE_JIT:
        raise RuntimeError(
            "fastlearn cannot run with NUMBA_DISABLE_JIT set. Its kernels use vector instructions "
            "that exist only in compiled code. Unset the variable, or set it to 0."
        )
    renamed = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    renamed.__qualname__ = f"{function.__name__}_{hash_variant(BUILD, _processor(), signature)}"
    njit = functools.partial(numba.njit, nogil=True, **_OPTIONS)
    # Numba has no error type for a damaged file, or for a folder that cannot be written.
    with contextlib.suppress(Exception):
        return njit([signature], cache=True)(renamed)
    with contextlib.suppress(Exception):
        njit(cache=True)(renamed).recompile()  # This empties the function's cache.
        return njit([signature], cache=True)(renamed)
    # An error in the kernel itself is raised here.
    return njit([signature])(renamed)


def kernel(function: Function) -> Function:
    return cast(Function, Kernel(function))


def compact_kernel(function: Function) -> Function:
    """Numba has no option that leaves the loops of one function rolled."""
    return kernel(function)


def helper(function: Function) -> Function:
    @overload(function, jit_options={**_OPTIONS, "forceinline": True}, strict=False)
    def choose_implementation(*argument_types: Any) -> Any:
        if hasattr(function, "dispatch"):
            return function.dispatch(argument_types[0].instance_class)
        return function

    return function


def mark_access(instruction: Any, kind: str) -> Any:
    """Leave a load or a store as it is: this back end assumes that any arrays may overlap."""
    return instruction
