"""Choose the picture that fits a result. Matplotlib is imported only when one is drawn."""

from collections.abc import Iterable, Mapping
from typing import Any

from fastlearn.study.decomposition._result import Result
from fastlearn.study.report._summary import (
    by_model,
    coordinates,
    diversity_frame,
    has_classes,
    is_number,
    learning_curve,
    loss_label,
    main_terms,
    summarize,
    varying,
)

_MOST_CURVES = 8
# The kinds of picture that show other terms than the usual ones.
QUESTION_TERMS = {
    "seeds": ["variance", "seed_variance", "data_variance"],
    "diversity": ["loss", "member_bias", "member_variance", "diversity"],
}
_OF_ONE_RESULT = ("groups", "instability", "stability")


def plot_study(
    study: Iterable[Result],
    kind: str = "auto",
    *,
    x: str | None = None,
    y: str | None = None,
    where: Mapping[str, Any] | None = None,
    confidence: float | None = 0.95,
    ax: Any = None,
    **options: Any,
) -> Any:
    from fastlearn import plots

    _check_kind(kind, ("auto", "curves", "heat_map", "bars", "classes", *QUESTION_TERMS))
    results = _select(list(study), where or {}, [name for name in (x, y) if name is not None])
    if kind in QUESTION_TERMS and y is None:
        return _plot_question(results, kind, x, confidence, {"ax": ax} | options)
    if kind == "auto" and (x or y):
        kind = "heat_map" if y else "curves"
    if (y and kind != "heat_map") or (x and kind in ("bars", "classes")):
        raise ValueError(f"kind={kind!r} has no use for {'y' if y else 'x'}.")
    if len(results) == 1 and kind in ("auto", "classes"):
        return plot_decomposition(results[0], kind, confidence=confidence, ax=ax, **options)
    if kind == "classes":
        raise ValueError(
            f"kind='classes' draws one configuration, not {len(results)}. Choose it with where, "
            "or use study[name].plot()."
        )
    kind = fitting_kind(results) if kind == "auto" else kind
    frame = summarize(results, None if kind == "heat_map" else confidence)
    options = {"loss_label": loss_label(results[0]), "ax": ax} | options
    if kind == "bars":
        if len(by_model(results)) == 1 and varying(results) and _are_distinct(results):
            frame["name"] = _labels(results)  # without the model's name, which only takes room
        return plots.plot_bars(frame, "name", **options)
    if kind == "heat_map":
        return plots.plot_heat_map(frame, *_heat_map_axes(results, x, y), **options)
    x = x or _curve_axis(results)
    if x is None:
        raise ValueError(
            "Curves need a parameter or train_size that varies in every configuration. "
            "Name one as x, choose a model with where, or use kind='bars'."
        )
    return _plot_curves(results, frame, x, options)


def plot_decomposition(
    result: Result,
    kind: str = "auto",
    *,
    confidence: float | None = 0.95,
    ax: Any = None,
    **options: Any,
) -> Any:
    from fastlearn import plots

    _check_kind(kind, ("auto", "classes", "bars", "forecast", *QUESTION_TERMS, *_OF_ONE_RESULT))
    if kind in QUESTION_TERMS:
        return _plot_question([result], kind, None, confidence, {"ax": ax} | options)
    if kind in _OF_ONE_RESULT:
        return _plot_answer(result, kind, confidence, {"ax": ax} | options)
    options = {"loss_label": loss_label(result), "ax": ax} | options
    if kind == "forecast":
        result._require_rounds("a forecast")
        return plot_learning_curve(learning_curve([result], confidence), result, **options)
    if kind == "classes" or (kind == "auto" and has_classes(result)):
        return plots.plot_classes(result.per_class(confidence), **options)
    options.setdefault("terms", main_terms(result))
    return plots.plot_bars(summarize([result], confidence), "name", **options)


def _plot_question(
    results: list[Any], kind: str, x: str | None, confidence: float | None, options: dict[str, Any]
) -> Any:
    """Draw the results that have an answer: as curves if one number varies, and else as bars."""
    from fastlearn import plots

    if kind == "seeds":
        if not (results := [each for each in results if each.seed_variance is not None]):
            raise ValueError("kind='seeds' needs a study with n_seeds of 2 or more.")
        frame = summarize(results, confidence)
    else:
        results = [each for each in results if each._has_diversity] or results
        frame = diversity_frame(results, confidence)
    options = {"terms": QUESTION_TERMS[kind], "loss_label": loss_label(results[0])} | options
    x = x or (_curve_axis(results) if fitting_kind(results) == "curves" else None)
    if x is None:
        return plots.plot_bars(frame, "name", **options)
    return _plot_curves(results, frame, x, options)


def _plot_curves(results: list[Result], frame: Any, x: str, options: dict[str, Any]) -> Any:
    from fastlearn import plots

    labels = _labels(results, x)
    by = "curve " if len(set(labels)) > 1 else None  # no parameter's name has a space
    options.setdefault("by", by)
    return plots.plot_curves(frame.assign(**{"curve ": labels}), x, **options)


