"""Budget memory, and refuse work that cannot fit before any of it is allocated."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import psutil

# Asking the system costs more than allocating this much.
_SMALL_BYTES = 2**26
_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# By the controller's name, which is empty in cgroup v2: the file of a group's limit, and the entry
# of its memory.stat that counts what cannot be dropped as a cache.
_CONTROLLERS = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}


def available_memory() -> int:
    """Return the free memory of the machine, or of a container or batch job if that has less."""
    machine = psutil.virtual_memory()
    available = int(machine.available)
    for group, limit_file, entry in _memory_groups():
        # A group without a limit has no such file, or "max" or a huge number in it.
        with contextlib.suppress(OSError, ValueError):
            if (limit := int((group / limit_file).read_text())) < machine.total:
                used = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                available = min(available, max(limit - int(used.get(entry, 0)), 0))
    return available


def _memory_groups() -> Iterator[tuple[Path, str, str]]:
    """Yield the process's control group and each one above it, since the limit of any of them binds."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else []:
        _, controller, path = line.split(":", 2)
        if controller in _CONTROLLERS:
            own = Path(path.lstrip("/"))
            for group in (own, *own.parents):
                yield _CGROUPS / controller / group, *_CONTROLLERS[controller]


def require_memory(n_bytes: int, what: str) -> None:
    if n_bytes > _SMALL_BYTES and n_bytes > (available := available_memory()):
        raise MemoryError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB, and {available / 1e9:,.1f} GB is available."
        )


def cache_budget(memory_limit: int | None) -> int:
    """Return the bytes that a study's shared caches may take: by default, half the free memory."""
    return available_memory() // 2 if memory_limit is None else memory_limit
