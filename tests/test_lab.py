"""The widgets, in a real JupyterLab in a real browser, on a laptop's screen."""

import filecmp
import os
import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from lab import CHROMIUM, LabUser, jupyter_lab, write_notebook
from playwright.sync_api import expect

import fmolib
from fmolib.studio.widget import PIECE_BYTES
from fmolib.synthesis.tennis import TennisRally
from fmolib.video import Video, write_video

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
ODD_NAME = "<img src=x onerror=document.title='run'> & $1$ é.mp4"
PORTRAIT, PX_PER_M = (288, 512), 200
# The page presses Stop itself, since an upload could outrun a click that comes from outside.
STOP_PART_WAY = """bar => new MutationObserver((_, observer) => {
    if (!(0 < bar.value && bar.value < 1)) return;
    observer.disconnect();
    window.stoppedWhile = bar.parentElement.innerText;
    bar.parentElement.querySelector("button").click();
}).observe(bar, { attributes: true })"""


def tossed(frame):
    """A ball under gravity, at 30 fps."""
    time_s = frame / 30
    return 40 + PX_PER_M * 0.9 * time_s, 470 - PX_PER_M * (6 * time_s - 9.81 * time_s**2 / 2)


def carried(frame):
    """The top left of a 48-pixel square."""
    return 60 + 3 * frame, 100 + 4 * frame


def write_portrait(path, count, draw):
    wall = cv2.GaussianBlur(np.random.default_rng(0).integers(40, 110, (*PORTRAIT[::-1], 3), np.uint8), None, 2)
    write_video(path, ((frame / 30, draw(wall.copy(), frame)) for frame in range(count)), 30, crf=16)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, clip):
    folder = tmp_path_factory.mktemp("lab")
    for notebook in ("00_quick_start", "03_synthesis"):
        shutil.copy(Path(__file__).parents[1] / f"notebooks/{notebook}.ipynb", folder)
    shutil.copy(clip[0], folder / ODD_NAME)
    return folder


@pytest.fixture(scope="module")
def run_notebook(folder):
    with jupyter_lab(folder) as run:
        yield run


@pytest.fixture(scope="module")
def coach(run_notebook):
    page = run_notebook("00_quick_start")
    expect(page.locator(".jp-InputPrompt", has_text="*")).to_have_count(0)
    user = LabUser(page)
    user.widget.scroll_into_view_if_needed()
    yield user
    assert user.faults == []
    page.close()


def test_bad_files_each_get_a_line_and_then_100_megabytes_arrive_whole(coach, folder, clip, tmp_path):
    whole = clip[0].read_bytes()
    for name, content, cause in [
        ("notes.mp4", b"not a video", "cannot be read as video"),
        ("empty.mov", b"", "is empty"),
        ("stump.mp4", whole[:300], ""),
    ]:
        (tmp_path / name).write_bytes(content)
        coach.upload(tmp_path / name)
        expect(coach.widget.get_by_role("alert")).to_have_text(re.compile(f"^{name}: {cause}"))
    assert list((folder / "uploads").iterdir()) == []

    (folder / "uploads/match.mp4").write_text("another file")
    padding = os.urandom(100_000_000)
    (tmp_path / "match.mp4").write_bytes(whole + (len(padding) + 8).to_bytes(4) + b"free" + padding)
    coach.widget.locator("progress").evaluate(STOP_PART_WAY)
    coach.upload(tmp_path / "match.mp4")
    coach.page.wait_for_function("window.stoppedWhile?.startsWith('Uploading match.mp4')")
    expect(coach.widget.get_by_text("Uploading match.mp4")).to_be_hidden()
    coach.upload(tmp_path / "match.mp4")
    coach.waits_for_results("match (2).mp4")
    expect(coach.widget.get_by_role("alert")).to_have_count(0)
    assert sorted(os.listdir(folder / "uploads")) == ["match (2).mp4", "match.mp4"]
    assert filecmp.cmp(tmp_path / "match.mp4", folder / "uploads/match (2).mp4", shallow=False)
    assert (folder / "uploads/match.mp4").read_text() == "another file"
    assert coach.value("[studio.path.name, len(studio.track.frames)]") == ["match (2).mp4", 24]


def test_a_picked_video_plays_and_is_corrected_undone_and_downloaded(coach, clip):
    coach.open_picker()
    coach.press(ODD_NAME)
    coach.waits_for_results(ODD_NAME)
    assert coach.widget.locator("img[src=x]").count() == 0
    coach.press("Play")
    coach.sees("frame 23")

    tracked = coach.value("studio.track.table.frame.tolist()")
    coach.delete(8, 15)
    with_gap = coach.value("studio.track.table.frame.tolist()")
    assert with_gap == [frame for frame in tracked if not 8 <= frame <= 15] != tracked

    truth = fmolib.load(clip[1], clip[0])
    coach.go_to(11)
    coach.page.mouse.dblclick(*coach.on_screen(truth.points[11].streak.centre, truth.size))
    coach.sees("Followed the ball from your click")
    name, path = coach.download("Positions")
    assert name.endswith("é_track.csv") and fmolib.load(path, clip[0]).score(clip[1], "strict").f1 > 90
    coach.value("setattr(fmolib.studio.widget, 'PIECE_BYTES', 5000)")
    _, path = coach.download("Video with the trail")
    coach.value(f"setattr(fmolib.studio.widget, 'PIECE_BYTES', {PIECE_BYTES})")
    assert path.stat().st_size > 3 * 5000 and len(list(Video(path))) == 24
    expect(coach.widget.get_by_role("alert")).to_have_count(0)

    for change, frames in (("your click", with_gap), ("the deletion", tracked)):
        coach.press(f"Undo {change}")
        coach.sees(f"Undid {change}")
        assert coach.value("studio.track.table.frame.tolist()") == frames


