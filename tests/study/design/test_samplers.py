import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, cross_val_predict
from sklearn.preprocessing import StandardScaler

from fastlearn import bias_variance, decompose, ensemble, run_study
from fastlearn.linear_model import Ridge
from fastlearn.naive_bayes import GaussianNB, MixedNB
from fastlearn.neighbors import KNeighborsClassifier
from fastlearn.study import RepeatedCV
from fastlearn.svm import SVC
from fastlearn.tree import DecisionTreeClassifier, MultiwayTreeClassifier

pytestmark = pytest.mark.filterwarnings("ignore:A row is tested by only")
X, y = load_wine(return_X_y=True)
X = StandardScaler().fit_transform(X)
GROUPS = np.array([f"g{label}-{row // 4}" for row, label in enumerate(y)])
SAMPLERS = [
    "bootstrap",
    "stratified",
    "subsample",
    "disjoint",
    "out_of_bag",
    "repeated_cv",
    ShuffleSplit(3),
]
LEARNERS = [
    DecisionTreeClassifier(),
    MultiwayTreeClassifier(),
    KNeighborsClassifier(3, weights="distance"),
    SVC(tol=1e-8),
    GaussianNB(),
    MixedNB(numeric="mdl"),
    Ridge(),
    ensemble.RandomForestClassifier(3),
    ensemble.BaggingClassifier(KNeighborsClassifier(), 3),
    ensemble.AdaBoostClassifier(n_estimators=3),
    LogisticRegression(),
]


def study(sampler, estimator=None, **options):
    options = {"n_replicates": 6, "keep_predictions": True, "random_state": 0} | options
    return bias_variance(
        GaussianNB() if estimator is None else estimator, X, y, sampler=sampler, **options
    )


def draws(result):
    return [result.train_indices(b) for b in range(result.n_replicates)]


@pytest.mark.parametrize("sampler", SAMPLERS, ids=str)
@pytest.mark.parametrize("estimator", LEARNERS, ids=lambda each: type(each).__name__)
def test_every_fast_path_serves_every_sampler(estimator, sampler):
    for loss, method in (("auto", "predict"), ("brier", "predict_proba")):
        if not hasattr(estimator, method) or (
            sampler == "stratified" and not is_classifier(estimator)
        ):
            continue
        options = {"loss": loss, "n_replicates": 2, "train_size": 40, "return_train_loss": True}
        result = study(sampler, clone(estimator), **options)
        assert result.path == ("refit" if isinstance(estimator, LogisticRegression) else "shared")
        train_losses = []
        for b, rows in enumerate(draws(result)):
            predict = getattr(result.replicate_estimator(b).fit(X[rows], y[rows]), method)
            found = np.ma.asarray(result.predictions[b])
            assert len(rows) == 40
            assert abs(found - predict(X[result.test_indices])).max() < 1e-9
            name = result.loss_name if is_classifier(estimator) else "squared_error"
            train_losses.append(decompose([predict(X[rows])], y[rows], loss=name).loss)
        assert result.train_loss == pytest.approx(np.mean(train_losses))


def test_a_stratified_replicate_keeps_the_classes():
    result = study("stratified")
    pool = np.setdiff1d(np.arange(len(y)), result.test_indices)
    assert all(np.array_equal(np.bincount(y[rows]), np.bincount(y[pool])) for rows in draws(result))
    assert len(set(draws(result)[0])) < len(pool)
    assert np.bincount(y[study("stratified", train_size=3).train_indices(0)]).tolist() == [1, 1, 1]


def test_subsamples_are_half_the_pool_without_repeats():
    first, second, *_ = draws(study("subsample"))
    assert len(first) == len(set(first)) == 133 // 2
    assert set(first) != set(second)


@pytest.mark.parametrize(
    ("options", "shape"),
    [
        ({}, (6, 22)),
        ({"n_replicates": None}, (10, 13)),
        ({"n_replicates": None, "train_size": 30}, (4, 30)),
    ],
)
def test_disjoint_sets_share_no_row(options, shape):
    rows = np.array(draws(study("disjoint", **options)))
    assert (rows.shape, len(np.unique(rows))) == (shape, rows.size)


def test_out_of_bag_tests_the_rows_that_were_not_drawn():
    result = study("out_of_bag", n_replicates=3)
    for rows, predictions in zip(draws(result), result.predictions, strict=True):
        np.testing.assert_array_equal(predictions.mask, np.isin(result.test_indices, rows))
    assert result.n_untested == len(set.intersection(*map(set, draws(result)))) > 0
    assert result.per_example().index.tolist() == result.test_indices.tolist()
    again = decompose(result.predictions, y[result.test_indices], loss="zero_one")
    assert (again.loss, again.variance) == (result.loss, result.variance)


