import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

from fastlearn.plots import plot_bars, plot_classes, plot_curves, plot_heat_map, plot_plane
from tests.plots.drawn import curves, cut_off, legend, render, spans, texts

AWKWARD = ["$\\nosuch$", "_under", "a_b^c%", "Привет"]


def table(n, /, *, intervals=True, **columns):
    """Terms as under 0/1 loss, whose first net variance is negative."""
    frame = pd.DataFrame(
        columns | {"bias": np.linspace(0.4, 0.1, n), "variance": np.linspace(0.05, 0.3, n)}
    )
    frame["net_variance"] = frame["variance"] - 0.1
    frame["loss"] = frame["bias"] + frame["net_variance"]
    for term in ("loss", "bias", "variance", "net_variance") if intervals else ():
        frame[f"{term}_low"], frame[f"{term}_high"] = frame[term] - 0.01, frame[term] + 0.02
    return frame


def test_curves_and_bands_are_the_frames_numbers_in_the_order_of_x():
    frame = table(4, k=[3, 1, 4, 2])
    ax = plot_curves(frame, "k", ax=Figure())
    assert legend(ax) == ["loss", "bias (includes noise)", "variance", "net variance"]
    ordered, terms = frame.sort_values("k"), ["loss", "bias", "variance", "net_variance"]
    for term, line, band in zip(terms, curves(ax), ax.collections, strict=True):
        assert_allclose(line.get_xydata(), ordered[["k", term]])
        ends = {
            (k, row[f"{term}_{end}"])
            for k, row in frame.set_index("k").iterrows()
            for end in ("low", "high")
        }
        assert set(map(tuple, band.get_paths()[0].vertices)) == ends
    assert ax.get_ylim()[0] < frame["net_variance_low"].min() < 0


def test_curves_differ_by_more_than_colour():
    together = plot_curves(table(3, k=[1, 2, 3], noise=0.1, train_loss=0.05), "k", ax=Figure())
    apart = plot_curves(table(16, k=[1, 2] * 8, m=np.repeat(range(8), 2)), "k", by="m", ax=Figure())
    for lines, count in ((curves(together), 6), (curves(apart[0]), 8)):
        assert len({line.get_color() for line in lines}) == count
        assert len({line.get_marker() for line in lines}) == count


def test_known_noise_is_a_term_and_a_net_variance_that_is_the_variance_is_not():
    frame = table(3, intervals=False, k=[1, 2, 3], noise=0.1, train_loss=None)
    ax = plot_curves(frame.assign(net_variance=frame["variance"]), "k", ax=Figure())
    assert legend(ax) == ["loss", "bias", "variance", "noise"]
    assert not ax.collections
    assert -0.01 < ax.get_ylim()[0] < 0


@pytest.mark.parametrize(
    ("values", "scale", "ticks"),
    [
        ([1, 2, 3, 4], "linear", "1 2 3 4"),
        ([10, 20, 40, 80], "log", "10 20 40 80"),
        ([0.001, 0.1, 10.0], "log", "0.001 0.1 10"),
        ([0, 0.01, 0.1, 1], "log", "0 0.01 0.1 1"),
        ([-100, 1, 10, 100], "linear", "-100 1 100"),
        ([None, 2, 1, 3], "linear", "1 2 3 None"),
        (["sqrt", 0.5, None, 0.25], "linear", "0.25 0.5 sqrt None"),
        ([1, 2, np.inf], "linear", "1 2 inf"),
        ([True, False], "linear", "True False"),
        (pd.Series([1, 1.0], dtype=object), "linear", "1 1.0"),
        ([(5,), {"a": 1}], "linear", "(5,) {'a': 1}"),
        ([7], "linear", "7"),
    ],
)
def test_the_x_axis_suits_the_values(values, scale, ticks):
    ax = plot_curves(table(len(values), k=values), "k", ax=Figure())
    assert (ax.get_xscale(), " ".join(texts(ax.get_xticklabels()))) == (scale, ticks)
    low, high = ax.get_xlim()
    drawn = np.concatenate([line.get_xdata() for line in curves(ax)])
    assert len(drawn) == 4 * len(values)
    assert low < drawn.min() <= drawn.max() < high


