"""Matplotlib figures. None touches pyplot or its global settings."""

import base64
import html
import io
from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from fmolib.display.overlay import COLOURS
from fmolib.display.pictures import Picture
from fmolib.video import Frame, fit_size

# Dashes and markers differ from curve to curve, so that one that lies on another does not hide it.
STROKES = (("-", "o"), ("--", "x"), (":", "s"), ("-.", "+"))


class Plot(Figure):
    """A figure that shows itself in Jupyter."""

    def __init__(self, width: float = 7, height: float = 3.2) -> None:
        super().__init__((width, height), dpi=90, layout="constrained")

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()

    def picture(self) -> Picture:
        """The figure's pixels, as a widget needs them."""
        canvas = FigureCanvasAgg(self)
        canvas.draw()
        return Picture(np.asarray(canvas.buffer_rgba())[..., :3].copy())


def plot_track(frame: Frame, table: pd.DataFrame) -> Plot:
    """A track's table on one of its frames, beside its height against time."""
    figure = Plot(10, 3.2)
    court, heights = figure.subplots(1, 2, width_ratios=(3, 2.4))
    width, height = frame.size
    court.imshow(frame.rgb(fit_size(frame.size, 640 * 360)), extent=(-0.5, width - 0.5, height - 0.5, -0.5))
    for state, rows in table.groupby("state"):
        colour = np.divide(COLOURS[state], 255)
        court.plot(rows.x, rows.y, ".", color=colour, markersize=3, scalex=False, scaley=False)
        heights.plot(rows.time_s, rows.y, ".", color=colour, markersize=3, label=state)
    court.set(xlabel="x (px)", ylabel="y (px)")
    heights.set(xlabel="time (s)", ylabel="y (px)")
    heights.invert_yaxis()
    if len(table):
        heights.legend()
    return figure


def as_html(caption: str, figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="jpeg")
    source = "data:image/jpeg;base64," + base64.b64encode(picture.getvalue()).decode()
    return f'<p>{html.escape(caption)}</p><img src="{source}" alt="A plot">'


def plot_curves(x: Sequence[float], curves: Mapping[str, Sequence[float]], **axes: object) -> Plot:
    """Named curves over one x axis. `axes` go to `Axes.set`, as in `xlabel="step"`."""
    figure = Plot(9)
    panel = figure.subplots()
    for (name, values), (dashes, marker) in zip(curves.items(), cycle(STROKES)):
        panel.plot(x, values, linestyle=dashes, marker=marker if len(x) < 20 else None, fillstyle="none", label=name)
    panel.set(**axes)
    if "xticks" in axes:
        panel.minorticks_off()
    panel.grid(alpha=0.3)
    panel.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)  # beside the data, never over it
    return figure
