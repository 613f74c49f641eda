"""Results in a coach's or a teacher's words, as plain data for the page: headline figures, a table and a plot."""

import base64
import io
import math
from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import fmolib
from fmolib.measuring.sports import COURTS, sport_of
from fmolib.streaks import main_points

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from fmolib.following.target import Target
    from fmolib.measuring.court import View
    from fmolib.measuring.measures import Measures

Data = dict[str, Any]
POINTS_PER_LINE = 12  # a lens bends the court's lines
PLOT_DPI = 130
CALL_WORDS = {"in": "landed in", "out": "out", "net": "in the net", "too close": "too close to call"}


def _court_label(name: str) -> str:
    if name.endswith("-doubles"):
        return name.capitalize().replace("-", ", ")
    return name.capitalize().replace("-", " ") + (", singles" if f"{name}-doubles" in COURTS else "")


COURT_LABELS = [(name, _court_label(name)) for name in COURTS]


def court_choice(court: Any) -> str | tuple[float, float] | None:
    """However a court is written, as the page's menu knows it: by its name, or by its width and length."""
    if court is None:
        return None
    sport = sport_of(court)
    return next((name for name, known in COURTS.items() if known is sport), (sport.width_m, sport.length_m))


def of_measures(measures: "Measures", track: fmolib.Track, has_scale: bool) -> Data:
    figures, table = _motion(measures) if has_scale else _play(measures)
    if not table["rows"]:  # a row of zeros would read as if nothing had been tracked
        figures = [(f"{len(main_points(track.points))} of {len(track.frames)}", "frames with a ball"), *figures[1:]]
    return {
        "figures": figures,
        "table": table,
        "notes": list(measures.notes),
        "plot": _as_address(measures.plot()) if len(measures.speeds) else None,
        "court": measures.view and _court(measures.view),
    }


def of_target(target: "Target") -> Data:
    states = Counter(each.state for each in target.sightings)
    figures = [(f"{100 * count / len(target.frames):.0f}%", f"of frames {state}") for state, count in states.items()]
    return {"figures": figures, "table": None, "notes": [], "plot": _as_address(target.plot())}


def of_correction(before: fmolib.Track, after: fmolib.Track) -> str:
    old, new = main_points(before.points), main_points(after.points)
    changed = [frame for frame, pixel in new.items() if old.get(frame) != pixel]
    if len(changed) <= 1:
        return "Marked the ball in this frame. No other frame changed."
    return f"Followed the ball from your click, in frames {changed[0]} to {changed[-1]}. Play them to check."


def caption_at(shots: pd.DataFrame, frame: int, fps: float) -> str:
    """What to write on the picture: the shot that is under way, if any."""
    begun = shots.frame.searchsorted(frame + 0.5)
    if not begun:
        return ""
    shot = shots.iloc[begun - 1]
    if (frame - shot.frame) / fps > shot.end_s - shot.time_s:
        return ""
    speed = "" if math.isnan(shot.km_per_h) else f" · {shot.km_per_h:.0f} km/h"
    call = f" · {shot.call}" if isinstance(shot.call, str) and not frame < shot.landing_frame else ""
    return f"Shot {shot.shot}{speed}{call}"


def _play(measures: "Measures") -> tuple[list[tuple[str, str]], Data]:
    shots, rallies = measures.shots, len(measures.rallies)
    figures = [
        (str(rallies), "rally" if rallies == 1 else "rallies"),
        (str(len(shots)), "shot" + "s" * (len(shots) != 1)),
    ]
    columns = {"Shot": shots.shot.astype(str), "Rally": shots.rally.astype(str)}
    columns["Time (s)"] = shots.time_s.map("{:.1f}".format)
    if shots.km_per_h.notna().any():
        figures.append((f"{shots.km_per_h.max():.0f} km/h", "fastest shot"))
    if measures.view:
        calls = shots.call.value_counts()
        figures += [(str(calls[call]), words) for call, words in CALL_WORDS.items() if call in calls]
        columns["End"] = shots.court_end.fillna("") + shots.serve.map({True: ", serve", False: ""})
        columns["Speed (km/h)"] = list(map(_with_error, shots.km_per_h, shots.km_per_h_error))
        columns["Call"] = shots.call.fillna("")
    else:
        bounces = int((measures.events.kind == "bounce").sum())
        figures.append((str(bounces), "bounce" + "s" * (bounces != 1)))
    return figures, _table(shots.frame, columns)


def _motion(measures: "Measures") -> tuple[list[tuple[str, str]], Data]:
    flights = measures.flights
    gravities = [_with_error(*pair, 2) for pair in zip(flights.gravity_m_per_s2, flights.gravity_error)]
    figures = [(str(len(flights)), "free flight" + "s" * (len(flights) != 1))]
    if gravities:
        figures.append((f"g = {gravities[flights.gravity_error.argmin()]} m/s²", "from the surest flight"))
    columns = {
        "Flight": [str(number + 1) for number in range(len(flights))],
        "Starts (s)": flights.start_s.map("{:.2f}".format),
        "Lasts (s)": (flights.end_s - flights.start_s).map("{:.2f}".format),
        "vx (m/s)": flights.vx_m_per_s.map("{:.2f}".format),
        "vy (m/s)": flights.vy_m_per_s.map("{:.2f}".format),
        "g (m/s²)": gravities,
    }
    return figures, _table(flights.start_frame, columns)


def _table(frames: pd.Series, columns: Data) -> Data:
    """Each row with the frame that a click on it plays from."""
    rows = [{"frame": max(round(frame), 0), "cells": cells} for frame, *cells in zip(frames, *columns.values())]
    return {"columns": list(columns), "rows": rows}


def _with_error(value: float, error: float, decimals: int = 0) -> str:
    return "" if math.isnan(value) else f"{value:.{decimals}f} ± {max(error, 10**-decimals):.{decimals}f}"


def _court(view: "View") -> Data:
    lines = []
    for start, end in view.court.lines:
        metres = np.linspace((*start, 0), (*end, 0), POINTS_PER_LINE)
        lines.append(view.project(metres[view.camera.depths(metres) > 0]).round(1).tolist())
    return {"corners": view.corners.tolist(), "lines": lines}


def _as_address(figure: "Figure") -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=PLOT_DPI)
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
