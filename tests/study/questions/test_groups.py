import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.datasets import make_classification

from fastlearn import bias_variance, decompose, load_study, run_study
from fastlearn.linear_model import LogisticRegression, Ridge
from fastlearn.tree import DecisionTreeClassifier
from tests.study.questions.cases import BOOTSTRAP, DEFAULT, LABELLED, NUMBERS

X, y = LABELLED
SIDES = np.where(X[:, 0] > 0.5, "right", "left")
TERMS = ["loss", "bias", "variance", "net_variance"]


@pytest.mark.parametrize("options", [DEFAULT, BOOTSTRAP, BOOTSTRAP | {"sampler": "out_of_bag"}])
@pytest.mark.filterwarnings("ignore:A row is tested by only")
def test_groups_are_the_means_of_their_rows_and_average_to_the_totals(options):
    weights = np.random.default_rng(0).random(len(y))
    result = bias_variance(DecisionTreeClassifier(), X, y, sample_weight=weights, **options)
    frame, rows = result.per_group(SIDES), result.per_example()
    for name, part in rows.groupby(SIDES[rows.index]):
        assert frame.loc[name, "examples"] == len(part)
        assert_allclose(frame.loc[name, TERMS], np.average(part[TERMS], 0, part["weight"]))
    assert_frame_equal(frame, result.per_group(list(SIDES[result.test_indices])))
    assert_allclose(result.per_group(y), result.per_class())
    whole, gaps = result.per_group(np.zeros(len(y))).iloc[0], result.group_gaps(SIDES, "left")
    for term in TERMS:
        assert frame[term] @ frame["share"] == pytest.approx(getattr(result, term))
        assert_allclose(whole[[f"{term}_low", f"{term}_high"]], result.interval(term), atol=1e-9)
        assert gaps[term].item() == pytest.approx(frame[term].diff().iloc[1])
        assert gaps[f"{term}_low"].item() < gaps[term].item() < gaps[f"{term}_high"].item()


def test_intervals_cover_a_shift_between_groups_that_leaves_the_total_alone():
    """Each model moves its threshold, so that one class gains what the other loses."""
    rng, covered = np.random.default_rng(0), []
    for _ in range(24):
        labels = np.arange(1500) % 2
        scores = rng.normal(labels - 0.5, 1)
        votes = scores > rng.normal(0, 0.4, (16, 1))
        result = decompose(votes.astype(int), labels, loss="zero_one")
        (gap,) = result.group_gaps(labels).itertuples()
        first = result.per_class().iloc[0]
        covered.append(
            [gap.loss_low < 0 < gap.loss_high, first.loss_low < 0.3212 < first.loss_high]
        )
    assert (np.mean(covered, axis=0) >= 0.85).all()


def test_a_minority_that_gains_much_from_rows_is_not_overstated():
    def sample(n_rows, seed):
        rows = np.random.default_rng(seed).normal(size=(n_rows, 4))
        rows[:, 3] = rows[:, 3] > 1.2
        return rows, np.where(rows[:, 3], rows[:, 0] < rows[:, 1], rows[:, 0] > 0)

    (X_test, y_test), tree = sample(6000, 0), DecisionTreeClassifier(random_state=0)
    is_minor = X_test[:, 3] > 0
    fresh = [tree.fit(*sample(800, 1 + b)).predict(X_test) != y_test for b in range(8)]
    found, of_rows = [], []
    for b in range(8):
        result = bias_variance(tree, *sample(800, 1 + b), X_test=X_test, y_test=y_test, **DEFAULT)
        frame = result.per_group(is_minor, None)
        assert_allclose(frame["share"] @ frame[TERMS], [getattr(result, each) for each in TERMS])
        assert_allclose(frame["loss"], frame["bias"] + frame["net_variance"])
        assert_allclose(frame["variance"], frame["unbiased_variance"] + frame["biased_variance"])
        found.append(frame["loss"][True] - frame["loss"][False])
        of_rows.append(result.per_example()["loss"].groupby(is_minor).mean().diff().iloc[1])
    truth = np.mean(fresh, axis=0)[is_minor].mean() - np.mean(fresh, axis=0)[~is_minor].mean()
    assert np.mean(found) == pytest.approx(truth, rel=0.12)
    assert abs(np.mean(found) - truth) < abs(np.mean(of_rows) - truth)


