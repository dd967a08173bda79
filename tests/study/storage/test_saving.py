"""Saved studies, pickles and checkpoints."""

import errno
import json
import os
import pickle
import signal
import subprocess
import sys
import time
import warnings
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_wine
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from fastlearn import bias_variance, load_study, run_study
from fastlearn.naive_bayes import GaussianNB
from fastlearn.neighbors import KNeighborsClassifier
from fastlearn.study import LogLoss, RepeatedCV
from fastlearn.study.decomposition._stages import StageSums
from fastlearn.study.storage import _checkpoint
from fastlearn.study.storage._contents import FORMAT
from fastlearn.study.storage._fingerprint import fingerprint
from fastlearn.study.storage._format import read_state
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

pytestmark = pytest.mark.filterwarnings("ignore:A row is tested by only")
X, y = load_wine(return_X_y=True)
NAMES = np.array(["=a", "b", "ç"], object)[y]
TIMES = ["fit_time", "predict_time"]


def small_study(**options):
    learners = {
        "tree": DecisionTreeClassifier(),
        "knn": make_pipeline(StandardScaler(), KNeighborsClassifier()),
    }
    defaults = {
        "n_replicates": 9 if "sampler" in options else 33,
        "keep_predictions": True,
        "return_train_loss": True,
        "random_state": 1,
    }
    grid = {"tree": {"max_depth": [1, None]}}
    return run_study(learners, X, options.pop("y", NAMES), param_grid=grid, **(defaults | options))


def assert_same(one, other):
    frames = [each.to_frame(0.9).drop(columns=TIMES) for each in (one, other)]
    pd.testing.assert_frame_equal(*frames, check_exact=True)
    for first, second in zip(one, other, strict=True):
        pd.testing.assert_frame_equal(first.per_example(), second.per_example(), check_exact=True)
        assert first.predictions.tolist() == second.predictions.tolist()
        np.testing.assert_array_equal(first.train_indices(-1), second.train_indices(-1))
        assert repr(first.replicate_estimator(2)) == repr(second.replicate_estimator(2))


@pytest.mark.filterwarnings("ignore:.*log loss")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sampler": "bootstrap"},
        {"y": y == 0, "sampler": "stratified", "train_sizes": [20, 0.5]},
        {"sampler": RepeatedCV(3), "groups": np.arange(178) // 3, "loss": LogLoss(1e-4)},
        {"sampler": ShuffleSplit(9), "loss": "kohavi_wolpert"},
        {"y": np.column_stack([y, y == 1]), "sampler": "out_of_bag", "loss": "brier"},
        {"loss": ["brier", "zero_one"]},
        {"y": y, "loss": "squared_error", "X_test": X[:7], "y_test": y[:7]},
    ],
)
def test_a_saved_study_opens_whole(tmp_path, options):
    study = small_study(**options)
    study.notes.append("a note")
    study.save(tmp_path / "first")
    load_study(tmp_path / "first").save(tmp_path / "second")
    loaded = load_study(tmp_path / "second")
    assert_same(study, loaded)
    assert_same(study, pickle.loads(pickle.dumps(study)))
    assert (loaded.settings, loaded.notes, loaded[0].fit_time) == (
        study.settings,
        ["a note"],
        study[0].fit_time,
    )
    assert sorted(each.name for each in tmp_path.iterdir()) == ["first", "second"]


def test_what_only_a_pickle_could_hold_comes_back_as_its_description(tmp_path):
    estimator = KNeighborsClassifier(4, weights=lambda distances: 1 / (1 + distances))
    run_study(estimator, X, y, n_replicates=2).save(tmp_path / "study")
    (result,) = load_study(tmp_path / "study")
    assert (result.params["n_neighbors"], "<lambda>" in repr(result.params["weights"])) == (4, True)
    with pytest.raises(ValueError, match="only a description"):
        result.replicate_estimator(0)


