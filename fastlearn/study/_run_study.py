"""The study of several configurations on the same draws."""

import collections
import contextlib
import functools
from collections.abc import Generator, Iterable, Sequence
from typing import Any

from fastlearn._data.seeds import as_seed
from fastlearn.study._planning import StudyPlan
from fastlearn.study._study import Study
from fastlearn.study._warnings import SlowRefits, warn_of_repeats, warn_of_results
from fastlearn.study.advice._probing import probe
from fastlearn.study.decomposition._precision import stops_of
from fastlearn.study.design._options import StudyOptions, listing_options
from fastlearn.study.engine._collectors import Collector
from fastlearn.study.engine._jobs import Job
from fastlearn.study.engine._local import LocalExecutor
from fastlearn.study.engine._merging import Merger, Totals
from fastlearn.study.engine._progress import with_progress
from fastlearn.study.report._hardest import record_hardest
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
    precision, ordered, groups, keep_predictions, return_train_loss, n_jobs, executor, checkpoint, progress
        As for `bias_variance`.
    n_seeds, diversity, instability, advice, statistics, scoring, random_state, memory_limit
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
    given = StudyOptions(X, y, **options)
    checkpoint = Checkpoint(given.checkpoint, given.loss)
    chosen = checkpoint.adopt(given, names_sampler="sampler" in options)
    plan = StudyPlan(estimators, chosen, as_seed(chosen.random_state))
    warn_of_repeats(plan.state)
    with plan.fingerprinting():
        _complete(plan, checkpoint, chosen)
    study = Study(plan.state)
    if probe(study, plan.data_of, chosen.advice, functools.partial(_fit_once, options=chosen)):
        checkpoint.write_again()
    record_hardest(study, plan.data.queries["test"])
    warn_of_results(study)
    return study


def _complete(plan: StudyPlan, checkpoint: Checkpoint, options: StudyOptions) -> None:
    """Add to the plan's state the checkpoint's replicates, and then those that are still missing."""
    state, slow_refits = plan.state, SlowRefits(plan.state)
    checkpoint.resume(state, lambda wanted: collect(plan, state.predictions(1), 1, options, wanted))
    merger = Merger(state.collectors(), dict(enumerate(state.totals)))
    n_replicates = state.settings["n_replicates"]
    unfinished = [at for at, each in merger.totals.items() if each.n_replicates < n_replicates]
    counts = _execute(plan.jobs(merger.collectors, unfinished), merger, stops_of(state), options)
    with checkpoint.keeping(state, merger), contextlib.closing(counts):
        for _ in with_progress(counts, state.n_missing, options.progress):
            checkpoint.write_if_due()
            slow_refits.warn_if_due()


def collect(
    plan: StudyPlan,
    collectors: Sequence[Collector],
    n_replicates: int,
    options: StudyOptions,
    wanted: Sequence[int] = (0,),
) -> dict[int, Totals]:
    """Return other sums than the study's own, of the first replicates of some configurations."""
    jobs = plan.jobs(collectors, wanted)
    positions = (at for job in jobs for each in job.positions for at in each)
    merger = Merger(collectors, {at: Totals.start(collectors) for at in positions})
    progress = n_replicates > 1 and options.progress
    with contextlib.closing(_execute(jobs, merger, [n_replicates], options)) as counts:
        collections.deque(with_progress(counts, n_replicates * len(wanted), progress), maxlen=0)
    return merger.totals


def _fit_once(jobs: Sequence[Job], merger: Merger, options: StudyOptions) -> None:
    with contextlib.closing(_execute(jobs, merger, [1], options)) as counts:
        collections.deque(counts, maxlen=0)


def _execute(
    jobs: Sequence[Job], merger: Merger, stops: Iterable[int], options: StudyOptions
) -> Generator[int, None, None]:
    """Map and merge up to each number of replicates in turn. Yield counts of finished fits."""
    with contextlib.ExitStack() as stack:
        executor: Any
        if options.executor is None or not jobs:
            executor = LocalExecutor(
                jobs, merger, options.n_jobs, {} if options.precision else None
            )
        else:
            from fastlearn.study.engine._dask import DaskExecutor

            interval = SECONDS_BETWEEN_WRITES if options.checkpoint else _SECONDS_BETWEEN_MERGES
            executor = DaskExecutor(jobs, merger, options.executor, interval)
            stack.callback(executor.close)
        for stop in stops:
            yield from executor.run(stop)
