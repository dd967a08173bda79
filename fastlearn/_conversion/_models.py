"""Convert a whole model, wherever in it our estimators are."""

import importlib
import io
import pickle
import types
from typing import Any

from sklearn.utils.validation import check_is_fitted

from fastlearn._compat.twins import is_ours, namesake_of
from fastlearn._conversion._learners import convert


def to_sklearn(estimator: Any, *, approximate: bool = False) -> Any:
    """Return a copy of a fitted model in which each fastlearn estimator is scikit-learn's own.

    It predicts the same, and its pickle opens where fastlearn is not installed.

    Parameters
    ----------
    estimator : fitted estimator
        One of ours, or a Pipeline, ensemble, search or other estimator that holds some. It is not
        changed.
    approximate : bool, default=False
        Accept a tree that splits between values which are equal as float32, and a `CategoricalNB`
        that would raise an error on the unseen categories that it now skips.

    Returns
    -------
    estimator

    Raises
    ------
    ValueError
        If scikit-learn cannot express some part. The message says which, and why.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from fastlearn import to_sklearn
    >>> from fastlearn.svm import SVC
    >>> model = to_sklearn(make_pipeline(StandardScaler(), SVC()).fit([[0], [1]], ["no", "yes"]))
    >>> type(model[-1]).__module__.partition(".")[0], model.predict([[0.9]]).item()
    ('sklearn', 'yes')
    """
    check_is_fitted(estimator)
    return converted_copy(estimator, approximate)


to_sklearn.__module__ = "fastlearn"  # where users import it from
__test__ = {"to_sklearn": to_sklearn}  # doctest would now take it for another module's


def converted_copy(value: Any, approximate: bool) -> Any:
    """Copy anything by pickling it, which reaches all that the copy's own pickle would hold."""
    file = io.BytesIO()
    writer = _ConvertingPickler(file, approximate)
    writer.dump(value)
    file.seek(0)
    return _Unpickler(file, writer.code).load()


class _ConvertingPickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, approximate: bool) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._approximate = approximate
        self.code: list[Any] = []

    def persistent_id(self, value: Any) -> int | None:
        """Hand classes and functions over as they are, since a lambda or a local one has no pickle."""
        if not isinstance(value, type | types.FunctionType):
            return None
        self.code.append(_their_code(value))
        return len(self.code) - 1

    def reducer_override(self, value: Any) -> Any:
        if not is_ours(value):
            return NotImplemented
        theirs = convert(value, self._approximate)
        return object.__new__, (type(theirs),), theirs.__getstate__()


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, code: list[Any]) -> None:
        super().__init__(file)
        self._code = code

    def persistent_load(self, position: int) -> Any:
        return self._code[position]


def _their_code(code: Any) -> Any:
    """Return scikit-learn's class or function for one of ours, such as a kernel. Others stay."""
    module = str(code.__module__)
    if not module.startswith("fastlearn."):
        return code
    if isinstance(code, type) and (namesake := namesake_of(code)):
        return namesake
    if module == "fastlearn.metrics.pairwise":
        return getattr(importlib.import_module("sklearn.metrics.pairwise"), code.__name__)
    raise ValueError(f"scikit-learn has nothing that can express {module}.{code.__name__}.")
