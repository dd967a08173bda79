"""The study of one estimator."""

from collections.abc import Mapping
from typing import Any

from fastlearn.study._run_study import run_study
from fastlearn.study._study import Decomposition
from fastlearn.study.design._options import listing_options

_SWEEPS = ("param_grid", "train_sizes")


@listing_options(but=_SWEEPS)
def bias_variance(estimator: Any, X: Any = None, y: Any = None, **options: Any) -> Decomposition:
    """Fit an estimator on many resamples of the data, and split its loss into bias and variance.

    fastlearn's learners prepare the data once for all replicates, also after a Pipeline's usual
    transformers. Any other estimator is cloned and refitted. Neither the estimator nor the data is changed.

    Parameters
    ----------
    estimator : estimator
        A classifier or regressor. Its `random_state` is kept if set; None is seeded by replicate.
    X : array-like, sparse matrix or data frame of n rows
        The features. A frame reaches the estimator as a frame.
    y : array-like of shape (n,) or (n, n_outputs)
        The targets. The terms of several outputs are averaged.
    X_test, y_test : array-like, default=None
        The test set. Without one, random rows are held out, in proportion to the classes.
    test_size : float or int, default=None
        The fraction or number of rows to hold out; by default a quarter.
    source : source, default=None
        In place of X and y, a generator with known truth, such as those of `fastlearn.sources`. Each
        replicate is then a fresh sample, by default of 300 rows, and the test set has 10,000.
    sampler : str, sampler or splitter, default="auto"
        How replicates are drawn from the pool. "auto" gives the terms for fresh training sets, from
        fits of the whole pool and of disjoint parts. The others give terms that hold for this pool only:
        "bootstrap", "stratified", "subsample", "disjoint", "out_of_bag", "repeated_cv", or a
        scikit-learn splitter. The last three test the pool's own rows, and hold none out.
    train_size : float or int, default=None
        The rows of a training set, as a number or a fraction of the pool. By default the sampler's own,
        which for "auto" is the whole pool.
    n_replicates : int, default=None
        The number of fits; by default 200, or as many as the sampler gives. "auto" makes at least 30.
    precision : float, default=None
        Stop before `n_replicates`, once more would not matter: when the standard error that the
        replicates leave in every term is under this share of the loss.
    loss : str or loss, default="auto"
        For classes "zero_one", "balanced_zero_one", "kohavi_wolpert", "brier" or "log_loss"; for numbers
        "squared_error" or "poisson". "auto" is the first of each. Or one of the loss objects in
        `fastlearn.study`, or your own `CustomLoss`.
    sample_weight : array-like of shape (n,), default=None
        Weights for the fits, and for the held-out rows in the averages.
    groups : array-like of shape (n,), default=None
        Rows of one group are drawn together, and are held out together.
    ordered : "auto" or bool, default="auto"
        Whether the rows are in time order. The latest are then held out, and neighbours are drawn
        together in blocks. "auto" says so of a frame that is sorted by an index or a column of dates.
    preprocess : transformer, default=None
        Is fitted once, on the pool, however slow it is. Its own variance is left out; to see it,
        put it in a Pipeline. One that uses the targets is fitted in each replicate.
    keep_predictions : bool, default=False
        Keep every replicate's predictions in the result.
    return_train_loss : bool, default=False
        Also measure each replicate's loss on its own rows.
    n_seeds : int, default=1
        Fit each replicate of the wanted size with this many seeds, also if the estimator has a
        `random_state`. The result then splits the variance into `seed_variance` and `data_variance`.
    diversity : "auto" or bool, default="auto"
        Measure the members of a forest or of bagging, for `result.diversity`. "auto" does so on the fast
        path, where that is nearly free. True does so for refitted ones too, and needs an ensemble.
    instability : "auto" or bool, default="auto"
        Measure `result.instability()`. Under a named sampler that takes a fit of the whole pool, which
        "auto" makes on a fast path, beside at least ten replicates of half the pool or more.
    advice : "auto" or bool, default="auto"
        Make a few more fits for `result.advice()`, such as of a simpler and a richer setting. "auto" does
        so under the default sampler and on a source, for fastlearn's learners and Pipelines that end in
        one, and for the best configuration of each model. True does so always, whatever it costs.
    statistics : list of str or dict, default=None
        Fitted attributes, such as "coef_", or `{name: function of a fitted estimator}`. The result keeps
        them for each replicate, in `statistics`.
    scoring : str, list of str or dict, default=None
        scikit-learn's scorers by name, or `{name: scorer}`. The result keeps them in `scores`.
    n_jobs : int, default=None
        Replicates run at once. None uses every core that the process may use. The result does not
        depend on it.
    executor : dask.distributed.Client, default=None
        Run the replicates on its cluster, in place of `n_jobs`. The result is the same.
    checkpoint : str or path-like, default=None
        A file that is written as the study goes. The same call then resumes it, or extends it if
        `n_replicates` is higher. A call that names no sampler or seed takes the checkpoint's.
    progress : "auto" or bool, default="auto"
        Show a progress bar. "auto" does so in a terminal or notebook, after two seconds.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the hold-out and the replicates. The result records the seed.
    memory_limit : int, default=None
        Bytes for what replicates share, such as an SVM's kernel cache; by default half the free
        memory. A lower limit makes the study slower.

    Returns
    -------
    Decomposition

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastlearn import bias_variance
    >>> from fastlearn.tree import DecisionTreeClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> result = bias_variance(DecisionTreeClassifier(), X, y, random_state=0)
    >>> result.n_replicates, result.path
    (200, 'shared')
    """
    if isinstance(estimator, Mapping | list | tuple):
        raise TypeError("bias_variance takes one estimator. run_study takes several.")
    if isinstance(options.get("loss"), list | tuple):
        raise TypeError("bias_variance takes one loss. run_study takes several.")
    if sweeps := [name for name in _SWEEPS if name in options]:
        raise TypeError(f"bias_variance takes no {sweeps[0]}. run_study does.")
    return run_study(estimator, X, y, **options)[0]
