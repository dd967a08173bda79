"""Which of our estimators replaces which of scikit-learn's.

Ours is the *twin*, and scikit-learn's is its *namesake*. They have one name, in packages of one name.
"""

import importlib

PACKAGES = ("ensemble", "linear_model", "naive_bayes", "neighbors", "svm", "tree")

# By twin. It is filled as each package is imported, which is before any patch can hide a namesake.
NAMESAKES: dict[type, type] = {}


def pair_with_namesakes(package: str) -> None:
    """Record the twins in a package's `__all__`, and make each an instance of its namesake.

    A twin that does not derive from its namesake becomes a virtual subclass, which inherits no code.
    """
    ours = importlib.import_module(package)
    theirs = importlib.import_module(package.replace("fastlearn", "sklearn", 1))
    for name in set(ours.__all__) & set(theirs.__all__):
        twin, namesake = getattr(ours, name), getattr(theirs, name)
        if isinstance(twin, type):
            NAMESAKES[twin] = namesake
            if not issubclass(twin, namesake):
                namesake.register(twin)


def all_twins() -> dict[type, type]:
    """Return the namesake of every twin, by name. This imports all the learners."""
    for package in PACKAGES:
        importlib.import_module(f"fastlearn.{package}")
    return dict(sorted(NAMESAKES.items(), key=lambda pair: pair[0].__name__))


def twin_class(original: type) -> type | None:
    """Return our replacement for exactly this class. Only the package concerned is imported."""
    library, package, *_ = *original.__module__.split("."), ""
    if library != "sklearn" or package not in PACKAGES:
        return None
    importlib.import_module(f"fastlearn.{package}")
    return next((twin for twin, namesake in NAMESAKES.items() if namesake is original), None)


def is_ours(value: object) -> bool:
    """Say whether an object's class is one of fastlearn's, or derives from one."""
    return any(str(each.__module__).startswith("fastlearn.") for each in type(value).__mro__)


def namesake_of(learner: type) -> type | None:
    """Return the namesake of a twin, or of the twin that a class derives from."""
    return next((NAMESAKES[each] for each in learner.__mro__ if each in NAMESAKES), None)
