"""Data and options that would let a learner see its test rows, or would make its loss meaningless."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits, load_iris, make_friedman1
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from fastlearn import bias_variance
from fastlearn.evaluate import bias_variance_decomp
from fastlearn.naive_bayes import GaussianNB
from fastlearn.neighbors import KNeighborsRegressor
from fastlearn.sources import LED
from fastlearn.study.design._copies import number_copies
from fastlearn.study.design._order import time_direction
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

pytestmark = pytest.mark.filterwarnings("ignore:A row is tested by only")
X, y = make_friedman1(300, noise=1, random_state=0)
IRIS = load_iris(return_X_y=True)
TREE = DecisionTreeRegressor()


def study(estimator=TREE, X=X, y=y, **options):
    return bias_variance(estimator, X, y, **({"n_replicates": 30, "random_state": 0} | options))


class BestColumns(TransformerMixin, BaseEstimator):
    """Uses the targets if it gets any, and declares nothing."""

    def fit(self, X, y=None):
        scores = X.var(axis=0) if y is None else abs((np.asarray(y) - 0.5) @ X)
        self.columns_ = np.argsort(scores)[-20:]
        return self

    def transform(self, X):
        return X[:, self.columns_]


@pytest.mark.parametrize("sampler", ["repeated_cv", "out_of_bag"])
@pytest.mark.parametrize(
    "step", [SelectKBest(k=20), BestColumns(), make_pipeline(StandardScaler(), SelectKBest(k=20))]
)
def test_a_step_that_uses_the_targets_finds_nothing_in_noise(sampler, step):
    noise, labels = np.random.default_rng(0).normal(size=(80, 2000)), np.arange(80) % 2
    result = study(
        GaussianNB(), noise, labels, preprocess=step, sampler=sampler, keep_predictions=True
    )
    assert 0.38 < result.loss < 0.65
    rows, shown = result.train_indices(3), result.predictions[3]
    refitted = result.replicate_estimator(3).fit(noise[rows], labels[rows])
    assert (refitted.predict(noise[result.test_indices]) == shown).all()


@pytest.mark.parametrize(
    "sampler", ["auto", "bootstrap", "out_of_bag", "repeated_cv", KFold(30, shuffle=True)]
)
@pytest.mark.parametrize("n_copied", [300, 60])
def test_copies_stay_on_one_side_of_every_split(sampler, n_copied):
    originals = np.append(np.arange(300), np.arange(n_copied))
    result = study(X=X[originals], y=y[originals], sampler=sampler, keep_predictions=True)
    for b, predictions in enumerate(result.predictions):
        tested = result.test_indices[~np.ma.getmaskarray(predictions)]
        assert not set(originals[tested]) & set(originals[result.train_indices(b)])
    assert f"{n_copied} of the {300 + n_copied} rows are copies" in repr(result)


@pytest.mark.parametrize(
    "table",
    [
        X.astype(np.float32),
        X.tolist(),
        pl.DataFrame(X),
        pd.DataFrame(X).assign(kind=pd.Categorical(["a", "b", None] * 100)),
        sparse.csr_array(X * (X > 0.2)),
        np.array([f"document {n}" for n in range(300)]),
        (X * 16).astype(int)[:, [*range(10), *range(10)]] + np.eye(300, 20, dtype=int),
    ],
    ids=["float32", "lists", "polars", "pandas", "sparse", "texts", "integers"],
)
def test_copies_are_found_in_any_kind_of_table(table):
    labels = (y > 14).astype(int)
    assert number_copies([(table, labels)], 0.01) is None
    assert number_copies([(table, labels)] * 2, 0.01).tolist() == [*range(300)] * 2


@pytest.mark.parametrize(
    "data",
    [
        LED().sample(2000, rng=0),
        LED().sample(100, rng=0),
        IRIS,
        (load_digits().data[:, 18:22], load_digits().target),
        (np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (30, 1)), np.tile([0, 1, 1, 0], 30)),
    ],
    ids=["LED", "few LEDs", "iris", "four pixels", "XOR"],
)
def test_repeats_that_chance_explains_are_left_alone(data):
    assert number_copies([data], 0.01) is None


@pytest.mark.parametrize("n_times", [2, 3, 12])
@pytest.mark.parametrize(
    "data", [LED(n_irrelevant=3).sample(1500, rng=0), (X, y)], ids=["LED", "real"]
)
def test_a_pasted_table_has_as_many_units_as_it_had_rows(data, n_times):
    order = np.random.default_rng(0).permutation(n_times * len(data[1])) % len(data[1])
    indexed = np.column_stack([np.arange(len(order)), data[0][order]])
    copies = number_copies([(indexed, data[1][order])], 0.01)
    assert np.bincount(copies).tolist() == [n_times] * len(data[1])
    assert len(np.unique(np.column_stack([copies, indexed[:, 1:]]), axis=0)) == len(data[1])


def test_groups_that_share_copies_are_joined_unless_each_row_is_one():
    twice = {"X": np.vstack([X, X]), "y": np.tile(y, 2)}
    for groups, leaks in [(np.arange(600) // 10, False), (np.arange(600), True)]:
        result = study(groups=groups, **twice)
        assert bool(set(result.test_indices % 300) & set(result.train_indices(0) % 300)) == leaks


def test_a_test_set_that_was_trained_on_is_named():
    assert "in-sample" in repr(study(X_test=X.copy(), y_test=y)).splitlines()[1]
    assert (
        "25% of the test rows are copies"
        in study(X=X[:150], y=y[:150], X_test=X[100:], y_test=y[100:]).remarks[0]
    )
    assert "in-sample" not in repr(study(X=X[:150], y=y[:150], X_test=X[150:], y_test=y[150:]))


def test_labels_that_do_not_match():
    rows, labels = IRIS[0], np.array(["a", "b", "c"])[IRIS[1]]
    message = r"has 'a', 'b', 'c', and y_test has 'a\.', 'b\.', 'c\.'"
    with pytest.raises(ValueError, match=message):
        study(GaussianNB(), rows, labels, X_test=rows, y_test=np.char.add(labels, "."))
    with pytest.raises(ValueError, match=message):
        bias_variance_decomp(GaussianNB(), rows, labels, rows, np.char.add(labels, "."))
    partly = study(
        GaussianNB(),
        rows[::2],
        labels[::2],
        X_test=rows[1::2],
        y_test=np.char.replace(labels[1::2], "c", "C"),
    )
    assert "always missed: 'C'" in repr(partly)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_column_that_gives_the_target_away_is_named_at_the_top_and_kept(frame):
    rows, labels = IRIS
    shuffled = np.random.default_rng(0).permutation(150)
    table = {"width": rows[shuffled, 1], "id": 1000 + 3 * shuffled}
    result = study(DecisionTreeClassifier(), frame(table), labels[shuffled])
    assert "Column 'id' alone gives the target away" in repr(result).splitlines()[1]
    assert "Column &#x27;id&#x27;" in result._repr_html_()
    assert result.loss < 0.06
    harmless = frame(table | {"id": np.arange(150)})
    assert "gives the target away" not in repr(
        study(DecisionTreeClassifier(), harmless, labels[shuffled])
    )


def test_a_row_number_gives_a_sorted_number_away():
    assert "Column 0 alone" in repr(study(X=np.column_stack([np.arange(300), X]), y=np.sort(y)))


WALK = np.random.default_rng(0).normal(size=(400, 3)).cumsum(axis=0)
DAYS = pd.date_range("2020-01-01", periods=400)
DATED = pd.DataFrame(WALK[:, :2], index=DAYS, columns=["a", "b"])
WITHOUT_DATES = make_pipeline(
    make_column_transformer(("passthrough", ["a", "b"])), KNeighborsRegressor()
)


@pytest.mark.parametrize(
    ("estimator", "table", "step", "options"),
    [
        (KNeighborsRegressor(), DATED, 1, {}),
        (KNeighborsRegressor(), DATED.to_period().iloc[::-1], -1, {}),
        (WITHOUT_DATES, DATED.reset_index(), 1, {}),
        (
            WITHOUT_DATES,
            pl.DataFrame({"day": DAYS.to_numpy(), "a": WALK[:, 0], "b": WALK[:, 1]}),
            1,
            {},
        ),
        (KNeighborsRegressor(), WALK[:, :2], 1, {"ordered": True}),
    ],
    ids=["index", "latest first", "column", "polars", "asked for"],
)
def test_rows_in_time_order_are_tested_on_the_latest_and_drawn_in_blocks(
    estimator, table, step, options
):
    result = study(estimator, table, WALK[::step, 2], n_jobs=1, **options)
    assert sorted(np.arange(400)[::step][result.test_indices]) == [*range(300, 400)]
    plain = KNeighborsRegressor().fit(WALK[:300, :2], WALK[:300, 2])
    on_the_latest = np.mean((plain.predict(WALK[300:, :2]) - WALK[300:, 2]) ** 2)
    assert result.loss == pytest.approx(on_the_latest, rel=0.25)
    assert all((np.diff(result.train_indices(b)) > 1).sum() < 8 for b in range(30))
    assert "time order" in repr(result)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(DAYS.date),
        DAYS.strftime("%Y-%m-%d"),
        DAYS.tz_localize("UTC"),
        DAYS - DAYS[0],
        pd.MultiIndex.from_arrays([["site"] * 400, DAYS]),
        DAYS[[1, 0, *range(2, 400)]],
        pd.Index([None, *DAYS.date[1:]], dtype="date32[pyarrow]"),
    ],
    ids=["dates", "text", "zone", "durations", "second level", "one stray", "a gap"],
)
def test_time_order_is_seen_in_its_usual_forms(index):
    frame = DATED.set_axis(index)
    assert time_direction(frame, None) == time_direction(frame.reset_index(), None) == 1
    assert time_direction(frame.sample(frac=1, random_state=0), None) == 0


def test_an_id_is_named_also_among_dates_in_lists_and_with_a_repeat():
    ids, labels = np.append(0, np.arange(399)), np.arange(400) // 100
    for table in (DATED.assign(id=ids), np.column_stack([ids, WALK]).tolist()):
        assert "gives the target away" in repr(study(GaussianNB(), table, labels, test_size=0.2))


def test_the_order_can_be_denied_and_is_not_guessed_from_shuffled_dates():
    for table, options in [(DATED, {"ordered": False}), (DATED.sample(frac=1, random_state=0), {})]:
        assert study(X=table, y=WALK[:, 2], **options).test_indices[0] < 100
    with pytest.raises(ValueError, match="neither groups nor a splitter"):
        study(ordered=True, groups=np.arange(300))


SCALE = [1.0]


def scaled(rows):
    return rows * SCALE


@pytest.mark.parametrize("where", ["pipeline", "preprocess"])
def test_a_checkpoint_is_refused_once_a_global_has_changed(tmp_path, monkeypatch, where):
    step, learner = FunctionTransformer(scaled), KNeighborsRegressor()
    options = (
        {"estimator": make_pipeline(step, learner)}
        if where == "pipeline"
        else {"estimator": learner, "preprocess": step}
    )
    options["checkpoint"] = tmp_path / "study"
    assert study(**options).loss == study(**options).loss
    saved = options["checkpoint"].read_bytes()
    monkeypatch.setitem(globals(), "SCALE", [9.0, *[1.0] * 9])
    with pytest.raises(ValueError, match="something that its code reads has changed"):
        study(**options)
    assert options["checkpoint"].read_bytes() == saved


class Threaded(RegressorMixin, BaseEstimator):
    """Predicts how many threads it was given, plus noise that no seed governs."""

    def __init__(self, n_jobs=None, noise=0.0):
        self.n_jobs, self.noise = n_jobs, noise

    def fit(self, X, y):
        self.n_threads_ = self.n_jobs
        return self

    def predict(self, X):
        return self.n_threads_ + self.noise * np.random.default_rng().normal(size=len(X))


def test_an_estimator_that_ignores_its_seeds_can_still_resume(tmp_path):
    study(Threaded(noise=1.0), checkpoint=tmp_path / "study")
    assert (
        study(Threaded(noise=1.0), checkpoint=tmp_path / "study", n_replicates=31).n_replicates
        == 31
    )


@pytest.mark.parametrize("estimator", [Threaded(), make_pipeline(Threaded(n_jobs=-1))])
def test_another_librarys_estimator_gets_one_thread_in_each_replicate(estimator):
    assert (study(estimator, keep_predictions=True).predictions == 1).all()
