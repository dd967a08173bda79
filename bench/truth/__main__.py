"""Print the error and the coverage of a sampler, as Markdown tables."""

import argparse
import json
from pathlib import Path

import pandas as pd

from bench.truth.cases import DEVELOPMENT, HELD_ASIDE, Case
from bench.truth.measuring import studied, true_terms
from bench.truth.tables import tables

SETS = {"development": DEVELOPMENT, "held-aside": HELD_ASIDE}


def cached_truth(case: Case, n_rows: int, folder: Path) -> dict[str, float]:
    path = folder / f"{case.population}, {n_rows}, {case.learner}, {case.loss}.json"
    if not path.exists():
        path.write_text(json.dumps(true_terms(case, n_rows)))
    return json.loads(path.read_text())


def measure(cases: list[Case], sampler: str, n_pools: int, folder: Path) -> pd.DataFrame:
    """Return a row for each case, pool and term."""
    rows = []
    for case in cases:
        truth = cached_truth(case, case.n_train, folder)
        truth["forecast"] = cached_truth(case, 2 * case.n_train, folder)["loss"]
        for pool in range(n_pools):
            for term, found in studied(case, pool, sampler).items():
                rows.append((*case, pool, term, *found, truth[term], truth["loss"]))
    columns = [*Case._fields, "pool", "term", "value", "low", "high", "truth", "true_loss"]
    return pd.DataFrame(rows, columns=columns)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.truth", description=__doc__)
    parser.add_argument("--sampler", default="auto")
    parser.add_argument("--cases", choices=SETS, default="development")
    parser.add_argument("--population", help="run only the cases of this population")
    parser.add_argument("--pools", type=int, default=5, help="pools for each case")
    parser.add_argument(
        "--folder",
        type=Path,
        default=Path("bench/results/truth"),
        help="keeps the true terms for the next run, and gets every study's figures as CSV",
    )
    options = parser.parse_args()
    cases = [each for each in SETS[options.cases] if options.population in (None, each.population)]
    if not cases:
        parser.error(f"the {options.cases} cases have no population {options.population!r}")
    options.folder.mkdir(parents=True, exist_ok=True)
    frame = measure(cases, options.sampler, options.pools, options.folder)
    frame.to_csv(options.folder / f"{options.cases}-{options.sampler}.csv", index=False)
    print(tables(frame))


if __name__ == "__main__":
    main()