def test_a_damaged_file_gets_a_clear_error_and_is_left_alone(tmp_path):
    path = tmp_path / "study"
    expected = small_study(checkpoint=path)
    whole = path.read_bytes()
    rng = np.random.default_rng(0)
    for at in [*rng.integers(len(whole), size=40), *range(len(whole) - 2000, len(whole), 37)]:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            loaded = load_study(path)
        except ValueError as error:
            assert "damaged" in str(error)  # noqa: PT017
        else:  # a byte that nothing reads
            assert loaded.to_frame().equals(expected.to_frame())
    for damaged in (b"", b"a,b\n1,2\n", whole[: len(whole) // 2]):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged"):
            small_study(checkpoint=path)
        assert path.read_bytes() == damaged


def test_a_newer_format_is_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "study", "w") as archive:
        archive.writestr("study.json", json.dumps({"format": FORMAT, "version": 99}))
    with pytest.raises(ValueError, match="newer fastlearn"):
        load_study(tmp_path / "study")


@pytest.mark.parametrize("n_added", [0, 10, 70])
@pytest.mark.parametrize("loss", ["zero_one", "brier"])
def test_a_resumed_study_adopts_the_seed_and_gives_the_same_bits(
    tmp_path, monkeypatch, n_added, loss
):
    path, add, added = tmp_path / "study", StageSums.merge, []

    def add_until_interrupted(collector, sums, *arguments):
        add(collector, sums, *arguments)
        added.append(1)
        if len(added) == n_added + 1:
            sums["sums"] += 1  # as if halfway through
            raise KeyboardInterrupt

    monkeypatch.setattr(StageSums, "merge", add_until_interrupted)
    monkeypatch.setattr(_checkpoint, "SECONDS_BETWEEN_WRITES", 0)
    monkeypatch.setattr(_checkpoint, "_WRITING_SHARE", np.inf)
    with pytest.raises(KeyboardInterrupt):
        small_study(checkpoint=path, loss=loss, random_state=None, n_jobs=1)
    n_missing = read_state(path).n_missing
    assert 99 - n_added <= n_missing <= 99 - n_added + 1  # two depths are cut from one tree
    with pytest.raises(ValueError, match=f"lacks {n_missing} fits"):
        load_study(path)
    added.clear()
    n_added = -1
    resumed = small_study(checkpoint=path, loss=loss, random_state=None)
    assert len(added) == n_missing
    assert_same(resumed, small_study(loss=loss, random_state=resumed[0].random_state))


@pytest.mark.parametrize("options", [{"loss": "brier"}, {"sampler": "bootstrap"}])
def test_more_replicates_extend_a_checkpoint(tmp_path, options):
    small_study(checkpoint=tmp_path / "study", n_replicates=31, **options)
    extended = small_study(checkpoint=tmp_path / "study", n_replicates=47, **options)
    assert_same(extended, small_study(n_replicates=47, **options))
    assert_same(extended, load_study(tmp_path / "study"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": X + np.eye(*X.shape) * 1e-9}, "the data differ"),
        ({"y": y[::-1]}, "the data differ"),
        ({"groups": y}, "another study"),
        ({"test_size": 0.3}, "another study"),
        ({"random_state": 2}, "seed is 1"),
        ({"loss": "brier"}, "loss is 'zero_one'"),
        ({"sampler": "subsample"}, "sampler is 'auto'"),
        ({"train_size": 50}, "another study"),
        ({"preprocess": StandardScaler()}, "preprocess"),
        (
            {"estimator": KNeighborsClassifier(weights=lambda distances: distances + 2)},
            "KNeighbors",
        ),
        ({"n_replicates": 30}, "already holds 31"),
    ],
)
def test_another_study_is_refused(tmp_path, change, message):
    path = tmp_path / "study"
    options = {"X": X, "y": y, "n_replicates": 31, "checkpoint": path, "random_state": 1}
    bias_variance(KNeighborsClassifier(weights=lambda distances: distances + 1), **options)
    options["estimator"] = KNeighborsClassifier(weights=lambda distances: distances + 1, n_jobs=1)
    saved = path.read_bytes()
    bias_variance(**(options | {"X": np.asfortranarray(X)}))
    with pytest.raises(ValueError, match=message):
        bias_variance(**(options | change))
    assert path.read_bytes() == saved


def selecting(function, *, n=2):
    return make_pipeline(FunctionTransformer(lambda X, *, n=n: function(X[:, :n])), GaussianNB())


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (DecisionTreeClassifier(max_features=1), DecisionTreeClassifier(max_features=1.0)),
        (selecting(np.log), selecting(np.sin)),
        (selecting(lambda X: X + 1), selecting(lambda X: X + 2)),
        (selecting(np.log), selecting(np.log, n=3)),
        tuple(
            make_pipeline(FrozenEstimator(StandardScaler().fit(X[:n])), GaussianNB())
            for n in (9, 10)
        ),
    ],
)
def test_estimators_that_look_alike_are_told_apart(tmp_path, first, second):
    options = {"n_replicates": 2, "checkpoint": tmp_path / "study"}
    assert bias_variance(first, X, y, **options).loss == bias_variance(first, X, y, **options).loss
    with pytest.raises(ValueError, match="another study: the estimator"):
        bias_variance(second, X, y, **options)


