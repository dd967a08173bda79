"""Imports point one way. Those inside functions count too."""

import ast
import collections
import graphlib
import sys
from pathlib import Path

import pytest

import fastlearn
from fastlearn._compat.borrowed_names import own_names

ROOT = Path(__file__).parent.parent
LEARNERS = {
    *("ensemble", "linear_model", "metrics", "naive_bayes", "neighbors", "preprocessing"),
    *("svm", "tree"),
}
BASE = {"_compat", "_data", "_parallel", "_version", "replicates"}
# What each part of fastlearn may import, besides itself, the kernels and the base.
MAY_IMPORT = {
    "__init__": {"study", "patched", "_conversion"},
    "__main__": {"cli"},
    "cli": {"study", "patched", *LEARNERS},
    "patched": {"_conversion"},
    "_tools": {"_conversion", "ensemble", "tree"},
    "evaluate": {"study"},
    "study": {"plots"},
    "ensemble": {"tree"},
    "naive_bayes": {"preprocessing"},
    "preprocessing": {"tree"},
    "tree": {"plots"},
    "neighbors": {"metrics"},
    "svm": {"metrics"},
}
# Each of the study's packages may import only those before it.
STUDY = ["design", "engine", "decomposition", "advice", "storage", "report"]


def imports(folder):
    """Yield each file's path within the folder, and each name that it imports, as a list of parts."""
    paths = sorted((ROOT / folder).rglob("*.py"))
    assert paths
    for path in paths:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for alias in node.names:
                    yield path.relative_to(ROOT / folder), (prefix + alias.name).split(".")


@pytest.fixture(scope="module")
def of_fastlearn():
    return list(imports("fastlearn"))


def test_each_part_imports_only_those_below_it(of_fastlearn):
    for path, (package, *inside) in of_fastlearn:
        part = path.parts[0].removesuffix(".py")
        if package == "fastlearn":
            assert inside, f"{path} imports all of fastlearn"
            assert inside[0] in {part, *BASE, *MAY_IMPORT.get(part, ())}, path
        assert package not in ("tests", "bench", "examples"), path


def module_of(name, folder):
    """Return the parts of an imported name up to its module. A package's own file is `__init__`."""
    while not (path := (ROOT / folder).parent.joinpath(*name)).with_suffix(".py").exists():
        if path.is_dir():
            return [*name, "__init__"]
        name = name[:-1]
    return name


@pytest.mark.parametrize("folder", ["fastlearn", "kernels/fastlearn_kernels"])
def test_no_package_at_any_level_has_a_circle_among_its_members(folder):
    top, graphs = Path(folder).name, collections.defaultdict(graphlib.TopologicalSorter)
    for path, name in imports(folder):
        if name[0] == top:
            source, target = [top, *path.with_suffix("").parts], module_of(name, folder)
            level = next(
                (at for at, (a, b) in enumerate(zip(source, target, strict=False)) if a != b), None
            )
            if level is not None:
                graphs[tuple(source[:level])].add(source[level], target[level])
    assert len(graphs) > 5
    for graph in graphs.values():
        graph.prepare()  # raises, and names the circle


def test_the_studys_stages_import_only_earlier_ones(of_fastlearn):
    for path, name in of_fastlearn:
        if (
            path.parts[0] == "study"
            and path.parts[1] in STUDY
            and name[:2] == ["fastlearn", "study"]
        ):
            assert name[2] in STUDY[: STUDY.index(path.parts[1]) + 1], path


def test_kernels_import_only_numpy_and_the_compiler():
    allowed = {"fastlearn_kernels", "numpy", "numba", "llvmlite", *sys.stdlib_module_names}
    for path, name in imports("kernels"):
        assert name[0] in allowed, path


def test_one_module_imports_private_names_from_scikit_learn(of_fastlearn):
    assert {
        str(path)
        for path, name in of_fastlearn
        if name[0] == "sklearn" and any(part.startswith("_") for part in name)
    } == {"_compat/scikit_learn.py"}


def test_the_study_names_no_learner():
    names = (name for package in LEARNERS for name in own_names(getattr(fastlearn, package)))
    learners = {name for name in names if name[0].isupper()}
    for path in ROOT.glob("fastlearn/study/**/*.py"):
        # Examples in docstrings may, so a text counts only if it is the name and nothing else.
        words = {
            getattr(node, field, None)
            for node in ast.walk(ast.parse(path.read_bytes()))
            for field in (("value",) if isinstance(node, ast.Constant) else ("id", "attr", "name"))
        }
        assert not words & learners, path
