"""`bootstrap`: check the options, run the resamples, and summarise them."""

import inspect
import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fastlearn._compat.warnings import warn
from fastlearn._data.seeds import as_seed
from fastlearn._parallel.memory import require_memory
from fastlearn._parallel.threads import Workers, blocks
from fastlearn.stats import _intervals
from fastlearn.stats._callables import Function
from fastlearn.stats._evaluator import Evaluator
from fastlearn.stats._resampling import Resampling, read_designs
from fastlearn.stats._result import BootstrapResult, ConfidenceInterval
from fastlearn.stats._samples import precision_of, read_samples
from fastlearn.stats._statistics import as_function, recognise
from fastlearn_kernels.arrays import Floats

_METHODS = ("percentile", "basic", "bca", "studentized", "studentised")
_ALTERNATIVES = ("two-sided", "less", "greater")


def bootstrap(
    data: Any,
    statistic: str | Callable[..., Any],
    *,
    n_resamples: int = 9999,
    batch: int | None = None,
    vectorized: bool | None = None,
    paired: bool = False,
    axis: int = 0,
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
    method: str = "BCa",
    bootstrap_result: Any = None,
    rng: Any = None,
    random_state: Any = None,
    q: Any = None,
    groups: Any = None,
    strata: Any = None,
    n_jobs: int | None = None,
) -> BootstrapResult:
    """Estimate a statistic's bias, variance and confidence interval by resampling.

    A faster `scipy.stats.bootstrap`.

    Parameters
    ----------
    data : array-like, or tuple or list of array-likes
        One sample, or several.
    statistic : str or callable
        "mean", "var", "std", "median", "quantile" and "correlation" run in kernels. So do their
        NumPy functions, alone or in a `functools.partial` with `ddof` or `q`. Any other function
        takes one array for each sample and returns a number or an array. If it is compiled with
        `numba.njit`, it runs on threads.
    n_resamples : int, default=9999
    batch : int, default=None
        How many resamples a function's batch holds. By default, about a megabyte of them. Kernels
        store no resamples. The result does not depend on it.
    vectorized : bool, default=None
        Whether the function takes `axis`, and so a whole batch. By default its signature decides.
    paired : bool, default=False
        Draw the same rows from every sample.
    axis : int, default=0
        The axis of the observations.
    confidence_level : float, default=0.95
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        "less" gives only an upper bound, and "greater" only a lower one.
    method : {"BCa", "percentile", "basic", "studentized"}, default="BCa"
    bootstrap_result : BootstrapResult, default=None
        An earlier result for the same data and statistic, to which the resamples are added.
    rng, random_state : int, Generator or RandomState, default=None
        Two names for the seed. Give at most one.
    q : float or array-like, default=None
        The level of "quantile", `np.quantile` or `np.percentile`.
    groups : array-like, default=None
        A label for each observation. Whole groups are drawn.
    strata : array-like, default=None
        A label for each observation. Each stratum is resampled by itself, and keeps its number of
        observations or groups. For unpaired samples, `groups` and `strata` are tuples with an array,
        or None, for each.
    n_jobs : int, default=None
        The number of threads. None means every core. The result does not depend on it.

    Returns
    -------
    BootstrapResult

    Warns
    -----
    scipy.stats.DegenerateDataWarning
        If the interval is undefined. Its ends are then NaN.

    Examples
    --------
    >>> result = bootstrap([2, 4, 4, 5, 7, 9, 11, 14], "mean", rng=0)
    >>> print(result.estimate, round(result.standard_error, 1))
    7.0 1.3
    """
    method = _choice(method, "method", _METHODS).replace("studentised", "studentized")
    alternative = _choice(alternative, "alternative", _ALTERNATIVES)
    n_resamples = _whole(n_resamples, 0, "`n_resamples` must be a non-negative integer.")
    if batch is not None:
        batch = _whole(batch, 1, "`batch` must be a positive integer or None.")
    if vectorized not in (True, False, None):
        raise ValueError("`vectorized` must be `True`, `False`, or `None`.")
    if paired not in (True, False):
        raise ValueError("`paired` must be `True` or `False`.")
    if not 0 <= float(confidence_level) <= 1:
        raise ValueError(f"`confidence_level` must be between 0 and 1, got {confidence_level!r}.")
    tail = (1 - float(confidence_level)) / (2 if alternative == "two-sided" else 1)
    function, seed = as_function(statistic, q), _seed(rng, random_state)
    samples = read_samples(data, _whole(axis, -np.inf, "`axis` must be an integer."), paired)
    lengths = [each.shape[-1] for each in samples]
    designs = read_designs(lengths[:1] if paired else lengths, groups, strata)

    with Workers(n_jobs) as workers:
        evaluator: Evaluator
        if built_in := recognise(function):
            evaluator = built_in.evaluator(samples, designs, seed)
        else:
            vectorized = _takes_axis(function) if vectorized is None else vectorized
            evaluator = Function(
                function,
                samples,
                designs,
                seed,
                vectorized=vectorized,
                batch=batch,
                workers=workers,
            )
        earlier = _earlier(bootstrap_result, evaluator.estimate.shape, method == "studentized")
        distribution, *errors = _extend(earlier, evaluator, n_resamples, workers)
        ends = _interval(
            method, tail, evaluator, designs, distribution, errors, precision_of(samples)
        )
    return _summarise(evaluator.estimate, distribution, errors, ends, method, alternative)


