"""Sparse votes give what a count for each class gives, in far less memory."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from fastlearn import bias_variance, load_study, run_study
from fastlearn._parallel import memory
from fastlearn.ensemble import RandomForestClassifier
from fastlearn.evaluate import bias_variance_decomp
from fastlearn.neighbors import KNeighborsClassifier
from fastlearn.study.decomposition import _sparse_votes
from fastlearn.study.decomposition._losses import ZeroOne
from fastlearn.study.design._truth import Truth
from fastlearn.tree import DecisionTreeClassifier


def clouds(n_classes, per_class):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(n_classes * per_class) % n_classes)
    return rng.normal(rng.normal(size=(n_classes, 5))[y], 0.3), y


X, Y = clouds(130, 8)


def sparse_and_dense(monkeypatch, study):
    sparse = study()
    monkeypatch.setattr(_sparse_votes, "_FEW_CLASSES", 1000)
    return sparse, study()


@pytest.mark.parametrize("sampler", ["auto", "bootstrap", "out_of_bag"])
@pytest.mark.parametrize("loss", ["zero_one", "balanced_zero_one", "kohavi_wolpert"])
def test_a_study_is_that_of_dense_votes(monkeypatch, sampler, loss):
    def study():
        options = {"loss": loss, "sampler": sampler, "n_replicates": 40, "random_state": 0}
        result = bias_variance(DecisionTreeClassifier(), X, Y, **options)
        frames = [result.per_example(), result.per_class(), result.advice(), result.instability()]
        return result._sums[loss]["notes"], result.interval("variance"), frames

    sparse, dense = sparse_and_dense(monkeypatch, study)
    assert _sparse_votes.are_sparse(sparse[0])
    assert not _sparse_votes.are_sparse(dense[0])
    assert sparse[1] == pytest.approx(dense[1])
    for ours, theirs in zip(sparse[2], dense[2], strict=True):
        pd.testing.assert_frame_equal(ours, theirs)


@pytest.mark.parametrize("sampler", ["auto", "bootstrap", "out_of_bag"])
def test_an_ensembles_members_and_seeds_are_those_of_dense_votes(monkeypatch, tmp_path, sampler):
    def study():
        options = {"sampler": sampler, "n_replicates": 30, "n_seeds": 2, "random_state": 0}
        forest = RandomForestClassifier(3)
        run_study(forest, X, Y, diversity=True, **options).save(tmp_path / "study")
        result = load_study(tmp_path / "study")[0]
        return *result.diversity, result.seed_variance

    sparse, dense = sparse_and_dense(monkeypatch, study)
    assert sparse == pytest.approx(dense)


def test_several_outputs_and_mlxtends_terms_are_those_of_dense_votes(monkeypatch):
    def terms():
        tree, outputs = DecisionTreeClassifier(random_state=0), np.c_[Y, Y % 7]
        result = bias_variance(tree, X, outputs, n_replicates=30, random_state=0)
        data = X[:800], Y[:800], X[800:], Y[800:]
        return result.bias, *bias_variance_decomp(tree, *data, num_rounds=20, random_seed=0)

    sparse, dense = sparse_and_dense(monkeypatch, terms)
    assert sparse == pytest.approx(dense)


@pytest.mark.parametrize("sampler", ["auto", "bootstrap"])
def test_a_checkpoint_goes_on_growing_and_a_pickle_is_whole(tmp_path, sampler):
    def study(n_replicates, **options):
        options |= {"sampler": sampler, "n_replicates": n_replicates, "random_state": 0}
        return bias_variance(DecisionTreeClassifier(), X, Y, **options)

    study(30, checkpoint=tmp_path / "study")
    extended = pickle.loads(pickle.dumps(study(90, checkpoint=tmp_path / "study")))
    pd.testing.assert_frame_equal(extended.per_example(), study(90).per_example(), check_exact=True)


def test_votes_that_would_outgrow_the_memory_are_refused(monkeypatch):
    truth = Truth(np.zeros(4 * 10**6, np.int64), np.arange(200))
    collected = _sparse_votes.start(8, truth.observed.size)
    monkeypatch.setattr(memory, "available_memory", lambda: 10**7)
    with pytest.raises(MemoryError, match="votes for up to 2 classes"):
        ZeroOne()._make_room(collected, slice(None), truth.observed + 1, truth)


def test_dense_votes_of_an_older_file_are_converted_whole():
    rng = np.random.default_rng(0)
    votes = rng.poisson(0.02, (8, 130, 50)).astype(np.uint16)
    observed = rng.integers(130, size=50)
    sums, labels = _sparse_votes.from_dense(votes, observed).values()
    assert (labels[0] == observed).all()
    assert len(labels) < 40
    for sparse, dense in zip(sums, votes, strict=True):
        np.testing.assert_array_equal(_sparse_votes.to_dense(sparse, labels, 130), dense)


@pytest.mark.parametrize("sampler", ["auto", "bootstrap"])
def test_memory_does_not_grow_with_classes_that_a_row_never_gets(sampler):
    X, y = clouds(5000, 4)
    options = {"sampler": sampler, "n_replicates": 30, "advice": False, "random_state": 0}
    bias_variance(KNeighborsClassifier(3), X[:5000], y[:5000] % 200, **options)  # compiles
    tracemalloc.start()
    try:
        result = bias_variance(KNeighborsClassifier(3), X, y, **options)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2 * 5000 * len(result.per_example())  # less than one count for each class
