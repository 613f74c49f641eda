"""`fmo report`: its folder, its two videos, and its page in a real browser."""

import os
import shutil
import signal
from dataclasses import replace
from itertools import accumulate

import av
import numpy as np
import pandas as pd
import pytest
from forms import ffmpeg
from hypothesis import given
from hypothesis import strategies as st
from lab import CHROMIUM, FLAGS, PATIENCE_MS
from playwright.sync_api import expect, sync_playwright

import fmolib
from fmolib.api.reporting import sendable_size
from fmolib.display.captions import caption_rows
from fmolib.display.overlay import CALL_COLOURS, COLOURS
from fmolib.display.summary import ShownLanding, ShownRally, ShownShot
from fmolib.synthesis.tennis import TennisRally
from fmolib.video import Video, write_video
from fmolib.video.cutting import cut_video
from fmolib.video.writing import COMPACT

FILES = ["index.html", "rallies.csv", "rallies.mp4", "shots.csv", "tracked.mp4"]
NAME = "=1+1 <img src=x onerror=document.title='run'> {{7*7}} & Tréning.mp4"
SIZE, DEAD_FRAMES = (768, 432), 120
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the ffmpeg program")


@pytest.fixture(scope="module")
def tennis():
    rally = TennisRally(1, shots=3, size=SIZE)
    return rally, *zip(*rally)


@pytest.fixture(scope="module")
def match(tennis, tmp_path_factory):
    """The report of one rally played twice, with dead time between. The track is the true one."""
    rally, frames, truth = tennis
    path, again = tmp_path_factory.mktemp("private") / NAME, len(frames) + DEAD_FRAMES
    pictures = [*frames, *[frames[-1]] * DEAD_FRAMES, *frames]
    write_video(path, ((number / 30, picture) for number, picture in enumerate(pictures)), 30)
    points = [*truth, *(replace(point, frame=point.frame + again, time_s=point.time_s + again / 30) for point in truth)]
    track = fmolib.Track(points, Video(path), range(len(pictures)), 0)
    return fmolib.report(track, path.with_name("sent"), "tennis")


@pytest.fixture(scope="module")
def short(match):
    """A track with one hit, which is quick to report."""
    return replace(match.track, points=match.track.points[:55], frames=range(55), stills={})


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def shows(picture, colour):
    return np.abs(picture.astype(int) - colour).max(axis=2) < 60


def test_the_tables_have_the_true_rallies_and_speeds(match, tennis):
    assert sorted(os.listdir(match.folder)) == FILES
    shots, rallies = (pd.read_csv(match.folder / name) for name in ("shots.csv", "rallies.csv"))
    assert rallies.shots.tolist() == [2, 2]
    assert shots.km_per_h.tolist() == pytest.approx([speed for _, speed in tennis[0].hits] * 2, rel=0.1)


def test_the_cut_has_every_picture_of_play_and_loses_the_dead_time(match, tennis):
    whole, cut = ([f.yuv(SIZE)[0].tobytes() for f in Video(match.folder / n)] for n in ("tracked.mp4", "rallies.mp4"))
    played = tennis[0].frames
    assert len(whole) == 2 * played + DEAD_FRAMES
    assert cut[:played] == whole[:played] and cut[-played:] == whole[-played:]
    assert len(cut) <= 2 * played + 2 * 30  # a second after the first rally, and one before the second


def test_the_video_shows_the_trail_and_the_call_where_they_belong(match, tennis):
    shot = match.measures.shots.iloc[0]
    frame = round(shot.landing_frame) + 8
    picture = next(Video(match.folder / "tracked.mp4").frames_at([frame])).rgb()
    x, y = np.round(tennis[2][frame - 2].streak.end).astype(int)
    assert shows(picture, COLOURS["seen"])[y - 1 : y + 2, x - 1 : x + 2].any()
    landed = shows(picture, CALL_COLOURS[shot.call])
    assert landed[:160, -170:].sum() > 30  # its dot on the small court


def test_a_call_waits_for_the_landing_and_names_its_shot_once_the_next_is_struck():
    serve = ShownShot(1, range(10, 40), True, "near", 151.4, 4, "out", ShownLanding(30, (0, 0), (0, 0), "out"))
    rally = ShownRally(3, range(99), [serve, ShownShot(2, range(40, 90), False, "far", None, None, "", None)])
    assert [[row[0] for row in caption_rows(rally, frame, 30)] for frame in (9, 29, 30, 45, 60)] == [
        ["Rally 3"],
        ["Rally 3, serve", "151 km/h"],
        ["Rally 3, serve", "151 km/h", "OUT"],
        ["Rally 3, shot 2", "Shot 1: OUT"],
        ["Rally 3, shot 2"],
    ]


