"""What a pickled result or study holds: the contents of its file, and the estimators themselves."""

from typing import Any

from fastlearn.study.decomposition._losses import custom_losses
from fastlearn.study.decomposition._state import StudyState
from fastlearn.study.design._description import Unsaved
from fastlearn.study.storage._contents import FORMAT_VERSION, contents_of, state_of
from fastlearn.study.storage._migrations import state_of_release_pickle, upgraded


def to_pickle(state: StudyState) -> dict[str, Any]:
    header, arrays = contents_of(state)
    estimators = [(each.estimator, each.varied) for each in state.configurations]
    return {
        "header": header,
        "arrays": arrays,
        # Of an estimator that a loaded study knows only by its description, the header has all.
        "estimators": [None if isinstance(each[0], Unsaved) else each for each in estimators],
        "test_features": state.test_features,
        "row_index": state.row_index,
        "losses": custom_losses(state.losses),
    }


def from_pickle(pickled: dict[str, Any]) -> StudyState:
    if "header" not in pickled:
        return state_of_release_pickle(pickled)
    if pickled["header"]["version"] > FORMAT_VERSION:
        raise ValueError("This result was saved by a newer fastlearn. Upgrade to load it.")
    state = state_of(*upgraded(pickled["header"], pickled["arrays"]), pickled.get("losses", ()))
    state.test_features, state.row_index = pickled["test_features"], pickled.get("row_index")
    state.configurations = [
        saved._replace(estimator=kept[0], varied=kept[1]) if kept else saved
        for saved, kept in zip(state.configurations, pickled["estimators"], strict=True)
    ]
    return state
