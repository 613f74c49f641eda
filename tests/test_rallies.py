"""Where one rally ends and the next begins, and which strokes are serves."""

from dataclasses import replace

import numpy as np
import pytest
from simulated import as_points
from test_measures import SIZE, seen

from fmolib.measuring import network
from fmolib.measuring.court import View
from fmolib.measuring.events import Event, explain
from fmolib.measuring.in_space import estimate
from fmolib.measuring.measures import measure
from fmolib.measuring.rallies import TimedEvent
from fmolib.measuring.sightings import stretches
from fmolib.measuring.sports import TENNIS, sport_of
from fmolib.measuring.tables import play_rows
from fmolib.streaks import CameraPose
from fmolib.synthesis.tennis import TennisRally


def test_a_cut_away_from_the_court_ends_the_rally():
    rally = TennisRally(1)
    points = as_points(np.vstack([seen(rally), np.full((30, 2), np.nan), seen(rally)]))
    camera = {frame: CameraPose(int(0 <= frame - rally.frames < 30)) for frame in range(2 * rally.frames + 30)}
    assert measure(points, SIZE, "tennis", rally.corners, camera).rallies.shots.tolist() == [3, 3]


def test_a_change_of_camera_in_mid_rally_does_not_and_the_other_view_is_noted():
    rally = TennisRally(1, shots=6)
    cut = round(30 * rally.hits[3][0]) - 20
    camera = {frame: CameraPose(int(frame >= cut)) for frame in range(rally.frames)}
    result = measure(as_points(seen(rally)), SIZE, "tennis", rally.corners, camera)
    assert result.rallies.shots.tolist() == [5] and "2 of the 5 shots in another view" in result.notes[0]


def placed(strokes):
    """An event each second, from (kind, place) pairs."""
    moments = []
    for second, (kind, place) in enumerate(strokes):
        moment = TimedEvent(Event(kind, second, 0, np.sign(place[1]), 0, True), 30 * second, 1, (0, 0), 0)
        moments.append(replace(moment, place=np.array(place, float), covariance=0.02**2 * np.eye(3)))
    return moments


def shots_of(moments):
    return play_rows(moments, TENNIS, View(TENNIS, TennisRally(1).corners, SIZE))[1]


@pytest.mark.parametrize(
    ("landing_y", "returns", "serve", "call"),
    [(9, 2, False, "in"), (9, 1, True, "out"), (6.8, 2, True, "out"), (6, 2, True, "in")],
)
def test_a_serve_that_is_played_on_from_far_outside_its_box_was_no_serve(landing_y, returns, serve, call):
    strokes = [("serve", (1, -11.5, 2.7)), ("bounce", (-2, landing_y, 0)), ("hit", (-3, 12, 1)), ("hit", (0, -12, 1))]
    first = shots_of(placed(strokes[: 2 + returns]))[0]
    assert (first["serve"], first["call"]) == (serve, call)


@pytest.mark.parametrize(("over_net_m", "shown"), [(1.214, 0.3), (0.7, np.nan)])
def test_a_ball_that_landed_is_not_said_to_have_passed_through_the_net(over_net_m, shown):
    moments = placed([("hit", (1, -11.5, 1)), ("bounce", (-2, 9, 0))])
    moments[0].over_net_m = over_net_m
    shot = shots_of(moments)[0]
    assert shot["call"] == "in" and shot.get("over_net_m", np.nan) == pytest.approx(shown, nan_ok=True)


@pytest.mark.parametrize("end", [-1, 1])
def test_with_no_rules_a_stroke_that_is_taken_for_a_bounce_gets_no_place_or_speed(end):
    rally = TennisRally(1)
    sightings = stretches(as_points(seen(rally)), {})[0]
    events = explain(network.read(sightings, SIZE, TENNIS, None), sightings, TENNIS.rules)
    stroke = next(at for at, event in enumerate(events) if event.kind == "hit" and event.end == end)
    view = View(sport_of("8.23x23.77"), rally.corners, SIZE)
    assert np.isfinite(estimate(events, sightings, view, 0).places[stroke]).all()
    events[stroke] = replace(events[stroke], kind="bounce")
    mistaken = estimate(events, sightings, view, 0)
    assert np.isnan(mistaken.places[stroke]).all() and np.isnan(mistaken.speeds[stroke - 1 : stroke + 1]).all()
