"""Make a package's classes and functions known by their public names."""

import sys


def publish(package: str) -> None:
    """Set the module of the classes and functions in a package's `__all__` to the package.

    A pickle names them by their module, so it then survives any move of the file that defines them.
    """
    module = sys.modules[package]
    for name in module.__all__:
        if callable(value := getattr(module, name)):
            value.__module__ = package
