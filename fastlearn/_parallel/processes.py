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
import shutil
import signal
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar

import cloudpickle
import joblib
import psutil
import sklearn
from joblib.externals import loky
from joblib.externals.loky.backend import resource_tracker
from threadpoolctl import ThreadpoolController

from fastlearn._compat.warnings import warn
from fastlearn._parallel.threads import serial, stop_if_abandoned

Result = TypeVar("Result")

# A fit that reads no cell costs about as much as reading this many.
_OVERHEAD_CELLS = 2**12
# Fits of this many cells in all take about two seconds, which is what starting processes takes.
_PROCESS_CELLS = 2**23
# An estimator that iterates or cross-validates is taken to read its cells this many times.
_ITERATIONS = 10
_IDLE_SECONDS = 120
_ALIGNMENT = 64

# Processes are slow to start, so one set is kept for the next call, with what `_context` was then.
_idle: list[tuple[list[Any], Any]] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def forget_idle_processes() -> None:
    """End the kept processes, after a change to this one that `_context` cannot see."""
    while _idle:
        _idle.pop()[1].shutdown(wait=False)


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
            _idle.append((self._context, self._pool))
        else:
            self._pool.shutdown(kill_workers=True)
        shutil.rmtree(self._folder, ignore_errors=True)
        resource_tracker.unregister(self._folder, "folder")

    def remote(self, function: Callable[..., Result]) -> Callable[..., Result] | None:
        """Return a stand-in that runs the function in a process, and waits. Threads may call it.

        What the function holds is written to a file once, and the processes map its arrays from there.
        If that cannot be pickled, warn and return None.
        """
        arrays: list[pickle.PickleBuffer] = []
        try:
            pickled = cloudpickle.dumps((function, sklearn.get_config()), 5, arrays.append)
        except (TypeError, pickle.PicklingError) as error:
            warn(f"The fits run one at a time, as they cannot be sent to other processes: {error}.")
            return None
        if self._pool is None:
            self._start()
        stored = _store([pickled, *(each.raw() for each in arrays)], self._folder)
        shown: dict[Any, Any] = {}

        def call(*arguments: Any) -> Result:
            future = self._pool.submit(_call, stored, arguments)
            while not concurrent.futures.wait([future], timeout=0.1).done:
                stop_if_abandoned()
            result: Result
            result, caught = future.result()
            for message, category, file, line in caught:
                warnings.warn_explicit(message, category, file, line, registry=shown)
            return result

        return call

    def _start(self) -> None:
        self._folder, self._context = (
            tempfile.mkdtemp(prefix="fastlearn-"),
            _context(self._n_processes),
        )
        resource_tracker.register(self._folder, "folder")  # which removes it if we are killed
        with contextlib.suppress(IndexError, concurrent.futures.BrokenExecutor):
            context, pool = _idle.pop()
            if context == self._context:
                pool.submit(int).result()  # raises if a process has died since
                self._pool = pool
                return
            pool.shutdown(wait=False)
        self._pool = loky.ProcessPoolExecutor(
            self._n_processes, timeout=_IDLE_SECONDS, initializer=_follow, initargs=(os.getpid(),)
        )


def _context(n_processes: int) -> list[Any]:
    """Return all that kept processes must have in common with this one, or they would run other code.

    A module that is reloaded gets a new spec. Installed libraries are left out, as they load lazily.
    """
    specs = (getattr(each, "__dict__", {}).get("__spec__") for each in list(sys.modules.values()))
    installed = (sys.prefix, sys.base_prefix, os.path.dirname(os.path.dirname(__file__)))
    own = [
        each
        for each in specs
        if each and each.has_location and not each.origin.startswith(installed)
    ]
    return [n_processes, os.getcwd(), dict(os.environ), *sys.path, *own, *map(id, own)]


def _follow(parent: int) -> None:
    """Make a worker end with its parent, however that ends. Ctrl-C is the parent's to deal with."""

    def watch() -> None:
        while os.getppid() == parent and psutil.pid_exists(parent):
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.getppid() == parent:  # a launcher may stand between the two on Windows
        threading.Thread(target=watch, daemon=True).start()


# A file, and the start and end of a pickle and of each of its arrays there.
_Stored = tuple[str, tuple[tuple[int, int], ...]]


def _store(parts: list[Any], folder: str) -> _Stored:
    spans = []
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
        for part in parts:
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
        try:
            result = function(*arguments)
        except Exception as error:
            raise _portable(error) from error.__cause__
    return result, [
        (str(each.message), each.category, each.filename, each.lineno) for each in caught
    ]


def _portable(error: Exception) -> Exception:
    """Return the error or, if it would not survive pickling, one with its words."""
    try:
        pickle.loads(cloudpickle.dumps(error))
    except Exception:
        portable = RuntimeError(f"{type(error).__name__}: {error}")
        portable.__notes__ = getattr(error, "__notes__", [])
        return portable
    return error
