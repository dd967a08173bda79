"""Stand-ins: twins that may take their namesakes' places in a program that knows nothing of them.

A stand-in's instances are twins, which fall back to scikit-learn. In every other use the class must
serve as its namesake did: as a base class, in `isinstance`, and in the loading of a pickle.
"""

import abc
import functools
import inspect
from collections.abc import Callable
from typing import Any

from fastlearn._compat.twins import all_twins
from fastlearn.patched._fallback import falling_back

# The namesake of each.
STAND_INS: dict[type, type] = {}


class _StandInType(abc.ABCMeta):
    def __new__(
        cls, name: str, bases: tuple[type, ...], members: dict[str, Any], **more: Any
    ) -> Any:
        """Derive a program's subclass from the namesake, whose private methods it may override."""
        if any(base in STAND_INS for base in bases):
            bases = tuple(STAND_INS.get(base, base) for base in bases)
            return abc.ABCMeta(name, bases, members, **more)
        return super().__new__(cls, name, bases, members, **more)

    def __subclasscheck__(cls, other: type) -> bool:
        return issubclass(other, STAND_INS[cls]) if cls in STAND_INS else cls in other.__mro__

    def __instancecheck__(cls, value: Any) -> bool:
        return cls.__subclasscheck__(type(value))


class _Method:
    """A twin's method. Called on the class, as in `SVC.fit(self, X, y)`, it suits any `self`."""

    def __init__(self, name: str, method: Any, twin: type, namesake: type) -> None:
        @functools.wraps(getattr(twin, name))
        def call(estimator: Any, /, *args: Any, **kwargs: Any) -> Any:
            if isinstance(estimator, twin):
                return method.__get__(estimator, type(estimator))(*args, **kwargs)
            return getattr(namesake, name)(estimator, *args, **kwargs)

        self._method, self._call = method, call

    def __get__(self, estimator: Any, owner: Any = None) -> Any:
        return self._call if estimator is None else self._method.__get__(estimator, owner)


def _restoring(twin: Any, namesake: Any) -> Callable[[Any, dict[str, Any]], None]:
    """scikit-learn's own pickles of naive Bayes name the public module, so they find a stand-in."""

    def __setstate__(estimator: Any, state: dict[str, Any]) -> None:
        owner = twin
        if "_sklearn_version" in state:
            estimator.__class__, estimator.__dict__, owner = namesake, {}, namesake
        owner.__setstate__(estimator, state)

    return __setstate__


def _make_stand_in(twin: type, namesake: type) -> type:
    members = {"__module__": "fastlearn.patched", "__doc__": twin.__doc__}
    # Asked about a subclass, an abstract class such as the twin asks each of its direct subclasses.
    # This one keeps that question from the stand-in, which would claim scikit-learn's estimators.
    base = _StandInType(f"_{twin.__name__}", (twin,), dict(members))
    public = (name for name in dir(namesake) if not name.startswith(("_", "set_")))
    methods: dict[str, Any] = {"__setstate__": _restoring(twin, namesake)}
    for name in ("__init__", *public):
        if inspect.isfunction(getattr(twin, name, None)):
            method = inspect.getattr_static(twin, name)
            method = falling_back(method) if name in ("fit", "partial_fit") else method
            methods[name] = _Method(name, method, twin, namesake)
    # A subclass has no fast path unless it declares one.
    declared = {name: each for name, each in vars(twin).items() if name == "replicate_capabilities"}
    stand_in: type = _StandInType(twin.__name__, (base,), members | methods | declared)
    return stand_in


STAND_INS.update({_make_stand_in(*pair): pair[1] for pair in all_twins().items()})
