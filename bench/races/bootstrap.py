"""The bootstrap of a statistic, on one column of 100,000 rows."""

import numpy as np
import scipy.stats

import fastlearn.stats
from bench.contenders import OURS, Entry, Race

RESAMPLES = 2000


def resampling(library, statistic, n_resamples=RESAMPLES, **options):
    """Percentile intervals: SciPy's default, BCa, would add a jackknife of 100,000 resamples."""

    def enter(data):
        sample = np.ascontiguousarray(data.X[:, 0])
        return Entry(
            lambda: library.bootstrap(
                (sample,), statistic, n_resamples=n_resamples, method="percentile", rng=0, **options
            ),
            lambda result: float(result.standard_error),
            scale=RESAMPLES / n_resamples,
        )

    return enter


def race(statistic, target):
    peers = {
        f"SciPy, batch={batch}": resampling(scipy.stats, statistic, 500, batch=batch)
        for batch in (1, 4, 100)
    }
    return Race(
        f"Bootstrap of the {statistic.__name__}",
        "standard error",
        ("synth",),
        {OURS: resampling(fastlearn.stats, statistic), **peers},
        {tuple(peers): target},
    )


RACES = [race(np.mean, "15×"), race(np.median, "30×")]
