"""The chart of the performance page."""

import statistics

from matplotlib.figure import Figure


def draw_ratios(topics, path):
    """Draw a panel for each topic, from each of its races' ratios on each data set."""
    heights = [len(races) + 1 for races in topics.values()] or [1]
    figure = Figure(figsize=(9, 1 + 0.25 * sum(heights)), layout="constrained")
    panels = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, (topic, races) in zip(panels, topics.items(), strict=False):
        order = sorted(races, key=lambda title: statistics.geometric_mean(races[title]))
        for place, title in enumerate(order):
            axes.plot(races[title], [place] * len(races[title]), "o", color="#0072B2", alpha=0.7)
        axes.set_yticks(range(len(order)), order, fontsize=8)
        axes.set_title(topic, loc="left", fontsize=10)
        axes.set(xscale="log", ylim=(-0.7, len(order) - 0.3))
        axes.axvline(1, color="0.3", linewidth=0.8)
        axes.grid(color="0.9")
    panels[-1].set_xlabel("times faster than the peer (a dot for each data set)")
    panels[-1].xaxis.set_major_formatter("{x:,g}×")
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=90)
