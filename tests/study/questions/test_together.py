"""All the questions at once: on any executor, stored, joined and drawn."""

import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from pandas.testing import assert_frame_equal
from sklearn import ensemble

from fastlearn import bias_variance, load_study, run_study
from fastlearn.ensemble import RandomForestClassifier
from fastlearn.naive_bayes import GaussianNB
from fastlearn.study import join_studies
from fastlearn.tree import DecisionTreeClassifier
from tests.study.questions.cases import BINARY, BOOTSTRAP, DEFAULT

X, y = BINARY
SIDES = X[:, 0] > 0


def ask_all(**options):
    return run_study(
        RandomForestClassifier(),
        X,
        y,
        param_grid={"n_estimators": [2, 3]},
        loss=["zero_one", "brier"],
        n_seeds=2,
        statistics=["feature_importances_"],
        scoring=["accuracy"],
        **options,
    )


def answers(study):
    terms = study.to_frame(0.9).drop(columns=["fit_time", "predict_time"])
    frames = [terms, study.diversity]
    for each in study:
        frames += [each.instability(), each.stability(), each.scores, each.group_gaps(SIDES)]
    return frames


def assert_same(study, expected):
    for ours, theirs in zip(answers(study), expected, strict=True):
        assert_frame_equal(ours, theirs, check_exact=True)


@pytest.fixture(
    scope="module",
    params=[DEFAULT | {"n_replicates": 37}, BOOTSTRAP | {"n_replicates": 16}],
    ids=["auto", "named"],
)
def asked(request):
    study = ask_all(n_jobs=1, **request.param)
    return request.param, study, answers(study)


def test_the_same_bits_after_resuming_on_threads_and_after_loading(asked, tmp_path):
    options, study, expected = asked
    # Under the default sampler this stops between the two fits of a pair.
    ask_all(checkpoint=tmp_path / "c", **options | {"n_replicates": options["n_replicates"] - 6})
    assert_same(ask_all(checkpoint=tmp_path / "c", n_jobs=3, **options), expected)
    assert_same(load_study(tmp_path / "c"), expected)
    result = pickle.loads(pickle.dumps(study[1]))
    assert result.diversity.equals(study[1].diversity)


def test_the_same_bits_on_dask(asked):
    distributed = pytest.importorskip("distributed")
    options, _, expected = asked
    with distributed.Client(processes=False, n_workers=2, dashboard_address=None) as client:
        assert_same(ask_all(executor=client, **options), expected)


def test_the_same_bits_from_refits_in_other_processes():
    asked = {"diversity": True, "instability": True, "scoring": "roc_auc", "n_seeds": 2}
    asked["statistics"] = {"depth": lambda forest: forest[0].get_depth()}
    serial, parallel = (
        run_study(ensemble.RandomForestClassifier(2), X, y, n_jobs=n, **asked, **BOOTSTRAP)
        for n in (1, 2)
    )
    assert_same(parallel, answers(serial))


def test_a_checkpoint_knows_its_questions(tmp_path):
    options = {"checkpoint": tmp_path / "c", **BOOTSTRAP}
    bias_variance(GaussianNB(), X, y, statistics={"s": lambda model: model.theta_}, **options)
    with pytest.raises(ValueError, match="one of your functions differs"):
        bias_variance(GaussianNB(), X, y, statistics={"s": lambda model: model.var_}, **options)
    with pytest.raises(ValueError, match="its n_seeds is None, not 2"):
        bias_variance(GaussianNB(), X, y, n_seeds=2, **options)


def test_pictures(asked):
    study = asked[1]
    result = study[2]
    curves = study.plot("diversity", ax=Figure())
    assert curves.lines[3].get_ydata().tolist() == [each.diversity.diversity for each in study[::2]]
    bars = result.plot("seeds", ax=Figure()).patches
    assert [each.get_width() for each in bars[1:]] == [result.seed_variance, result.data_variance]
    groups = result.plot("groups", labels=SIDES, ax=Figure())
    assert groups.lines[0].get_xdata().tolist() == result.per_group(SIDES)["loss"].tolist()
    assert sum(each.get_height() for each in result.plot("instability", ax=Figure()).patches) == 60
    points = study[3].plot("instability", ax=Figure()).collections[0].get_offsets()
    assert points[:, 1].tolist() == study[3].instability()["mean_absolute_difference"].tolist()
    means = [each.lines[0].get_xdata() for each in result.plot("stability", ax=Figure())]
    assert np.concatenate(means).tolist() == result.stability()["mean"].tolist()


@pytest.mark.parametrize("options", [DEFAULT, BOOTSTRAP])
def test_joined_studies_are_the_study_of_both(options, tmp_path):
    learners = {"forest": RandomForestClassifier(2), "bayes": GaussianNB()}
    both = run_study(learners, X, y, **options)
    forest = bias_variance(learners["forest"], X, y, keep_predictions=True, n_seeds=2, **options)
    bayes = run_study(learners["bayes"], X, y, scoring="f1", **options)
    join_studies({"forest": forest, "bayes": bayes}).save(tmp_path / "study")
    joined = load_study(tmp_path / "study")
    assert_frame_equal(joined.compare("forest", "bayes"), both.compare("forest", "bayes"))
    assert joined["forest"].diversity.equals(forest.diversity)
    assert [each.seed_variance for each in joined] == [forest.seed_variance, None]
    assert joined["bayes"].scores.equals(bayes[0].scores)
    joined.report(tmp_path / "page.html")


def test_joining_extends_a_sweep_and_keeps_other_models_apart():
    def trees(depths, table=X):
        grid = {"max_depth": depths}
        return run_study({"tree": DecisionTreeClassifier()}, table, y, param_grid=grid, **BOOTSTRAP)

    joined = join_studies([trees([1, 2]), trees([3]), trees([2]), trees([4], X[:, :2])])
    assert [each.model for each in joined] == ["tree", "tree", "tree", "tree #2", "tree #3"]
    assert "their data differ" in repr(joined)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"random_state": 1}, "its seed is 1, not 0"),
        ({"n_replicates": 9}, "its n_replicates"),
        ({"sampler": "subsample"}, "its sampler"),
        ({"loss": "brier"}, "its loss"),
        ({"y": 1 - y}, "test rows or their targets differ"),
    ],
)
def test_studies_on_other_draws_are_not_joined(changes, message):
    studies = [run_study(GaussianNB(), X, **{"y": y} | BOOTSTRAP | each) for each in ({}, changes)]
    with pytest.raises(ValueError, match=message):
        join_studies(studies)
