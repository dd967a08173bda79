"""The study of several configurations on the same draws."""

import contextlib
import sys
from collections.abc import Generator
from typing import Any

from fastlearn._degenerate import warn_of_degenerate
from fastlearn._random import as_seed
from fastlearn._threads import thread_count
from fastlearn._warnings import warn
from fastlearn.study._advice import Accelerator
from fastlearn.study._checkpoint import Checkpoint
from fastlearn.study._configurations import list_settings
from fastlearn.study._job import Job, Outcome
from fastlearn.study._ledger import Ledger
from fastlearn.study._plan import Options, Plan
from fastlearn.study._progress import check_progress, with_progress
from fastlearn.study._runner import run_here
from fastlearn.study._study import Study


def run_study(
    estimators: Any,
    X: Any = None,
    y: Any = None,
    *,
    param_grid: Any = None,
    train_sizes: Any = None,
    X_test: Any = None,
    y_test: Any = None,
    test_size: float | None = None,
    source: Any = None,
    sampler: Any = "bootstrap",
    train_size: float | None = None,
    n_replicates: int | None = None,
    loss: Any = "auto",
    sample_weight: Any = None,
    groups: Any = None,
    preprocess: Any = None,
    keep_predictions: bool = False,
    return_train_loss: bool = False,
    n_jobs: int | None = None,
    executor: Any = None,
    checkpoint: Any = None,
    progress: bool | str = "auto",
    random_state: Any = None,
    memory_limit: int | None = None,
) -> Study:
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
    preprocess : transformer or dict, default=None
        As for `bias_variance`; or `{name: transformer}`, where a name may be left out.
    X, y, X_test, y_test, test_size, source, sampler, train_size, n_replicates, loss, sample_weight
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
    arguments = locals()
    options = Options(*(arguments[name] for name in Options._fields))
    settings = list_settings(estimators, param_grid)
    check_progress(progress)
    thread_count(n_jobs)
    _check_executor(executor)
    keeper = Checkpoint(checkpoint)
    adopts_seed = random_state is None and keeper.seed is not None
    plan = Plan(settings, options, as_seed(keeper.seed if adopts_seed else random_state))
    ledger, accelerator = plan.ledger, Accelerator()
    keeper.resume(ledger)
    if keep_predictions:
        for tally in ledger.tallies:
            tally.keep(ledger.settings["n_replicates"])

    with (
        keeper.keeping(ledger),
        contextlib.closing(_run(plan.jobs(), ledger, n_jobs, executor)) as outcomes,
    ):
        for block in with_progress(outcomes, ledger.n_missing, progress):
            with keeper.changing():
                for outcome in block:
                    tally = ledger.tallies[outcome.position]
                    tally.path = outcome.path
                    tally.add(outcome.predictions, outcome.tested, outcome.figures)
            for outcome in block:
                accelerator.observe(ledger.configurations[outcome.position], outcome.path)
    study = Study(ledger)
    _warn_of_results(study)
    return study


def _check_executor(executor: Any) -> None:
    client = getattr(sys.modules.get("distributed"), "Client", ())
    if executor is not None and not isinstance(executor, client):
        raise TypeError(f"executor must be a dask.distributed.Client, got {executor!r}.")


def _run(
    jobs: list[Job], ledger: Ledger, n_jobs: int | None, executor: Any
) -> Generator[list[Outcome], None, None]:
    """Yield blocks of the outcomes that the ledger lacks, each configuration's in order."""
    stop = ledger.settings["n_replicates"]
    with contextlib.ExitStack() as stack:
        if executor is not None and jobs:
            from fastlearn.study._dask import Cluster

            cluster = stack.enter_context(Cluster(executor, jobs))
        for index, job in enumerate(jobs):
            first = min(ledger.tallies[at].n_replicates for each in job.positions for at in each)
            outcomes = (
                run_here(job, first, stop, n_jobs)
                if executor is None
                else cluster.run(index, first, stop)
            )
            with contextlib.closing(outcomes):
                for block in outcomes:
                    tallies = ledger.tallies
                    yield [
                        each
                        for each in block
                        if each.replicate >= tallies[each.position].n_replicates
                    ]


def _warn_of_results(study: Study) -> None:
    worst = max(study, key=lambda each: each.n_degenerate)
    subject = f" of {worst.name}" if len(study) > 1 else ""
    warn_of_degenerate(worst.n_degenerate, f"{worst.n_replicates} replicates{subject}")
    if (remark := study[0]._remark_on_few_predictions()) is not None:
        warn(remark)
    for result in study:
        result._tally.warn_of_clipping(result.loss, result.name)
