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
    """The limit may be the whole process's, so only the last thread out lifts it."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock, self._holders = threading.Lock(), list[int]()  # a thread for each hold
        self._limit: Any = None

    @contextlib.contextmanager
    def hold(self) -> Iterator[None]:
        thread = threading.get_ident()
        with self._lock:
            if thread not in self._holders:
                self._lower()
            self._holders.append(thread)
        try:
            yield
        finally:
            with self._lock:
                self._holders.remove(thread)
                if not self._holders and self._limit is not None:
                    with self._limit:  # leaving it restores the earlier numbers
                        self._limit = None

    def _lower(self) -> None:
        """Every thread looks, because some libraries keep a limit for each."""
        libraries = _libraries()
        if any(each.num_threads != 1 for each in libraries.lib_controllers):
            limit = libraries.limit(limits=1)
            self._limit = self._limit or limit
            # threadpoolctl ignores other threads until the one that set a limit leaves a `with`.
            with libraries.limit(limits=None):
                pass


_shared = _SharedLimit()
one_blas_thread = _shared.hold
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_shared.reset)
