"""What every `fit` method does around its own work."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from fastlearn._compat.scikit_learn import fit_context

Method = TypeVar("Method", bound=Callable[..., Any])


def fit_method(method: Method) -> Method:
    """Check the parameters first, and leave the estimator as it was if the fit fails.

    Half of a new fit beside half of an old one would send kernels out of bounds.
    """
    # A callable metric or kernel is the user's code, so validation stays on inside.
    checked = fit_context(prefer_skip_nested_validation=False)(method)

    @functools.wraps(method)
    def fit(estimator: Any, *args: Any, **kwargs: Any) -> Any:
        before = vars(estimator).copy()
        try:
            return checked(estimator, *args, **kwargs)
        except BaseException:
            estimator.__dict__ = before
            raise

    return cast(Method, fit)