@given(st.integers(16, 8192), st.integers(16, 4320))
def test_the_video_is_never_enlarged_and_keeps_its_shape(width, height):
    new_width, new_height = sendable_size((width, height))
    assert new_width % 2 == new_height % 2 == 0 and new_width <= width + 1 and new_height <= height + 1
    assert (new_width - 1) * (new_height - 1) <= 1280 * 720
    assert abs(new_width * height - new_height * width) <= width + height


@needs_ffmpeg
def test_sound_stays_with_its_picture_through_many_cuts(tmp_path):
    beeps = "aevalsrc='sin(6000*t)*between(mod(t,1),0.2,0.3)':d=20:s=44100"
    ffmpeg("-f", "lavfi", "-i", "testsrc=d=20:r=30:s=64x48", "-f", "lavfi", "-i", beeps, tmp_path / "in.mp4")
    video, parts = Video(tmp_path / "in.mp4"), [range(30 * second, 30 * second + 14) for second in range(1, 20)]
    pictures = ((frame.played_s, frame.rgb()) for frame in video)
    write_video(tmp_path / "all.mp4", pictures, 30, 26, video, COMPACT, {part.start for part in parts})
    cut_video(tmp_path / "all.mp4", tmp_path / "cut.mp4", parts)
    assert [frame.time_s for frame in Video(tmp_path / "cut.mp4")] == pytest.approx(np.arange(19 * 14) / 30, abs=1e-3)
    with av.open(str(tmp_path / "cut.mp4")) as container:  # end to end, as a player that ignores timestamps has it
        sound = np.concatenate([piece.to_ndarray()[0] for piece in container.decode(audio=0)])
    loud = np.flatnonzero(np.abs(sound) > 0.3) / 48000
    starts = loud[np.diff(loud, prepend=-1) > 0.1]
    assert starts == pytest.approx(list(accumulate([0.2] + [14 / 30] * 18)), abs=0.025)


@needs_ffmpeg
def test_a_phones_upright_clip_keeps_its_sound_and_gives_away_no_place_or_path(match, short, tmp_path):
    clip, tags = tmp_path / "my-home-folder" / "clip.mov", "-metadata location=+50.0875+014.4213/ -metadata make=Acme"
    clip.parent.mkdir()
    sound = "-f lavfi -i sine -t 1.9 -vf transpose=1 -preset ultrafast"
    ffmpeg("-i", match.track.video.source, *sound.split(), tmp_path / "turned.mov")
    ffmpeg("-i", tmp_path / "turned.mov", "-c", "copy", "-metadata:s:v", "rotate=90", *tags.split(), clip)
    assert b"+50.0875" in clip.read_bytes()
    files = contents(fmolib.report(replace(short, video=Video(clip)), clip.with_name("sent")).folder)
    assert sorted(files) == FILES and b"clip.mov" in files["index.html"]
    for secret in (b"+50.0875", b"Acme", b"my-home-folder"):
        assert not any(secret in data for data in files.values())
    for name in ("tracked.mp4", "rallies.mp4"):
        with av.open(str(clip.with_name("sent") / name)) as container:
            assert max(np.abs(piece.to_ndarray()).max() for piece in container.decode(audio=0)) > 0.05


def test_a_part_in_slow_motion_is_linked_by_the_time_at_which_it_plays(match, tennis, tmp_path):
    slow = tmp_path / "slow.mp4"
    write_video(slow, ((number / 10, picture) for number, picture in enumerate(tennis[1][:60])), 10)
    track = fmolib.Track(match.track.points[10:60], Video(slow, fps=30), range(10, 60), 0)
    result = fmolib.report(track, tmp_path / "sent")
    hit = round(result.measures.shots.frame[0])
    assert f'data-start="{(hit - 10) / 10}"' in result.page.read_text("utf-8")
    assert "starts 1.0 s into the video" in result.notes[0]


def test_a_track_of_more_frames_than_the_video_has_or_of_none(short, tennis, tmp_path):
    fmolib.report(replace(short, video=Video(list(tennis[1][:55])), frames=range(70)), tmp_path)
    assert list(Video(tmp_path / "rallies.mp4"))[-1].time_s < 55 / 30
    with pytest.raises(fmolib.InputError, match="has no frames"):
        fmolib.report(replace(short, points=[], frames=range(0)), tmp_path)


