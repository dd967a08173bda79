import numpy as np
import pytest
import sklearn.neighbors
from numpy.testing import assert_allclose

from fastlearn.neighbors import KNeighborsClassifier, NearestNeighbors
from fastlearn.svm import SVC
from tests.conversion.models import VALUES, X
from tests.processes import run_python
from tests.tools.libraries import lagging_library

y = (VALUES > 2).astype(int)


@pytest.fixture
def imblearn():
    return lagging_library("imblearn")


def test_samplers_choose_the_same_rows_with_our_estimators(imblearn):
    under, over = imblearn.under_sampling, imblearn.over_sampling
    for make in (
        lambda knn, *_: under.CondensedNearestNeighbour(n_neighbors=knn(1), random_state=0),
        lambda knn, *_: under.OneSidedSelection(n_neighbors=knn(1), random_state=0),
        lambda _, search, __: over.SMOTE(k_neighbors=search(n_neighbors=4), random_state=0),
        lambda _, __, svc: over.SVMSMOTE(svm_estimator=svc(tol=1e-9), random_state=0),
    ):
        theirs = sklearn.neighbors.KNeighborsClassifier, sklearn.neighbors.NearestNeighbors
        expected = make(*theirs, sklearn.svm.SVC).fit_resample(X, y)[0]
        found = make(KNeighborsClassifier, NearestNeighbors, SVC).fit_resample(X, y)[0]
        assert len(found) != len(X)
        assert_allclose(np.sort(found, axis=0), np.sort(expected, axis=0))


def test_a_patched_program_gets_balanced_ensembles_and_every_tool(imblearn):
    lagging_library("skl2onnx")
    code = """
        import fastlearn
        fastlearn.patch_sklearn()
        import numpy as np, onnxruntime, shap, skl2onnx
        from imblearn import ensemble
        from sklearn.ensemble import RandomForestRegressor
        from tests.conversion.models import VALUES, X

        y = (VALUES > 2).astype(int)
        for name in ensemble.__all__:
            model = getattr(ensemble, name)(n_estimators=3, random_state=0).fit(X, y)
            assert model.score(X, y) > 0.7
        bagging = ensemble.BalancedBaggingClassifier(n_estimators=1).fit(X, y)
        assert np.allclose(bagging.estimators_[0][-1].tree_.value[0], 0.5)

        forest, rows = RandomForestRegressor(3).fit(X, VALUES), X.astype(np.float32)
        found = shap.TreeExplainer(forest)(X)
        assert np.allclose(found.values.sum(axis=1) + found.base_values, forest.predict(X))
        session = onnxruntime.InferenceSession(skl2onnx.to_onnx(forest, rows).SerializeToString())
        assert np.allclose(session.run(None, {"X": rows})[0][:, 0], forest.predict(X), atol=1e-4)
        print(type(forest).__module__)
    """
    assert run_python(code) == "fastlearn.patched"
