"""Iris as a clean file."""

from sklearn.datasets import load_iris

X, Y = load_iris(return_X_y=True)
ROWS = [f"{a},{b},{c},{d},kind {label}" for (a, b, c, d), label in zip(X, Y, strict=True)]
CLEAN = "\n".join(["a,b,c,d,species", *ROWS, ""])
