import tracemalloc
from xml.etree import ElementTree

import motmetrics
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays

import fmolib
from fmolib import InputError
from fmolib.formats import read_labels, read_track, write_track
from fmolib.metrics import natural_protocol
from fmolib.streaks import Mask, Streak, TrackPoint


@pytest.fixture
def read(tmp_path):
    def reader(text, size=(1000, 500)):
        (tmp_path / "labels.csv").write_bytes(text.encode())
        return read_labels(tmp_path / "labels.csv", size)

    return reader


@pytest.mark.parametrize(
    "text",
    [
        "Frame,Visibility,X,Y\n2,1,500.5,100\n3,0,0,0\n",
        "Frame,Visibility,X,Y,Z,Event\n2,1,500.5,100.0,0,0\n3,1,0.0,0.0,0,0\n",
        "\ufeffMy rally\r\n\r\ny;x;FRAME;visibility\r\n100;500,5;2;1\r\n;;;\r\n0;0;3;0\r\n",
        '"Frame"\t"Ball"\t"x"\t"y"\n2\t1\t0.5005\t0.2\n3\t0\t-1.000\t-1.000',
        "file name,visibility,x-coordinate,y-coordinate,status\n0003.jpg,0,,,\n0002.JPG,3,500.5,100,0\n",
    ],
)
def test_every_spelling_gives_the_same_points(read, text):
    assert read(text).points == {2: pytest.approx((500.5, 100)), 3: None}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("a,b\n1,2", "no header"),
        ("Frame,Visibility,X,Y\n0,1,left,3", "line 2: X is 'left'"),
        ("Frame,Visibility,X,Y\n0,1,nan,3", "must be a number"),
        ("Frame,Visibility,X,Y\n0,1,3,5,4,5", "more values"),
        ("Frame;Visibility;X;Y\n0;1;1,234;3", "thousands or decimals"),
        ("Frame,Visibility,X,Y\n0,1,3,3\n0,1,4,4", "already has"),
        ("Frame,Ball,x,y\n0,1,640,0.5", "fraction"),
        ("1000 500 3 1\n", "older FMO"),
        ("1000 500 3 0 2\n1 2 5 5\n2 4 1", "cut short"),
        ("1,1,5,5,4,4,n/a,-1,-1,-1\n2,1,5,5,4,4,1,-1,-1,-1", "line 1: conf"),
        ('<annotations><track label="ball"><mask frame="1"/></track></annotations>', "<mask>"),
        ("frame;x;y\n0;1.234;3,5", "thousands or decimals"),
        ("Frame;Visibility;X;Y\n0;1;1.033;3", "thousands or decimals"),
        ("640 480 3 0 0\n", "640x480"),
    ],
)
def test_bad_files_name_their_cause(read, text, cause):
    with pytest.raises(InputError, match=f"labels.csv: .*{cause}"):
        read(text)


def test_fmo_offsets_odd_runs_and_repeated_frames(read):
    masks = read("4 3 9 2 3\n3 2 0 2\n3 1 10\n5 4 3 2 1 1\n", (4, 3)).masks
    pixels = {frame: [np.flatnonzero(m.within((0, 0, 4, 3))).tolist() for m in found] for frame, found in masks.items()}
    assert pixels == {0: [[0, 1], [10, 11]], 2: [[3, 4, 6]]}


@given(arrays(bool, (5, 7)))
def test_any_mask_survives_the_fmo_format(tmp_path_factory, pixels):
    path = tmp_path_factory.getbasetemp() / "mask.txt"
    write_track(
        path, "fmo", [TrackPoint(1, 0, 1, Streak((0, 0), (0, 0), (0, 0), 1, 1, Mask(0, 0, pixels)))], (7, 5), range(2)
    )
    found = [mask.within((0, 0, 7, 5)).tolist() for mask in read_labels(path).masks.get(1, [])]
    assert found == ([pixels.tolist()] if pixels.any() else [])


def test_what_each_format_writes(tmp_path):
    points = [
        TrackPoint(0, 0.0, 1, Streak((10, 5), (12, 5), (14, 5), 1, 0.9)),
        TrackPoint(0, 0.0, 2, Streak((30, 9), (30, 9), (30, 9), 1, 0.5), "resting"),
        TrackPoint(2, 0.08, 1, Streak((0, 0), (0, 0), (-2, 0), 1, 0), "bridged"),
    ]
    for name in ("csv", "tracknet", "fmo"):
        write_track(tmp_path / name, name, points, (40, 20), range(4))
    assert (tmp_path / "tracknet").read_text() == "Frame,Visibility,X,Y\n0,1,14,5\n1,0,0,0\n2,1,1,0\n3,0,0,0\n"
    assert (tmp_path / "fmo").read_text() == "40 20 4 0 1\n1 6 170 5 34 7 34 5\n"
    assert (tmp_path / "csv").read_text().splitlines()[:2] == [
        "frame,time_s,track,x,y,x0,y0,x1,y1,radius,left,top,width,height,score,state,video,camera",
        "0,0.0,1,12,5,10,5,14,5,1,9,4,7,3,0.9,seen,40x20 frames 0-3,f0 t0.0",
    ]
    ours = read_labels(tmp_path / "csv", (40, 20))
    assert ours.points == {0: (14, 5), 2: (-2, 0)} and ours.covered == range(4)
    assert {frame: [mask.area for mask in masks] for frame, masks in ours.masks.items()} == {0: [17]}