def test_each_round_of_cross_validation_tests_every_row_once():
    result = study(RepeatedCV(3))
    is_tested = ~result.predictions.mask
    assert (is_tested.reshape(2, 3, -1).sum(axis=1) == 1).all()
    assert (is_tested[0] != is_tested[3]).any()
    assert np.ptp([np.bincount(y[each]) for each in is_tested], axis=0).max() <= 1


def test_a_splitter_gives_scikit_learns_folds():
    result = study(KFold(4, shuffle=True, random_state=3), n_replicates=None)
    expected = cross_val_predict(GaussianNB(), X, y, cv=KFold(4, shuffle=True, random_state=3))
    np.testing.assert_array_equal(result.predictions.sum(axis=0), expected)
    with_test_set = study(ShuffleSplit(6), X_test=X[:9], y_test=y[:9])
    assert not np.ma.isMaskedArray(with_test_set.predictions)
    np.testing.assert_array_equal(draws(with_test_set), draws(study(ShuffleSplit(6))))


@pytest.mark.parametrize("sampler", [*SAMPLERS[:-1], GroupKFold(6)], ids=str)
def test_groups_are_drawn_and_held_out_whole(sampler):
    result = study(sampler, groups=GROUPS)
    for rows, predictions in zip(draws(result), result.predictions, strict=True):
        counts = np.bincount(rows, minlength=len(y))
        assert all(np.ptp(counts[name == GROUPS]) == 0 for name in set(GROUPS))
        tested = result.test_indices[~np.ma.getmaskarray(predictions)]
        assert set(GROUPS[tested]).isdisjoint(GROUPS[rows])


class Unfittable(GaussianNB):
    def fit(self, X, y):
        raise AssertionError


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sampler": "disjoint", "n_replicates": 200}, "200 disjoint sets need 200 rows"),
        ({"sampler": "disjoint", "n_replicates": 5, "train_size": 30}, "pool holds 133"),
        ({"sampler": "subsample", "train_size": 134}, "without replacement from 133"),
        ({"sampler": "repeated_cv", "train_size": 0.9}, "without replacement from 142"),
        ({"sampler": "out_of_bag", "test_size": 0.2}, "takes no test_size"),
        ({"sampler": "repeated_cv", "X_test": X, "y_test": y}, "takes no X_test"),
        ({"sampler": KFold(3), "n_replicates": 4}, "only 3 splits"),
        ({"sampler": "stratified", "groups": np.arange(178) % 9}, "one class in each group"),
        ({"sampler": "stratified", "train_size": 2}, "each of the 3 classes"),
        ({"sampler": "jackknife"}, "sampler must be one of"),
        ({"train_size": 1.5}, "train_size must be"),
        ({"train_size": 5, "train_sizes": [5]}, "not both"),
        ({"sampler": GroupKFold(), "groups": GROUPS, "train_size": 9}, "on the splitter"),
        ({"groups": [1, 2]}, "each of the 178 rows"),
        ({"groups": np.zeros(178)}, "one group"),
        ({"param_grid": {"var_smoothing": [1, -1]}}, "var_smoothing"),
        ({"param_grid": {"tree": {"max_depth": [1]}}}, "a grid for 'tree'"),
    ],
)
def test_contradictions_fail_before_any_fit(options, message):
    with pytest.raises(ValueError, match=message):
        run_study(Unfittable(), X, y, **options)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (KNeighborsClassifier(1), "nearest neighbour"),
        (ensemble.BaggingClassifier(KNeighborsClassifier(1), 2), "nearest neighbour"),
        (LogisticRegressionCV(Cs=2, cv=2), "cross-validates inside"),
    ],
)
def test_designs_that_mislead_get_a_warning(estimator, message, recwarn):
    study("subsample", estimator, n_replicates=1)
    assert not any(message in str(each.message) for each in recwarn)
    with pytest.warns(UserWarning, match=message):
        study("bootstrap", estimator, n_replicates=1)


def test_one_prediction_for_each_row_gets_a_warning_at_the_callers_line():
    with pytest.warns(UserWarning, match="tested by only 1 replicates") as caught:
        study(KFold(6))
    assert caught[0].filename == __file__