def test_none_stands_apart_from_the_line():
    frame = table(3, depth=[1, None, 2])
    line, alone = curves(plot_curves(frame, "depth", terms="bias", ax=Figure()))
    assert_allclose(line.get_ydata(), frame["bias"][[0, 2]])
    assert_allclose(alone.get_xydata(), [[3, frame["bias"][1]]])


def test_by_gives_each_term_a_panel_and_one_axes_gets_the_loss():
    frame = table(4, n=[1, 2, 1, 2], m=["a", "a", "b", "b"])
    axes = plot_curves(frame, "n", by="m", ax=Figure())
    assert [ax.get_ylabel() for ax in axes] == ["loss", "bias (includes noise)", "variance"]
    assert legend(axes[-1]) == ["a", "b"]
    assert_allclose(curves(axes[1])[1].get_ydata(), frame["bias"][2:])
    ax = Figure().subplots()
    assert plot_curves(frame, "n", by="m", ax=ax) is ax
    assert_allclose(curves(ax)[0].get_ydata(), frame["loss"][:2])


def test_heat_map_cells():
    frame = table(5, C=[10, 1, 10, 1, 100], gamma=["scale", "scale", 0.1, 0.1, 0.1])
    axes = plot_heat_map(frame, "C", "gamma", ax=Figure())
    assert [ax.get_title() for ax in axes] == ["loss", "bias (includes noise)", "variance"]
    assert texts(axes[0].get_xticklabels()) == ["1", "10", "100"]
    assert texts(axes[0].get_yticklabels()) == ["0.1", "scale"]
    bias = frame["bias"]
    cells = axes[1].collections[0].get_array().filled(np.nan)
    assert_allclose(cells, [[bias[3], bias[2], bias[4]], [bias[1], bias[0], np.nan]])
    assert texts(axes[1].texts) == ["0.175", "0.250", "0.100", "0.325", "0.400"]
    assert_allclose(axes[0].patches[0].get_center(), (2, 0), atol=1e-9)
    assert not cut_off(axes)


def test_a_heat_map_over_orders_of_magnitude_and_with_long_names():
    name = "decisiontreeclassifier__class_weight"
    frame = pd.DataFrame({name: ["w" * 30, None], name + "2": "m" * 30, "loss": [1e-3, 1e3]})
    ax = plot_heat_map(frame, name, name + "2", ax=Figure())
    assert ax.collections[0].norm(1.0) == pytest.approx(0.5)
    assert texts(ax.texts) == ["0.001", "1e3"]
    assert not cut_off(ax)


def test_many_long_names_of_bars_stay_level():
    ax = plot_bars(table(30, m=[f"{'x' * 50}{at}" for at in range(30)]), "m", ax=Figure())
    assert {label.get_rotation() for label in ax.get_yticklabels()} == {0}


def test_bars_lie_end_to_end_and_a_negative_part_left_of_zero():
    frame = table(2, m=["a", "b"], noise=0.05)
    ax = plot_bars(frame, "m", ax=Figure())
    assert legend(ax) == ["noise", "bias", "net variance", "loss"]
    noise, bias, net = map(spans, ax.containers)
    assert_allclose(noise, [[0, 0.05], [0, 0.05]])
    assert_allclose(bias, [[0.05, 0.45], [0.05, 0.15]])
    assert_allclose(net, [[-0.05, 0], [0.15, 0.35]])
    assert len({bars[0].get_hatch() for bars in ax.containers}) == 3
    assert_allclose(curves(ax)[0].get_xdata(), frame["loss"])
    intervals = np.array(ax.collections[0].get_segments())[..., 0]
    assert_allclose(intervals, frame[["loss_low", "loss_high"]])


def test_named_terms_stand_side_by_side():
    frame = table(2)
    ax = plot_bars(frame, terms=["bias", "variance"], ax=Figure())
    assert_allclose([spans(bars)[:, 1] for bars in ax.containers], frame[["bias", "variance"]].T)


