import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

import fmolib
from fmolib.following import scores
from fmolib.following.cues import edges
from fmolib.following.features import describe
from fmolib.following.follower import Follower
from fmolib.following.geometry import hough
from fmolib.following.graph_cut import cheapest_labels
from fmolib.following.memory import Recognition
from fmolib.following.poses import Pose, Scene
from fmolib.following.svm import C, solve_dual
from fmolib.following.variants import VARIANTS
from fmolib.following.visibility import Evidence, is_worth_keeping, state_after_following
from fmolib.formats.rectangles import read_rectangles
from fmolib.reproduction import following
from fmolib.synthesis.objects import Drift
from fmolib.video import Video, write_video

seeds = st.integers(0, 10**6)


@given(seeds, st.integers(1, 8))
def test_the_graph_cut_matches_brute_force(seed, count):
    rng = np.random.default_rng(seed)
    pairs = (
        np.array([pair for pair in itertools.combinations(range(count), 2) if rng.random() < 0.5], int).reshape(-1, 2).T
    )
    extra, penalties = rng.normal(0, 1, count), rng.random(pairs.shape[1])

    def energy(labels):
        return extra @ labels + penalties @ (labels[pairs[0]] != labels[pairs[1]])

    least = min(energy(np.array(labels)) for labels in itertools.product([False, True], repeat=count))
    assert energy(cheapest_labels(extra, pairs, penalties)) == pytest.approx(least, abs=2e-3)


@given(seeds)
def test_the_dual_solution_minimises_the_primal(seed):
    samples = np.random.default_rng(seed).normal(0.5, 2, (20, 6))  # each already times its label
    primal = minimize(lambda w: w @ w / 2 + C * (np.maximum(1 - samples @ w, 0) ** 2).sum(), np.zeros(6))
    assert solve_dual(samples @ samples.T, np.ones(20, bool)) @ samples == pytest.approx(primal.x, abs=1e-3)


def test_votes_find_the_transform_despite_a_third_of_outliers():
    pose, rng = Pose(100 + 80j, 60, 40), np.random.default_rng(0)
    start = pose.grid(10, 0.8)
    end = pose.centre + 1.05 * np.exp(1j * np.radians(8)) * (start - pose.centre) + (6 - 4j)
    end[::3] += rng.normal(0, 20, (34, 2)) @ [1, 1j]
    best = hough(pose, start, end)[0]
    assert (abs(best.factor), best.degrees, best.shift) == pytest.approx((1.05, 8, 6 - 4j), abs=0.1)


