"""Tables of categories, numbers and gaps."""

import numpy as np
import pandas as pd


def play_tennis():
    """Return the 14 days of Quinlan's weather example, as Mitchell gives them."""
    spelling = {
        "Outlook": ("SSORRROSSRSOOR", {"S": "Sunny", "O": "Overcast", "R": "Rain"}),
        "Temperature": ("HHHMCCCMCMMMHM", {"H": "Hot", "M": "Mild", "C": "Cool"}),
        "Humidity": ("HHHHNNNHNNNHNH", {"H": "High", "N": "Normal"}),
        "Wind": ("WSWWWSSWWWSSWS", {"W": "Weak", "S": "Strong"}),
        "Play": ("NNYYYNYNYYYYYN", {"Y": "Yes", "N": "No"}),
    }
    X = pd.DataFrame(
        {name: [words[day] for day in days] for name, (days, words) in spelling.items()}
    )
    return X, X.pop("Play").to_numpy()


def coded_table(rng, n_rows, *, gaps=True):
    """Return codes and numbers, noisy labels that depend on them, and which columns are codes.

    Few distinct values and a mirrored column make ties common, and some categories are rare.
    """
    is_categorical = rng.random(rng.integers(1, 6)) < 0.5
    columns = [
        rng.geometric(rng.choice([0.05, 0.3, 0.6]), n_rows)
        if categorical
        else (rng.normal(size=n_rows) * rng.choice([0.3, 1, 9])).round()
        for categorical in is_categorical
    ]
    score = sum(np.sin(column * rng.normal()) for column in columns)
    score += rng.normal(size=n_rows) * rng.choice([0.1, 0.7])
    y = np.digitize(score, np.quantile(score, rng.random(rng.integers(1, 4)).cumsum() / 3))
    X = np.column_stack([*columns, -columns[0]]).astype(float)
    if gaps:
        X[rng.random(X.shape) < rng.choice([0, 0, 0.05, 0.4], X.shape[1])] = np.nan
    return X, np.unique(y, return_inverse=True)[1], np.append(is_categorical, is_categorical[0])


def as_frame(X, is_categorical):
    """Name the columns, and spell the codes as text."""
    frame = pd.DataFrame(X).add_prefix("f")
    for name in frame.columns[is_categorical]:
        frame[name] = [None if np.isnan(code) else f"c{code:.0f}" for code in frame[name]]
    return frame


def multiway_parameters(rng):
    return {
        "criterion": str(rng.choice(["gain_ratio", "information_gain"])),
        "max_depth": rng.choice([None, None, 1, 3]),
        "min_samples_branch": rng.choice([None, None, 1, 4]),
        "prune": rng.random() < 0.7,
        "confidence": rng.choice([0.05, 0.25, 0.5]),
        "subtree_raising": rng.random() < 0.8,
    }


def row_weights(rng, n_rows):
    """Return ones, whole weights, tenths, or weights as in boosting."""
    kinds = [np.ones(n_rows), rng.integers(4, size=n_rows), rng.choice([0, 0.1, 0.3, 7.1], n_rows)]
    return np.asarray([*kinds, rng.dirichlet(np.ones(n_rows))][rng.integers(4)], float)
