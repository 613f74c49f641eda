"""The tables' columns, and the rows of events, shots and rallies."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from fmolib.measuring.court import View
from fmolib.measuring.events import STROKES
from fmolib.measuring.rallies import TimedEvent, call_shot, landing_of, split_rallies, split_shots
from fmolib.measuring.sports import Sport

Row = dict[str, Any]
SPEED = "km_per_h", "km_per_h_error"
LANDING = "court_x_m", "court_y_m", "inside_m", "margin_m", "call"
SPEED_COLUMNS = "frame", "time_s", "track", "px_per_s", *SPEED
SCALE_COLUMNS = "x_m", "y_m", "vx_m_per_s", "vy_m_per_s"
EVENT_COLUMNS = "frame", "time_s", "track", "kind", "x", "y", "px_per_s", *SPEED, *LANDING, "rally", "shot"
SHOT_COLUMNS = (
    *("shot", "rally", "frame", "time_s", "end_s", "court_end", "serve", *SPEED, "over_net_m"),
    *("landing_frame", "landing_s", *LANDING),
)
RALLY_COLUMNS = "rally", "start_frame", "end_frame", "start_s", "end_s", "shots", "top_km_per_h"
FLIGHT_COLUMNS = (
    *("track", "start_frame", "end_frame", "start_s", "end_s"),
    *("vx_m_per_s", "vy_m_per_s", "gravity_m_per_s2", "gravity_error"),
)
WHOLE = "track", "rally", "shot", "shots", "start_frame", "end_frame"
TYPES = {"kind": object, "call": object, "court_end": object, "serve": bool} | dict.fromkeys(WHOLE, int)
DECIMALS = {"px_per_s": 0} | dict.fromkeys([*SPEED, "top_km_per_h"], 1)
DECIMALS |= dict.fromkeys(["time_s", "start_s", "end_s", "landing_s", "x_m", "y_m"], 4)
DECIMALS |= dict.fromkeys([*LANDING, "vx_m_per_s", "vy_m_per_s", "gravity_m_per_s2", "gravity_error"], 3)


def as_table(rows: Iterable[Row] | pd.DataFrame, columns: Iterable[str], **types: object) -> pd.DataFrame:
    """Typed, rounded and in order of time, also if it is empty."""
    table = pd.DataFrame(rows).reindex(columns=list(columns))
    table = table.astype({name: (TYPES | types).get(name, float) for name in table})
    table = table.sort_values("time_s" if "time_s" in table else "start_s", kind="stable", ignore_index=True)
    return table.round({name: DECIMALS.get(name, 2) for name in table})


def play_rows(
    moments: list[TimedEvent], sport: Sport | None, view: View | None, cuts: Sequence[int] = ()
) -> tuple[list[Row], list[Row], list[Row]]:
    """The events, shots and rallies of the ball in play. Shots and rallies count from 1."""
    events: list[Row] = []
    shots: list[Row] = []
    rallies: list[Row] = []
    for rally in split_rallies(moments, sport, cuts):
        has_strokes, first_shot = any(moment.kind in STROKES for moment in rally), len(shots)
        numbers = {"rally": len(rallies) + 1} if has_strokes else {}
        parts = split_shots(rally)
        for at, (shot, following) in enumerate(zip(parts, [*parts[1:], rally[-1:]])):
            verdict = call_shot(shot, view.court, played_on=at + 2 < len(parts)) if view else None
            if shot[0].kind in STROKES:
                numbers["shot"] = len(shots) + 1
                shots.append(_shot_row(shot, sport, view, verdict) | numbers | {"end_s": following[0].event.time_s})
            events += [row | numbers for row in event_rows(shot)]
        if has_strokes:
            rallies.append(_rally_row(rally, shots[first_shot:]) | numbers)
    return events, shots, rallies


def event_rows(moments: list[TimedEvent]) -> list[Row]:
    return [
        {"kind": "bounce" if moment.kind == "bounce" else "hit", "x": moment.pixel[0], "y": moment.pixel[1]}
        | {"track": moment.track, "px_per_s": moment.px_per_s}
        | _when_and_how_fast(moment)
        | _where(moment)
        for moment in moments
        if moment.kind in (*STROKES, "bounce")
    ]


def _when_and_how_fast(moment: TimedEvent) -> Row:
    speed = dict(zip(SPEED, (moment.km_per_h, moment.km_per_h_error)))
    return {"frame": moment.frame, "time_s": moment.event.time_s} | speed


def _where(bounce: TimedEvent) -> Row:
    if not bounce.call:
        return {}
    return dict(zip(LANDING, (*bounce.place[:2], bounce.call.inside_m, bounce.call.margin_m, bounce.call.call or None)))


def _shot_row(shot: list[TimedEvent], sport: Sport | None, view: View | None, verdict: str | None) -> Row:
    stroke, landing = shot[0], landing_of(shot, sport)
    row = _when_and_how_fast(stroke) | {"serve": stroke.kind == "serve"}
    if view and view.court.rules:
        row["court_end"] = view.end_name(stroke.event.end)
        heights = (moment.over_net_m - view.court.net_m for moment in shot if not math.isnan(moment.over_net_m))
        height = next(heights, math.nan)
        if height > 0 or verdict == "net":  # a ball that flew on did not pass through the net, whatever the fit says
            row["over_net_m"] = height
    if landing:
        row |= {"landing_frame": landing.frame, "landing_s": landing.event.time_s} | _where(landing)
    return row | {"call": verdict}


def _rally_row(rally: list[TimedEvent], shots: list[Row]) -> Row:
    speeds = [shot["km_per_h"] for shot in shots if not math.isnan(shot["km_per_h"])]
    return {
        "start_frame": round(rally[0].frame),
        "end_frame": round(rally[-1].frame),
        "start_s": rally[0].event.time_s,
        "end_s": rally[-1].event.time_s,
        "shots": len(shots),
        "top_km_per_h": max(speeds, default=math.nan),
    }
