"""Keep BLAS on one thread, since its rounding depends on how many it uses."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from typing import Any

from threadpoolctl import ThreadpoolController


@functools.cache
def _libraries() -> Any:
    return ThreadpoolController().select(user_api="blas")


class _SharedLimit:
    """The limit is the whole process's, so the first thread in sets it and the last one lifts it."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock, self._n_holders = threading.Lock(), 0

    @contextlib.contextmanager
    def hold(self) -> Iterator[None]:
        with self._lock:
            if self._n_holders == 0:
                self._limit = _libraries().limit(limits=1)
            self._n_holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._n_holders -= 1
                if self._n_holders == 0:
                    self._limit.restore_original_limits()


_shared = _SharedLimit()
one_blas_thread = _shared.hold
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_shared.reset)