def test_the_court_is_found_when_dead_time_takes_every_still(match, tennis, tmp_path):
    _, frames, truth = tennis
    pictures = [np.zeros_like(frames[0])] * 1100
    pictures[130:185] = frames[:55]  # the stills are 128 frames apart
    camera = {frame: fmolib.streaks.CameraPose(int(130 <= frame < 185)) for frame in range(1100)}
    points = [replace(point, frame=point.frame + 130) for point in truth[:55]]
    track = fmolib.Track(points, Video(pictures), range(1100), 0, camera)
    assert track.measure("tennis").view is None
    assert fmolib.api.reporting._with_stills_of_play(track, None).measure("tennis").view


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("", "No court was named"),
        ("--end 0.5", "first 15 of the video"),
        ("--court badminton --track rally_gt.csv", "No badminton court was found"),
        ("--region 0,0,60,60 --end 0.3", "No ball was found"),
    ],
)
def test_the_command_gives_what_it_can_and_says_why(fmo, tmp_path, options, reason):
    printed, error = fmo(f"report rally.mp4 --out new/sent {options}")
    assert not error and reason in printed and reason in (tmp_path / "new/sent/index.html").read_text("utf-8")
    assert len(list(Video("new/sent/tracked.mp4"))) >= 9
    assert os.path.exists("new/sent/rallies.mp4") == (not pd.read_csv("new/sent/rallies.csv").empty)


