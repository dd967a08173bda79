"""Which back end compiles the kernels."""

import numba
import pytest

from fastlearn_kernels.compiler import TRIED_RELEASES
from tests.processes import run_python, start_python

CHOICE = """
    import sys, numba
    from importlib import import_module
    numba.__version__ = {release!r}
    from fastlearn_kernels.compiler import BACK_END
    for name in ("tree.growth", "svm.smo", "bootstrap.sums"):
        import_module(f"fastlearn_kernels.{{name}}")
    print(BACK_END, any(name.startswith("fastlearn_kernels.compiler.tuned") for name in sys.modules))
"""


def last_error(code, **environment):
    return start_python(code, **environment).communicate(timeout=300)[1].splitlines()[-1]


@pytest.mark.parametrize(
    ("release", "asked"), [("0.69.0", ""), ("0.68.9", ""), ("0.68.1rc1", ""), ("0.68.1", "stock")]
)
def test_the_hooks_are_not_even_imported_unless_tried_and_wanted(release, asked):
    assert run_python(CHOICE.format(release=release), FASTLEARN_COMPILER=asked) == "stock False"


@pytest.mark.skipif(numba.__version__ not in TRIED_RELEASES, reason="The hooks may not import.")
@pytest.mark.parametrize(("release", "asked"), [(numba.__version__, ""), ("0.69.0", "tuned")])
def test_the_hooks_serve_where_they_were_tried_or_are_asked_for(release, asked):
    assert run_python(CHOICE.format(release=release), FASTLEARN_COMPILER=asked) == "tuned True"


def test_an_unknown_back_end_is_refused():
    assert last_error("import fastlearn_kernels.compiler", FASTLEARN_COMPILER="fast") == (
        "ValueError: FASTLEARN_COMPILER must be 'stock', 'tuned' or unset, got 'fast'."
    )


def test_without_the_jit_imports_work_and_a_fit_says_why_it_cannot():
    code = """
        from fastlearn import bias_variance, stats
        from fastlearn.tree import DecisionTreeClassifier
        X, y = [[row] for row in range(40)], [0, 1] * 20
        for work in (
            lambda: DecisionTreeClassifier().fit(X, y),
            lambda: bias_variance(DecisionTreeClassifier(), X, y),
            lambda: stats.bootstrap(y, "mean"),
        ):
            try:
                work()
            except RuntimeError as error:
                print(str(error).split(".")[0])
    """
    said = run_python(code, NUMBA_DISABLE_JIT=1, FASTLEARN_COMPILER="tuned")
    assert said.splitlines() == ["fastlearn cannot run with NUMBA_DISABLE_JIT set"] * 3