def _plot_answer(result: Any, kind: str, confidence: float | None, options: dict[str, Any]) -> Any:
    from fastlearn import plots

    if kind == "instability":
        return plots.plot_instability(result.instability(), **options)
    if kind == "stability":
        frame = result.stability(confidence or 0.95)
        return plots.plot_stability(frame if confidence else frame[["mean", "std"]], **options)
    if "labels" not in options:
        raise ValueError("kind='groups' needs labels=, which names the group of each row.")
    frame = result.per_group(options.pop("labels"), confidence)
    options.setdefault("loss_label", loss_label(result))
    return plots.plot_groups(frame, **options)


def plot_learning_curve(curve: Any, result: Result, **options: Any) -> Any:
    """Draw a frame of `learning_curve`, with its forecast on a shaded ground."""
    from fastlearn import plots

    options = {
        "terms": main_terms(result),
        "log_x": True,
        "loss_label": loss_label(result),
        **options,
    }
    ax = plots.plot_curves(curve, "train_size", **options)
    if curve["is_forecast"].any():
        n_rows, (left, right) = curve["train_size"][~curve["is_forecast"]].max(), ax.get_xlim()
        ax.axvspan(n_rows, right, color="0.5", alpha=0.12, linewidth=0, zorder=0)
        place = {"xycoords": ("data", "axes fraction"), "ha": "center", "va": "top"}
        ax.annotate("forecast", (2 * n_rows, 0.98), **place)
        ax.set_xlim(left, right)
    return ax


def fitting_kind(results: list[Result]) -> str:
    """Return the kind of picture that shows every one of these configurations best."""
    is_grid = len(by_model(results)) == 1 and len(_shared(results)) == len(varying(results)) == 2
    x = _curve_axis(results)
    if is_grid and x != "train_size":
        return "heat_map" if _are_distinct(results) else "bars"
    if x is None or not _are_distinct(results):
        return "bars"
    n_numbers = len({at for result in results if is_number(at := coordinates(result)[x])})
    if n_numbers > 1 and len(set(_labels(results, x))) <= _MOST_CURVES:
        return "curves"
    return "heat_map" if is_grid else "bars"


def _check_kind(kind: Any, kinds: tuple[str, ...]) -> None:
    if kind == "boundaries":
        raise ValueError(
            "A result holds no predictions over the plane. Use "
            "fastlearn.study.plot_boundaries(estimator, X, y)."
        )
    if not isinstance(kind, str) or kind not in kinds:
        raise ValueError(f"kind must be one of {', '.join(map(repr, kinds))}; got {kind!r}.")


def _select(results: list[Result], where: Mapping[str, Any], axes: list[str]) -> list[Result]:
    """Return the configurations that have the values in `where`, and a place on each of the axes."""
    if not isinstance(where, Mapping):
        raise TypeError(f"where must be a dict such as {{'model': 'tree'}}, got {where!r}.")
    placed = [(result, {"model": result.model} | coordinates(result)) for result in results]
    for key in [*where, *axes]:
        known = dict.fromkeys(name for _, place in placed for name in place)
        if key not in known:
            raise ValueError(f"These configurations have no {key!r}, only {', '.join(known)}.")
        placed = [(result, place) for result, place in placed if key in place]
        if key in where:
            values = ", ".join(dict.fromkeys(repr(place[key]) for _, place in placed))
            placed = [pair for pair in placed if _is_same(pair[1][key], where[key])]
            if not placed:
                raise ValueError(f"No configuration has {key}={where[key]!r}, only {values}.")
    return [result for result, _ in placed]


def _is_same(a: Any, b: Any) -> bool:
    return bool(a == b) if is_number(a) and is_number(b) else str(a) == str(b)


def _are_distinct(results: list[Result]) -> bool:
    return len({repr((each.model, coordinates(each))) for each in results}) == len(results)


def _shared(results: list[Result]) -> list[str]:
    """Return the coordinates that vary, and that every configuration has."""
    return [key for key in varying(results) if all(key in coordinates(each) for each in results)]


def _curve_axis(results: list[Result]) -> str | None:
    """Return the training size if it varies, or else the parameter that takes the most numbers."""

    def merit(key: str) -> tuple[bool, int]:
        values = [coordinates(result)[key] for result in results]
        return key == "train_size", len(set(filter(is_number, values)))

    return max(_shared(results), key=merit, default=None)


def _labels(results: list[Result], x: str | None = None) -> list[str]:
    """Name each configuration by all that varies but `x`."""
    from fastlearn.plots._levels import levels_of

    groups = by_model(results)
    parts = {id(result): [str(result.model)] if len(groups) > 1 else [] for result in results}
    for group in groups.values():
        for key in varying(group):
            having = [result for result in group if key != x and key in coordinates(result)]
            levels = levels_of(coordinates(result)[key] for result in having)
            for result, code in zip(having, levels.codes, strict=True):
                parts[id(result)].append(f"{key}={levels.labels[code]}")
    return [", ".join(parts[id(result)]) or str(result.model) for result in results]


def _heat_map_axes(results: list[Result], x: str | None, y: str | None) -> list[str]:
    named = [name for name in (x, y) if name is not None]
    models = ["model"] if len(by_model(results)) > 1 else []
    others = [key for key in [*varying(results), *models] if key not in named]
    if len(named) + len(others) != 2 or x == y is not None:
        raise ValueError(
            "A heat map needs two things that vary, but these do: "
            f"{', '.join([*dict.fromkeys(named), *others]) or 'none'}. Fix any others with where."
        )
    return [x or others.pop(0), y or others.pop(0)]
