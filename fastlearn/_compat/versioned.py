"""The version number in the pickle of everything that is fitted."""

from typing import Any

# Raise this when any class changes what it pickles, and let that class's `__setstate__` upgrade the
# older states.
STATE_VERSION = 1


class Versioned:
    """A mixin that writes the version into a pickle, and refuses one from a newer fastlearn."""

    def __getstate__(self) -> dict[str, Any]:
        state: Any = super().__getstate__()
        return {**state, "_state_version": STATE_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        restore = getattr(super(), "__setstate__", vars(self).update)
        restore(without_version(state))


def without_version(state: dict[str, Any]) -> dict[str, Any]:
    """Return the rest of a pickled state, if this fastlearn can read it."""
    rest = dict(state)
    if rest.pop("_state_version", 1) > STATE_VERSION:
        raise ValueError("This object was pickled by a newer fastlearn. Upgrade to load it.")
    return rest
