"""Whole programs, in interpreters of their own."""

import subprocess
import sys
import textwrap

import pytest
from click.testing import CliRunner

from fastlearn.cli import main
from tests.processes import run_python

PROGRAM = """
    import multiprocessing, sys, warnings
    import joblib
    from sklearn.svm import SVC
    from helper import library_of_svc

    def of_main():
        return SVC.__module__

    if __name__ == "__main__":
        print(sys.argv[1:], SVC.__module__)
        print(*joblib.Parallel(2)([joblib.delayed(library_of_svc)()]))
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(pool.apply(of_main))
        SVC().fit([[0], [1]], [0, 1])
        warnings.warn("as Python shows it")
        raise KeyError("the program's own")
"""
HELPER = """
    def library_of_svc():
        from sklearn.svm import SVC
        return SVC.__module__
"""


def fastlearn_run(folder, *arguments):
    command = [sys.executable, "-m", "fastlearn", "run", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)


def test_a_script_gets_its_arguments_its_workers_and_its_traceback(tmp_path):
    (tmp_path / "code").mkdir()
    for name, text in (("program", PROGRAM), ("helper", HELPER)):
        (tmp_path / "code" / f"{name}.py").write_text(textwrap.dedent(text))
    done = fastlearn_run(tmp_path, "-v", "code/program.py", "--help", "-v", "a b")
    assert done.stdout.split("\n") == [
        "['--help', '-v', 'a b'] fastlearn.patched",
        *["fastlearn.patched"] * 2,
        "",
    ], done.stderr
    assert done.returncode == 1
    assert "fastlearn: SVC ran on fastlearn." in done.stderr
    assert "UserWarning: as Python shows it" in done.stderr
    traceback = done.stderr[done.stderr.index("Traceback") :]
    assert traceback.count('File "') == 1
    assert "KeyError" in traceback


def test_a_module_keeps_its_exit_status(tmp_path):
    (tmp_path / "job.py").write_text("import sys; sys.exit(int(sys.argv[1]))")
    assert fastlearn_run(tmp_path, "-m", "job", "7").returncode == 7


@pytest.mark.parametrize("arguments", [["job/__main__.py"], ["job"], ["-m", "job"]])
def test_a_program_is_still_the_main_module_when_it_exits(tmp_path, arguments):
    code = """
        import atexit, pickle, sys
        class Own: ...
        atexit.register(lambda: print(pickle.loads(pickle.dumps(Own)) is Own, sys.argv[0]))
    """
    (tmp_path / "job").mkdir()
    (tmp_path / "job" / "__main__.py").write_text(textwrap.dedent(code))
    plain = subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, text=True)
    assert plain.startswith("True")
    assert fastlearn_run(tmp_path, *arguments).stdout == plain


def test_a_missing_script_is_named():
    result = CliRunner().invoke(main, ["run", "nowhere.py"])
    assert result.exit_code == 2
    assert "There is no file nowhere.py." in result.output


def test_a_notebook_and_the_workers_that_it_has_started_follow_the_patch(tmp_path):
    code = """
        import sys
        import joblib, sklearn
        from IPython.core.interactiveshell import InteractiveShell

        def library():
            from sklearn.svm import SVC
            return SVC.__module__.partition(".")[0]

        shell = InteractiveShell.instance()
        for cell in ("", "%load_ext fastlearn", "%unload_ext fastlearn"):
            shell.run_cell(cell).raise_error()
            print(library(), *joblib.Parallel(2)([joblib.delayed(library)()]))
            for name in sklearn.__all__ if "%load" in cell else ():
                getattr(sklearn, name)

        # No part of scikit-learn has taken a stand-in for its own use.
        for name, module in sys.modules.items():
            for value in vars(module).values() if name.startswith("sklearn.") else ():
                assert not (isinstance(value, type) and value.__module__ == "fastlearn.patched"), name
    """
    lines = run_python(code, IPYTHONDIR=tmp_path).splitlines()
    assert lines == ["sklearn sklearn", "fastlearn fastlearn", "sklearn sklearn"]
