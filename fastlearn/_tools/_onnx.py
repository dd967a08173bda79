"""Let skl2onnx take our models, by converting them to scikit-learn's on their way in."""

import functools
import importlib
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastlearn._compat.twins import is_ours, namesake_of
from fastlearn._tools._onnx_faults import MENDS, refuse_unwritable


def adapt() -> None:
    for module, name, wrapper in MENDS:
        _wrap(importlib.import_module(f"skl2onnx.{module}"), name, wrapper)
    # `to_onnx` and `convert_sklearn` both come here, however early the program imported them.
    entrance = importlib.import_module("skl2onnx.convert")
    _wrap(entrance, "convert_topology", _write)
    _wrap(entrance, "parse_sklearn_model", _parse)


def _wrap(module: Any, name: str, wrapper: Any) -> None:
    setattr(module, name, functools.partial(wrapper, getattr(module, name)))


def _parse(parse: Any, model: Any, *args: Any, options: Any = None, **kwargs: Any) -> Any:
    parts = list(_estimators_in(model, {}))
    if not any(map(is_ours, parts)):
        return parse(model, *args, options=options, **kwargs)
    from skl2onnx.common.utils_sklearn import _process_options

    from fastlearn._conversion._models import converted_copy

    for part in filter(is_ours, parts):
        refuse_unwritable(part)
    converted, new_parts = converted_copy((model, parts), approximate=False)
    # An option names its estimator by class or by id, and both have now changed.
    keys: dict[Any, Any] = {type(each): namesake_of(type(each)) for each in filter(is_ours, parts)}
    keys |= {id(old): id(new) for old, new in zip(parts, new_parts, strict=True)}
    if options is not None:
        given = _process_options(model, options).items()
        options = {keys.get(key, key): each for key, each in given if not isinstance(key, str)}
    topology = parse(converted, *args, options=options, **kwargs)
    topology.converted_options = options
    return topology


def _write(write: Any, topology: Any, *args: Any, options: Any = None, **kwargs: Any) -> Any:
    return write(topology, *args, options=getattr(topology, "converted_options", options), **kwargs)


def _estimators_in(value: Any, seen: dict[int, Any]) -> Iterator[Any]:
    """Yield every estimator that a model holds, at any depth. `seen` keeps their ids in use."""
    if id(value) in seen or isinstance(value, type | types.ModuleType):
        return
    seen[id(value)] = value
    if hasattr(value, "get_params"):
        yield value
    if isinstance(value, list | tuple):
        inside = list(value)
    elif isinstance(value, np.ndarray):
        inside = value.ravel().tolist() if value.dtype == object else []
    else:
        inside = list(
            (value if isinstance(value, dict) else getattr(value, "__dict__", {})).values()
        )
    for each in inside:
        yield from _estimators_in(each, seen)
