"""Finding a court, and the camera that its corners give. OpenCV's own camera model draws the truth."""

from functools import cache

import cv2
import numpy as np
import pytest
from simulated import as_points, compared, film

import fmolib
from fmolib.measuring.court import COURTS, views_of
from fmolib.measuring.finding import Backdrop, find_view
from fmolib.measuring.measures import measure
from fmolib.measuring.projection import level_axes
from fmolib.measuring.simulated_play import Match
from fmolib.synthesis.lined_courts import empty_court
from fmolib.synthesis.tennis import TennisRally

SIZE = (1280, 720)
TENNIS = COURTS["tennis"]


class Seat:
    """A camera that looks at `target`, through a straight lens or a fisheye."""

    def __init__(self, position, focal_px, target=(0, 0, 0), fisheye=False):
        self.position, self.axes = position, level_axes(np.subtract(target, position, dtype=float))
        self.lens = np.array([[focal_px, 0, 639.5], [0, focal_px, 359.5], [0, 0, 1]])
        self.model = cv2.fisheye.projectPoints if fisheye else cv2.projectPoints

    def project(self, points):
        seen = (points - self.position).reshape(-1, 1, 3) @ self.axes.T
        return self.model(seen, np.zeros(3), np.zeros(3), self.lens, np.zeros(4))[0].reshape(*points.shape[:-1], 2)

    def picture(self, sport):
        return empty_court(self.project, SIZE, sport.lines, sport.net_m, 0, 0.02 if sport.length_m < 3 else 0.05)


BEHIND, SIDE = Seat((0, -30, 10), 1500, (0, -2, 0)), Seat((26, 0, 11), 1100)
WIDE = Seat((1, -17, 6), 640, (0, -4, 0), fisheye=True)


@pytest.mark.parametrize(
    ("name", "seat"),
    [
        ("tennis", SIDE),
        ("tennis-doubles", Seat((9, -24, 8), 1500, (-2, -2, 0))),  # a corner is out of view
        ("badminton", Seat((0, -20, 7), 1800)),
        ("table-tennis", Seat((2.5, -3, 1.3), 1200)),
        ("pickleball", Seat((5, -11, 3.5), 700, (0, -2, 0), fisheye=True)),
        ("volleyball", Seat((17, -6, 8), 900)),
    ],
)
def test_each_sports_court_is_found_with_a_corner_hidden(name, seat):
    sport = COURTS[name]
    picture, corners = seat.picture(sport), seat.project(sport.corners)
    cv2.circle(picture, corners[0].astype(int).tolist(), 50, (40, 40, 90), -1)
    found = find_view(sport, Backdrop(picture, SIZE))
    assert np.linalg.norm(found.corners[:, None] - corners, axis=2).min(axis=0).max() < 3
    assert np.abs(found.camera.position) == pytest.approx(np.abs(seat.position), abs=0.03 * sport.length_m)


def test_no_court_is_found_among_other_lines_and_speeds_stay_in_pixels():
    picture, rng = np.full((720, 1280, 3), 80, np.uint8), np.random.default_rng(0)
    for start, end in rng.integers(0, SIZE, (25, 2, 2)).tolist():
        cv2.line(picture, start, end, (230, 230, 230), 2, cv2.LINE_AA)
    rally = played(BEHIND)
    for still in (picture, 0 * picture, BEHIND.picture(COURTS["volleyball"])):
        result = measure(as_points(rally.pixels), SIZE, "tennis", stills={0: still})
        assert result.corners is None and result.events.km_per_h.isna().all() and len(result.shots) == 4
        assert "px/s" in repr(result) and "No tennis court was found" in repr(result)


def test_a_tennis_court_is_not_taken_for_a_table():
    assert find_view(COURTS["table-tennis"], Backdrop(BEHIND.picture(TENNIS), SIZE)) is None


@cache
def played(seat):
    return film(Match(TENNIS, np.random.default_rng(1)).rally(4), TENNIS, seat)


@pytest.mark.parametrize("seat", [BEHIND, SIDE])
@pytest.mark.parametrize("order", [[0, 1, 2, 3], [1, 0, 3, 2], [2, 3, 0, 1], [1, 2, 3, 0], [0, 3, 2, 1]])
def test_corners_may_start_anywhere_and_run_either_way(seat, order):
    rally = played(seat)
    result = measure(as_points(rally.pixels), SIZE, "tennis", rally.corners[order])
    assert result.view.camera.position[2] == pytest.approx(seat.position[2], rel=0.02)
    hits = compared(rally.truth, result.events).query("kind == 'hit'")
    assert hits.km_per_h_found.tolist() == pytest.approx(hits.km_per_h.tolist(), rel=0.1)
    # On the map, each landing is where a viewer would expect it.
    landings = compared(rally.truth, result.events).dropna(subset="call")
    on_map = landings[["court_x_m", "court_y_m"]].to_numpy() @ result.view.upright().T
    expected = np.column_stack([landings.x, landings.y] if seat is BEHIND else [landings.y, -landings.x])
    assert len(landings) >= 3 and on_map == pytest.approx(expected, abs=0.15)


def test_corners_that_no_camera_fits_are_refused():
    with pytest.raises(fmolib.InputError, match="no camera"):
        views_of(TENNIS, BEHIND.project(TENNIS.corners) / 2, SIZE)


def test_corners_that_miss_the_lines_are_refused():
    doubles = BEHIND.project(COURTS["tennis-doubles"].corners)
    with pytest.raises(fmolib.InputError, match="miss the lines"):
        measure(as_points(played(BEHIND).pixels), SIZE, "tennis", doubles, stills={0: BEHIND.picture(TENNIS)})


@pytest.mark.parametrize(("corners", "picture"), [(False, True), (True, True), (True, False)])
def test_a_wide_lens_is_allowed_for_or_widens_the_margin(corners, picture):
    rally = played(WIDE)
    stills = {0: WIDE.picture(TENNIS)} if picture else {}
    events = measure(as_points(rally.pixels), SIZE, "tennis", rally.corners if corners else (), stills=stills).events
    landings = compared(rally.truth, events).query("shot > 1").dropna(subset="call")
    inside = np.minimum(8.23 / 2 - landings.x.abs(), 23.77 / 2 - landings.y.abs())
    assert len(landings) >= 2 and (abs(landings.inside_m - inside) < 1.25 * landings.margin_m).all()
    if picture:
        assert np.hypot(landings.court_x_m - landings.x, landings.court_y_m - landings.y).max() < 0.15


def test_the_command_finds_the_court_of_a_drawn_rally(fmo, tmp_path):
    rally = TennisRally(1, shots=2, size=(960, 540))
    fmolib.video.write_video("tennis.mp4", ((at / 30, frame) for at, (frame, _) in enumerate(rally)), 30)
    printed, error = fmo("measure tennis.mp4 --court tennis --shots shots.csv --rallies r.csv --lines lines.png")
    assert not error and "km/h for 1 of 1 shots" in printed
    assert np.genfromtxt("shots.csv", delimiter=",", names=True)["km_per_h"] == pytest.approx(rally.hits[0][1], rel=0.1)
    assert (tmp_path / "lines.png").read_bytes().startswith(b"\x89PNG")
