"""The table that `verbose` prints, with scikit-learn's columns."""

import time


class Progress:
    def __init__(self, verbose: int, stages: range, has_bags: bool) -> None:
        self._verbose, self._stages, self._start = verbose, stages, time.perf_counter()
        if verbose:
            _print("Iter", "Train Loss", *["OOB Improve"] * has_bags, "Remaining Time")

    def report(self, index: int, *losses: float) -> None:
        """At `verbose=1`, print after 1, 2, ..., 10, 20, ..., 100, 200, ... stages. Above, after each."""
        n_done = index + 1 - self._stages.start
        if self._verbose > 1 or (self._verbose and len(str(n_done).rstrip("0")) == 1):
            seconds = (time.perf_counter() - self._start) * (len(self._stages) / n_done - 1)
            remaining = f"{seconds / 60:.2f}m" if seconds > 60 else f"{seconds:.2f}s"
            _print(str(index + 1), *(f"{each:.4f}" for each in losses), remaining)


def _print(first: str, *others: str) -> None:
    print(first.rjust(10), *(each.rjust(16) for each in others))
