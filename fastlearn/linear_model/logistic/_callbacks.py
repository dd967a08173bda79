"""Tell scikit-learn's callbacks of a fit and of each of its iterations."""

import collections
from collections.abc import Callable
from typing import Any

from sklearn import get_config
from sklearn.utils.metadata_routing import process_routing

from fastlearn_kernels.arrays import Floats


class Watch:
    """`attributes_of` turns coefficients into the fitted attributes that a callback may ask for."""

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        metadata: dict[str, Any],
        attributes_of: Callable[[Floats], dict[str, Any]],
    ) -> None:
        self._estimator, self._attributes_of = estimator, attributes_of
        self._data = {"estimator": estimator, "X": X, "y": y}
        self._metadata = _by_hook(estimator, metadata)
        self._fit = estimator._init_callback_context(max_subtasks=max(estimator.max_iter, 1) + 1)
        self._fit.call_on_fit_task_begin(**self._data, metadata=self._metadata["on_fit_task_begin"])
        self._iteration: Any = None

    def should_stop(self, coef: Floats) -> bool:
        """End the iteration that led to these coefficients, if any, and begin the next."""
        state = self._data | {"reconstruction_attributes": self._attributes_of(coef)}
        ended, self._iteration = self._iteration, None
        if ended and ended.call_on_fit_task_end(
            **state, metadata=self._metadata["on_fit_task_end"]
        ):
            return True
        self._iteration = self._fit.subcontext(task_name="lbfgs-iter")
        self._iteration.call_on_fit_task_begin(
            **state, metadata=self._metadata["on_fit_task_begin"]
        )
        return False

    def end(self) -> None:
        if self._iteration:  # it was begun, but not needed
            self._iteration.call_on_fit_task_end(estimator=self._estimator)
        self._fit.call_on_fit_task_end(
            **self._data, reconstruction_attributes={}, metadata=self._metadata["on_fit_task_end"]
        )


def _by_hook(estimator: Any, metadata: dict[str, Any]) -> Any:
    weights = metadata["sample_weight"]
    if not hasattr(estimator, "_get_manual_callback_params"):  # scikit-learn 1.9 routes nothing
        return collections.defaultdict(lambda: None if weights is None else metadata)
    if get_config()["enable_metadata_routing"]:
        return process_routing(estimator, "fit", **metadata).callback
    return estimator._get_manual_callback_params(weights)
