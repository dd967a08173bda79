"""Studies against those of the last release, whose checkout FASTLEARN_RELEASE names.

Each side runs `bench/study_server.py` in a process of its own, on its own code and kernels.
"""

import atexit
import functools
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

from bench.contenders import OURS, RELEASE, Entry, Race
from bench.workloads import THE_SIX

LAST_RELEASE = "the last release"
BENCH = Path(__file__).resolve().parents[1]


@functools.cache
def server(side):
    if "FASTLEARN_RELEASE" not in os.environ:
        pytest.skip("needs a checkout of the last release, in the folder FASTLEARN_RELEASE")
    root = BENCH.parent if side == OURS else Path(os.environ["FASTLEARN_RELEASE"])
    process = subprocess.Popen(
        [sys.executable, "-P", BENCH / "study_server.py"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(root), str(root / "kernels")])},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    atexit.register(process.communicate)
    return process


def ask(side, request):
    process = server(side)
    pickle.dump(request, process.stdin)
    process.stdin.flush()
    return pickle.load(process.stdout)


def served(side, call, learner, n_rows):
    def enter(data):
        ask(side, (call, learner, tuple(data if n_rows is None else data.head(n_rows, 5000))))
        return Entry(lambda: ask(side, None))

    return enter


def race(work, learner, workloads=("synth", "iris"), call="bias_variance", n_rows=None):
    contenders = {side: served(side, call, learner, n_rows) for side in (OURS, LAST_RELEASE)}
    return Race(work, "loss", workloads, contenders, {(LAST_RELEASE,): "1×"}, RELEASE)


RACES = [
    race("Bootstrap of a tree", "tree.DecisionTree", (*THE_SIX, "iris")),
    race("Bootstrap of 5-NN", "neighbors.KNeighbors"),
    race("Bootstrap of SVC, up to 20,000 rows", "svm.SVC", n_rows=20_000),
    race("Bootstrap of GaussianNB", "naive_bayes.GaussianNB"),
    race("Bootstrap of LinearRegression", "linear_model.LinearRegression"),
    race("bias_variance_decomp, tree", "tree.DecisionTree", ("letter", "iris"), "decomp"),
    race("bias_variance_decomp, GaussianNB", "naive_bayes.GaussianNB", call="decomp"),
    race("bias_variance_decomp, LinearRegression", "linear_model.LinearRegression", call="decomp"),
]
