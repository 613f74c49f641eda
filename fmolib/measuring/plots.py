"""Speeds against time, and the bounces from above."""

import numpy as np
import pandas as pd

from fmolib.display.overlay import COLOURS
from fmolib.display.plots import Plot
from fmolib.measuring.court import Court

CALL_MARKS = {"in": "go", "out": "rx", "too close": "y^"}


def plot_measures(speeds: pd.DataFrame, events: pd.DataFrame, court: Court | None) -> Plot:
    """Speed against time, in km/h where there is any, with hits and bounces marked; and the bounces from above."""
    figure = Plot(10, 3.6)
    chart, *plan = figure.subplots(1, 2, width_ratios=(3, 1)) if court else [figure.subplots()]
    column, unit = ("km_per_h", "km/h") if speeds.km_per_h.notna().any() else ("px_per_s", "px/s")
    chart.plot(speeds.time_s, speeds[column], ".", color=np.divide(COLOURS["seen"], 255), markersize=4)
    for kind, style in (("hit", "solid"), ("bounce", "dotted")):
        times = events.time_s[events.kind == kind].to_numpy(float)
        chart.vlines(
            times, 0, 1, "grey", linestyle=style, label=kind, linewidth=1, transform=chart.get_xaxis_transform()
        )
    chart.set(xlabel="time (s)", ylabel=f"speed ({unit})", ylim=0)
    chart.legend(loc="lower right")
    if court:
        x, y = court.width_m / 2, court.length_m / 2
        plan[0].plot([-x, x, x, -x, -x, -x, x], [0, 0, y, y, 0, -y, -y], [x, x], [-y, 0], color="grey", linewidth=1)
        for call, rows in events.groupby("call"):
            plan[0].plot(rows.court_x_m, rows.court_y_m, CALL_MARKS[call], label=call)
        plan[0].set(aspect="equal", xlabel="across (m)", ylabel="along (m)")
        if events.call.notna().any():
            plan[0].legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure
