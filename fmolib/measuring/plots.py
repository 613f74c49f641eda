"""Speeds against time, the landings from above, the fitted lines, and motion in metres."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fmolib.display.overlay import COLOURS
from fmolib.display.plots import Plot
from fmolib.errors import InputError
from fmolib.measuring.court import View
from fmolib.measuring.finding import Backdrop

CALL_MARKS = {"in": "go", "out": "rx", "too close": "y^"}
BALL = np.divide(COLOURS["seen"], 255)


def plot_measures(speeds: pd.DataFrame, events: pd.DataFrame, view: View | None) -> Plot:
    """Speed against time, in km/h where there is any, with hits and bounces marked; and the landings from above."""
    figure = Plot(10, 3.6)
    chart, *plan = figure.subplots(1, 2, width_ratios=(2, 1)) if view else [figure.subplots()]
    column, unit = ("km_per_h", "km/h") if speeds.km_per_h.notna().any() else ("px_per_s", "px/s")
    chart.plot(speeds.time_s, speeds[column], ".", color=BALL, markersize=4)
    for kind, style in (("hit", "solid"), ("bounce", "dotted")):
        times = events.time_s[events.kind == kind].to_numpy(float)
        chart.vlines(
            times, 0, 1, "grey", linestyle=style, label=kind, linewidth=1, transform=chart.get_xaxis_transform()
        )
    chart.set(xlabel="time (s)", ylabel=f"speed ({unit})", ylim=0)
    chart.legend(loc="lower right")
    if view:
        _draw_map(plan[0], events, view)
    return figure


def plot_map(events: pd.DataFrame, view: View) -> Plot:
    figure = Plot(4.5, 6) if view.upright()[0, 0] else Plot(7, 4)
    _draw_map(figure.subplots(), events, view)
    return figure


def _draw_map(panel: Axes, events: pd.DataFrame, view: View) -> None:
    upright, lines = view.upright(), np.array(view.court.lines)
    for line in lines:
        panel.plot(*upright @ line.T, color="grey", linewidth=1)
    if view.court.net_m:
        panel.plot(*upright @ view.net()[:, :2].T, color="black", linewidth=2)
    for call, rows in events.groupby("call"):
        spots = rows[["court_x_m", "court_y_m"]].to_numpy() @ upright.T
        panel.plot(*spots.T, CALL_MARKS[call], label=call)
        for spot, shot in zip(spots, rows.shot):
            panel.annotate("" if pd.isna(shot) else str(shot), spot, (4, 4), textcoords="offset points", fontsize=8)
    panel.set_aspect("equal")
    panel.set_axis_off()
    if events.call.notna().any():
        panel.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False, columnspacing=0.5)


def plot_lines(backdrop: Backdrop | None, view: View | None) -> Plot:
    if not (scene := backdrop or view):
        raise InputError("there is neither a video nor a court to draw")
    width, height = scene.size
    figure = Plot(*np.array([width, height]) * 11 / max(width, height))
    panel = figure.subplots()
    picture = backdrop.picture if backdrop else np.full((1, 1, 3), 64, np.uint8)
    panel.imshow(picture, extent=(-0.5, width - 0.5, height - 0.5, -0.5))
    panel.autoscale(False)
    if view:
        lines = np.pad(np.array(view.court.lines), ((0, 0), (0, 0), (0, 1)))
        for start, end in [*lines, view.net()] if view.court.net_m else lines:
            points = np.linspace(start, end, 40)
            panel.plot(*view.project(points[view.camera.depths(points) > 0]).T, color=BALL, linewidth=0.8)
        panel.plot(*view.corners.T, "o", color="yellow", fillstyle="none")
    return figure


def plot_motion(speeds: pd.DataFrame, flights: pd.DataFrame) -> Plot:
    """The path, and the velocities against time. Each free flight's line has the slope -g."""
    figure = Plot(10, 3.6)
    path, chart = figure.subplots(1, 2)
    path.plot(speeds.x_m, speeds.y_m, ".", color=BALL)
    path.set(xlabel="x (m)", ylabel="y (m)")
    path.set_aspect("equal", "datalim")
    chart.plot(speeds.time_s, speeds.vx_m_per_s, ".", label="vx")
    chart.plot(speeds.time_s, speeds.vy_m_per_s, ".", color=BALL, label="vy")
    for flight in flights.itertuples():
        times = np.array([flight.start_s, flight.end_s])
        chart.plot(times, flight.vy_m_per_s - flight.gravity_m_per_s2 * (times - flight.start_s), "k", linewidth=1)
    chart.set(xlabel="time (s)", ylabel="velocity (m/s)")
    chart.legend()
    return figure
