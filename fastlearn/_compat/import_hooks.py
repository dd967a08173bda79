"""Teach shap and skl2onnx our models, if and when the program imports them."""

import contextlib
import importlib
import importlib.machinery
import sys
import types
from typing import Any

from fastlearn._compat.warnings import warn

# By library, our module whose `adapt()` teaches it.
_ADAPTERS = {"shap": "fastlearn._tools._shap", "skl2onnx": "fastlearn._tools._onnx"}


def install() -> None:
    for library in _ADAPTERS.keys() & sys.modules.keys():
        _adapt(library)
    sys.meta_path.insert(0, _Finder())


def _adapt(library: str) -> None:
    try:
        importlib.import_module(_ADAPTERS[library]).adapt()
    except (AttributeError, ImportError) as error:  # a new release must still import
        warn(f"This {library} takes fastlearn's models only through to_sklearn: {error}")


class _Finder:
    """Finds a library where the other finders do, and has it loaded by `_Loader`."""

    def find_spec(self, name: str, *rest: Any) -> importlib.machinery.ModuleSpec | None:
        if name not in _ADAPTERS or name in sys.modules:
            return None
        finders = (each for each in sys.meta_path if hasattr(each, "find_spec"))
        others = (each for each in finders if not isinstance(each, _Finder))
        spec = next(filter(None, (each.find_spec(name, *rest) for each in others)), None)
        if spec is not None and spec.loader is not None:
            spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: types.ModuleType) -> None:
        assert module.__spec__ is not None
        module.__spec__.loader = module.__loader__ = self._loader
        # skl2onnx lists its converters by class as it is imported, and must see scikit-learn's own.
        switch = sys.modules.get("fastlearn.patched._switch")
        with switch.suspended() if switch else contextlib.nullcontext():
            self._loader.exec_module(module)
        _adapt(module.__name__)
