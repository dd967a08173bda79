"""What each release pickled opens whole, and today's pickles name public things only."""

import io
import lzma
import pickle
from unittest import mock

import numpy as np
import pytest
from sklearn.base import BaseEstimator

from fastlearn._compat import versioned
from tests.compat import stored

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RELEASES = [
    pickle.loads(lzma.decompress(path.read_bytes()))
    for path in sorted(stored.FIXTURES.glob("*/objects.pickle.xz"))
]
OBJECTS = [each for release in RELEASES for each in release["objects"]]
PUBLIC = stored.public_names()


class PublicUnpickler(pickle.Unpickler):
    def find_class(self, module, name):
        assert not module.startswith("fastlearn") or (module, name) in PUBLIC
        return super().find_class(module, name)


def through_public_names(value):
    return PublicUnpickler(io.BytesIO(pickle.dumps(value))).load()


def assert_holds(found, expected, where="facts"):
    """Later releases may add attributes and methods."""
    if isinstance(expected, dict):
        for name, each in expected.items():
            assert_holds(found[name], each, f"{where}[{name!r}]")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for at, each in enumerate(expected):
            assert_holds(found[at], each, f"{where}[{at}]")
    elif (dtype := np.asarray(expected).dtype).kind == "f":
        tolerance = 1e-5 if dtype == np.float32 else 1e-9
        np.testing.assert_allclose(found, expected, tolerance, 1e-12, err_msg=where, strict=True)
    else:
        np.testing.assert_array_equal(found, expected, where)


@pytest.mark.parametrize(("pickled", "data", "facts"), OBJECTS, ids=range(len(OBJECTS)))
def test_a_stored_object_opens_whole_and_is_pickled_again_under_public_names(pickled, data, facts):
    value = pickle.loads(pickled)
    assert_holds(stored.facts_of(value, data), facts, repr(value))
    assert_holds(stored.facts_of(through_public_names(value), data), facts, repr(value))


def test_every_class_and_function_of_a_release_is_found_where_its_pickles_look():
    for key, pickled in (each for release in RELEASES for each in release["names"].items()):
        assert pickle.loads(pickled) is PUBLIC[key]


def test_every_public_class_and_function_is_pickled_under_a_public_name():
    assert through_public_names(PUBLIC) == PUBLIC


@pytest.fixture(scope="module")
def made_today():
    return list(stored.objects())


def test_what_is_fitted_today_is_pickled_under_public_names(made_today):
    estimators = {each for each in PUBLIC.values() if isinstance(each, type)}
    estimators = {each for each in estimators if issubclass(each, BaseEstimator)}
    assert estimators <= {type(value) for value, _ in made_today}
    for value, data in made_today:
        facts = stored.facts_of(value, data)  # which also fills whatever is cached on first use
        assert_holds(stored.facts_of(through_public_names(value), data), facts, repr(value))


def test_a_state_from_a_newer_version_is_refused(made_today):
    # A source is only its parameters, so it has no version.
    values = [value for value, _ in made_today if not hasattr(value, "sample")]
    values += [value.tree_ for value in values if hasattr(value, "tree_")]
    for value in values:
        state = value.__getstate__()
        assert state["_state_version"] == versioned.STATE_VERSION
        state["_state_version"] += 1
        with mock.patch.object(type(value), "__getstate__", return_value=state):
            newer = pickle.dumps(value)
        with pytest.raises(ValueError, match="newer fastlearn"):
            pickle.loads(newer)
