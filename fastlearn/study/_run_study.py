"""The study of several configurations on the same draws."""

import contextlib
from collections.abc import Generator, Sequence
from typing import Any

from fastlearn._data.seeds import as_seed
from fastlearn.study._planning import StudyPlan
from fastlearn.study._study import Study
from fastlearn.study._warnings import SlowRefits, warn_of_repeats, warn_of_results
from fastlearn.study.design._options import StudyOptions, listing_options
from fastlearn.study.engine._jobs import Job
from fastlearn.study.engine._local import LocalExecutor
from fastlearn.study.engine._merging import Merger
from fastlearn.study.engine._progress import with_progress
from fastlearn.study.storage._checkpoint import SECONDS_BETWEEN_WRITES, Checkpoint

# Without a checkpoint, a cluster merges only so that it need not hold every partial sum.
_SECONDS_BETWEEN_MERGES = 30.0


@listing_options()
def run_study(estimators: Any, X: Any = None, y: Any = None, **options: Any) -> Study:
    """Split the loss of several estimators, settings or training sizes, all on the same draws.

    Each configuration's result is that of `bias_variance` on it alone, with the same seed. Settings
    of fastlearn's learners share work: 20 depths of a tree are cut from one tree.

    Parameters
    ----------
    estimators : estimator or dict
        One estimator, or several by name.
    param_grid : dict or list of dict, default=None
        The settings to try, as for scikit-learn's `GridSearchCV`; or `{name: grid}`, where a name may
        be left out.
    train_sizes : sequence of int or float, default=None
        Several values of `train_size`.
    loss : str, loss or list of them, default="auto"
        As for `bias_variance`. Several losses share their fits, and give a result each.
    preprocess : transformer or dict, default=None
        As for `bias_variance`; or `{name: transformer}`, where a name may be left out.
    X, y, X_test, y_test, test_size, source, sampler, train_size, n_replicates, sample_weight
        As for `bias_variance`.
    groups, keep_predictions, return_train_loss, n_jobs, executor, checkpoint, progress
        As for `bias_variance`.
    random_state, memory_limit
        As for `bias_variance`.

    Returns
    -------
    Study

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastlearn import run_study
    >>> from fastlearn.tree import DecisionTreeClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> study = run_study(DecisionTreeClassifier(), X, y, param_grid={"max_depth": [1, 3]})
    >>> study.to_frame()["max_depth"].tolist()
    [1, 3]
    """
    return _run(estimators, StudyOptions(X, y, **options))


def _run(estimators: Any, options: StudyOptions) -> Study:
    checkpoint = Checkpoint(options.checkpoint)
    seed = checkpoint.seed if options.random_state is None else options.random_state
    plan = StudyPlan(estimators, options, as_seed(seed))
    state, slow_refits = plan.state, SlowRefits(plan.state)
    warn_of_repeats(state)
    checkpoint.resume(state)

    merger = Merger(state.collectors(), dict(enumerate(state.totals)))
    with checkpoint.keeping(state, merger):
        counts = execute(
            plan.jobs(merger.collectors), merger, state.settings["n_replicates"], options
        )
        with contextlib.closing(counts):
            for _ in with_progress(counts, state.n_missing, options.progress):
                checkpoint.write_if_due()
                slow_refits.warn_if_due()

    study = Study(state)
    warn_of_results(study)
    return study


def execute(
    jobs: Sequence[Job], merger: Merger, stop: int, options: StudyOptions
) -> Generator[int, None, None]:
    """Map and merge until every configuration has `stop` replicates. Yield counts of finished fits."""
    if options.executor is None or not jobs:
        yield from LocalExecutor(jobs, merger, options.n_jobs).run(stop)
        return
    from fastlearn.study.engine._dask import DaskExecutor

    interval = _SECONDS_BETWEEN_MERGES if options.checkpoint is None else SECONDS_BETWEEN_WRITES
    yield from DaskExecutor(jobs, merger, options.executor, interval).run(stop)