def test_of_many_rows_the_best_learners_and_the_worst_classes_are_drawn():
    frame = table(200, examples=5, share=1 / 200)
    learners, classes = plot_bars(frame, ax=Figure()), plot_classes(frame, ax=Figure())
    assert texts(learners.get_yticklabels()) == [str(at) for at in range(199, 169, -1)]
    assert texts(classes.get_yticklabels()) == [f"{at} (5)" for at in range(30)]
    assert "the 30 of 200 with the highest loss" in classes.get_xlabel()
    (overall,) = (line for line in classes.lines if line.get_linestyle() == "--")
    assert overall.get_xdata()[0] == pytest.approx(frame["loss"].mean())
    assert len(plot_classes(frame[:40], max_bars=None, ax=Figure()).get_yticks()) == 40


def test_names_are_text():
    name = "$\\nosuch$"
    frame = table(4, **{name: AWKWARD, "k": 1})
    assert legend(plot_curves(frame, "k", by=name, terms="loss", ax=Figure())) == AWKWARD
    assert texts(plot_bars(frame, name, ax=Figure()).get_yticklabels()) == AWKWARD
    for draw, columns in ((plot_curves, [name]), (plot_heat_map, ["k", name]), (plot_bars, [name])):
        assert not cut_off(draw(frame, *columns, loss_label=name, ax=Figure()))


def test_long_names_are_shortened_and_stay_distinct():
    names = [f"{'W' * 100}{each}{'x' * 100}" for each in "ab"] + ["two\nlines"]
    ax = plot_bars(table(3, m=names, noise=0.1), "m", ax=Figure())
    labels = texts(ax.get_yticklabels())
    assert (len(set(labels)), labels[2]) == (3, "two\\nlines")
    assert not cut_off(ax)
    assert not cut_off(plot_curves(table(3, m=names, k=1), "k", by="m", ax=Figure()))


def test_another_script_is_drawn_in_a_font_that_the_user_lists():
    script_g = "\u210a"  # Matplotlib ships it in STIX, and not in DejaVu Sans
    frame = table(2, **{script_g: [script_g, "b"], "k": 1})

    def draw():
        render(plot_bars(frame, script_g, ax=Figure()))
        render(plot_curves(frame, "k", by=script_g, ax=Figure()))
        render(plot_heat_map(frame, "k", script_g, loss_label=script_g, ax=Figure()))

    with pytest.raises(UserWarning, match="missing from font"):
        draw()
    with matplotlib.rc_context({"font.family": ["DejaVu Sans", "STIXGeneral"]}):
        draw()


def test_pyplot_is_used_only_without_ax_and_no_setting_changes():
    before, figures = matplotlib.rcParams.copy(), plt.get_fignums()
    plot_bars(table(2), ax=Figure())
    assert plt.get_fignums() == figures
    ax = plot_bars(table(2))
    assert plt.get_fignums() == [*figures, ax.figure.number]
    plt.close(ax.figure)
    assert matplotlib.rcParams == before


def halves():
    """Three replicates that part the plane at x = 0.5, 1.5 and 2.5."""
    x, y = np.arange(5.0), np.arange(3.0)
    predictions = np.where(x > np.array([0.5, 1.5, 2.5])[:, None, None] + 0 * y[:, None], "b", "a")
    maps = {"bias": np.eye(3, 5), "variance": np.arange(15.0).reshape(3, 5)}
    return {"x": x, "y": y, "predictions": predictions, "classes": ["a", "b"], **maps}


def test_plane_draws_each_replicates_boundary_and_the_maps():
    given = halves()
    axes = plot_plane(**given, optimal=given["predictions"][1], max_lines=2, ax=Figure())
    lines = [each for each in axes[0].collections if isinstance(each, ContourSet)]
    assert [set(each.allsegs[0][0][:, 0]) for each in lines] == [{0.5}, {1.5}, {1.5}]
    assert_array_equal(axes[1].images[0].get_array(), given["bias"])
    assert_array_equal(axes[2].images[0].get_array(), given["variance"])
    assert (axes[1].get_title(), axes[2].images[0].origin) == ("bias", "lower")
    assert not cut_off(axes)


