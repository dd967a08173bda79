"""Worker processes, for other libraries' estimators.

Those may hold the GIL, or draw from one global generator, as libsvm and liblinear do. Only processes
make them both parallel and repeatable.
"""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import joblib
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

from fastlearn._threads import serial

Item = TypeVar("Item")
Result = TypeVar("Result")

# Work that would take less than this in all is over before worker processes have started.
_PROCESS_SECONDS = 4.0


def stream_in_processes(
    task: Callable[[Item], Result], items: Sequence[Item], n_processes: int
) -> Iterator[Result]:
    """Yield the results in order. The first tasks run here, and show whether processes will pay."""
    n_done = 0
    with threadpool_limits(1):
        for n_done, item in enumerate(items, start=1):
            start = time.perf_counter()
            with _no_nesting():
                result = task(item)
            seconds_left = (time.perf_counter() - start) * (len(items) - n_done)
            yield result
            # The first task may include imports and compilation.
            if n_processes > 1 and n_done > 1 and seconds_left > _PROCESS_SECONDS:
                break
    if n_done < len(items):
        parallel = Parallel(n_processes, backend="loky", return_as="generator")
        yield from parallel(delayed(run_alone)(task, item) for item in items[n_done:])


def run_alone(task: Callable[[Item], Result], item: Item) -> Result:
    """Run a task on one thread, whatever libraries it calls."""
    with threadpool_limits(1), _no_nesting():
        return task(item)


@contextlib.contextmanager
def _no_nesting() -> Iterator[None]:
    with serial(), joblib.parallel_config(backend="sequential"):
        yield