def test_the_same_study_is_known_again_and_a_failed_start_blocks_nothing(tmp_path):
    path = tmp_path / "study"
    with pytest.raises(ValueError, match="n_neighbors"):
        bias_variance(KNeighborsClassifier(500), X, y, checkpoint=path)
    for n_replicates in (3, 5):
        options = {
            "sampler": ShuffleSplit(5, random_state=np.random.RandomState(0)),
            "X_test": X,
            "y_test": y,
        }
        study = run_study(GaussianNB(), X, y, n_replicates=n_replicates, checkpoint=path, **options)
        study.notes.append(str(n_replicates))
        study.save(path)
    assert load_study(path).notes == ["3", "5"]


def test_any_container_has_a_fingerprint():
    records = np.array([(1.0, "a"), (2.0, "b")], [("number", float), ("text", object)])
    tables = [
        records,
        records[::-1],
        [{"a": 1}],
        [{"a": 2}],
        range(9),
        range(8),
        pd.Series(["a", "b"]),
    ]
    assert len({fingerprint(each) for each in tables * 2}) == len(tables)


def test_a_full_disk_keeps_the_last_checkpoint(tmp_path, monkeypatch):
    path = tmp_path / "study"
    small_study(checkpoint=path, n_replicates=31)
    saved = path.read_bytes()

    def fail(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail)
        with pytest.raises(OSError, match=r"No space left.*study"):
            small_study(checkpoint=path)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], saved)
    assert_same(small_study(checkpoint=path), small_study())


@pytest.mark.parametrize("n_refusals", [3, 10**6])
def test_a_checkpoint_that_another_program_has_open_ends_no_study(
    tmp_path, monkeypatch, n_refusals
):
    path, replace, refusals = tmp_path / "study", os.replace, iter(range(n_refusals))
    small_study(checkpoint=path, n_replicates=31)

    def replace_as_on_windows(*paths):
        if next(refusals, None) is not None:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(*paths)

    monkeypatch.setattr(os, "replace", replace_as_on_windows)
    monkeypatch.setattr(_checkpoint, "SECONDS_BETWEEN_WRITES", 0)
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert_same(small_study(checkpoint=path, n_jobs=1), small_study())
    is_stuck = n_refusals > 3
    assert load_study(path)[0].n_replicates == (31 if is_stuck else 33)
    assert any("lacks the last replicates" in str(each.message) for each in caught) == is_stuck


LONG_STUDY = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
from sklearn.datasets import load_diabetes
from fastlearn import bias_variance
from fastlearn.tree import DecisionTreeRegressor
X, y = load_diabetes(return_X_y=True)
bias_variance(DecisionTreeRegressor(), X, y, n_replicates=10**7, checkpoint=sys.argv[1])
"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_study_survives_the_end_of_its_process(tmp_path, ending):
    path, data = tmp_path / "study", load_diabetes(return_X_y=True)
    with subprocess.Popen(
        [sys.executable, "-c", LONG_STUDY, path], stderr=subprocess.DEVNULL
    ) as process:
        while not (path.exists() and read_state(path).totals[0].n_replicates):
            assert process.poll() is None
            time.sleep(0.1)
        process.send_signal(ending)
        try:
            process.wait(60)
        finally:
            process.kill()
    options = {"n_replicates": read_state(path).totals[0].n_replicates + 5}
    resumed = bias_variance(DecisionTreeRegressor(), *data, checkpoint=path, **options)
    unbroken = bias_variance(
        DecisionTreeRegressor(), *data, random_state=resumed.random_state, **options
    )
    assert resumed.per_example().equals(unbroken.per_example())


def test_memory_mapped_input_works_and_too_much_is_refused_at_once(tmp_path):
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    options = {"X_test": mapped, "y_test": y, "n_replicates": 3, "random_state": 0}
    for estimator in (GaussianNB(), DecisionTreeClassifier(), KNeighborsClassifier()):
        assert (
            bias_variance(estimator, mapped, y, **options).loss
            == bias_variance(estimator, X, y, **options).loss
        )
    with pytest.raises(MemoryError, match=r"predictions .* needs 540,000\.0 GB"):
        bias_variance(GaussianNB(), X, y, n_replicates=10**12, keep_predictions=True)
