"""Events, speeds and calls, against flights whose truth is known."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated import as_points, compared, film, scores

import fmolib
from fmolib.measuring import calls, network, training
from fmolib.measuring.ballistics import between_nodes, fly_between
from fmolib.measuring.measures import measure
from fmolib.measuring.projection import looking_at
from fmolib.measuring.simulated_play import Air, Match, Play, carry
from fmolib.measuring.sports import COURTS
from fmolib.synthesis.flight import Surface, fly
from fmolib.synthesis.tennis import TennisRally

SIZE = (1280, 720)
TENNIS = COURTS["tennis"]
BEHIND = looking_at(np.array([0, -2, 0]), np.array([0, -30, 10]), 1.15, SIZE)
STICK = (200, 700), (200, 300), 1


def noisy(pixels, noise=0.6):
    return pixels + np.random.default_rng(0).normal(0, noise, pixels.shape)


def seen(rally, times=None):
    times = np.arange(rally.frames) / rally.fps if times is None else times
    return noisy(rally.camera.project(rally.flight.at(times + rally.camera.shutter / 2 / rally.fps))[0])


def measured(rally):
    return measure(as_points(seen(rally), rally.fps), SIZE, "tennis", rally.corners)


@pytest.mark.parametrize(("seed", "fps"), [(0, 30), (1, 25), (2, 120), (3, 60)])
def test_events_speeds_and_calls_match_the_flight(seed, fps):
    rally = TennisRally(seed, fps=fps)
    events = measured(rally).events
    assert events.kind.tolist() == ["bounce", "hit"] * 3 + ["bounce"]
    bounces, hits = events[::2], events[1::2]
    assert bounces.time_s.tolist() == pytest.approx([time for time, _ in rally.bounces], abs=0.4 / 30)
    assert (abs(bounces.inside_m - [inside for _, inside in rally.bounces]) < 1.5 * bounces.margin_m).all()
    assert (abs(hits.km_per_h - [speed for _, speed in rally.hits]) < 3 * hits.km_per_h_error).all()


def test_every_hit_has_a_speed_within_ten_percent():
    for rally in map(TennisRally, range(10, 16)):
        assert measured(rally).shots.km_per_h.tolist() == pytest.approx([speed for _, speed in rally.hits], rel=0.1)


@pytest.mark.parametrize("name", network.SPORTS)
def test_each_sport_is_measured_through_gaps_and_strays_with_honest_errors(name):
    result = scores(name, range(12))
    assert result["hit F1"] > 90 and result["hits with a km/h"] > 80
    assert result["median km/h error"] < 6 and result["km/h within two errors"] > 85


@pytest.mark.parametrize(
    ("name", "velocity", "seconds", "topspin"),
    [("badminton", (0, 90, -12), 0.5, 0), ("badminton", (5, 30, 30), 2, 0), ("tennis", (3, 35, 5), 1, 0.5)],
)
def test_the_flight_between_two_points_is_the_one_that_stepping_gives(name, velocity, seconds, topspin):
    air = Air(COURTS[name].ball.drag, topspin, topspin / 3)
    path = air.fly(np.zeros(3), np.array(velocity, float), seconds, step_s=1e-3)
    values = np.r_[0, 0, 0, 0, air.topspin, air.sidespin, 0, 0, path[-1, :4]]
    positions, velocities = fly_between(values, COURTS[name])
    assert velocities[0] == pytest.approx(velocity, abs=0.1)
    assert between_nodes(path[:, 0] / seconds, len(positions)) @ positions == pytest.approx(path[:, 1:4], abs=0.02)


@pytest.mark.parametrize("labelled", [False, True])
def test_repeated_frames_do_not_look_like_hits(labelled):
    pixels = seen(rally := TennisRally(4, fps=25))
    pixels = pixels[np.arange(len(pixels) * 6 // 5) * 5 // 6]
    result = measure(as_points(noisy(pixels).round() if labelled else pixels), SIZE, "tennis", rally.corners)
    assert result.events.kind.tolist() == ["bounce", "hit"] * 3 + ["bounce"]
    assert result.events.time_s[::2].tolist() == pytest.approx([time for time, _ in rally.bounces], abs=0.04)
    assert result.shots.km_per_h.tolist() == pytest.approx([speed for _, speed in rally.hits], rel=0.1)


def test_a_dropped_ball_bounces_when_and_as_fast_as_physics_says():
    times, fall_s = np.arange(45) / 30, 0.61
    heights = np.where(
        times < fall_s,
        1000 * (fall_s**2 - times**2),
        (times - fall_s) * (2000 * 0.8 * fall_s - 1000 * (times - fall_s)),
    )
    result = measure(as_points(np.column_stack([300 + 0 * times, 600 - heights])), SIZE)
    assert result.events.kind.tolist() == ["bounce"] and result.events.frame[0] == pytest.approx(18.3, abs=0.05)
    assert result.speeds.px_per_s[9] == pytest.approx(2000 * 0.3, rel=0.02) and result.speeds.km_per_h.isna().all()


def test_no_km_per_h_for_a_path_that_falls_upward():
    rally, times = TennisRally(0), np.arange(40) / 30
    rising = np.column_stack([300 + 300 * times, 600 - 250 * times**2])
    assert measure(as_points(rising), SIZE, "tennis", rally.corners).speeds.km_per_h.isna().all()


def test_a_path_that_mostly_misses_its_court_is_not_trusted():
    rally = TennisRally(1)
    result = measure(as_points(seen(rally) / 2), SIZE, "tennis", rally.corners)
    assert "check the sport, the corners" in repr(result) and not measured(rally).notes


def serve_to(landing, seconds=0.5):
    """A toss and a serve from the near end's right-hand side, and the hop that follows."""
    play, air, contact = Play(), Air(0.02, 0.15), np.array([1, -11.6, 2.8])
    carry(play, contact - (0, 0.2, 1.4), 0.5, 0, np.random.default_rng(0))
    play.extend(air.fly(play.position, air.aim(play.position, contact, 0.9), 0.9))
    play.extend(air.fly(contact, air.aim(contact, np.array([*landing, 0.033]), seconds), 2, 0.033))
    play.extend(air.fly(play.position, play.velocity * (0.7, 0.7, -0.77), 0.4))
    pixels = noisy(BEHIND.project(training.positions_at(play, np.arange(0, play.time_s, 1 / 30))), 0.3)
    return measure(as_points(pixels), SIZE, "tennis", BEHIND.project(TENNIS.corners)).shots