EXPORTED = [
    TrackPoint(0, 0.0, 1, Streak((10, 5), (12, 5), (14, 5), 1, 0.9)),
    TrackPoint(1, 0.04, 1, Streak((20, 9), (20, 9), (20, 9), 2, 0), "bridged"),
    TrackPoint(1, 0.04, 2, Streak((30, 9), (30, 9), (30, 9), 1, 0.5)),
]


def test_motmetrics_reads_our_mot(tmp_path):
    write_track(tmp_path / "t.txt", "mot", EXPORTED, (40, 20), range(4))
    table = motmetrics.io.loadtxt(tmp_path / "t.txt", min_confidence=1e-3)  # it counts pixels from 0 again
    assert table.index.tolist() == [(1, 1), (2, 1), (2, 2)]
    assert table[["X", "Y", "Width", "Height"]].to_numpy().tolist() == [[9, 4, 7, 3], [18, 7, 5, 5], [29, 8, 3, 3]]


@pytest.mark.parametrize("name", ["mot", "cvat"])
def test_boxes_come_back_as_they_were_written(tmp_path, name):
    write_track(tmp_path / "t", name, EXPORTED, (40, 20), range(4))
    boxes = {frame: found for frame, found in read_labels(tmp_path / "t").boxes.items() if found}
    assert boxes == {0: [(8.5, 3.5, 15.5, 6.5)], 1: [(17.5, 6.5, 22.5, 11.5), (28.5, 7.5, 31.5, 10.5)]}
    write_track(tmp_path / "none", name, [], (40, 20), range(4))
    assert fmolib.evaluate(tmp_path / "none", tmp_path / "t")[1].misses == 3


def test_cvat_tracks_end_and_every_box_is_a_keyframe(tmp_path):
    write_track(tmp_path / "t.xml", "cvat", EXPORTED, (40, 20), range(4))
    boxes = ElementTree.parse(tmp_path / "t.xml").find("track").findall("box")
    assert [box.get("frame") + box.get("outside") + box.get("keyframe") for box in boxes] == ["001", "101", "211"]


def test_cvat_leaves_out_other_labels_resting_balls_and_unlabelled_frames(read):
    box = '<box frame="5" outside="0" xtl="1" ytl="2" xbr="3" ybr="4">{}</box>'
    still = '<attribute name="moving">false</attribute>'
    tracks = [("Ball", ""), ("racket", ""), ("Ball", still)]
    meta = "<meta><job><stop_frame>10</stop_frame><frame_filter>step=5</frame_filter></job></meta>"
    body = "".join(f'<track label="{label}">{box.format(inner)}</track>' for label, inner in tracks)
    labels = read(f"<annotations>{meta}{body}</annotations>")
    assert labels.boxes == {5: [(0.5, 1.5, 2.5, 3.5)]} and list(labels.covered) == [0, 5, 10]


def test_a_saved_csv_opens_whole(tmp_path):
    write_track(tmp_path / "t.csv", "csv", EXPORTED, (40, 20), range(4))
    assert read_track(tmp_path / "t.csv").points == EXPORTED


def test_blurball_marks_middles_and_its_leading_ends_follow_the_motion(read):
    labels = read("Frame,Visibility,X,Y,theta,l\n0,1,500,300,90,20\n1,1,500,200,90,20\n2,2,500,100,90,20\n")
    assert natural_protocol(labels) == "centre"
    assert labels.balls() == {0: ((500, 300), None, False), 1: ((500, 200), None, False), 2: None}
    assert labels.points == {0: pytest.approx((500, 280)), 1: pytest.approx((500, 180)), 2: None}


@pytest.mark.parametrize("name", ["csv", "fmo", "mot", "cvat"])
def test_every_format_gives_the_balls_centre_and_radius(tmp_path, name):
    write_track(
        tmp_path / "t", name, [TrackPoint(1, 0, 1, Streak((20, 30), (30, 30), (40, 30), 8))], (99, 99), range(3)
    )
    balls = read_labels(tmp_path / "t").balls(range(3))
    assert balls[0] is balls[2] is None and balls[1].centre == (30, 30)
    assert balls[1].radius == pytest.approx(8, abs=0.6)


@pytest.mark.parametrize(
    ("shape", "radius"),
    [
        ('<points frame="2" outside="0" points="50.50,30.50"/>', None),
        ('<ellipse frame="2" outside="0" cx="50.5" cy="30.5" rx="9" ry="4"/>', 4),
        ('<polygon frame="2" outside="0" points="41.5,26.5;59.5,30;50,34.5"/>', 4),
    ],
)
def test_cvat_shapes_other_than_boxes_are_read(read, shape, radius):
    gone = shape.replace('frame="2" outside="0"', 'frame="3" outside="1"')
    labels = read(f'<annotations><track label="ball">{shape}{gone}</track></annotations>')
    assert labels.balls([3]) == {2: ((50, 30), radius, False), 3: None}
    assert natural_protocol(labels) == ("box" if radius else "centre")


def test_small_files_that_describe_huge_things_take_little_memory(read):
    tracemalloc.start()
    try:
        meta = "<meta><job><stop_frame>99999999999</stop_frame></job></meta>"
        assert 10**9 in read(f"<annotations>{meta}</annotations>").covered
        assert list(read("9999999,1,5,5,4,4,1,-1,-1,-1").boxes) == [9999998]
        with pytest.raises(InputError, match="past the limit"):
            read("8192 4320 200 0 200\n" + "".join(f"{frame + 1} 1 0\n" for frame in range(200)), None)
        with pytest.raises(InputError, match="too large"):
            read("frame,x,y,x0,y0,x1,y1,radius,state\n0,0,0,-9000,-9000,9000,9000,5,seen")
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()