@pytest.mark.parametrize("degrees", [0, 40, 200])
def test_a_ramp_fills_the_bin_of_its_direction(degrees):
    y, x = np.indices((16, 16)) - 7.5
    ramp = 128 + 10 * (x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees)))
    cell = describe(np.dstack([ramp] * 3).astype(np.uint8)[None], colour=False)[0, 0, 0]
    assert (cell[:18].argmax(), cell[18:27].argmax()) == (degrees // 20, degrees // 20 % 9)


def test_edgebox_prefers_the_box_that_encloses_the_outline():
    picture = np.zeros((120, 120, 3), np.uint8)
    picture[np.hypot(*np.indices((120, 120)) - 60) < 20] = 255
    snug = Pose(60 + 60j, 44, 44)
    contours = edges(Scene(picture), Scene(picture), snug)
    assert contours.edgebox(snug) > 1.3 * max(
        map(contours.edgebox, [snug.at(68 + 60j), snug.changed(0.8), snug.changed(1.4)])
    )


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_follows_a_drifting_object(variant):
    frames, truth = Drift(seed=4, frames=30).clip()
    assert scores.overlaps(fmolib.follow(frames, truth[0], variant).boxes, truth).min() > 0.6


@pytest.mark.parametrize("variant", ["ms-rot", "long-term", "default"])
def test_turn_and_growth_are_measured(variant):
    frames, truth = Drift(seed=5, frames=40, degrees=150, growth=1.4).clip()
    last = fmolib.follow(frames, truth[0], variant).sightings[-1].pose
    assert last.angle == pytest.approx(150, abs=12) and last.width / truth[0, 2] == pytest.approx(1.4, rel=0.12)


@pytest.mark.parametrize("degrees", [0, 150])
def test_long_term_holds_a_turning_object_and_keeps_a_detector_for_each_new_view(degrees):
    frames, truth = Drift(seed=5, frames=50, degrees=degrees).clip()
    follower = Follower(frames[0], truth[0], "long-term")
    sightings = [follower.update(frame) for frame in frames[1:]]
    boxes = np.array([each.pose.box for each in sightings])
    assert {each.state for each in sightings} == {"visible"} and scores.overlaps(boxes, truth[1:]).min() > 0.6
    angles = [view.shape.angle for view in (follower.views.first, *follower.views.earlier)]
    assert len(angles) == (3 if degrees else 1) and (np.diff(angles) >= 25).all()


@pytest.mark.parametrize(
    ("previous", "score", "covered", "in_picture", "state"),
    [
        ("visible", 0.95, 0.9, 1, "visible"),  # a sure detection outweighs the tracks
        ("visible", 0.1, 0.0, 1, "visible"),  # the target changed its look, and nothing covers it
        ("visible", 0.8, 0.7, 1, "partly occluded"),
        ("visible", 0.8, 0.0, 0.7, "partly occluded"),
        ("visible", 0.5, 0.9, 1, "fully occluded"),
        ("visible", 0.95, 0.0, 0.3, "fully occluded"),
        ("partly occluded", 0.6, 0.0, 1, "partly occluded"),
        ("partly occluded", 0.8, 0.0, 1, "visible"),
    ],
)
def test_the_state_follows_the_evidence(previous, score, covered, in_picture, state):
    assert state_after_following(previous, Evidence(score, covered, in_picture)) == state


@pytest.mark.parametrize("variant", ["long-term", "default"])
def test_a_hidden_object_is_absent_and_is_found_again(variant):
    frames, truth = Drift(seed=3, frames=60, pillar_px=90).clip()
    target = fmolib.follow(frames, truth[0], variant)
    assert target.table.state[30] == "fully occluded" and np.isnan(target.boxes[30]).all()
    assert scores.overlaps(target.boxes, truth)[48:].min() > 0.6


@pytest.mark.parametrize("variant", ["long-term", "default"])
def test_an_object_that_fades_into_the_court_is_not_visible_and_is_found_when_it_returns_elsewhere(variant):
    """Nothing covers the box, and the change is slow, so a detector that learns is sure of the bare court."""
    frames, truth = Drift(seed=4, frames=40).clip()
    court = np.median(frames[::4], axis=0)
    fading = [(court + share * (frames[0] - court)).astype(np.uint8) for share in np.linspace(1, -0.5, 30).clip(0)]
    target = fmolib.follow([*fading, *frames[25:]], truth[0], variant)
    assert set(target.table.state[:5]) == {"visible"} and "visible" not in set(target.table.state[20:30])
    assert target.table.score[20:30].max() < 0.5
    assert set(target.table.state[-5:]) == {"visible"} and scores.overlaps(target.boxes[-5:], truth[-5:]).min() > 0.6


@pytest.mark.parametrize(
    ("first", "recent", "own_speed", "is_kept"),
    [
        (1, 5, 0, True),
        (-4, 5, 0, False),  # still, and only like the last keyframe: it may be background
        (-4, 5, 0.1, True),  # the light has changed on a moving target
        (5, -5, 0, True),  # the last keyframe showed an occluder
        (0, -5, 0.1, False),
    ],
)
def test_which_frames_may_be_keyframes(first, recent, own_speed, is_kept):
    assert is_worth_keeping(Recognition(0, 0, first, recent), 0.99, own_speed) == is_kept


def test_starts_are_spread_over_the_frames_that_show_the_target_with_boxes_a_little_off():
    truth = np.tile([100.0, 50, 40, 20], (40, 1))
    truth[5:15] = np.nan
    firsts, boxes = zip(*following.nudged_starts(truth, seed=1))
    overlaps = scores.overlaps(np.array(boxes), truth[list(firsts)])
    assert firsts == (0, 20, 30) and overlaps.min() > 0.6 and overlaps.max() < 0.99
    assert np.array_equal(boxes, [box for _, box in following.nudged_starts(truth, seed=1)])


def test_from_many_starts_the_default_is_seldom_visible_and_wrong_but_a_plain_detector_is():
    sequences = [following.Sequence(*Drift(seed=3, frames=60, pillar_px=90).clip())]
    plain, default = (following.from_many_starts(sequences, variant) for variant in ("plain", "default"))
    # The truth calls the object absent once it is half hidden, so a few boxes at the pillar's edge count as wrong.
    assert plain["visible boxes that are wrong (%)"] > 50 and default["visible boxes that are wrong (%)"] < 8
    assert default["hits called visible (%)"] > 80 and default["F1"] > plain["F1"] + 0.2


@given(seeds, st.sampled_from(["ms-rot-em", "long-term", "default"]))
def test_any_box_on_any_pictures_gives_finite_boxes(seed, variant):
    rng = np.random.default_rng(seed)
    size = rng.integers(8, 60, 2)
    frames = rng.integers(0, rng.choice([1, 256]), (4, size[1], size[0], 3), np.uint8)
    sides = rng.uniform(4, size)
    boxes = fmolib.follow(frames, [*rng.uniform(0, size) - sides / 2, *sides], variant).boxes
    assert (np.isfinite(boxes).all(axis=1) | np.isnan(boxes).all(axis=1)).all() and np.nanmin(boxes[:, 2:]) > 0


def test_the_command_reports_a_large_target_in_source_pixels(fmo):
    frames, truth = Drift(seed=4, frames=40).clip()
    write_video("big.mp4", [(n / 30, frame.repeat(5, 0).repeat(5, 1)) for n, frame in enumerate(frames[:6])], 30)
    assert not fmo(f"follow big.mp4 --box {','.join(map(str, 5 * truth[0]))} --out f.csv --video f.mp4")[1]
    table = pd.read_csv("f.csv")
    assert list(table) == ["frame", "left", "top", "width", "height", "angle", "score", "state"]
    assert scores.overlaps(table.iloc[:, 1:5].to_numpy(), 5 * truth[:6]).min() > 0.85 and Video("f.mp4").count == 6


def test_otb_and_tld_rules_on_boxes_with_known_overlaps():
    truth = np.tile([0.0, 0, 40, 10], (4, 1))
    found = truth + [
        [99, 0, 0, 0],
        [10, 0, 0, 0],
        [20, 0, 0, 0],
        [np.nan] * 4,
    ]  # the first is replaced; 0.6; 1/3; absent
    assert following.success(found, truth) == pytest.approx((20 + 12 + 7 + 0) / 21 / 4, abs=0.012)
    assert following.precision(found, truth) == 0.75
    assert scores.long_term(found, truth) == fmolib.metrics.Score(hits=1, false=2, misses=3)


def test_vot_restarts_five_frames_after_a_failure_and_skips_the_burn_in():
    frames, starts = [np.full((50, 50, 3), n, np.uint8) for n in range(40)], []

    def start(frame, box):
        starts.append(frame[0, 0, 0])
        return lambda frame: box + [30, 0, 0, 0] if frame[0, 0, 0] == 12 else box * [1, 1, 0.5, 1]

    assert scores.with_resets(start, frames, np.tile([0.0, 0, 20, 20], (40, 1))) == (pytest.approx(0.5), 1)
    assert starts == [0, 17]


@pytest.mark.parametrize(
    "text", ["2,3,10,20\n5,6,7.5,8\n", "Girl\r\n2\t3\t10\t20\r\n\r\n5\t6\t7.5\t8", "2;3;10;20\n5;6;7,5;8"]
)
def test_rectangles_count_from_one_however_they_are_saved(tmp_path, text):
    (tmp_path / "gt.txt").write_text(text)
    assert read_rectangles(tmp_path / "gt.txt").tolist() == [[1, 2, 10, 20], [4, 5, 7.5, 8]]
    assert read_rectangles(tmp_path / "gt.txt", corners=True)[0].tolist() == [1, 2, 9, 18]


def test_a_damaged_first_rectangle_is_not_taken_for_a_title(tmp_path):
    (tmp_path / "gt.txt").write_text("n/a,3,10,20\n5,6,7,8\n")
    with pytest.raises(fmolib.InputError, match="line 1"):
        read_rectangles(tmp_path / "gt.txt")


def test_published_boxes_are_checked_against_their_listed_scores(tmp_path, monkeypatch):
    monkeypatch.setenv("FMO_DATA", str(tmp_path))
    (folder := tmp_path / "targets/published").mkdir(parents=True)
    sequences = {"Bar": following.Sequence("unread", np.tile([0.0, 0, 40, 10], (4, 1)))}
    # OTB takes the first box from the truth. The others lie 7, 20 and 21 px to its right, so the overlaps are 1,
    # 33/47, 20/60 and 19/61. They exceed 20, 15, 7 and 7 of the thresholds 0, 0.05, ... 1, and three are within 20 px.
    (folder / "KCF_Bar.txt").write_text("".join(f"{1 + shift},1,40,10\n" for shift in (99, 7, 20, 21)))
    header = "tracker,sequence,success_auc,precision_20px\n"
    (folder / "scores.csv").write_text(f"{header}KCF,Bar,{49 / 84:.6f},0.75\nKCF,Absent,1,1\n")
    assert list(following.published(sequences)) == ["KCF (published boxes)"]
    for wrong in (f"{48 / 84:.6f},0.75", f"{49 / 84:.6f},0.5"):
        (folder / "scores.csv").write_text(f"{header}KCF,Bar,{wrong}\n")
        with pytest.raises(fmolib.InputError, match="KCF on Bar"):
            following.published(sequences)