@pytest.mark.parametrize(("landing", "call"), [((-2, 5.2), "in"), ((-2, 7.6), "out"), ((1.5, 5.2), "out")])
def test_a_serve_is_called_against_the_box_diagonally_opposite(landing, call):
    shots = serve_to(landing)
    assert shots[["serve", "court_end", "call"]].values.tolist() == [[True, "near", call]]
    assert (shots.court_x_m[0], shots.court_y_m[0]) == pytest.approx(landing, abs=0.25)


@pytest.mark.parametrize(
    ("spot", "sds", "verdict"),
    [
        ((4.135, 0), (0.002, 0.002), "in"),  # its centre is 2 cm out, and its radius is 3.3 cm
        ((4.165, 0), (0.002, 0.002), "out"),
        ((4.165, 0), (0.02, 0.002), "too close"),
        ((4.0, 11.7), (0.01, 0.2), "too close"),  # the sideline is nearer, but the baseline is in doubt
    ],
)
def test_a_ball_that_touches_the_line_is_in(spot, sds, verdict):
    assert calls.call(np.array(spot), np.diag(sds) ** 2, calls.whole_court(TENNIS), TENNIS.ball.touch_m).call == verdict


def test_a_shuttle_lands_once_and_strokes_alternate_ends():
    sport = COURTS["badminton"]
    camera = looking_at(np.array([0, 0, 1.5]), np.array([0, -22, 8]), 1.3, SIZE)
    for seed in range(4):
        rally = film(Match(sport, np.random.default_rng(seed)).rally(7), sport, camera)
        result = measure(as_points(noisy(rally.pixels)), SIZE, "badminton", rally.corners)
        assert compared(rally.truth[rally.truth.kind == "hit"], result.events).found_s.notna().all()
        assert "bounce" not in result.events.kind[:-1].tolist()
        assert (result.shots.court_end != result.shots.court_end.shift()).all()


