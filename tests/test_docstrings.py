"""Every public name has a docstring, whose numpydoc `Parameters` section lists its parameters."""

import importlib
import inspect
import re

import pytest

import fastlearn

MODULES = ["fastlearn", "fastlearn.metrics.pairwise"]
MODULES += [f"fastlearn.{name}" for name in fastlearn._SUBPACKAGES]
NEVER_CALLED = {"Decomposition", "Study", "ClassificationSource", "RegressionSource"}
NEVER_CALLED |= {
    "DegenerateError",
    "NotCoveredError",
    "Rescaler",
    "Rescaling",
    "FittedModel",
    "SharedFit",
}
# The types of `tree_` and of rules, which only the library makes. Their docstrings list their parts.
PARTS = {"Condition", "MultiwayTree", "Rule", "Rules", "Tree"}
NEVER_CALLED |= PARTS
RECORDS = {"BootstrapResult", "ConfidenceInterval", "Bag", "Declined", "Pool", "Query", "Replicate"}


def is_ours(value):
    return getattr(value, "__module__", "").startswith("fastlearn.")


def public_names():
    """Yield each function, class, method and property once, under the name that a user sees."""
    seen = set()
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value = getattr(module, name)
            members = dir(value) if inspect.isclass(value) and name not in PARTS else []
            found = {name: value} | {
                f"{name}.{each}": inspect.getattr_static(value, each)
                for each in members
                if not each.startswith("_")
            }
            for title, each in found.items():
                each = getattr(each, "fget", None) or getattr(each, "fn", each)  # `available_if`
                each = getattr(each, "__func__", each)
                if callable(each) and is_ours(each) and each not in seen:
                    seen.add(each)
                    yield title, each


def documented(docstring, heading):
    """Return the names of a section's entries. An entry may have several."""
    section = re.search(rf"^{heading}\n-+\n(.*?)(?=^[\w ]+\n-+$|\Z)", docstring, re.M | re.S)
    entries = re.findall(r"^(\S[^:\n]*)", section[1] if section else "", re.M)
    return {name.strip("* ") for entry in entries for name in entry.split(",")}


PUBLIC = dict(public_names())


@pytest.mark.parametrize("name", PUBLIC)
def test_docstring(name):
    docstring = inspect.cleandoc(PUBLIC[name].__doc__ or "")
    assert docstring
    if name in NEVER_CALLED:
        return
    parameters = inspect.signature(PUBLIC[name]).parameters.keys() - {"self", "cls"}
    heading = "Attributes" if name in RECORDS else "Parameters"
    assert documented(docstring, heading) == {each for each in parameters if each[0] != "_"}
