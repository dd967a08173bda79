import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning

from fastlearn.neighbors import KNeighborsClassifier, KNeighborsClassifierCV
from fastlearn.svm import SVC
from fastlearn.tree import DecisionTreeClassifier


@pytest.mark.parametrize(
    "learner", [DecisionTreeClassifier, KNeighborsClassifier, KNeighborsClassifierCV, SVC]
)
def test_a_failed_fit_leaves_the_last_one_whole(learner):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10, 2))
    model = learner().fit(X, [0, 1] * 5)
    before = model.predict(X)
    with pytest.raises(ValueError, match="continuous"):
        model.fit(rng.normal(size=(5000, 3)), rng.normal(size=5000))
    np.testing.assert_array_equal(model.predict(X), before)


def test_a_warning_in_fit_points_at_the_caller():
    with pytest.warns(ConvergenceWarning) as caught:
        SVC(max_iter=1).fit(*load_iris(return_X_y=True))
    assert {each.filename for each in caught} == {__file__}