def test_a_ball_beside_the_court_gets_no_call():
    rally = TennisRally(0)
    floor = Surface((0, 0, 0.033), restitution=0.85)
    beside = fly((7, -6, 2), (0, 0.3, 0), 9, surface=floor).at(np.arange(rally.frames + 90) / 30)
    other = as_points(noisy(rally._project(beside)), track=2)
    points = sorted(as_points(seen(rally)) + other, key=lambda point: point.frame)
    events, alone = measure(points, SIZE, "tennis", rally.corners).events, measured(rally).events
    assert events.call.dropna().tolist() == alone.call.dropna().tolist() and alone.call.count() == 4


@pytest.mark.parametrize("slowed", [2, 4, 8])
def test_slow_motion_gets_a_note_and_no_speed(slowed):
    rally = TennisRally(1, fps=30 * slowed)
    result = measure(as_points(seen(rally), 30), SIZE, "tennis", rally.corners)
    assert result.speeds.km_per_h.isna().all() and "frame rate may be wrong" in repr(result)


def test_25_fps_played_at_30_gets_a_note_and_its_true_speeds():
    sport = COURTS["badminton"]
    rally = film(
        Match(sport, np.random.default_rng(2)).rally(6),
        sport,
        looking_at(*np.array([(0, 0, 2), (16, -9, 6)]), 0.8, SIZE),
        25,
    )
    result = measure(as_points(noisy(rally.pixels), 30), SIZE, "badminton", rally.corners)
    assert "25 fps" in result.notes[0]
    assert result.shots.km_per_h.tolist() == pytest.approx(
        rally.truth.km_per_h[rally.truth.kind == "hit"].tolist(), rel=0.1
    )


def test_only_the_slowed_part_of_a_ramp_loses_its_speeds():
    rally = TennisRally(1, shots=8)
    start_s, end_s = rally.hits[2][0] - 0.2, rally.hits[4][0] - 0.2
    times = np.r_[0 : start_s : 1 / 30, start_s : end_s : 1 / 120, end_s : rally.frames / 30 : 1 / 30]
    result = measure(as_points(seen(rally, times)), SIZE, "tennis", rally.corners)
    expected = [np.nan if start_s < time < end_s else speed for time, speed in rally.hits]
    assert result.shots.km_per_h.tolist() == pytest.approx(expected, rel=0.1, nan_ok=True)
    assert "frame rate may be wrong" in result.notes[0]


def test_shots_rallies_and_the_summary_agree_with_the_events():
    rally = TennisRally(1)
    pixels = np.vstack([seen(rally), np.full((150, 2), np.nan), seen(rally)])
    result = measure(as_points(pixels), SIZE, "tennis", rally.corners)
    hits = result.events[result.events.kind == "hit"]
    assert result.rallies.shots.tolist() == [3, 3] and result.shots.rally.tolist() == [1, 1, 1, 2, 2, 2]
    assert result.rallies.end_frame[0] <= rally.frames < rally.frames + 150 <= result.rallies.start_frame[1]
    assert result.shots.km_per_h.tolist() == hits.km_per_h.tolist() and hits.shot.tolist() == [1, 2, 3, 4, 5, 6]
    top = max(result.events.km_per_h.max(), result.speeds.km_per_h.max())
    assert f"top speed {top} km/h (+- " in repr(result) and "km/h for 6 of 6 shots" in repr(result)
    on_court = (rally.flight.positions - rally._middle) @ rally._axes.T
    crossings = on_court[1:][np.diff(np.sign(on_court[:, 1])) != 0]
    assert result.shots.over_net_m[:3].tolist() == pytest.approx(crossings[1:, 2] - 0.914, abs=0.15)


