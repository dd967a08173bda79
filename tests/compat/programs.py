"""The programs in a release's manual, and what they print.

`python -m tests.compat.programs` stores those of the checkout that is installed. Those of a release
are never written again. Only public names are used here, so that any release can run it.
"""

import contextlib
import io
import json
import re
import shlex
import tempfile
import types
import warnings
from pathlib import Path
from unittest import mock

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from click.testing import CliRunner

import fastlearn
from fastlearn.cli import main

FIXTURES = Path(__file__).parents[1] / "fixtures"
TERMS = ["loss", "bias", "variance"]


def manual(root):
    """Return the text of each page for users, by its name."""
    pages = [root / "README.md", *sorted(root.glob("docs/*.md"))]
    return {
        page.name: page.read_text(encoding="utf-8")
        for page in pages
        if page.name != "architecture.md"
    }


def blocks_in(text, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def numbers_in(text):
    return re.findall(r"(?<![\w.])-?\d+\.?\d*(?:e[-+]\d+)?", text.replace("−", "-"))


def run_blocks(blocks, **names):
    """Run a page's examples as one script, with NumPy's global seed set. Return what each prints."""
    script, printed = types.ModuleType("__main__"), []
    vars(script).update(names)
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(0)  # noqa: NPY002
    try:
        for block in blocks:
            with contextlib.redirect_stdout(io.StringIO()) as output:
                exec(block, vars(script))
            printed.append(output.getvalue())
    finally:
        np.random.set_state(state)  # noqa: NPY002
        plt.close("all")
    return printed


def without_times(frame):
    return frame.drop(columns=frame.filter(like="_time").columns).to_string()


def print_whole(*values):
    """Print all of a frame that is the same from run to run."""
    print(*(without_times(each) if isinstance(each, pd.DataFrame) else each for each in values))


def run_page(blocks, **options):
    """Run the examples with these options in each study of data. A study also prints its terms."""

    def telling(function):
        def run(*arguments, **given):
            found = function(*arguments, **(given if "source" in given else options | given))
            for result in found if isinstance(found, fastlearn.Study) else [found]:
                print(*(getattr(result, term) for term in TERMS))
            return found

        return run

    studies = {name: telling(getattr(fastlearn, name)) for name in ("bias_variance", "run_study")}
    with mock.patch.dict(vars(fastlearn), studies):
        return run_blocks(blocks, print=print_whole)


def write_census(folder):
    """Write made-up rows in the forms of the census files that the manual's commands name."""
    rng = np.random.RandomState(0)
    age, hours = rng.randint(17, 80, 240), rng.randint(10, 70, 240)
    work = rng.choice(["Private", "State-gov", "Self-emp", "?"], 240, p=[0.5, 0.25, 0.2, 0.05])
    is_high = age + hours + 20 * (work == "Self-emp") + rng.normal(0, 12, 240) > 100
    income = np.where(is_high, ">50K", "<=50K")
    table = pd.DataFrame({"age": age, "work": work, "hours": hours, "income": income})
    table.to_csv(folder / "adult.csv.gz", index=False)
    lines = [", ".join(map(str, row)) for row in table.to_numpy()]
    (folder / "adult.data").write_text("".join(f"{line}\n" for line in lines[:160]))
    (folder / "adult.test").write_text("".join(f"{line}.\n" for line in lines[160:]))


def run_commands(block, folder, *flags):
    """Run a block's commands that read files, with these flags for each study. Return the outputs."""
    write_census(folder)
    printed = []
    for line in re.findall(r"^fastlearn ((?:study|report) .*)", block, re.MULTILINE):
        words = shlex.split(line, comments=True)
        words += ["--seed", "0", *flags] if words[0] == "study" else []
        with contextlib.chdir(folder):
            outcome = CliRunner().invoke(main, words)
        assert outcome.exit_code == 0, outcome.output
        saved = [without_times(pd.read_csv(each)) for each in folder.glob("*/results.csv")]
        printed.append("\n".join([outcome.stdout, *saved]))
    return printed


def write(folder):
    stored = {"python": {}, "sh": {}}
    for page, text in manual(Path(fastlearn.__file__).parents[1]).items():
        if blocks := blocks_in(text):
            stored["python"][page] = {"blocks": blocks, "printed": run_page(blocks)}
        block = "".join(blocks_in(text, "sh"))
        with tempfile.TemporaryDirectory() as scratch:
            if printed := run_commands(block, Path(scratch)):
                stored["sh"][page] = {"block": block, "printed": printed}
    with (folder / "programs.json").open("x", encoding="utf-8") as file:
        json.dump(stored, file, indent=1, ensure_ascii=False)


if __name__ == "__main__":
    plt.switch_backend("Agg")
    with warnings.catch_warnings(action="ignore"):
        write(FIXTURES / fastlearn.__version__)
