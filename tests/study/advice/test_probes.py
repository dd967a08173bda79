"""The extra fits: they change nothing else, and give the same advice however a study is run or kept."""

import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.metrics import pairwise_distances
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from fastlearn import bias_variance, load_study, run_study, sources
from fastlearn.ensemble import BaggingClassifier
from fastlearn.linear_model import LogisticRegression
from fastlearn.neighbors import KNeighborsClassifier
from fastlearn.replicates import Capabilities, Capacity
from fastlearn.study import join_studies
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tests.study.storage import stored

pytestmark = pytest.mark.filterwarnings("ignore:.*clip:UserWarning")

X, y = sources.Waveform().sample(400, np.random.default_rng(0))
MODELS = {
    "tree": DecisionTreeClassifier(),
    "knn": make_pipeline(FunctionTransformer(np.arcsinh), KNeighborsClassifier()),
    "line": LogisticRegression(),
    "bag": BaggingClassifier(n_estimators=2),
}


def studied(models=MODELS, **options):
    defaults = {"n_replicates": 44, "loss": ["zero_one", "log_loss"], "random_state": 0}
    return run_study(models, X, y, param_grid={"tree": {"max_depth": [2, 6]}}, **defaults | options)


def assert_same_advice(study, expected):
    for ours, theirs in zip((each.advice() for each in study), expected, strict=True):
        assert_frame_equal(ours, theirs, check_exact=True)
        assert repr(ours.attrs) == repr(theirs.attrs)


@pytest.fixture(scope="module")
def plain():
    study = studied(n_jobs=1)
    return study, [each.advice() for each in study]


def test_the_probes_change_no_result(plain):
    with_probes, without = (
        each.to_frame(0.95).drop(columns=["fit_time", "predict_time"])
        for each in (plain[0], studied(advice=False))
    )
    assert_frame_equal(with_probes, without, check_exact=True)


def test_the_same_advice_after_saving_and_pickling(plain, tmp_path):
    study, expected = plain
    study.save(tmp_path / "study.zip")
    assert_same_advice(load_study(tmp_path / "study.zip"), expected)
    assert_same_advice(pickle.loads(pickle.dumps(study)), expected)


def test_the_same_advice_on_threads_from_an_extended_checkpoint(plain, tmp_path):
    path = tmp_path / "checkpoint"
    studied(n_replicates=30, checkpoint=path)
    assert_same_advice(studied(checkpoint=path), plain[1])
    assert_same_advice(load_study(path), plain[1])
    written = path.stat().st_mtime_ns
    studied(checkpoint=path)
    assert path.stat().st_mtime_ns == written


def test_the_same_advice_on_threads_and_on_dask():
    distributed = pytest.importorskip("distributed")
    models = {name: MODELS[name] for name in ("tree", "line")}
    expected = [each.advice() for each in studied(models, precision=0.05, n_jobs=1)]
    assert_same_advice(studied(models, precision=0.05, n_jobs=3), expected)
    options = {"processes": False, "dashboard_address": None, "protocol": "inproc://"}
    with distributed.Client(n_workers=2, threads_per_worker=1, **options) as client:
        assert_same_advice(studied(models, precision=0.05, executor=client), expected)


def test_joined_studies_keep_their_probes():
    parts = {name: bias_variance(MODELS[name], X, y, random_state=0) for name in ("tree", "line")}
    joined = join_studies(parts)["tree"].advice().set_index("action")
    alone = parts["tree"].advice().set_index("action")
    assert joined.loc["simplify"].equals(alone.loc["simplify"])
    assert joined.gain["switch"] == pytest.approx(parts["tree"].loss - parts["line"].loss)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_what_the_first_release_stored_gives_what_it_can(tmp_path):
    folder = shutil.copytree(stored.FIXTURES / "0.2.0", tmp_path / "fixtures")
    pickled = pickle.loads((folder / "results.pickle").read_bytes()).values()
    for result in [*load_study(folder / "study.zip"), *(each for part in pickled for each in part)]:
        advice = result.advice().set_index("action")
        assert advice.evidence["more_data"].startswith("Not measured")
        assert advice.gain.isna().equals(advice.evidence.str.startswith("Not measured"))
    path = folder / "library.checkpoint"
    resumed = stored.library_study(loss="brier", checkpoint=path, advice=True)
    assert resumed[0].advice().evidence.str.contains("tried").any()
    assert_same_advice(load_study(path), [each.advice() for each in resumed])


class Shrunk(RegressorMixin, BaseEstimator):
    """Its fit refuses a `factor` above 2, and warns of any but the usual one."""

    replicate_capabilities = Capabilities(capacity=lambda *_: Capacity("factor", [0.1], [1.0, 3.0]))

    def __init__(self, factor=0.5):
        self.factor = factor

    def fit(self, X, y):
        if self.factor > 2:
            raise ValueError("too rich")
        if self.factor != 0.5:
            np.log(np.zeros(1))
        self.coef_ = self.factor * np.linalg.lstsq(X, y)[0]
        return self

    def predict(self, X):
        return X @ self.coef_


@pytest.mark.filterwarnings("error")
def test_a_learner_declares_its_capacity_and_a_failing_probe_harms_nothing():
    advice = bias_variance(Shrunk(), X, X[:, 0], random_state=0).advice()
    assert (advice.action[0], advice.attrs["changes"]["enrich"]) == ("enrich", {"factor": 1.0})


FRAME = pd.DataFrame(X).rename(columns=str).assign(kind=np.where(X[:, 5] > 2, "a", "b"))
ENCODED = make_column_transformer((OneHotEncoder(), ["kind"]), remainder=StandardScaler())


@pytest.mark.parametrize(
    ("model", "features", "targets", "options"),
    [
        (make_pipeline(ENCODED, LogisticRegression()), FRAME, y, {}),
        (DecisionTreeClassifier(), FRAME, y.astype(str), {"preprocess": ENCODED}),
        (DecisionTreeClassifier(), sparse.csr_array(X), y, {"train_sizes": [50, 100]}),
        (DecisionTreeClassifier(), X, y, {"groups": np.arange(400) // 5 * 3}),
        (DecisionTreeClassifier(), X, y, {"sample_weight": np.arange(400) % 3, "ordered": True}),
        (DecisionTreeClassifier(), X, np.c_[y, y > 0], {"loss": "brier"}),
        (DecisionTreeRegressor(), X, X[:, :2], {}),
        (KNeighborsClassifier(metric="precomputed"), pairwise_distances(X), y, {"train_size": 100}),
        (DecisionTreeClassifier(), X[:12], y[:12], {}),
    ],
)
def test_any_data_that_a_study_takes_can_be_probed(model, features, targets, options):
    study = run_study(model, features, targets, random_state=0, n_replicates=72, **options)
    advice = study.advice().set_index("action")
    assert np.isfinite(advice.loc[["simplify", "average"], ["gain", "gain_low"]]).all(axis=None)
