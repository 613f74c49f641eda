import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fmolib.synthesis.camera import Camera
from fmolib.synthesis.flight import GRAVITY, Hit, Surface, fly


def test_without_air_a_throw_is_a_parabola():
    flight = fly((0, 5, 1), (3, 1, 8), 1.5)
    t = flight.times
    assert flight.positions == pytest.approx(np.column_stack([3 * t, 5 + t, 1 + 8 * t - GRAVITY * t**2 / 2]))


@pytest.mark.parametrize("restitution", [0.5, 0.9])
def test_a_bounce_keeps_restitution_squared_of_the_energy(restitution):
    flight = fly((0, 0, 2), (0, 0, 0), 1.5, surface=Surface(restitution=restitution))
    assert flight.bounces[0] == pytest.approx(math.sqrt(2 * 2 / GRAVITY), abs=1e-4)
    assert flight.positions[flight.times > flight.bounces[0], 2].max() == pytest.approx(2 * restitution**2, rel=1e-3)


def test_drag_gives_the_closed_form_distance_and_terminal_speed():
    assert fly((0, 0, 0), (50, 0, 0), 1, drag=0.2, gravity=0).at(1.0)[0] == pytest.approx(math.log(11) / 0.2, rel=1e-3)
    heights = fly((0, 0, 0), (0, 0, 0), 6, drag=0.2).at(np.array([5.0, 6.0]))[:, 2]
    assert heights[0] - heights[1] == pytest.approx(math.sqrt(GRAVITY / 0.2), rel=0.01)


def test_hits_and_stops_happen_at_their_own_times():
    flight = fly((0, 0, 0), (1, 0, 0), 1, gravity=0, hits=[Hit(0.701), Hit(0.301, (0, 2, 0))])
    assert flight.at(np.array([0.301, 0.701, 1])) == pytest.approx(np.array([[0.301, 0, 0]] + [[0.301, 0.8, 0]] * 2))


@given(st.floats(0, 3), st.floats(-30, 30), st.floats(0, 0.95), st.floats(0, 0.3))
def test_a_ball_never_sinks_or_gains_energy(height, up, restitution, drag):
    heights = fly((0, 0, height), (0, 0, up), 3, drag=drag, surface=Surface(restitution=restitution)).positions[:, 2]
    assert -1e-9 <= heights.min() <= heights.max() <= height + up**2 / (2 * GRAVITY) + 2e-3


def test_projection_follows_similar_triangles():
    camera = Camera((800, 600), sensor_width_mm=36, focal_mm=18, height_m=2)
    xy, depth = camera.project(np.array([1.0, 10, 0]))
    assert (*xy, depth) == pytest.approx((399.5 + 40, 299.5 + 80, 10))
    assert Camera((800, 600), height_m=3, pitch_deg=45).project(np.array([0.0, 3, 0]))[0] == pytest.approx(
        (399.5, 299.5)
    )


def test_defocus_matches_the_thin_lens_formula():
    camera = Camera((3600, 2400), sensor_width_mm=36, focal_mm=50, f_number=2, focus_m=5)
    circle_mm = (50 / 2) * (10_000 - 5_000) / 10_000 * 50 / (5_000 - 50)
    assert (camera.defocus_px(5), camera.defocus_px(10)) == pytest.approx((0, circle_mm * 100))
