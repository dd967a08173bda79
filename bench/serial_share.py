"""Measure the share of a call's processor time that more cores could not shorten. It needs Linux.

After every few milliseconds of processor time, the system sends SIGPROF to the thread that is
running. A compiled handler counts the sample as serial if that thread holds the GIL or is *alone*.
A thread is alone while it holds one of fastlearn's locks. So is the calling thread, except while it
does its part of some work that it shares with the others.
"""

import contextlib
import ctypes
import signal
import sys
import threading
from typing import NamedTuple
from unittest import mock

import numba

from fastlearn._parallel.threads import Workers

# Calls through this handle keep the GIL, so marking a thread does not hand it to another.
_c = ctypes.PyDLL(None)
_Lock, _share = threading.Lock, Workers.share


class Samples(NamedTuple):
    parallel: int
    holding_the_gil: int
    alone: int  # without the GIL

    @property
    def serial_share(self):
        return 1 - self.parallel / sum(self)


def _declare(name, result, *arguments):
    function = _c[name]
    function.restype, function.argtypes = result, arguments
    return function


def sample(call):
    """Return the samples of all threads during `call()`."""
    key = ctypes.c_uint()
    _c.pthread_key_create(ctypes.byref(key), None)
    key = key.value
    is_alone = _declare("pthread_getspecific", ctypes.c_size_t, ctypes.c_uint)
    set_alone = _declare("pthread_setspecific", ctypes.c_int, ctypes.c_uint, ctypes.c_size_t)
    holds_gil = _declare("PyGILState_Check", ctypes.c_int)
    # A semaphore is the one counter that a signal handler may raise safely.
    count = _declare("sem_post", ctypes.c_int, ctypes.c_size_t)
    counters = [(ctypes.c_int64 * 8)() for _ in Samples._fields]
    for counter in counters:
        _c.sem_init(counter, 0, 0)
    parallel, with_gil, alone = map(ctypes.addressof, counters)

    @numba.cfunc("void(intc)")
    def handler(_):
        count(with_gil if holds_gil() else alone if is_alone(key) else parallel)

    class MarkingLock:
        def __init__(self):
            self._lock = _Lock()

        def __enter__(self):
            self._lock.acquire()
            set_alone(key, is_alone(key) + 1)

        def __exit__(self, *_):
            set_alone(key, is_alone(key) - 1)
            self._lock.release()

    def new_lock():
        is_ours = sys._getframe(1).f_globals["__name__"].startswith("fastlearn.")
        return MarkingLock() if is_ours else _Lock()

    def share(workers, task, items):
        before = is_alone(key)
        set_alone(key, 0 if min(workers.n_threads, len(items)) > 1 else before)
        try:
            return _share(workers, task, items)
        finally:
            set_alone(key, before)

    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch("threading.Lock", new_lock))
        stack.enter_context(mock.patch.object(Workers, "share", share))
        stack.callback(signal.signal, signal.SIGPROF, signal.SIG_IGN)
        stack.callback(signal.setitimer, signal.ITIMER_PROF, 0)
        _c.signal(signal.SIGPROF, ctypes.c_void_p(handler.address))
        set_alone(key, 1)
        signal.setitimer(signal.ITIMER_PROF, 0.001, 0.001)
        call()
    return Samples(*map(_value_of, counters))


def _value_of(semaphore):
    value = ctypes.c_int()
    _c.sem_getvalue(semaphore, ctypes.byref(value))
    return value.value
