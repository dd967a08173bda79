"""The flags that choose cases, which both commands of this package take."""

import argparse
from pathlib import Path

from bench.truth.cases import DEVELOPMENT, HELD_ASIDE, Case

ALL_SETS = {"development": DEVELOPMENT, "held-aside": HELD_ASIDE}


def parse_with_cases(
    parser: argparse.ArgumentParser, sets: dict[str, list[Case]], n_pools: int
) -> tuple[argparse.Namespace, list[Case]]:
    """Add these flags to a command's own. Return the options and the cases, and make the folder."""
    parser.add_argument("--cases", choices=sets, default="development")
    parser.add_argument("--population", help="run only the cases of this population")
    parser.add_argument("--pools", type=int, default=n_pools, help="pools for each case")
    parser.add_argument(
        "--folder",
        type=Path,
        default=Path("bench/results/truth"),
        help="keeps the truth for the next run, and gets every study's figures as CSV",
    )
    options = parser.parse_args()
    cases = [each for each in sets[options.cases] if options.population in (None, each.population)]
    if not cases:
        parser.error(f"the {options.cases} cases have no population {options.population!r}")
    options.folder.mkdir(parents=True, exist_ok=True)
    return options, cases
