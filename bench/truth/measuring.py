"""The true terms of a case, and what a study of one pool makes of them."""

import warnings
import zlib
from typing import Any

import numpy as np
from sklearn.base import clone

from bench.truth.cases import Case
from bench.truth.populations import population
from fastlearn import bias_variance, decompose

N_FRESH = 200
TERMS = ("loss", "bias", "variance", "net_variance", "unbiased_variance", "biased_variance")


def generator(*purpose: Any) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(repr(purpose).encode()))


def _terms(result: Any) -> dict[str, float]:
    return {term: getattr(result, term) for term in TERMS if getattr(result, term) is not None}


def true_terms(case: Case, n_rows: int) -> dict[str, float]:
    """Return the terms over plain fits on fresh samples, against the observed test labels."""
    sample, X_test, y_test = population(case.population)
    rng, predictions = generator("truth", case.population, case.learner, n_rows), []
    for seed in range(N_FRESH):
        model = clone(case.estimator)
        options = {"n_jobs": 1, "random_state": seed}
        model.set_params(**{name: options[name] for name in options.keys() & model.get_params()})
        model.fit(*sample(n_rows, rng))
        if case.loss in ("brier", "log_loss"):
            predictions.append(np.zeros((len(y_test), y_test.max() + 1)))
            predictions[-1][:, model.classes_] = model.predict_proba(X_test)
        else:
            predictions.append(model.predict(X_test))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of the log loss's clip
        return _terms(decompose(np.array(predictions), y_test, loss=case.loss))


def studied(case: Case, pool: int, sampler: str) -> dict[str, tuple[float, float, float]]:
    """Return each term's value and 95% interval. "forecast" is the loss at twice the rows."""
    sample, X_test, y_test = population(case.population)
    rng = generator("pool", case.population, case.learner, case.n_pool, pool)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        result = bias_variance(
            case.estimator,
            *sample(case.n_pool, rng),
            X_test=X_test,
            y_test=y_test,
            sampler=sampler,
            train_size=case.n_train if case.n_train < case.n_pool else None,
            loss=case.loss,
            n_jobs=1,
            progress=False,
            random_state=pool,
        )
    found = {term: (value, *result.interval(term)) for term, value in _terms(result).items()}
    if sampler == "auto":
        row = result.forecast([2 * case.n_train]).iloc[-1]
        found["forecast"] = (row["loss"], row["loss_low"], row["loss_high"])
    return found
