"""Run studies for `bench/races/release.py`, with whichever fastlearn is first on the path.

It reads pickles and answers each with one. A request names a study and brings its data, and None
runs that study.
"""

import functools
import importlib
import pickle
import sys

from sklearn.base import is_regressor

from fastlearn import bias_variance
from fastlearn.evaluate import bias_variance_decomp


def make(learner, y):
    module, _, name = learner.partition(".")
    source = importlib.import_module(f"fastlearn.{module}")
    kind = "Regressor" if y.dtype.kind == "f" else "Classifier"
    model = getattr(source, name if hasattr(source, name) else name + kind)()
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


def loss_of(call, learner, data):
    X, y, X_test, y_test = data
    model = make(learner, y)
    if call == "decomp":
        loss = "mse" if is_regressor(model) else "0-1_loss"
        return bias_variance_decomp(model, *data, loss, num_rounds=200, random_seed=0)[0]
    options = {"sampler": "bootstrap", "n_replicates": 200, "random_state": 0}
    return bias_variance(model, X, y, X_test=X_test, y_test=y_test, **options).loss


if __name__ == "__main__":
    while sys.stdin.buffer.peek():
        if request := pickle.load(sys.stdin.buffer):
            run = functools.partial(loss_of, *request)
        pickle.dump(None if request else run(), sys.stdout.buffer)
        sys.stdout.flush()
