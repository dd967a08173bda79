"""Put the stand-ins in scikit-learn's public modules, and take them out again."""

import contextlib
import copyreg
import functools
import importlib
import pkgutil
from collections.abc import Iterable, Iterator
from typing import Any

from fastlearn.patched._log import set_verbose
from fastlearn.patched._stand_ins import STAND_INS
from fastlearn.patched._workers import start_workers_with

# These import estimators that have twins, for their own use. Imported first, they keep the originals.
_USERS = ("cluster", "compose", "feature_selection", "inspection", "manifold", "semi_supervised")

_in_place: list[type] = []


def patch_sklearn(names: str | Iterable[str] | None = None, *, verbose: bool = False) -> None:
    """Make scikit-learn's modules give fastlearn's estimators, here and in worker processes.

    Call it before importing them: a name that is already imported stays scikit-learn's. A fit that
    fastlearn refuses runs on scikit-learn. A second call replaces the first.

    Parameters
    ----------
    names : str or list of str, default=None
        The estimators to replace, such as "SVC". By default, all that have a twin.
    verbose : bool, default=False
        Say on standard error which estimators ran on fastlearn, and why the others did not.

    Examples
    --------
    >>> import fastlearn
    >>> fastlearn.patch_sklearn()
    >>> from sklearn.svm import SVC
    >>> isinstance(SVC(), fastlearn.svm.SVC)
    True
    >>> fastlearn.unpatch_sklearn()
    """
    by_name = {stand_in.__name__: stand_in for stand_in in STAND_INS}
    wanted = [names] if isinstance(names, str) else list(by_name if names is None else names)
    if unknown := [name for name in wanted if name not in by_name]:
        raise ValueError(f"There is no twin of {unknown[0]!r}. Choose from {sorted(by_name)}.")
    for package in _USERS:
        importlib.import_module(f"sklearn.{package}")
    _put_in_place([by_name[name] for name in wanted])
    set_verbose(verbose)
    start_workers_with(functools.partial(patch_sklearn, wanted, verbose=verbose))


def unpatch_sklearn() -> None:
    """Undo `patch_sklearn`. Names that were imported meanwhile, and their estimators, stay ours."""
    if _in_place:
        start_workers_with(None)
    _put_in_place([])
    set_verbose(False)


patch_sklearn.__module__ = unpatch_sklearn.__module__ = "fastlearn"  # where users import them from
__test__ = {"patch_sklearn": patch_sklearn}  # doctest would now take it for another module's


@contextlib.contextmanager
def suspended() -> Iterator[None]:
    """Show scikit-learn's own classes for a while."""
    before = _in_place.copy()
    _put_in_place([])
    try:
        yield
    finally:
        _put_in_place(before)


def _put_in_place(stand_ins: list[type]) -> None:
    for stand_in in {*_in_place, *stand_ins}:
        namesake, is_shown = STAND_INS[stand_in], stand_in in stand_ins
        package = ".".join(namesake.__module__.split(".")[:2])
        shown = stand_in if is_shown else namesake
        setattr(importlib.import_module(package), namesake.__name__, shown)
        # pickle refuses a class that is not what its module holds under its name.
        if is_shown and namesake.__module__ == package:
            copyreg.pickle(namesake, _reduce_hidden)
        else:
            copyreg.dispatch_table.pop(namesake, None)
    _in_place[:] = stand_ins


def _reduce_hidden(estimator: Any) -> Any:
    return _ByName(type(estimator)), (), estimator.__getstate__()


class _ByName:
    """A class, in a form that is pickled as its name and nothing else."""

    def __init__(self, learner: type) -> None:
        self._learner = learner

    def __call__(self) -> Any:
        return self._learner()

    def __reduce__(self) -> Any:
        return pkgutil.resolve_name, (f"{self._learner.__module__}:{self._learner.__name__}",)
