"""The chart of the performance page."""

import statistics

from matplotlib.figure import Figure


def draw_ratios(ratios, path):
    """`ratios` holds each race's ratio on each of its data sets. Sweeps race no peer, and are left out."""
    shown = {title: each for title, each in ratios.items() if not title.startswith("Sweep")}
    order = sorted(shown, key=lambda title: statistics.geometric_mean(shown[title]))
    figure = Figure(figsize=(9, 1 + 0.24 * len(order)), layout="constrained")
    axes = figure.subplots()
    for place, title in enumerate(order):
        axes.plot(shown[title], [place] * len(shown[title]), "o", color="#0072B2", alpha=0.7)
    labels = [
        title if title.count(",") < 4 else title.partition(", against")[0] + ", against the fastest"
        for title in order
    ]
    axes.set_yticks(range(len(order)), labels, fontsize=8)
    axes.set(xscale="log", xlabel="times faster than the peer (a dot for each data set)")
    axes.xaxis.set_major_formatter("{x:,g}×")
    axes.axvline(1, color="0.3", linewidth=0.8)
    axes.grid(color="0.9")
    axes.margins(y=0.02)
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=90)