def test_the_court_is_found_and_a_corner_moves_and_moves_back(coach, tmp_path):
    rally, size = TennisRally(seed=1, shots=2), (1280, 720)
    fmolib.synthesize(tmp_path / "tennis.mp4", rally)
    coach.upload(tmp_path / "tennis.mp4")
    coach.waits_for_results("tennis.mp4")
    coach.widget.get_by_label("What to measure").select_option(label="Tennis, singles")
    coach.sees("Found the court")
    shown = coach.widget.locator(".fmo-figure", has_text="fastest shot").inner_text()
    assert float(shown.split()[0]) == pytest.approx(rally.hits[0][1], rel=0.1)
    found = np.array(coach.value("studio.measures.corners.tolist()"))

    coach.press("Move the corners")
    coach.sees("the singles court: the inner sidelines")
    coach.sees_it_all_at_once()
    first, nudged, astray = (coach.on_screen(found[0] + shift, size, margin=18) for shift in ((0, 0), (6, 0), (90, 0)))
    coach.page.mouse.dblclick(*first)
    coach.drag(first, nudged)
    coach.drag(nudged, astray)
    coach.press("Undo last move")
    coach.press("Use these corners")
    coach.sees("These are your corners")
    moved = np.array(coach.value("studio.measures.corners.tolist()"))
    assert moved == pytest.approx(found + [(6, 0), (0, 0), (0, 0), (0, 0)], abs=1.5)
    shots = pd.read_csv(coach.download("Shots")[1])
    assert shots.km_per_h.tolist() == coach.value("studio.measures.shots.km_per_h.tolist()")
    coach.press("Undo the corners")
    coach.sees("Found the court")


def test_a_stick_in_a_portrait_clip_gives_g(coach, tmp_path):
    def draw(picture, frame):
        for instant in np.linspace(-0.15, 0.15, 5):
            centre = [round(16 * at) for at in tossed(frame + instant)]
            cv2.circle(picture, centre, 16 * 5, (240, 230, 60), -1, cv2.LINE_AA, 4)
        return picture

    write_portrait(tmp_path / "toss.mp4", 36, draw)
    coach.upload(tmp_path / "toss.mp4")
    coach.waits_for_results("toss.mp4")
    coach.widget.get_by_label("What to measure").select_option(label="Badminton, doubles")
    coach.press("Mark the corners")
    coach.sees("the doubles court: the outer sidelines")
    coach.sees("Still to place: 4 of 4")
    expect(coach.widget.get_by_role("button", name="Use these corners")).to_be_disabled()
    coach.press("Cancel")
    coach.widget.get_by_label("What to measure").select_option(label="Physics: a metre stick")
    coach.sees_it_all_at_once()
    coach.drag(coach.on_screen((20, 480), PORTRAIT), coach.on_screen((20, 480 - 2 * PX_PER_M), PORTRAIT))
    coach.widget.get_by_label("Its length").fill("2")
    coach.press("Use this stick")
    shown = coach.widget.locator(".fmo-figure", has_text="from the surest flight").inner_text()
    assert float(shown.split()[2]) == pytest.approx(9.81, rel=0.03)


def test_an_object_is_followed_from_a_drawn_box_and_a_reopened_notebook_shows_a_still(run_notebook, folder):
    parcel = cv2.resize(np.random.default_rng(1).integers(0, 256, (6, 6, 3), np.uint8), (48, 48))

    def draw(picture, frame):
        left, top = carried(frame)
        picture[top : top + 48, left : left + 48] = parcel
        return picture

    write_portrait(folder / "parcel.mp4", 20, draw)
    write_notebook(folder / "follow.ipynb", "from fmolib.studio import FollowStudio\nFollowStudio('parcel.mp4')")
    user = LabUser(page := run_notebook("follow"))
    user.sees("Drag a box round the object")
    expect(user.widget.locator(".fmo-clock")).to_contain_text("frame 0")
    user.sees_it_all_at_once()
    user.drag(user.on_screen(np.add(carried(0), 48), PORTRAIT), user.on_screen(carried(0), PORTRAIT))
    user.press("Follow it")
    user.waits_for_results("parcel.mp4")
    name, path = user.download("Boxes")
    boxes = pd.read_csv(path)
    assert name == "parcel_boxes.csv" and user.faults == []
    assert boxes[["left", "top"]].to_numpy() == pytest.approx(np.array([carried(at) for at in range(20)]), abs=4)

    expect(page.locator(".fmolib-still")).to_be_hidden()
    page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    page.reload()
    expect(page.locator(".fmolib-still img")).to_be_visible()
    expect(page.get_by_text("model not found")).to_be_hidden()
    page.close()


def test_the_synthesis_widgets_change_the_picture(run_notebook):
    page = run_notebook("03_synthesis")
    picture = page.locator("img.widget-image")
    for act in (
        page.get_by_label("hit", exact=True).check,
        lambda: page.locator(".noUi-handle").nth(1).press("ArrowRight"),
    ):
        before, address = picture.screenshot(), picture.get_attribute("src")
        act()
        expect(picture).not_to_have_attribute("src", address)
        assert picture.screenshot() != before