def test_a_second_report_replaces_the_first_and_nothing_else(short, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    fmolib.report(short, tmp_path)
    assert sorted(os.listdir(tmp_path)) == sorted([*FILES, "notes.txt"])
    fmolib.report(replace(short, points=[], frames=range(3)), tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["index.html", "notes.txt", "rallies.csv", "shots.csv", "tracked.mp4"]
    assert pd.read_csv(tmp_path / "shots.csv").empty and (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("edited", [False, True])
def test_a_users_own_or_edited_file_is_kept(match, tmp_path, name, edited):
    if edited:
        shutil.copytree(match.folder, tmp_path, dirs_exist_ok=True)
    with (tmp_path / name).open("ab") as file:
        file.write(b"my remark")
    before = contents(tmp_path)
    with pytest.raises(fmolib.InputError, match=f"{name}: is not as a report left it"):
        fmolib.report(match.track, tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_run_leaves_the_earlier_report_or_nothing(match, short, tmp_path, monkeypatch, fault):
    def fail(*_):
        raise fault

    before = contents(shutil.copytree(match.folder, tmp_path / "old"))
    monkeypatch.setattr("fmolib.api.reporting.report_page", fail)  # the last step
    for name in ("old", "new"):
        with pytest.raises(type(fault), match=name):
            fmolib.report(short, tmp_path / name)
    assert os.listdir(tmp_path) == ["old"] and contents(tmp_path / "old") == before


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("missing.mp4 --out sent", "missing.mp4: no such file"),
        ("empty.mp4 --out sent", "empty.mp4: is empty"),
        ("text.mp4 --out sent", "text.mp4: cannot be read as video"),
        ("rally.mp4 --out rally_gt.csv", "rally_gt.csv: is not a folder"),
        ("rally.mp4 --out rally_gt.csv/sent", "rally_gt.csv: is not a folder"),
        ("tracked.mp4 --out .", "tracked.mp4: is also an input"),
        ("rally.mp4 --out sent --court chess", "court must be one of"),
        ("rally.mp4 --out sent --court tennis --corners 1,2,3", "--corners must be 8 numbers"),
        ("rally.mp4 --out sent --track rally_gt.csv --at 1,2,3", "--at can apply only while tracking"),
        ("rally.mp4 --out sent --track text.mp4", "text.mp4"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(fmo, tmp_path, command, cause):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "text.mp4").write_text("not a video")
    shutil.copy("rally.mp4", "tracked.mp4")
    before = contents(tmp_path)
    assert cause in fmo(f"report {command}")[1]
    assert contents(tmp_path) == before


def test_a_video_that_is_cut_short_can_be_reported_as_far_as_it_goes(fmo, match, tmp_path):
    with av.open(str(source := match.track.video.source)) as container:
        frame_30 = list(container.demux())[30].pos
    (tmp_path / "short.mp4").write_bytes(source.read_bytes()[:frame_30])
    error = fmo("report short.mp4 --out sent")[1]
    assert "short_track.partial.csv" in error and "--track" in error and not os.path.exists("sent")
    assert not fmo("report short.mp4 --out sent --track short_track.partial.csv")[1]
    assert len(list(Video("sent/tracked.mp4"))) == len(fmolib.load("short_track.partial.csv").frames) > 10


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_an_interrupt_while_drawing_keeps_the_track(fmo, monkeypatch):
    said = []
    monkeypatch.setattr("fmolib.api.reporting.write_video", lambda *_: signal.raise_signal(signal.SIGTERM))
    monkeypatch.setattr("tqdm.tqdm.write", lambda line, _file: said.append(line))
    assert fmo("report rally.mp4 --out sent")[1] == 130 and said[0].endswith("--track rally_track.csv")
    assert sorted(os.listdir()) == ["rally.mp4", "rally_gt.csv", "rally_gt.txt", "rally_track.csv"]
    assert len(fmolib.load("rally_track.csv").points) > 20


@pytest.fixture(scope="module")
def open_page():
    """Opens a page from its file, with no network. Afterwards, none may have asked for one, or raised."""
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        browser, faults = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS.split()), []
        page = browser.new_page(offline=True)
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda asked: asked.url.startswith(("file:", "data:")) or faults.append(asked.url))

        def opened(path, width=1366, height=768):
            page.set_viewport_size({"width": width, "height": height})
            page.goto(path.as_uri())
            return page

        yield opened
        assert faults == []


def played_after_a_click(page, link):
    """From when until when the video plays."""
    page.locator(link).click()
    page.wait_for_function("(video => video.paused && video.played.length)(document.querySelector('video'))")
    return page.locator("video").evaluate("video => [video.played.start(0), video.played.end(0)]")


def test_a_click_on_a_shot_plays_it_and_stops(match, open_page, tmp_path):
    page = open_page(shutil.copytree(match.folder, tmp_path / "moved") / "index.html")
    shot = match.measures.shots.iloc[1]
    start, end = played_after_a_click(page, "a.shot[data-shot='2']")
    assert start == pytest.approx(shot.time_s - 0.5, abs=0.1)
    assert shot.end_s < end < len(match.track.frames) / 30 - 1
    expect(page.locator(".shot.playing")).to_contain_text(f"{shot.km_per_h:.0f}")


def test_a_click_on_a_landing_plays_its_shot(match, open_page):
    shot = match.measures.shots.iloc[3]
    start, end = played_after_a_click(open_page(match.page), "svg a[data-shot='4']")
    assert start == pytest.approx(shot.time_s - 0.5, abs=0.1) and end > shot.landing_s


@pytest.mark.parametrize(("width", "height"), [(320, 640), (390, 844), (1366, 768)])
def test_the_page_fits_the_screen_and_the_name_stays_text(match, open_page, width, height):
    page = open_page(match.page, width, height)
    assert page.title() == page.locator("h1").inner_text() == NAME and not page.locator("img").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator(".shot > *").evaluate_all("cells => cells.every(each => each.scrollWidth <= each.clientWidth)")
    page.locator(".shot").last.scroll_into_view_if_needed()
    expect(page.locator("video")).to_be_in_viewport(ratio=0.99)


def test_the_map_has_each_landing_on_the_side_where_the_video_has_it(match, open_page):
    dots = open_page(match.page).locator("circle").evaluate_all("all => all.map(dot => dot.getBoundingClientRect())")
    bounces = match.measures.events.dropna(subset=["shot", "call"])
    assert len(dots) == len(bounces) == 4
    on_map, in_video = (np.diff(xy[:2], axis=0)[0] for xy in ([(d["x"], d["y"]) for d in dots], bounces[["x", "y"]]))
    assert on_map @ in_video > 0.7 * np.linalg.norm(on_map) * np.linalg.norm(in_video)


@pytest.mark.parametrize("video", [None, b"not a video"])
def test_a_page_without_its_video_says_so(match, open_page, tmp_path, video):
    shutil.copy(match.page, tmp_path)
    if video:
        (tmp_path / "tracked.mp4").write_bytes(video)
    page = open_page(tmp_path / "index.html")
    expect(page.get_by_text("Keep tracked.mp4 in one folder")).to_be_visible(timeout=PATIENCE_MS)
    page.locator(".shot").first.click()
