"""The errors and the coverage of some studies, summed up."""

import pandas as pd

from bench.truth.cases import Case

_SMALL_POOL = 500


def tables(frame: pd.DataFrame) -> str:
    """`frame` has a row for each case, pool and term, as `measure` gives it."""
    # The bias and the net variance can be near 0, so they are measured as shares of the loss.
    scale = frame.truth.where(frame.term.isin(["variance", "forecast"]), frame.true_loss)
    frame = frame.assign(
        error=(frame.value - frame.truth) / scale,
        width=(frame.high - frame.low) / scale,
        holds=frame.truth.between(frame.low, frame.high),
    )
    return "\n\n".join(
        [
            "The error of a case, over the mean of its pools: median / 90th percentile / worst",
            markdown(_errors(frame)),
            "The share of 95% intervals that hold the truth",
            markdown(_coverage(frame)),
        ]
    )


def _errors(frame: pd.DataFrame) -> pd.DataFrame:
    shown = [term for term in ("loss", "variance", "bias", "forecast") if term in set(frame.term)]
    errors = frame.pivot_table("error", list(Case._fields), "term")[shown].abs()
    is_small = errors.index.get_level_values("n_train") < _SMALL_POOL
    parts = {
        "all": errors,
        f"under {_SMALL_POOL} rows": errors[is_small],
        f"{_SMALL_POOL} rows or more": errors[~is_small],
    } | dict(list(errors.groupby(level="loss")))
    return pd.DataFrame(
        {
            f"{name} ({len(part)})": {
                term: " / ".join(f"{each:.1%}" for each in part[term].quantile([0.5, 0.9, 1]))
                for term in shown
            }
            for name, part in parts.items()
            if len(part)
        }
    ).T


def _coverage(frame: pd.DataFrame) -> pd.DataFrame:
    table = frame.pivot_table("holds", "learner", "term", sort=False)
    table.loc["all"] = frame.groupby("term").holds.mean()
    table.loc["median width"] = frame.groupby("term").width.median()
    return table.map(lambda each: "" if pd.isna(each) else f"{each:.0%}")


def markdown(table: pd.DataFrame) -> str:
    lines = [["", *table.columns], ["---"] * (1 + table.shape[1]), *table.itertuples()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
