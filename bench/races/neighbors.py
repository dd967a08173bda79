"""Nearest neighbours."""

import numpy as np
import pytest
from scipy.stats import mode

from bench.contenders import (
    OURS,
    Entry,
    Race,
    fit_and_predict,
    learner,
    loss_of,
    mlxtend_study,
    peer,
    refit_loop,
    study,
)
from bench.workloads import FLOAT32, THE_SIX


def neighbor_search(search):
    """A peer that only finds neighbours. Its time leaves out the vote, which gives the answer."""

    def enter(data):
        def answer(rows):
            votes = data.y[rows.astype(np.intp)]
            return loss_of(
                data, votes.mean(axis=1) if data.is_regression else mode(votes, axis=1).mode
            )

        return Entry(lambda: search(data), answer)

    return enter


def faiss_search(data):
    index = peer("faiss").IndexFlatL2(data.X.shape[1])
    index.add(np.asarray(data.X, np.float32))
    return index.search(np.asarray(data.X_test, np.float32), 5)[1]


def pykdtree_search(data):
    if data.X.shape[1] > 127:
        pytest.skip("pykdtree takes at most 127 features")
    return peer("pykdtree.kdtree").KDTree(data.X).query(data.X_test, 5)[1]


our_knn = learner("fastlearn.neighbors", "KNeighbors")
their_knn = learner("sklearn.neighbors", "KNeighbors", n_jobs=-1)
intel_knn = learner("sklearnex.neighbors", "KNeighbors")
intel_brute_knn = learner("sklearnex.neighbors", "KNeighbors", algorithm="brute")
KNN_PEERS = {
    "faiss": neighbor_search(faiss_search),
    "pykdtree": neighbor_search(pykdtree_search),
    "intelex": fit_and_predict(intel_knn),
    "intelex brute force": fit_and_predict(intel_brute_knn),
    "scikit-learn": fit_and_predict(their_knn),
}


RACES = [
    Race(
        "5-NN study",
        "loss",
        ("synth", "iris"),
        {
            OURS: study(our_knn),
            "mlxtend": mlxtend_study(their_knn, 2),
            "intelex loop": refit_loop(intel_knn, 2),
        },
        {("mlxtend",): "300×", ("intelex loop",): "10×"},
    ),
    Race(
        "3-NN study, 5,000 classes",
        "loss",
        ("classes_5k",),
        {
            OURS: study(learner("fastlearn.neighbors", "KNeighbors", n_neighbors=3)),
            "mlxtend": mlxtend_study(
                learner("sklearn.neighbors", "KNeighbors", n_neighbors=3, n_jobs=-1), 2
            ),
        },
        {("mlxtend",): "1×"},
    ),
    Race(
        "5-NN fit + predict",
        "loss",
        (*THE_SIX, FLOAT32),
        {OURS: fit_and_predict(our_knn), **KNN_PEERS},
        {tuple(KNN_PEERS): "2.5× on synth, mean 1.5×, none under 1×"},
    ),
    Race(
        "5-NN",
        "loss",
        ("iris",),
        {
            OURS: fit_and_predict(our_knn),
            "scikit-learn": fit_and_predict(learner("sklearn.neighbors", "KNeighbors")),
        },
        {("scikit-learn",): "1×"},
    ),
]
