"""Budget memory, and refuse work that cannot fit before any of it is allocated."""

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


def cache_budget(memory_limit: int | None) -> int:
    """Return the bytes that a study's shared caches may take: by default, half the free memory."""
    return available_memory() // 2 if memory_limit is None else memory_limit
