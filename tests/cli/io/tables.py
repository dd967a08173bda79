"""A made-up table, and ways to write and to check it."""

import numpy as np
import pandas as pd

N = 60
_rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "length": _rng.uniform(1, 20, N).round(2),
        "mass": _rng.uniform(900, 3000, N).round(1),
        "site": _rng.choice(["hill", "marsh", "wood"], N),
        "kind": _rng.choice(["ash", "oak"], N),
    }
)
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, *ROWS = CLEAN.splitlines()
BODY = "\n".join([*ROWS, ""])


def csv_of(frame=FRAME, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def table(c=("u", "v"), y=("yes", "no"), separator=",", n_rows=N):
    """Return a file whose columns c and y repeat these cells, with integers between them."""
    cells = {"c": np.resize(c, n_rows), "a": np.arange(n_rows) % 7, "y": np.resize(y, n_rows)}
    return csv_of(pd.DataFrame(cells), sep=separator)


def assert_holds(data, frame=FRAME, *, names=True):
    assert data.train.X.to_numpy().tolist() == frame.iloc[:, :-1].to_numpy().tolist()
    assert list(data.train.y) == list(frame.iloc[:, -1])
    if names:
        assert [*data.train.X, data.target] == list(frame)


def notes_of(data):
    return " ".join(data.notes)
