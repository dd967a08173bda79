"""Budget memory, and refuse work that cannot fit before any of it is allocated."""

import contextlib
from pathlib import Path

import psutil

# Asking the system costs more than allocating this much.
_SMALL_BYTES = 2**26
_CGROUP = Path("/sys/fs/cgroup")


def available_memory() -> int:
    """Return the free memory of the machine, or of the container if that has less."""
    available = int(psutil.virtual_memory().available)
    # Only Linux has these files, and without a limit the first holds "max".
    with contextlib.suppress(OSError, ValueError):
        limit = int((_CGROUP / "memory.max").read_text())
        used = dict(line.split() for line in (_CGROUP / "memory.stat").read_text().splitlines())
        available = min(available, limit - int(used["anon"]))
    return available


def require_memory(n_bytes: int, what: str) -> None:
    if n_bytes > _SMALL_BYTES and n_bytes > (available := available_memory()):
        raise MemoryError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB, and {available / 1e9:,.1f} GB is available."
        )


def cache_budget(memory_limit: int | None) -> int:
    """Return the bytes that a study's shared caches may take: by default, half the free memory."""
    return available_memory() // 2 if memory_limit is None else memory_limit
