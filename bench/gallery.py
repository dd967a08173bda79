"""Run scikit-learn's example gallery, unchanged, on scikit-learn and under `fastlearn run`.

`make gallery` runs this. It takes the examples that use a twin and download no data, from the source
distribution of the installed scikit-learn. It fails if one that runs on scikit-learn fails on fastlearn.
"""

import argparse
import ast
import json
import os
import re
import resource
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import sklearn

from fastlearn._compat.twins import all_twins

FOLDER = Path(__file__).parents[1] / "build" / "gallery" / sklearn.__version__
RUNNERS = {"scikit-learn": [], "fastlearn": ["-m", "fastlearn", "run", "--verbose"]}
QUICK = [
    "classification/plot_digits_classification.py",
    "linear_model/plot_ransac.py",
    "neighbors/plot_classification.py",
    "tree/plot_unveil_tree_structure.py",
]
# On one thread, no processor time goes into threads that wait.
ENVIRONMENT = {"MPLBACKEND": "agg", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def download():
    """Return the folder of the examples. `pip download` would compile all of scikit-learn."""
    if not list(FOLDER.glob("*/examples")):
        settings = subprocess.check_output(
            [sys.executable, "-m", "pip", "config", "list"], text=True
        )
        index = [f"--index-url={url}" for url in re.findall(r"\.index-url='(.*)'", settings)[:1]]
        with tempfile.TemporaryDirectory() as folder:
            wanted = ["--no-binary", "--download", folder, f"scikit-learn=={sklearn.__version__}"]
            subprocess.check_output([sys.executable, "-m", "unearth", *index, *wanted])
            with tarfile.open(next(Path(folder).iterdir())) as archive:
                members = [each for each in archive if each.name.split("/")[1:2] == ["examples"]]
                archive.extractall(FOLDER, members, filter="data")
    return next(FOLDER.glob("*/examples"))


def is_chosen(path):
    """Say whether an example names a twin, and no function that fetches data."""
    nodes = ast.walk(ast.parse(path.read_bytes()))
    names = {getattr(node, "id", None) or getattr(node, "attr", "") for node in nodes}
    is_offline = not any(name.startswith(("fetch_", "urlopen", "urlretrieve")) for name in names)
    return is_offline and any(twin.__name__ in names for twin in all_twins())


def processor_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(path, runner):
    start = processor_seconds()
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [sys.executable, *RUNNERS[runner], path],
            cwd=folder,
            env=os.environ | ENVIRONMENT,
            capture_output=True,
            text=True,
        )
    seconds = processor_seconds() - start
    return {"ran": done.returncode == 0, "seconds": seconds, "out": done.stdout, "err": done.stderr}


def outcome(examples, name, runner, *, again=False, again_if_failed=False):
    """Return the stored outcome of one run, or else make the run and store it."""
    record = (FOLDER / runner / name).with_suffix(".json")
    found = json.loads(record.read_bytes()) if record.exists() and not again else None
    if found is None or (again_if_failed and not found["ran"]):
        found = run(examples / name, runner)
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(found), encoding="utf-8")
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only a few short examples")
    parser.add_argument("--resume", action="store_true", help="skip those that ran on fastlearn")
    flags = parser.parse_args()
    examples = download()
    chosen = filter(is_chosen, sorted(examples.rglob("*.py")))
    names = QUICK if flags.quick else [path.relative_to(examples).as_posix() for path in chosen]

    pairs = []
    for name in names:
        theirs = outcome(examples, name, "scikit-learn", again_if_failed=True)
        if not theirs["ran"]:
            print(f"{name:<72} fails on scikit-learn: {theirs['err'].splitlines()[-1:]}")
            continue
        ours = outcome(examples, name, "fastlearn", again=not flags.resume, again_if_failed=True)
        pairs.append((theirs, ours))
        verdict = "" if ours["ran"] else f"  FAILED\n{ours['err']}"
        print(f"{name:<72}{theirs['seconds']:7.1f} s{ours['seconds']:7.1f} s{verdict}", flush=True)

    n_ran = sum(ours["ran"] for _, ours in pairs)
    print(f"Of {len(names)} examples, {len(pairs)} run on scikit-learn, and {n_ran} on fastlearn.")
    for at, runner in enumerate(RUNNERS):
        print(f"{runner}: {sum(pair[at]['seconds'] for pair in pairs):.0f} s of processor time")
    return 0 if 0 < n_ran == len(pairs) else 1


if __name__ == "__main__":
    sys.exit(main())
