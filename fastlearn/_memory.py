"""Refuse work that cannot fit in memory, before any of it is allocated."""

import psutil

# Asking the system costs more than allocating this much.
_SMALL_BYTES = 2**26


def available_memory() -> int:
    return int(psutil.virtual_memory().available)


def require_memory(n_bytes: int, what: str) -> None:
    if n_bytes > _SMALL_BYTES and n_bytes > (available := available_memory()):
        raise MemoryError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB, and {available / 1e9:,.1f} GB is available."
        )
