"""Study an estimator over the plane of two features, and draw what its replicates predict."""

import numbers
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from fastlearn._compat.scikit_learn import count_rows
from fastlearn._data.frames import column_names, frame_like
from fastlearn._data.seeds import as_seed
from fastlearn._data.targets import as_targets
from fastlearn.replicates import Pool
from fastlearn.study._decompose import decompose_encoded
from fastlearn.study._planning import StudyPlan
from fastlearn.study._run_study import collect
from fastlearn.study._study import Decomposition
from fastlearn.study._warnings import warn_of_degenerate
from fastlearn.study.design._options import StudyOptions
from fastlearn.study.design._sources import is_classification_source
from fastlearn.study.design._truth import Truth
from fastlearn.study.engine._collectors import Predictions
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
    options = StudyOptions(
        X,
        y,
        source=source,
        sampler="out_of_bag" if source is None else "bootstrap",
        test_size=None if source is None else 1,  # only the grid is used
        train_size=train_size,
        n_replicates=n_replicates,
        sample_weight=sample_weight,
        preprocess=preprocess,
        diversity=False,
        instability=False,
        n_jobs=n_jobs,
        progress=progress,
    )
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
    on_rows, on_grid = _study_with_grid(estimator, options, seed, _like(X, grid))

    def as_map(values: Any) -> Array:
        values = np.asarray(values)
        return values.reshape(*values.shape[:-1], resolution, resolution)

    if source is None:
        bias = np.full(len(targets), np.nan)
        bias[on_rows.test_indices] = on_rows.per_example()["bias"]
    else:
        bias = as_map(on_grid.per_example()["bias"])
        points, targets = points[:_ROWS_DRAWN], targets[:_ROWS_DRAWN]
    optimal = None
    if source is not None and on_grid.classes is not None:
        shares = np.asarray(source.class_probabilities(_like(X, grid)))
        optimal = as_map(on_grid.classes[shares.argmax(axis=1)])
    return plot_plane(
        sides[0],
        sides[1],
        as_map(on_grid.predictions),
        bias=bias,
        variance=as_map(on_grid.per_example()["variance"]),
        classes=on_grid.classes,
        points=points,
        targets=targets,
        optimal=optimal,
        feature_names=[str(name) for name in column_names(X) or ["feature 0", "feature 1"]],
        max_lines=max_lines,
        ax=ax,
    )


def _study_with_grid(
    estimator: Any, options: StudyOptions, seed: int, grid: Any
) -> tuple[Decomposition, Decomposition]:
    """Return the study, and the decomposition of what the same replicates predict on the grid."""
    plan = StudyPlan(estimator, options, seed, grid)
    state, n_points = plan.state, count_rows(grid)
    (loss,), n_replicates = state.losses, state.settings["n_replicates"]
    if isinstance(plan.data, Pool):
        # The grid has no targets, and neither predictions nor their variance depend on any.
        truth = Truth(np.resize(state.truth.observed, n_points), state.truth.classes)
    else:
        truth = plan.data.truth_of(grid, np.resize(plan.data.y_test, n_points))
    on_grid = Predictions("grid", loss._takes, (n_points,), n_replicates, "grid")
    with plan.fingerprinting():
        state.totals = [collect(plan, [on_grid, *state.collectors()], n_replicates, options)[0]]
    on_rows = Decomposition(state, 0, loss)
    warn_of_degenerate(on_rows.n_degenerate, f"{n_replicates} replicates")
    return on_rows, decompose_encoded(state.totals[0].sums["grid"]["kept"], truth, loss)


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
    names = column_names(X)
    return grid if names is None else frame_like(X, dict(zip(names, grid.T, strict=True)))
