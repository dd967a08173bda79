"""Study an estimator over the plane of two features, and draw what its replicates predict."""

import numbers
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from fastlearn._random import as_seed
from fastlearn._targets import as_targets
from fastlearn.study._bias_variance import bias_variance
from fastlearn.study._data import SOURCE_TRAIN_SIZE, is_classification_source
from fastlearn.study._result import Decomposition
from fastlearn_kernels.arrays import Array, Floats

_MARGIN = 0.05
# Of a source: the rows that set the limits of the picture, and those of them that are drawn.
_ROWS_FOR_LIMITS, _ROWS_DRAWN = 2000, 200


def plot_boundaries(
    estimator: Any,
    X: Any = None,
    y: Any = None,
    *,
    source: Any = None,
    train_size: int | None = None,
    n_replicates: int = 100,
    resolution: int = 150,
    max_lines: int = 25,
    sample_weight: Any = None,
    preprocess: Any = None,
    n_jobs: int | None = None,
    progress: bool | str = "auto",
    random_state: Any = None,
    ax: Any = None,
) -> Any:
    """Draw the replicates' decision boundaries on two features, with maps of bias and variance.

    With a source, each replicate is a fresh sample. The truth is known everywhere, so the bias is a
    map, and the optimal boundary is drawn. With data, the replicates are bootstrap samples. The bias
    is then known only at the rows, from the replicates that left each out, and includes the noise.

    The loss is 0/1 for a classifier. For a regressor it is the squared error, and the mean prediction
    is drawn in place of boundaries.

    Parameters
    ----------
    estimator : estimator
        A classifier or a regressor.
    X : array-like or data frame of shape (n, 2)
        Two numeric features. A frame's columns name the axes.
    y : array-like of shape (n,)
        The targets.
    source : source, default=None
        A generator of two features with known truth, in place of X and y.
    train_size : int, default=None
        The rows in a replicate: by default n, or 300 from a source.
    n_replicates : int, default=100
        The number of replicates.
    resolution : int, default=150
        The points along each side of the grid on which they predict.
    max_lines : int, default=25
        The number of replicates whose boundaries are drawn. The maps use all.
    sample_weight, preprocess, n_jobs, progress, random_state
        As in `bias_variance`.
    ax : list of three Axes or empty Figure, default=None
        Where to draw; by default in a new pyplot figure.

    Returns
    -------
    array of three Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import make_moons
    >>> from fastlearn.study import plot_boundaries
    >>> from fastlearn.tree import DecisionTreeClassifier
    >>> X, y = make_moons(200, noise=0.3, random_state=0)
    >>> axes = plot_boundaries(DecisionTreeClassifier(), X, y, random_state=0, ax=Figure())
    >>> axes[1].get_title()
    'bias (includes noise)'
    """
    from fastlearn.plots import plot_plane

    if not isinstance(resolution, numbers.Integral) or resolution < 2:
        raise ValueError(f"resolution must be an integer of at least 2, got {resolution!r}.")
    if (X is None, y is None) != (source is not None,) * 2:
        raise ValueError("Give either X and y, or a source.")
    seed = as_seed(random_state)
    options = {
        "train_size": train_size,
        "n_replicates": n_replicates,
        "sample_weight": sample_weight,
        "preprocess": preprocess,
        "n_jobs": n_jobs,
        "progress": progress,
        "random_state": seed,
    }
    if source is not None:
        is_classification_source(source)  # raises if it is no source at all
        X, y = source.sample(_ROWS_FOR_LIMITS, np.random.default_rng(seed))
    points, targets = _as_points(X), as_targets(y, "y")
    if targets.shape != (len(points),):
        raise ValueError(
            f"y must have one target for each of {len(points)} rows, not {targets.shape}."
        )
    sides = [_side(column, resolution) for column in points.T]
    grid = np.column_stack([each.ravel() for each in np.meshgrid(*sides)])
    if source is None:
        bias, on_grid = _study_data(estimator, X, targets, grid, options)
    else:
        bias, on_grid = _study_source(estimator, _Gridded(source, X, targets, grid), options)
        points, targets = points[:_ROWS_DRAWN], targets[:_ROWS_DRAWN]

    def as_map(values: Any) -> Array:
        values = np.asarray(values)
        return values[..., : len(grid)].reshape(*values.shape[:-1], resolution, resolution)

    optimal = None
    if source is not None and on_grid.classes is not None:
        shares = np.asarray(source.class_probabilities(_like(X, grid)))
        optimal = as_map(on_grid.classes[shares.argmax(axis=1)])
    return plot_plane(
        sides[0],
        sides[1],
        as_map(on_grid.predictions),
        bias=bias if source is None else as_map(bias),
        variance=as_map(on_grid.per_example()["variance"]),
        classes=on_grid.classes,
        points=points,
        targets=targets,
        optimal=optimal,
        feature_names=[str(name) for name in getattr(X, "columns", ["feature 0", "feature 1"])],
        max_lines=max_lines,
        ax=ax,
    )


