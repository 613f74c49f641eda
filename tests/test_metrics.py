import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fmolib.formats import Labels, labels_of, read_labels
from fmolib.metrics import Score, natural_protocol, score
from fmolib.streaks import Mask, Streak, TrackPoint

HD = (1280, 720)


def bar(left, width=10):
    return Mask(left, 0, np.ones((2, width), bool))


@pytest.mark.parametrize(
    ("protocol", "expected"), [("strict", (2, 2, 2)), ("tracknet", (2, 2, 1)), ("fast", (1, 1, 1))]
)
def test_point_protocols_by_hand(protocol, expected):
    truth = {0: (100, 100), 1: (120, 100), 2: (140, 100), 3: (145, 100), 4: None, 5: None}
    found = {0: (100, 100), 1: (130, 100), 2: (153, 100), 4: (9, 9), 77: (9, 9)}  # 4 and 5 px off; 77 is unlabelled
    assert score(Labels(found), Labels(truth), protocol, HD) == Score(*expected)


def test_each_axis_has_its_own_scale():
    truth = Labels({0: (400, 400)})
    assert score(Labels({0: (400, 420)}), truth, "strict", (2048, 1536)).hits == 1
    assert score(Labels({0: (420, 400)}), truth, "strict", (2048, 1536)).hits == 0


@pytest.mark.parametrize(("protocol", "expected"), [("mask", (1, 3, 2)), ("mask-lenient", (1, 2, 1))])
def test_mask_protocols_by_hand(protocol, expected):
    truth = {0: [bar(0)], 1: [bar(0)], 2: [bar(0)]}
    found = {0: [bar(3), bar(1)], 1: [bar(0, 5)], 3: [bar(0)]}  # a double, an IoU of exactly 0.5, a miss, a stray
    assert score(Labels(masks=found), Labels(masks=truth), protocol) == Score(*expected)


def test_scores_pool_their_counts():
    total = Score(3, 1, 0) + Score(0, 0, 2)
    assert (total.precision, total.recall, total.f1) == pytest.approx((75, 60, 200 / 3))
    assert Score().f1 == 0


points = st.dictionaries(st.integers(0, 9), st.none() | st.tuples(st.floats(0, 30), st.floats(0, 30)))


@given(points, points)
def test_strict_accounts_for_every_label_and_every_report(found, truth):
    result = score(Labels(found), Labels(truth), "strict", HD)
    assert result.hits + result.misses == sum(point is not None for point in truth.values())
    assert result.hits + result.false == sum(found.get(frame) is not None for frame in truth)


def test_the_centre_protocol_by_hand(tmp_path):
    rows = ["0,150,110,", "1,150,111,", "2,209,100,", "3,211,100,", "4,150,125,30", "5,,,", "6,,,", "8,150,100,"]
    (tmp_path / "labels.csv").write_text("\n".join(["frame,x,y,radius", *rows]))
    truth, streak = read_labels(tmp_path / "labels.csv"), Streak((100, 100), (150, 100), (200, 100), 3)
    found = labels_of([TrackPoint(frame, 0, 1, streak) for frame in (0, 1, 2, 3, 4, 5, 7)], HD)  # 7 is unknown
    assert natural_protocol(truth, found) == "centre"
    assert score(found, truth, "centre", HD) == score(found, truth, "centre", HD[::-1]) == Score(3, 3, 3)
