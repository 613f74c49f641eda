"""Corrections, against drawn balls whose true positions are known."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

import fmolib
from fmolib import formats
from fmolib.streaks import CameraPose, Streak, TrackPoint
from fmolib.video import NoVideo, Video, write_video

SIZE, RADIUS = (384, 216), 6  # as in the `centre` protocol, a point within the ball's radius is right


def rolling(frame):
    return 40 + 0.9 * frame, 150 + 20 * math.sin(frame / 25)


def resting(frame):
    return 300, 40


def film(path, count, *balls, times=None):
    """Slow balls on a speckled floor."""
    floor = cv2.GaussianBlur(np.random.default_rng(0).integers(40, 110, (*SIZE[::-1], 3), np.uint8), None, 2)

    def picture(frame):
        drawn = floor.copy()
        for ball, colour in zip(balls, [(240, 230, 60), (250, 250, 250)]):
            cv2.circle(drawn, [round(16 * at) for at in ball(frame)], 16 * RADIUS, colour, -1, cv2.LINE_AA, 4)
        return drawn

    write_video(path, ((times[frame] if times else frame / 30, picture(frame)) for frame in range(count)), 30, crf=16)
    return Video(path)


def track_of(video, ball, frames):
    points = [TrackPoint(at, video.times[at], 1, Streak(ball(at), ball(at), ball(at), RADIUS)) for at in frames]
    return fmolib.Track(points, video, range(video.length), 0.0)


def misses(track, ball):
    first = {point.frame: point.streak.centre for point in reversed(track.points)}
    return {frame: math.dist(centre, ball(frame)) for frame, centre in first.items()}


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return film(tmp_path_factory.mktemp("roll") / "roll.mp4", 330, rolling, resting)


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    """Its frame rate varies, as a phone's does."""
    times = np.cumsum([0] + [1 / 30] * 30 + [1 / 20] * 29).tolist()
    return film(tmp_path_factory.mktemp("roll") / "short.mp4", 60, rolling, resting, times=times)


@pytest.fixture(scope="module")
def rally_track(clip):
    return fmolib.track(clip[0])


def test_a_deleted_stretch_comes_back_from_one_hint_and_the_old_tracks_are_unchanged(rally_track, clip):
    before, truth = list(rally_track.points), fmolib.load(clip[1], clip[0])
    cut = rally_track.without(8, 15)
    assert {point.frame for point in before} - {point.frame for point in cut.points} == set(range(8, 16))
    mended = cut.with_ball_at(11, *truth.points[11].streak.centre)
    assert [point.frame for point in mended.points] == [point.frame for point in before]
    assert mended.score(clip[1], "strict").f1 >= rally_track.score(clip[1], "strict").f1 > 90
    assert len({point.track for point in mended.points}) == 1
    assert rally_track.points == before and len(cut.points) == len(before) - 8


def test_a_hint_reads_only_the_seconds_around_it_and_changes_only_what_was_wrong(video):
    def wrong(frame):
        return resting(frame) if 300 <= frame < 312 else rolling(frame)

    old, totals = track_of(video, wrong, range(330)), set()
    new = old.with_ball_at(305, *rolling(305), progress=lambda done, total: totals.add(total))
    assert max(misses(new, rolling).values()) < RADIUS
    assert [one.frame for one, other in zip(old.points, new.points, strict=True) if one != other] == [*range(300, 312)]
    assert sum(totals) <= 6 * 30 + 25


def test_a_ball_that_keeps_moving_is_followed_past_the_first_part(video):
    new = replace(track_of(video, rolling, ()), frames=range(200)).with_ball_at(5, *rolling(5))
    errors = misses(new, rolling)
    assert sorted(errors) == [*range(200)] and max(errors.values()) < RADIUS
    assert len(new.points) == 200 and {point.track for point in new.points} == {1}


def test_a_click_on_a_ball_at_rest_does_not_wipe_out_the_play(video):
    errors = misses(track_of(video, rolling, range(330)).with_ball_at(30, *resting(30)), rolling)
    changed = [frame for frame, error in errors.items() if error > 0]
    assert 30 in changed and max(abs(frame - 30) for frame in changed) <= 30


def test_a_later_hint_leaves_an_earlier_one_standing(short):
    track = track_of(short, rolling, ()).with_ball_at(10, *resting(10)).with_ball_at(50, *rolling(50))
    assert misses(track, resting)[10] < RADIUS and misses(track, rolling)[50] < RADIUS


@pytest.mark.parametrize("clock", ["timestamps", "given", "saved"])
def test_new_points_keep_the_tracks_clock(short, tmp_path, clock):
    video = short if clock == "timestamps" else Video(short.source, fps=60)
    old = track_of(video, rolling, range(10))
    if clock == "saved":  # the file holds the rate, and its video does not
        old.save(tmp_path / "slow.csv")
        old = fmolib.load(tmp_path / "slow.csv", short.source)
    new = old.with_ball_at(45, *rolling(45))
    assert len(new.points) > 50
    assert [point.time_s for point in new.points] == pytest.approx([video.times[p.frame] for p in new.points], abs=1e-3)


def test_a_corrected_track_saves_loads_and_labels_its_video(short, tmp_path):
    track = track_of(short, resting, range(20, 40)).with_ball_at(30, *rolling(30)).without(50, 54)
    track.save(tmp_path / "roll.csv")
    loaded = fmolib.load(tmp_path / "roll.csv", short.source)
    assert loaded.table.loc[:, :"radius"].equals(track.table.loc[:, :"radius"])
    labels = formats.read_labels(tmp_path / "roll.csv", SIZE, masks=False).balls()  # as `adapt` reads them
    assert set(labels) == set(range(60)) - set(range(50, 55))
    assert max(math.dist(ball.centre, rolling(frame)) for frame, ball in labels.items()) < RADIUS
    assert formats.stated_size(tmp_path / "roll.csv") == SIZE


def test_a_stopped_correction_hands_back_the_track_as_it_was(rally_track):
    def stop(done, total):
        raise KeyboardInterrupt

    with pytest.raises(fmolib.Interrupted) as stopped:
        rally_track.with_ball_at(11, 50, 50, progress=stop)
    assert stopped.value.track is rally_track


def test_bad_corrections_are_refused(rally_track):
    for correct, cause in [
        (lambda: rally_track.with_ball_at(24, 5, 5), "not among frames 0 to 23"),
        (lambda: rally_track.with_ball_at(3, 5000, 5), "outside"),
        (lambda: rally_track.without(9, 3), "end before it starts"),
        (lambda: replace(rally_track, video=NoVideo(SIZE)).with_ball_at(3, 5, 5), "has no video"),
    ]:
        with pytest.raises(fmolib.InputError, match=cause):
            correct()


def test_the_main_frame_starts_the_shot_that_a_scale_is_applied_to():
    points = [TrackPoint(at, at / 30, 1, Streak(*[rolling(at)] * 3, RADIUS)) for at in range(60)]
    camera = {at: CameraPose(0 if at < 20 else 20) for at in range(60)}
    track = fmolib.Track(points, NoVideo(SIZE), range(60), 0.0, camera)
    speeds = track.measure(scale=((0, 0), (100, 0), 1)).speeds
    assert track.main_frame == speeds.dropna(subset="x_m").frame.min() == 20