def test_bias_at_points_includes_the_noise():
    given = halves() | {"bias": [1, np.nan, 0], "points": [[0, 0], [1, 1], [4, 2]]}
    ax = plot_plane(**given, targets=["b", "a", "b"], ax=Figure())[1]
    assert ax.get_title() == "bias (includes noise)"
    assert_array_equal(ax.collections[0].get_offsets(), [[4, 2], [0, 0]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": [0, 1, 2, 3, 9]}, "x must be two or more evenly spaced"),
        ({"predictions": np.zeros((3, 5))}, r"shape \(n_replicates, 3, 5\)"),
        ({"bias": np.zeros((5, 3))}, r"bias.* must have the shape \(3, 5\)"),
        ({"classes": ["a", "c"]}, "'b' was not found"),
        ({"points": [[0, 0]]}, "points and targets"),
        ({"max_lines": -1}, "max_lines"),
    ],
)
def test_bad_planes(change, message):
    with pytest.raises(ValueError, match=message):
        plot_plane(**halves() | change, ax=Figure())


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda f: plot_curves(f, "depth"), "no column 'depth'"),
        (lambda f: plot_curves(f, "k", terms="noise"), "no values of 'noise'"),
        (lambda f: plot_curves(f, "k", terms="m"), "'m' must hold numbers"),
        (lambda f: plot_curves(f, "k", terms=[]), "terms is empty"),
        (lambda f: plot_curves(f, "m"), "2 rows of one curve have m=a"),
        (lambda f: plot_curves(f, "k", log_x=True), "log_x needs positive numbers"),
        (lambda f: plot_heat_map(f, "m", "m"), "Several rows"),
        (lambda f: plot_heat_map(f, "k", "m", ax=Figure().subplots(2)), "needs 3 axes"),
        (lambda f: plot_bars(f, ax=Figure().subplots().figure), "must be empty"),
        (lambda f: plot_bars(f[:0]), "frame is empty"),
        (lambda f: plot_bars(f, max_bars=0), "max_bars"),
    ],
)
def test_bad_input_is_named_and_leaves_no_figure(draw, message):
    figures = plt.get_fignums()
    with pytest.raises(ValueError, match=message):
        draw(table(2, k=[0, 1], m="a"))
    assert plt.get_fignums() == figures


@pytest.mark.parametrize(
    ("losses", "variance", "scale"),
    [
        ([1, 2, 5, 1], 0.5, "linear"),
        ([1, 2, 5000, 1], 0.5, "log"),
        ([1, 2, 5000, 1], 0, "symlog"),
        ([1, 2, 5000, 1], -0.2, "symlog"),
        ([0, 0, 5000, 0], 0, "linear"),
    ],
)
def test_an_axis_is_logarithmic_where_one_value_would_flatten_the_rest(losses, variance, scale):
    frame = pd.DataFrame({"k": range(4), "loss": losses, "variance": variance})
    frame["bias"] = frame["loss"] - variance
    lines, bars = plot_curves(frame, "k", ax=Figure()), plot_bars(frame, ax=Figure())
    for axis in (lines.yaxis, bars.xaxis):
        low, high = axis.get_view_interval()
        assert (axis.get_scale(), "log scale" in axis.label.get_text()) == (
            scale,
            scale != "linear",
        )
        assert low < variance
        assert high > max(losses)
    assert plot_curves(frame, "k", log_y=False, ax=Figure()).get_yscale() == "linear"
    assert plot_bars(frame, log_x=False, ax=Figure()).get_xscale() == "linear"


def test_the_multiplier_of_huge_values_is_clear_of_the_legend():
    frame = table(3) * 1e15
    ax = plot_curves(frame.assign(k=[1, 2, 3]), "k", ax=Figure())
    render(ax).draw_without_rendering()
    multiplier = ax.yaxis.get_offset_text()
    assert multiplier.get_text() == "1e14"
    assert multiplier.get_window_extent().x1 <= ax.get_legend().get_window_extent().x0 + 0.01


@pytest.mark.parametrize("power", range(-12, 19, 3))
def test_no_tick_crowds_the_zero_of_a_logarithmic_axis(power):
    frame = pd.DataFrame({"loss": [3, 300.0], "bias": [0, 100.0]}) * 10.0**power
    ax = plot_bars(frame, terms=["loss", "bias"], ax=Figure())
    ticks = ax.get_xticks()
    assert ax.get_xscale() == "symlog"
    assert ticks[ticks > 0].min() == pytest.approx(10.0**power, abs=0)
