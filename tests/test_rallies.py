"""Where one rally ends and the next begins, and which strokes are serves."""

import numpy as np
import pytest
from simulated import as_points
from test_measures import SIZE, seen

from fmolib.measuring.court import View
from fmolib.measuring.events import Event
from fmolib.measuring.measures import measure
from fmolib.measuring.rallies import TimedEvent
from fmolib.measuring.sports import TENNIS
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


@pytest.mark.parametrize(
    ("landing_y", "returns", "serve", "call"),
    [(9, 2, False, "in"), (9, 1, True, "out"), (6.8, 2, True, "out"), (6, 2, True, "in")],
)
def test_a_serve_that_is_played_on_from_far_outside_its_box_was_no_serve(landing_y, returns, serve, call):
    strokes = [("serve", (1, -11.5, 2.7)), ("bounce", (-2, landing_y, 0)), ("hit", (-3, 12, 1)), ("hit", (0, -12, 1))]
    moments = [
        TimedEvent(Event(kind, second, 0, np.sign(place[1]), 0, True), 30 * second, 1, (0, 0), 0)
        for second, (kind, place) in enumerate(strokes[: 2 + returns])
    ]
    for moment, (_, place) in zip(moments, strokes):
        moment.place, moment.covariance = np.array(place, float), 0.02**2 * np.eye(3)
    first = play_rows(moments, TENNIS, View(TENNIS, TennisRally(1).corners, SIZE))[1][0]
    assert (first["serve"], first["call"]) == (serve, call)