def _choice(value: Any, name: str, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        relation = "in" if name == "method" else "one of"
        raise ValueError(f"`{name}` must be {relation} {choices}, got {value!r}.")
    return value.lower()


def _whole(value: Any, least: float, message: str) -> int:
    if not (
        isinstance(value, numbers.Real) and float(value).is_integer() and float(value) >= least
    ):
        raise ValueError(message)
    return int(float(value))


def _seed(rng: Any, random_state: Any) -> int:
    if rng is not None and random_state is not None:
        raise TypeError("Give `rng` or `random_state`, not both.")
    source = random_state if rng is None else rng
    is_known = source is None or isinstance(source, numbers.Integral | np.random.RandomState)
    return as_seed(source if is_known else np.random.default_rng(source))


def _takes_axis(function: Callable[..., Any]) -> bool:
    try:
        return "axis" in inspect.signature(function).parameters
    except ValueError:  # some built-in functions have no signature
        return False


def _earlier(result: Any, shape: tuple[int, ...], with_errors: bool) -> list[Floats]:
    """Return the distribution so far and, if they are needed, its resamples' errors."""
    if result is None:
        return [np.empty((*shape, 0))] * (1 + with_errors)
    if not hasattr(result, "bootstrap_distribution"):
        raise ValueError("`bootstrap_result` must have attribute `bootstrap_distribution'.")
    distribution = np.asarray(result.bootstrap_distribution, np.float64)
    if distribution.ndim == 0 or distribution.shape[:-1] != shape:
        raise ValueError(
            f"`bootstrap_result` has a distribution of shape {distribution.shape}, which does not "
            f"suit a statistic of shape {shape}."
        )
    if not with_errors:
        return [distribution]
    if getattr(result, "_errors", None) is None or result._errors.shape != distribution.shape:
        raise ValueError("A studentized interval can extend only a studentized `bootstrap_result`.")
    return [distribution, result._errors]


def _extend(
    earlier: list[Floats], evaluator: Evaluator, n_resamples: int, workers: Workers
) -> list[Floats]:
    # The new resamples are numbered on from the old, so the same seed does not repeat them.
    n_earlier = earlier[0].shape[-1]
    if n_earlier + n_resamples == 0:
        raise ValueError(
            "Either `bootstrap_result.bootstrap_distribution.size` or `n_resamples` must be positive."
        )
    require_memory(32 * evaluator.estimate.size * n_resamples, "The bootstrap distribution")

    def run(part: slice) -> Sequence[Floats]:
        resamples = slice(n_earlier + part.start, n_earlier + part.stop)
        if len(earlier) == 2:
            return evaluator.resample_with_errors(resamples)
        return [evaluator.resample(resamples)]

    parts = blocks(n_resamples, evaluator.batch_size)
    batches = (workers if evaluator.is_threaded and len(parts) > 1 else Workers(1)).stream(
        run, parts
    )
    return [np.concatenate(pieces, axis=-1) for pieces in zip(earlier, *batches, strict=True)]


def _interval(
    method: str,
    tail: float,
    evaluator: Evaluator,
    designs: Sequence[Resampling],
    distribution: Floats,
    errors: Sequence[Floats],
    precision: float,
) -> Floats:
    estimate = evaluator.estimate
    jackknives = evaluator.jackknife() if method == "bca" else []
    error = evaluator.error() if errors else estimate
    with np.errstate(all="ignore"):
        if method == "bca":
            acceleration = _intervals.acceleration(jackknives, [each.strata for each in designs])
            return _intervals.bca(distribution, tail, estimate, acceleration, precision)
        if method == "studentized":
            return _intervals.studentized(distribution, tail, estimate, errors[0], error, precision)
        if method == "basic":
            return _intervals.basic(distribution, tail, estimate)
        return _intervals.percentile(distribution, tail)


def _summarise(
    estimate: Floats,
    distribution: Floats,
    errors: Sequence[Floats],
    ends: Floats,
    method: str,
    alternative: str,
) -> BootstrapResult:
    if alternative == "less":
        ends[..., 0] = -np.inf
    elif alternative == "greater":
        ends[..., 1] = np.inf
    if np.isnan(ends).any():
        _warn_undefined(distribution, method)
    with np.errstate(all="ignore"):
        standard_error = _intervals.deviation(distribution)[()]
        return BootstrapResult(
            confidence_interval=ConfidenceInterval(ends[..., 0][()], ends[..., 1][()]),
            bootstrap_distribution=distribution,
            standard_error=standard_error,
            estimate=estimate[()],
            bias=(distribution - estimate[..., None]).mean(axis=-1),
            variance=standard_error**2,
            _errors=errors[0] if errors else None,
        )


def _warn_undefined(distribution: Floats, method: str) -> None:
    from scipy.stats import DegenerateDataWarning

    n_undefined = np.isnan(distribution).reshape(-1, distribution.shape[-1]).any(axis=0).sum()
    cause = (
        f"the statistic is NaN in {n_undefined} of {distribution.shape[-1]} resamples."
        if n_undefined
        else "the distribution is degenerate. Try method='percentile'."
    )
    name = "BCa" if method == "bca" else method
    message = f"The {name} confidence interval cannot be calculated: {cause}"
    warn(message, DegenerateDataWarning)
