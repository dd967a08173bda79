"""Print the error and the coverage of a sampler, as Markdown tables."""

import argparse
import json
from pathlib import Path

import pandas as pd

from bench.truth.arguments import ALL_SETS, parse_with_cases
from bench.truth.cases import Case
from bench.truth.measuring import studied, true_terms
from bench.truth.tables import tables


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
    options, cases = parse_with_cases(parser, ALL_SETS, n_pools=5)
    frame = measure(cases, options.sampler, options.pools, options.folder)
    frame.to_csv(options.folder / f"{options.cases}-{options.sampler}.csv", index=False)
    print(tables(frame))


if __name__ == "__main__":
    main()