@pytest.mark.parametrize("fps", [15, 30, 240])
def test_a_metre_stick_gives_positions_velocities_and_g(fps):
    path = fly((0, 0, 1.6), (0.5, 0, 0), 2.1, surface=Surface(restitution=0.8))
    metres = path.at(np.maximum(np.arange(-0.5, 2.1, 1 / fps), 0))[:, ::2]  # held for half a second
    result = measure(as_points(noisy(metres * (400, -400) + (200, 700), 0.3), fps), SIZE, scale=STICK)
    assert result.flights.gravity_m_per_s2[:2].tolist() == pytest.approx([9.81] * 2, rel=0.02)
    assert (abs(result.flights.gravity_m_per_s2 - 9.81) < 3 * result.flights.gravity_error).all()
    assert result.speeds[["x_m", "y_m"]].to_numpy() == pytest.approx(metres, abs=0.005)
    falling = result.speeds.iloc[round(0.8 * fps)]
    assert (falling.vx_m_per_s, falling.vy_m_per_s) == pytest.approx((0.5, -9.81 * (falling.time_s - 0.5)), abs=0.05)
    assert not result.notes and "<img" in result._repr_html_()


def thrown(tilt_deg=0):
    """The pixels of a throw at 400 px a metre, under a camera that leans."""
    times, tilt = np.arange(24)[:, None] / 30, np.radians(tilt_deg)
    metres = (1, -3.5) * times + (0, 9.81 / 2) * times**2
    return noisy(400 * metres @ [[np.cos(tilt), np.sin(tilt)], [-np.sin(tilt), np.cos(tilt)]] + (300, 500), 0.3)


@pytest.mark.parametrize("tilt_deg", [0, 15])
def test_the_error_of_g_covers_a_camera_that_leans(tilt_deg):
    result = measure(as_points(thrown(tilt_deg)), SIZE, scale=STICK)
    flight = result.flights.iloc[0]
    assert abs(flight.gravity_m_per_s2 - 9.81) < 2 * flight.gravity_error < (0.8 if tilt_deg else 0.15)
    top = float(re.search(r"top speed (\S+) m/s", repr(result))[1])
    assert top == pytest.approx(np.hypot(1, 9.81 * 23 / 30 - 3.5), abs=0.1)


def test_a_path_with_y_up_gets_no_g_and_is_told_so():
    result = measure(as_points(thrown() * (1, -1) + (0, 720)), SIZE, scale=STICK)
    assert result.flights.empty and "No free flight" in repr(result)


def test_a_dataframe_is_measured_and_a_guessed_frame_rate_is_told():
    table = pd.DataFrame(thrown(), columns=["x", "y"]).rename_axis("frame")
    assert "30 fps is assumed" in fmolib.load(table, size=SIZE).measure(scale=STICK).notes[0]
    for track in (fmolib.load(table, size=SIZE, fps=30), fmolib.load(table.assign(time_s=table.index / 30), size=SIZE)):
        result = track.measure(scale=STICK)
        assert not result.notes and result.flights.gravity_m_per_s2[0] == pytest.approx(9.81, rel=0.01)


def test_a_high_speed_cameras_track_takes_little_memory():
    pixels = np.arange(300)[:, None] * (0.5, 0.1)
    assert measure(as_points(pixels, 1e8), SIZE).speeds.px_per_s.count() == 300


@pytest.mark.parametrize(("name", "start"), [("a.svg", b"<?xml"), ("a.PDF", b"%PDF"), ("a", b"\x89PNG")])
def test_a_figure_is_what_its_name_says(tmp_path, name, start):
    measure([], SIZE).save(plot=tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    "call",
    [
        lambda: measure([], SIZE, "tennis", 5),
        lambda: measure([], SIZE, np.ones((4, 2))),
        lambda: fmolib.load(None),
        lambda: fmolib.evaluate(pd.DataFrame(), "labels.csv"),
        lambda: next(fmolib.track_many("rally.mp4", "tracks")),
    ],
)
def test_an_argument_of_the_wrong_kind_gets_one_line(call):
    with pytest.raises(fmolib.InputError, match=r"\A.*\Z"):
        call()


