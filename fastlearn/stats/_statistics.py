"""Recognise the statistics that have kernels."""

import functools
import numbers
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastlearn._data.seeds import stream_key
from fastlearn.stats._evaluator import Evaluator, Slices
from fastlearn.stats._moments import Moments
from fastlearn.stats._quantiles import Quantiles
from fastlearn.stats._resampling import Resampling
from fastlearn.stats._samples import as_finite_numbers
from fastlearn_kernels.arrays import Array, Floats

_NAMES: dict[str, Callable[..., Any]] = {
    "mean": np.mean,
    "var": np.var,
    "variance": np.var,
    "std": np.std,
    "median": np.median,
    "quantile": np.quantile,
    "corr": np.corrcoef,
    "correlation": np.corrcoef,
}


class BuiltIn(NamedTuple):
    """A statistic that has kernels."""

    name: str
    levels: Floats | None = None  # of a quantile
    ddof: float = 0

    def evaluator(
        self, samples: Sequence[Array], designs: Sequence[Resampling], seed: int
    ) -> Evaluator:
        if self.name == "correlation" and (len(samples), len(designs)) != (2, 1):
            raise ValueError("The correlation needs `data=(x, y)` and `paired=True`.")
        if self.name != "correlation" and len(samples) > 1:
            raise ValueError(
                f"The {self.name} takes one sample, but `data` has {len(samples)}. For several, "
                "write a function that takes them all."
            )
        resampling, key, shape = designs[0], stream_key(seed, "counts"), samples[0].shape[:-1]
        if self.ddof >= resampling.n_rows:
            raise ValueError(f"ddof={self.ddof} needs more than {resampling.n_rows} observations.")
        samples = [resampling.arrange(as_finite_numbers(each, self.name)) for each in samples]

        def of_slice(index: tuple[int, ...]) -> Evaluator:
            columns = [each[index] for each in samples]
            if self.levels is None:
                return Moments(self.name, columns, resampling, key, self.ddof)
            return Quantiles(self.levels, columns[0], resampling, key, is_alone=not shape)

        return Slices(list(map(of_slice, np.ndindex(shape))), shape) if shape else of_slice(())


def as_function(statistic: Any, q: Any) -> Callable[..., Any]:
    """Return the function that a name stands for, with `q` bound to it."""
    function = _NAMES.get(statistic.lower()) if isinstance(statistic, str) else statistic
    if not callable(function):
        error = ValueError if isinstance(statistic, str) else TypeError
        raise error(f"`statistic` must be callable or one of {list(_NAMES)}, got {statistic!r}.")
    takes_q = function is np.quantile or function is np.percentile
    if takes_q and q is None:
        raise ValueError("A quantile needs its level, such as `q=0.9`.")
    if q is not None and not takes_q:
        raise ValueError("`q` is only for 'quantile', `np.quantile` and `np.percentile`.")
    return functools.partial(function, q=q) if takes_q else function


def recognise(function: Any) -> BuiltIn | None:
    """Return the statistic that a NumPy function, or a `functools.partial` of one, computes."""
    options: dict[str, Any] = {}
    if type(function) is functools.partial and not function.args:
        function, options = function.func, function.keywords
    if function is np.quantile or function is np.percentile:
        if options.keys() - {"method"} == {"q"} and options.get("method", "linear") == "linear":
            return BuiltIn("quantile", _levels(options["q"], 1 if function is np.quantile else 100))
    elif function is np.var or function is np.std:
        ddof = options.get("ddof", 0)
        if options.keys() <= {"ddof"} and isinstance(ddof, numbers.Real):
            name = "variance" if function is np.var else "standard deviation"
            return BuiltIn(name, ddof=float(ddof))
    elif not options:
        plain = [
            (np.mean, BuiltIn("mean")),
            (np.median, BuiltIn("median", np.array(0.5))),
            (np.corrcoef, BuiltIn("correlation")),
        ]
        return next((built_in for known, built_in in plain if function is known), None)
    return None


def _levels(q: Any, whole: int) -> Floats:
    levels = np.asarray(q)
    is_numeric = levels.dtype.kind in "iuf" and levels.size
    if not (is_numeric and ((levels >= 0) & (levels <= whole)).all()):
        raise ValueError(
            f"`q` must be a number, or an array of numbers, from 0 to {whole}; got {q!r}."
        )
    return np.asarray(levels.astype(np.float64) / whole)
