"""Classes that are normal distributions, or mixtures of them."""

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import Covariance

from fastlearn.sources._base import LabelSource, check_amount, check_count
from fastlearn_kernels.arrays import Array, Floats, Ints


class _Components(NamedTuple):
    means: Floats  # [component, feature]
    covariances: list[Covariance]
    shares: Floats  # [component]
    classes: Array
    owners: Ints  # [component]: a position among the classes


class _Normals(LabelSource):
    @abstractmethod
    def _describe(self) -> _Components: ...

    @cached_property
    def _components(self) -> _Components:
        return self._describe()

    def __getstate__(self) -> dict[str, Any]:
        # Only the parameters, so that a pickle neither changes with use nor names SciPy's classes.
        return {name: value for name, value in vars(self).items() if name != "_components"}

    @property
    def classes(self) -> Array:
        """The labels, sorted."""
        return self._components.classes.copy()

    @property
    def _width(self) -> int:
        return int(self._components.means.shape[1])

    def _draw(self, n: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        means, covariances, shares, _, owners = self._components
        chosen = rng.choice(len(shares), n, p=shares)
        X = rng.standard_normal((n, self._width))
        for component, covariance in enumerate(covariances):
            rows = chosen == component
            X[rows] = means[component] + covariance.colorize(X[rows])
        return X, owners[chosen]

    def _log_joint(self, X: Floats) -> Floats:
        means, covariances, shares, classes, owners = self._components
        log_joint = np.full((len(X), len(classes)), -np.inf)
        for mean, covariance, share, owner in zip(means, covariances, shares, owners, strict=True):
            squares = (covariance.whiten(X - mean) ** 2).sum(axis=1)
            log_density = np.log(share) - (squares + covariance.log_pdet) / 2
            log_joint[:, owner] = np.logaddexp(log_joint[:, owner], log_density)
        return log_joint


@dataclass(frozen=True)
class GaussianMixture(_Normals):
    """Normal components, each of which belongs to a class.

    The default is two classes in the plane, two standard deviations apart. Its Bayes error is 15.9%.

    Parameters
    ----------
    means : array-like of shape (n_components, n_features), default=((-1, 0), (1, 0))
        The centres.
    covariances : float or array-like, default=1.0
        One variance for all; or for each component a variance, a variance for each feature, or a
        matrix. So the shape is (), (n_components,), (n_components, n_features) or
        (n_components, n_features, n_features).
    weights : array-like of shape (n_components,), default=None
        The components' relative frequencies; by default equal.
    labels : array-like of shape (n_components,), default=None
        The class of each component; by default 0, 1, 2 and so on. Several may share one.
    label_noise : float, default=0.0
        The probability that a label is replaced by one of the other classes.

    Attributes
    ----------
    classes : ndarray
        The distinct labels, sorted.

    Examples
    --------
    >>> from fastlearn.sources import GaussianMixture
    >>> corners = [[-1, -1], [1, 1], [-1, 1], [1, -1]]
    >>> xor = GaussianMixture(corners, 0.5, labels=["same", "same", "mixed", "mixed"])
    >>> xor.class_probabilities([[0, 0], [1, 1]]).round(2)
    array([[0.5 , 0.5 ],
           [0.04, 0.96]])
    """

    means: Any = ((-1.0, 0.0), (1.0, 0.0))
    covariances: Any = 1.0
    _: KW_ONLY
    weights: Any = None
    labels: Any = None
    label_noise: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._describe()
        # As tuples they cannot change, they compare, and their repr is never abridged.
        for name in ("means", "covariances", "weights", "labels"):
            object.__setattr__(self, name, _as_tuples(np.asarray(getattr(self, name)).tolist()))

    def _describe(self) -> _Components:
        return _mixture(self.means, self.covariances, self.weights, self.labels)


@dataclass(frozen=True, kw_only=True)
class Twonorm(_Normals):
    """Breiman's two normal classes of unit covariance, whose best boundary is an oblique plane.

    Their means are (a, ..., a) and (−a, ..., −a), with a = 2 / √n_features. The Bayes error is 2.3%.

    Parameters
    ----------
    n_features : int, default=20
    label_noise : float, default=0.0
        The probability that a label is replaced by the other class.

    Attributes
    ----------
    classes : ndarray
        0 and 1.
    """

    n_features: int = 20
    label_noise: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count(self.n_features, "n_features", 1)

    def _describe(self) -> _Components:
        return _mixture(np.outer([2, -2], _diagonal(self.n_features)), 1.0)


@dataclass(frozen=True, kw_only=True)
class Ringnorm(_Normals):
    """Breiman's normal class inside a wider one, whose best boundary is a sphere.

    Class 0 has mean 0 and variance 4. Class 1 has mean (a, ..., a) and variance 1.

    Parameters
    ----------
    n_features : int, default=20
    separation : float, default=1.0
        The distance between the means, so a = separation / √n_features. Both 1 and 2 are in use; in
        20 dimensions their Bayes errors are 1.5% and 1.2%.
    label_noise : float, default=0.0
        The probability that a label is replaced by the other class.

    Attributes
    ----------
    classes : ndarray
        0 and 1.
    """

    n_features: int = 20
    separation: float = 1.0
    label_noise: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count(self.n_features, "n_features", 1)
        check_amount(self.separation, "separation")

    def _describe(self) -> _Components:
        return _mixture(np.outer([0, self.separation], _diagonal(self.n_features)), [4.0, 1.0])


def _diagonal(n_features: int) -> Floats:
    return np.full(n_features, n_features**-0.5)


def _mixture(means: Any, covariances: Any, weights: Any = None, labels: Any = None) -> _Components:
    means = _as_finite(means, "means")
    if means.ndim != 2 or means.size == 0:
        raise ValueError(f"means must have a row for each component, got shape {means.shape}.")
    n_components = len(means)
    weights = np.ones(n_components) if weights is None else _as_finite(weights, "weights")
    labels = np.arange(n_components) if labels is None else np.asarray(labels)
    for name, values in (("weights", weights), ("labels", labels)):
        if values.shape != (n_components,):
            raise ValueError(
                f"{name} must have a value for each of the {n_components} components, "
                f"got shape {values.shape}."
            )
    if (weights <= 0).any():
        raise ValueError("weights must be positive.")
    classes, owners = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError("The components must belong to at least two classes.")
    factored = _factor(_as_finite(covariances, "covariances"), *means.shape)
    return _Components(means, factored, weights / weights.sum(), classes, owners)


def _factor(covariances: Floats, n_components: int, n_features: int) -> list[Covariance]:
    full = (n_components, n_features, n_features)
    if covariances.shape != full[: covariances.ndim]:
        raise ValueError(
            f"covariances must be a number, or have shape {full[:1]}, {full[:2]} or {full}; "
            f"got {covariances.shape}."
        )
    if covariances.ndim < 3:
        if (covariances <= 0).any():
            raise ValueError("covariances must be positive.")
        variances = np.broadcast_to(covariances.T, (n_features, n_components)).T
        return [Covariance.from_diagonal(each) for each in variances]
    asymmetry = np.abs(covariances - covariances.mT).max(axis=(1, 2))
    if (asymmetry > 1e-8 * np.abs(covariances).max(axis=(1, 2))).any():
        raise ValueError("Each matrix in covariances must be symmetric.")
    try:
        return [Covariance.from_cholesky(each) for each in np.linalg.cholesky(covariances)]
    except np.linalg.LinAlgError:
        raise ValueError("Each matrix in covariances must be positive definite.") from None


def _as_finite(values: Any, name: str) -> Floats:
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a rectangular array of numbers.") from None
    if not np.isfinite(array).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    return array


def _as_tuples(values: Any) -> Any:
    return tuple(map(_as_tuples, values)) if isinstance(values, list) else values