def _study_data(
    estimator: Any, X: Any, y: Array, grid: Floats, options: dict[str, Any]
) -> tuple[Floats, Decomposition]:
    """Return the bias at each row, and the same replicates' predictions on the grid."""
    by_row = bias_variance(estimator, X, y, sampler="out_of_bag", **options).per_example()
    # The grid has no targets, and neither predictions nor their variance depend on any.
    test = {"X_test": _like(X, grid), "y_test": np.resize(y, len(grid))}
    on_grid = bias_variance(estimator, X, y, **test, keep_predictions=True, **options)
    return by_row["bias"].reindex(range(len(y))).to_numpy(), on_grid


def _study_source(
    estimator: Any, source: "_Gridded", options: dict[str, Any]
) -> tuple[Floats, Decomposition]:
    source.n_test += source.n_test == (options["train_size"] or SOURCE_TRAIN_SIZE)
    on_grid = bias_variance(
        estimator, source=source, test_size=source.n_test, keep_predictions=True, **options
    )
    return on_grid.per_example()["bias"].to_numpy(), on_grid


class _Gridded:
    """A source whose test set is a grid. It knows that set by its size, which no sample may share."""

    def __init__(self, source: Any, X: Any, y: Array, grid: Floats) -> None:
        self._source, self._X, self._y, self._grid, self.n_test = source, X, y, grid, len(grid)
        for name in ("classes", "class_probabilities", "mean", "variance"):
            if hasattr(source, name):
                setattr(self, name, getattr(source, name))

    def sample(self, n: int, rng: np.random.Generator) -> Any:
        if n != self.n_test:
            return self._source.sample(n, rng)
        return _like(self._X, np.resize(self._grid, (n, 2))), np.resize(self._y, n)

    def __repr__(self) -> str:
        return repr(self._source)


def _as_points(X: Any) -> Floats:
    shape = np.shape(X)
    if len(shape) != 2 or shape[1] != 2:
        found = f"{shape[1]}" if len(shape) == 2 else f"the shape {shape}"
        raise ValueError(f"Boundaries are drawn for two features, but the data has {found}.")
    try:
        points: Floats = check_array(
            X.toarray() if sparse.issparse(X) else X,
            dtype=np.float64,
            ensure_all_finite="allow-nan",
        )
    except (TypeError, ValueError) as error:
        raise ValueError(f"Boundaries are drawn for numeric features: {error}") from None
    if np.isnan(points).all(axis=0).any():
        raise ValueError("One of the two features has only missing values.")
    return points


def _side(column: Floats, resolution: int) -> Floats:
    low, high = np.nanmin(column), np.nanmax(column)
    margin = _MARGIN * ((high - low) or abs(low) or 1.0)
    return np.linspace(low - margin, high + margin, resolution, dtype=np.float64)


def _like(X: Any, grid: Floats) -> Any:
    """Return the grid as a frame if X is one, for estimators that find columns by name."""
    return type(X)(dict(zip(X.columns, grid.T, strict=True))) if hasattr(X, "columns") else grid
