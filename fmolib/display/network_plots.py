"""Diagrams of ENet, and bars that compare its parts or its recipes."""

import math
from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from fmolib.display.plots import Plot

LAYER, DATA = "#cfe2f3", "#e6e6e6"


def plot_stages(shapes: Mapping[str, tuple[int, int, int]]) -> Plot:
    """A box for each (channels, height, width), from input to output: taller with more pixels, wider with channels."""
    figure = Plot(9.5, 3)
    panel = figure.subplots()
    tallest = max(height for _, height, _ in shapes.values())
    right = None  # the edge of the box before
    for place, (name, (channels, height, width)) in enumerate(shapes.items()):
        across, up = 0.06 * math.sqrt(channels), height / tallest
        colour = LAYER if place else DATA
        panel.add_patch(Rectangle((place - across / 2, -up / 2), across, up, facecolor=colour, edgecolor="black"))
        panel.text(place, 0.56, name, ha="center", weight="bold")
        panel.text(place, -0.56, f"{channels} channel{'s' * (channels > 1)}\n{height} × {width}", ha="center", va="top")
        if right is not None:
            _arrow(panel, (right, 0), (place - across / 2, 0))
        right = place + across / 2
    panel.set(xlim=(-0.5, len(shapes) - 0.5), ylim=(-0.85, 0.7))
    panel.set_axis_off()
    return figure


def plot_bottleneck(channels: int) -> Plot:
    """The steps of a regular bottleneck, with the channels that each one gives."""
    inner = channels // 4
    steps = {
        "input x": channels,
        "squeeze\n1 × 1, BN, PReLU": inner,
        "look around\n3 × 3, BN, PReLU": inner,
        "expand\n1 × 1, BN": channels,
        "add x,\nthen PReLU": channels,
    }
    figure = Plot(9.5, 2.1)
    panel = figure.subplots()
    for place, (name, count) in enumerate(steps.items()):
        panel.add_patch(Rectangle((place - 0.4, -0.3), 0.8, 0.6, facecolor=LAYER if place else DATA, edgecolor="black"))
        panel.text(place, 0, name, ha="center", va="center")
        panel.text(place, -0.38, f"{count} channels", ha="center", va="top")
        if place:
            _arrow(panel, (place - 0.6, 0), (place - 0.4, 0))
    last = len(steps) - 1
    panel.plot([0, 0, last], [0.3, 0.65, 0.65], color="black", linewidth=1)
    _arrow(panel, (last, 0.65), (last, 0.3))
    panel.text(last / 2, 0.7, "the residual connection carries x unchanged", ha="center", va="bottom")
    panel.set(xlim=(-0.5, last + 0.5), ylim=(-0.65, 0.95))
    panel.set_axis_off()
    return figure


def plot_bars(table: pd.DataFrame, xlabel: str) -> Plot:
    """A group of labelled bars for each row, from the top down. The legend names the columns."""
    figure = Plot(8, 1.1 + 0.13 * table.size + 0.12 * len(table))
    panel = table.plot.barh(ax=figure.subplots(), width=0.8, legend=False, xlabel=xlabel, ylabel="")
    for bars in panel.containers:
        panel.bar_label(bars, fmt="%.0f", padding=2, fontsize=9)
    panel.invert_yaxis()
    panel.margins(x=0.08)
    if table.shape[1] > 1:
        figure.legend(loc="outside upper center", ncols=table.shape[1], frameon=False)
    return figure


def _arrow(panel: Axes, tail: tuple[float, float], head: tuple[float, float]) -> None:
    panel.annotate("", head, tail, arrowprops={"arrowstyle": "->", "shrinkA": 0, "shrinkB": 0})