@given(st.integers(0, 10**6), st.integers(0, 25), st.sampled_from([None, "badminton", "table-tennis", "9x18"]))
def test_any_scribble_gives_ordered_events_and_finite_speeds(seed, count, court):
    rng = np.random.default_rng(seed)
    steps = rng.normal(0, 10 ** rng.uniform(-1, 2), (count, 2))
    pixels = steps.cumsum(axis=0).repeat(rng.integers(1, 3, count), axis=0) + 400
    corners = [(450, 300), (830, 300), (1000, 650), (280, 650)] if court else ()
    result = measure(as_points(pixels), SIZE, court, corners)
    assert result.events.time_s.is_monotonic_increasing and result.speeds.frame.is_unique
    assert np.isfinite(result.speeds.px_per_s).all() and len(result.shots) == result.rallies.shots.sum()
    assert f"hits: {len(result.shots)}," in repr(result)


@pytest.mark.parametrize("frames", [0, 200])
@pytest.mark.parametrize("court", [None, "tennis"])
def test_every_result_shows_itself(frames, court):
    rally = TennisRally(0)
    assert "<img" in measure(as_points(seen(rally)[:frames]), SIZE, court, rally.corners if court else ())._repr_html_()


def test_training_lowers_the_loss_of_the_network_that_numpy_runs(monkeypatch):
    monkeypatch.setattr(training, "RALLIES", {"tennis": 3, "": 1})
    monkeypatch.setattr(training, "BATCH", 2)
    inputs, truths = training.stream(np.random.default_rng(0))

    def loss(weights):
        outputs = network.forward(weights, inputs.float().numpy(), network._with_neighbours)
        return training.loss_of(training.torch.from_numpy(outputs), truths.float())

    assert loss(network._weights()) < loss(training.train(inputs, truths, 20)) < loss(training.train(inputs, truths, 0))


def test_the_command_measures_a_saved_track_as_it_does_the_video(fmo, tmp_path):
    fmo("track rally.mp4 --out t.csv")
    assert not fmo("measure rally.mp4 --out a.csv --speeds s.csv --plot p.png")[1]
    fmo("measure rally.mp4 --track t.csv --out b.csv")
    direct, saved = pd.read_csv("a.csv"), pd.read_csv("b.csv")
    assert direct.kind.tolist() == ["bounce"] and saved.frame.tolist() == pytest.approx(direct.frame.tolist(), abs=0.02)
    assert pd.read_csv("s.csv").px_per_s.median() == pytest.approx(18 * 30, rel=0.2)
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    assert fmolib.load("t.csv", "rally.mp4").table.x.tolist() == pd.read_csv("t.csv").x.tolist()


def test_the_command_measures_a_table_with_no_video_and_no_torch(tmp_path):
    rally = TennisRally(1, fps=50)
    pd.DataFrame(seen(rally), columns=["x", "y"]).to_csv(tmp_path / "path.csv", index_label="frame")
    corners = ",".join(map(str, rally.corners.ravel()))
    command = f"measure --track {tmp_path}/path.csv --size 1280x720 --fps 50 --court tennis --corners={corners}"
    outputs = f"--out {tmp_path}/events.csv --shots {tmp_path}/shots.csv"
    run = [sys.executable, "-X", "importtime", "-m", "fmolib", *command.split(), *outputs.split()]
    assert "torch" not in subprocess.run(run, capture_output=True, text=True, check=True).stderr
    shots = pd.read_csv(tmp_path / "shots.csv")
    assert shots.km_per_h.tolist() == pytest.approx([speed for _, speed in rally.hits], rel=0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "give a video"),
        ("rally.mp4 --court 9x18", "give its corners"),
        ("rally.mp4 --scale 1,2,3", "5 numbers"),
        ("rally.mp4 --scale 9,9,9,9,1", "apart"),
        ("rally.mp4 --scale 9,9,9,99,0", "above 0"),
        ("rally.mp4 --scale 9,9,9,999,1", "in the 768x432 picture"),
        ("rally.mp4 --scale 9,9,9,99,1 --court tennis", "not both"),
        ("rally.mp4 --flights g.csv", "needs --scale"),
        ("--track t.csv --size big", "such as 1280x720"),
    ],
)
def test_bad_options_get_one_line(fmo, options, message):
    assert message in fmo(f"measure {options}")[1]


def test_measures_never_replace_their_video(clip):
    with pytest.raises(fmolib.InputError, match="also an input"):
        fmolib.load(clip[1], clip[0]).measure().save(clip[0])
