"""How messages name a study's options: as Python's arguments, or as the command's flags."""

import contextlib
import contextvars
from collections.abc import Iterator, Mapping
from typing import Any

_FLAGS = contextvars.ContextVar[Mapping[str, str] | None]("flags", default=None)


def option(name: str, value: Any = None) -> str:
    """Return an option as the user writes it, with its value if one is given."""
    flag = (_FLAGS.get() or {}).get(name)
    if value is None:
        return flag or name
    if flag and isinstance(value, bool):
        return flag if value else flag.replace("--", "--no-")
    return f"{flag} {value}" if flag else f"{name}={value!r}"


@contextlib.contextmanager
def spelled_as(flags: Mapping[str, str]) -> Iterator[None]:
    """Within the block, name these options by their flags."""
    token = _FLAGS.set(flags)
    try:
        yield
    finally:
        _FLAGS.reset(token)
