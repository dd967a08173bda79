"""Worker processes, for other libraries' estimators.

Those may hold the GIL, or draw from one global generator, as libsvm and liblinear do. Only processes
make them both parallel and repeatable.
"""

import concurrent.futures
import contextlib
import functools
import mmap
import multiprocessing
import os
import pickle
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar

import cloudpickle
import joblib
import sklearn
from joblib.externals import loky
from threadpoolctl import ThreadpoolController

from fastlearn._parallel.threads import serial, stop_if_abandoned

Result = TypeVar("Result")

# A fit that reads no cell costs about as much as reading this many.
_OVERHEAD_CELLS = 2**12
# Fits of this many cells in all take about two seconds, which is what starting processes takes.
_PROCESS_CELLS = 2**23
# An estimator that iterates or cross-validates is taken to read its cells this many times.
_ITERATIONS = 10
_IDLE_SECONDS = 300
_ALIGNMENT = 64

# Processes are slow to start, so one set is kept, by their number, for the next call.
_idle: list[tuple[int, Any]] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def count_passes(estimator: Any) -> int:
    """Return how many simple fits one fit is worth, as far as the estimator's parameters declare."""
    n_members = n_iterations = 1
    for path, value in estimator.get_params(deep=True).items():
        name = path.rpartition("__")[2]
        if name == "n_estimators":
            n_members *= value or _ITERATIONS
        elif name in ("cv", "epochs") or (name == "max_iter" and value != -1):
            n_iterations = _ITERATIONS
    return n_members * n_iterations


def processes_pay(n_jobs: int | None, n_passes: int, n_cells: int) -> bool:
    """Say whether to fit in processes: if the user asks for some, or if the work is large enough."""
    if multiprocessing.current_process().daemon:  # it may have no children
        return False
    return n_jobs is not None or n_passes * (n_cells + _OVERHEAD_CELLS) >= _PROCESS_CELLS


@contextlib.contextmanager
def on_one_thread() -> Iterator[None]:
    """Keep whatever libraries are called on the calling thread."""
    with (
        _thread_pools(len(sys.modules)).limit(limits=1),
        serial(),
        joblib.parallel_config(backend="sequential"),
    ):
        yield


@functools.lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> Any:
    """The search is slow, and only an import can change what it finds."""
    return ThreadpoolController()


class Processes:
    """Worker processes for one `with` block. They start at the first call, and an error kills them."""

    def __init__(self, n_processes: int) -> None:
        self._n_processes = n_processes
        self._pool: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if self._pool is None:
            return
        if error is None and not _idle:
            _idle.append((self._n_processes, self._pool))
        else:
            self._pool.shutdown(kill_workers=True)
        self._folder.cleanup()

    def remote(self, function: Callable[..., Result]) -> Callable[..., Result]:
        """Return a stand-in that runs the function in a process, and waits. Threads may call it.

        What the function holds is written to a file once, and the processes map its arrays from there.
        """
        if self._pool is None:
            self._folder = tempfile.TemporaryDirectory(
                prefix="fastlearn-", ignore_cleanup_errors=True
            )
            self._pool = self._take_pool()
        stored = _store((function, sklearn.get_config()), self._folder.name)

        def call(*arguments: Any) -> Result:
            future = self._pool.submit(_call, stored, arguments)
            while not concurrent.futures.wait([future], timeout=0.1).done:
                stop_if_abandoned()
            result: Result
            result, caught = future.result()
            for message, category, file, line in caught:
                warnings.warn_explicit(message, category, file, line, registry=shown)
            return result

        shown: dict[Any, Any] = {}
        return call

    def _take_pool(self) -> Any:
        with contextlib.suppress(IndexError):
            n_processes, pool = _idle.pop()
            if n_processes == self._n_processes:
                return pool
            pool.shutdown(wait=False)
        return loky.ProcessPoolExecutor(self._n_processes, timeout=_IDLE_SECONDS)


# A file, and the start and end of a pickle and of each of its arrays there.
_Stored = tuple[str, tuple[tuple[int, int], ...]]


def _store(value: Any, folder: str) -> _Stored:
    arrays: list[pickle.PickleBuffer] = []
    pickled, spans = cloudpickle.dumps(value, 5, arrays.append), []
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
        for part in [pickled, *(each.raw() for each in arrays)]:
            file.write(bytes(-file.tell() % _ALIGNMENT))
            spans.append((file.tell(), file.tell() + file.write(part)))
    return file.name, tuple(spans)


@functools.lru_cache(maxsize=2)
def _load(stored: _Stored) -> Any:
    path, spans = stored
    with open(path, "rb") as file:
        mapped = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    pickled, *arrays = (mapped[start:stop] for start, stop in spans)
    return pickle.loads(pickled, buffers=arrays)


def _call(stored: _Stored, arguments: tuple[Any, ...]) -> tuple[Any, list[tuple[Any, ...]]]:
    """Run in a worker. Its warnings go back to the caller, whose filters then apply."""
    function, config = _load(stored)
    with (
        sklearn.config_context(**config),
        on_one_thread(),
        warnings.catch_warnings(record=True, action="default") as caught,
    ):
        result = function(*arguments)
    return result, [
        (str(each.message), each.category, each.filename, each.lineno) for each in caught
    ]
