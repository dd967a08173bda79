"""Run scikit-learn's own installed tests against our classes: `make conformance`.

A test counts only if it fits one of our estimators. It must then pass, unless `exceptions.toml`
lists it with a reason; and an entry whose tests all pass is an error too, so the list cannot go stale.
Nor can it grow freely: a full run fails if fewer than 97% of the counted tests pass.
"""

import collections
import fnmatch
import functools
import importlib
import inspect
import re
import tomllib
from pathlib import Path

import pytest
import sklearn

from fastlearn._compat.borrowed_names import own_names

PACKAGES = ("ensemble", "linear_model", "naive_bayes", "neighbors", "svm", "tree")
MODULES = (
    "ensemble.tests.test_bagging",
    "ensemble.tests.test_forest",
    "ensemble.tests.test_gradient_boosting",
    "ensemble.tests.test_weight_boosting",
    "linear_model.tests.test_base",
    "linear_model.tests.test_logistic",
    "linear_model.tests.test_ridge",
    "neighbors.tests.test_neighbors",
    "svm.tests.test_sparse",
    "svm.tests.test_svm",
    "tests.test_naive_bayes",
    "tree.tests.test_export",
    "tree.tests.test_monotonic_tree",
    "tree.tests.test_split",
    "tree.tests.test_tree",
)
KINDS = ("private detail", "random stream", "chosen difference")
LEAST_RATE = 0.97

_EXCEPTIONS = tomllib.loads(Path(__file__).with_name("exceptions.toml").read_text("utf-8"))
_RELEASE = ".".join(sklearn.__version__.split(".")[:2])
_fitted = set()
_outcomes = {}


def _watch(learner, name):
    method = getattr(learner, name)

    @functools.wraps(method)
    def watched(*args, **kwargs):
        _fitted.add(learner)
        return method(*args, **kwargs)

    setattr(learner, name, watched)


def pytest_configure(config):
    pairs = [
        (importlib.import_module(f"fastlearn.{name}"), importlib.import_module(f"sklearn.{name}"))
        for name in PACKAGES
    ]
    for ours, theirs in pairs:
        for name in own_names(ours):
            learner = getattr(ours, name)
            if hasattr(theirs, name) and hasattr(learner, "fit"):
                setattr(theirs, name, learner)
                for method in {"fit", "partial_fit"} & set(dir(learner)):
                    _watch(learner, method)
    if not config.option.file_or_dir:
        root = Path(sklearn.__file__).parent
        paths = [root.joinpath(*module.split(".")).with_suffix(".py") for module in MODULES]
        config.args = [str(path) for path in paths if path.exists()]


def _never_fits_ours(item):
    """Many slow tests of logistic regression concern only its cross-validating subclass."""
    if item.path.stem != "test_logistic":
        return False
    mentions = inspect.getsource(item.function).partition("def ")[2]
    mentions += repr(getattr(item, "callspec", None) and item.callspec.params)
    return not re.search(r"LogisticRegression\b", mentions)


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not _never_fits_ours(item)]


def _name(item):
    return f"{item.path.stem}::{item.name}"


def _exception_for(name):
    for index, exception in enumerate(_EXCEPTIONS["exception"]):
        assert exception["kind"] in KINDS
        patterns = [each.replace("[", "[[]") for each in exception["tests"]]
        if exception.get("release", _RELEASE) == _RELEASE and any(
            fnmatch.fnmatchcase(name, each) or fnmatch.fnmatchcase(name.partition("[")[0], each)
            for each in patterns
        ):
            return index
    return None


def pytest_runtest_setup(item):
    _fitted.clear()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.when == "call" and not report.skipped and (_fitted or report.failed):
        exception = _exception_for(_name(item))
        report.user_properties.append(("conformance", (_name(item), report.passed, exception)))
        if report.failed and exception is not None:
            report.outcome, report.wasxfail = (
                "skipped",
                _EXCEPTIONS["exception"][exception]["reason"],
            )
    return report


def pytest_runtest_logreport(report):
    for key, value in report.user_properties:
        if key == "conformance" and report.when == "call":
            _outcomes[value[0]] = value[1:]


def _problems(config):
    if config.option.file_or_dir or config.option.keyword:
        return
    if not _outcomes:
        yield "No test fitted one of our estimators."
    elif (rate := sum(passed for passed, _ in _outcomes.values()) / len(_outcomes)) < LEAST_RATE:
        yield f"Only {rate:.2%} pass, and {LEAST_RATE:.0%} must."
    used = {exception for passed, exception in _outcomes.values() if not passed}
    for index, exception in enumerate(_EXCEPTIONS["exception"]):
        if exception.get("release", _RELEASE) == _RELEASE and index not in used:
            yield f"These pass now; take them off the list: {exception['tests']}"


def pytest_sessionfinish(session):
    if not hasattr(session.config, "workerinput") and any(_problems(session.config)):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter, config):
    tally = collections.defaultdict(lambda: [0, 0])
    for name, (passed, _) in sorted(_outcomes.items()):
        for key in (name.partition("::")[0], "~all"):
            tally[key][0] += passed
            tally[key][1] += 1
    terminalreporter.section(f"conformance with scikit-learn {sklearn.__version__}")
    for key, (n_passed, n_counted) in sorted(tally.items()):
        line = f"{key.lstrip('~'):<24}{n_passed:>6} of {n_counted:<6}{n_passed / n_counted:7.1%}"
        terminalreporter.line(line)
    for problem in _problems(config):
        terminalreporter.line(problem, red=True)
