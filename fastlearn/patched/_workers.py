"""Carry the patch into the worker processes of joblib and of multiprocessing."""

import functools
import multiprocessing.spawn
from collections.abc import Callable
from typing import Any

import joblib.executor
import joblib.externals.loky.backend.spawn

from fastlearn._parallel.processes import forget_idle_processes

# A worker that is not forked starts by unpickling what its module's `get_preparation_data` gave.
_PREPARERS: dict[Any, Any] = {
    module: module.get_preparation_data
    for module in (multiprocessing.spawn, joblib.externals.loky.backend.spawn)
}


class _CallOnLoad:
    def __init__(self, function: Callable[[], None]) -> None:
        self._function = function

    def __reduce__(self) -> Any:
        return self._function, ()


def start_workers_with(function: Callable[[], None] | None) -> None:
    """Make each new worker call the function before anything else, and reuse no earlier worker."""
    for module, prepare in _PREPARERS.items():
        module.get_preparation_data = (
            prepare if function is None else functools.partial(_prepare, prepare, function)
        )
    joblib.executor._executor_args = {}  # joblib keeps its workers only while these stay the same
    forget_idle_processes()


def _prepare(prepare: Any, function: Callable[[], None], *args: Any, **kwargs: Any) -> Any:
    return prepare(*args, **kwargs) | {"fastlearn": _CallOnLoad(function)}