def test_several_outputs_columns_and_gaps_in_the_labels():
    rows, numbers = NUMBERS
    result = bias_variance(Ridge(), rows, np.c_[numbers, rows[:, 0]], **DEFAULT)
    labels = pd.DataFrame({"side": SIDES, "kind": pd.Series(y).where(y > 0)})
    frame = result.per_group(labels)
    assert frame.index.names == ["side", "kind"]
    assert (len(frame), frame["examples"].sum()) == (6, 60)
    assert frame["loss"] @ frame["share"] == pytest.approx(result.loss)
    assert len(result.group_gaps(labels, ("left", 1))) == 5
    assert len(result.per_group(["a", None, "b"] * 80)) == 3


def test_bad_labels():
    result = bias_variance(Ridge(), *NUMBERS, **BOOTSTRAP)
    with pytest.raises(ValueError, match="each of the 60 test rows, or of the 240 rows of X"):
        result.per_group([1, 2])
    with pytest.raises(ValueError, match="No test row is in the group 'up'"):
        result.group_gaps(SIDES, "up")


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([f"<id{n}>" for n in range(240)], name="patient"),
        pd.Index(np.arange(240)[::-1]),
        pd.date_range("2020-03-01", periods=240, tz="Europe/Paris"),
        pd.period_range("2000-01", periods=240, freq="M"),
        pd.MultiIndex.from_product([["a", "b"], range(120)], names=["site", "n"]),
        pd.Index([datetime.date(2020, 1, 1)] * 240),
    ],
)
def test_a_frame_keeps_its_index(index, tmp_path):
    table = pd.DataFrame(NUMBERS[0], index)
    study = run_study(Ridge(), table, NUMBERS[1], ordered=False, **BOOTSTRAP)
    study.save(tmp_path / "study")
    study.report(tmp_path / "page.html")
    assert "<id" not in (tmp_path / "page.html").read_text(encoding="utf-8")
    tested = study[0].test_indices
    for result in (study[0], pickle.loads(pickle.dumps(study[0]))):
        assert result.per_example().index.equals(index[tested])
    frame = load_study(tmp_path / "study")[0].instability()
    assert frame["position"].tolist() == tested.tolist()
    assert list(map(str, frame.index)) == list(map(str, index[tested]))
    assert frame.index.names == index.names
    assert frame.index.equals(index[tested]) or isinstance(index[0], datetime.date)
    given = bias_variance(Ridge(), table, NUMBERS[1], X_test=table[:9], y_test=y[:9], **BOOTSTRAP)
    assert given.per_example().index.equals(index[:9])


def test_labels_with_the_index_of_x_in_another_order_are_refused():
    frame = pd.DataFrame(X, index=np.arange(len(X))[::-1])
    sides = pd.Series(SIDES, frame.index)
    result = bias_variance(DecisionTreeClassifier(), frame, y, **BOOTSTRAP)
    tested = sides.iloc[result.test_indices]
    for labels in (sides, tested, pd.Series(tested.to_numpy())):
        assert_frame_equal(result.per_group(labels), result.per_group(SIDES))
    for labels in (sides, tested, sides.to_frame()):
        with pytest.raises(ValueError, match="in another order"):
            result.per_group(labels.sort_index())


def test_any_group_can_be_the_reference():
    result = bias_variance(DecisionTreeClassifier(), X, y, **BOOTSTRAP)
    with_gaps = np.where(X[:, 0] > 0.5, np.nan, 1.0)
    assert result.group_gaps(with_gaps, np.nan).index.tolist() == [1.0]
    pairs = pd.DataFrame({"side": SIDES, "is_high": X[:, 1] > 0})
    assert result.group_gaps(pairs, ("left", True))["reference"].tolist() == [("left", True)] * 3
    for unknown in ("left", ("up", True), 3):
        with pytest.raises(ValueError, match="No test row is in the group"):
            result.group_gaps(pairs, unknown)


def test_a_class_that_is_never_missed_has_no_loss_but_an_interval():
    rows, labels = make_classification(600, weights=[0.95], class_sep=0.3, random_state=0)
    result = bias_variance(LogisticRegression(C=0.02), rows, labels, **DEFAULT)
    common = result.per_class().loc[0]
    assert result.net_variance == common["loss"] == 0
    assert common["loss_high"] > 1 / common["examples"]
