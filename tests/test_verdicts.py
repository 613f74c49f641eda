"""The close-ups behind a score."""

from dataclasses import replace

import numpy as np

import fmolib
from fmolib.display.verdicts import CLOSE_UP, VerdictBrowser, close_up
from fmolib.reproduction import table1
from fmolib.streaks import Mask


def test_a_close_up_enlarges_a_speck_at_the_edge_and_draws_around_it():
    picture = np.zeros((432, 768, 3), np.uint8)
    picture[200:202, 0:4] = 255
    speck = Mask(0, 200, np.ones((2, 4), bool))
    plain, outlined = close_up(picture, speck, {}), close_up(picture, speck, {"truth": [speck]})
    ball = (plain == 255).all(axis=2)
    assert ball.sum() > 400 and ball[CLOSE_UP[1] // 2, CLOSE_UP[0] // 2]
    assert (outlined[ball] == 255).all() and outlined[~ball].any()


def test_the_page_slider_ends_at_the_last_page():
    scene = table1.LabelledVideo("scene", *fmolib.Rally(frames=14, size=(320, 180), radius_px=6).clip())
    perfect = replace(fmolib.track(scene.source, "difference"), points=scene.truth)
    browser = VerdictBrowser({"scene": (scene, {"perfect": perfect})})
    controls = browser.explorer("scene", "perfect").controls
    assert controls["page"].max == 3  # 14 hits, six to a page
    first, last, beyond = (browser("scene", "perfect", "hits", page).pixels for page in (1, 3, 4))
    assert np.array_equal(last, beyond) and not np.array_equal(first, last)
    controls["page"].value, controls["kind"].value = 3, "misses"
    assert controls["page"].value == controls["page"].max == 1
