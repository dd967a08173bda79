"""The `--scheduler` flag."""

import contextlib
import logging
from collections.abc import Iterator
from typing import Any

from fastlearn.cli._failures import tell

_CONNECT_SECONDS = 5


@contextlib.contextmanager
def connect(address: str | None) -> Iterator[Any]:
    """Yield a client of the scheduler at `address`, or None for a local study."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("--scheduler needs Dask: pip install 'fastlearn[dask]'.") from None
    # Dask logs a traceback for each failure that it also raises.
    logger = logging.getLogger("distributed")
    level = logger.level
    with contextlib.ExitStack() as stack:
        stack.callback(logger.setLevel, level)
        logger.setLevel(logging.CRITICAL + 1)
        try:
            client = stack.enter_context(Client(address, timeout=_CONNECT_SECONDS))
        except (OSError, ValueError) as error:
            raise ValueError(f"Cannot reach --scheduler {address}: {error}") from error
        if not client.nthreads():
            tell(f"--scheduler {address} has no worker yet. To start one: dask worker {address}")
        yield client
