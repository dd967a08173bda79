"""Make a package's classes known by their public names."""

import sys


def publish(package: str) -> None:
    """Set the module of the classes in a package's `__all__` to the package.

    A pickle names a class by its module, so it then survives any move of the file that defines it.
    """
    module = sys.modules[package]
    for name in module.__all__:
        if isinstance(value := getattr(module, name), type):
            value.__module__ = package
