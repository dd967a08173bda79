"""What each release stored opens whole, and its checkpoints resume."""

import json
import lzma
import pickle
import pickletools
import shutil
import zipfile

import numpy as np
import pytest

from fastlearn import load_study
from tests.study.storage import stored

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(params=["0.2.0"])
def release(request, tmp_path):
    folder = shutil.copytree(stored.FIXTURES / request.param, tmp_path / "fixtures")
    return folder, json.loads((folder / "expected.json").read_text())


def assert_facts(results, expected):
    for result, facts in zip(results, expected, strict=True):
        found = stored.facts_of(result)
        assert found.keys() == facts.keys()
        for name, value in facts.items():
            if isinstance(value, list):  # a masked prediction is None
                assert [each is None for each in found[name]] == [each is None for each in value]
                found[name], value = (
                    [x for x in each if x is not None] for each in (found[name], value)
                )
            is_real = np.asarray(value).dtype.kind == "f"
            assert found[name] == (
                pytest.approx(value, rel=1e-9, abs=1e-12) if is_real else value
            ), name


def names_in(pickled):
    texts = (each for _, each, _ in pickletools.genops(pickled) if isinstance(each, str))
    return {each for each in texts if each.startswith("fastlearn.")}


def test_pickled_results_open_and_are_pickled_again_under_public_names(release):
    folder, expected = release
    for name, results in pickle.loads((folder / "results.pickle").read_bytes()).items():
        assert_facts(results, expected[name])
        again = pickle.dumps(results)
        assert_facts(pickle.loads(again), expected[name])
        assert "Decomposition" in results[0]._repr_html_()
        assert not {each for each in names_in(again) if "._" in each}


def test_a_saved_study_opens_with_its_estimators(release):
    folder, expected = release
    study = load_study(folder / "study.zip")
    assert_facts(study, expected["saved"])
    assert study.notes == ["a note"]
    for result in study:
        rows = result.train_indices(2)
        refitted = result.replicate_estimator(2).fit(stored.X[rows], stored.NAMES[rows])
        assert (refitted.predict(stored.X[result.test_indices]) == result.predictions[2]).all()
    study.save(folder / "again.zip")
    assert_facts(load_study(folder / "again.zip"), expected["saved"])
    assert b"._" not in zipfile.ZipFile(folder / "again.zip").read("study.json")


def test_the_votes_for_many_classes_open_and_are_saved_again(release):
    folder, expected = release[0], stored.study_of_many_classes()[0].per_example()
    pickled = lzma.decompress((folder / "many_classes.pickle.xz").read_bytes())
    for study in (load_study(folder / "many_classes.zip"), pickle.loads(pickled)):
        study.save(folder / "again.zip")
        assert study[0].per_example().equals(expected)
        assert load_study(folder / "again.zip")[0].per_example().equals(expected)


def test_the_librarys_checkpoint_resumes(release):
    folder, expected = release
    path = folder / "library.checkpoint"
    with pytest.raises(ValueError, match="lacks 22 fits"):
        load_study(path)
    expected["checkpoint"][-1]["path"] = "shared"  # the release refitted this Pipeline
    assert_facts(stored.library_study(loss="brier", checkpoint=path), expected["checkpoint"])
    assert_facts(load_study(path), expected["checkpoint"])


def test_the_commands_checkpoint_resumes(release):
    folder, expected = release
    path = folder / "command.checkpoint"
    with pytest.raises(ValueError, match="lacks 19 fits"):
        load_study(path)
    outcome = stored.run_command(folder, "--checkpoint", path)
    assert outcome.exit_code == 0, outcome.stderr
    for found, row in zip(json.loads(outcome.stdout)["results"], expected["command"], strict=True):
        assert {name: found[name] for name in row} == row
