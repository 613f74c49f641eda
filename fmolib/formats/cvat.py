"""CVAT for video, XML 1.1: tracks of boxes, which can seed labelling."""

import re
from collections.abc import Iterable
from typing import TextIO
from xml.etree import ElementTree

import numpy as np

from fmolib.errors import InputError
from fmolib.formats.labels import Corners, Labels
from fmolib.formats.table import MAX_FRAMES
from fmolib.streaks import Size, Streak, TrackPoint, by_track


def write(file: TextIO, points: Iterable[TrackPoint], size: Size, frames: range) -> None:
    tracks = {number: {point.frame: point for point in track} for number, track in by_track(points).items()}
    file.write(
        '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n  <meta>\n    <task>\n'
        f"      <size>{len(frames)}</size>\n      <mode>interpolation</mode>\n"
        f"      <start_frame>{frames.start}</start_frame>\n      <stop_frame>{frames.stop - 1}</stop_frame>\n"
        "      <labels><label><name>ball</name><attributes></attributes></label></labels>\n"
        f"      <original_size><width>{size[0]}</width><height>{size[1]}</height></original_size>\n"
        "    </task>\n  </meta>\n"
    )
    for number, track in tracks.items():
        file.write(f'  <track id="{number}" label="ball" source="auto">\n')
        for frame, point in track.items():
            left, top, width, height = point.streak.box(size)
            box = f'xtl="{left}" ytl="{top}" xbr="{left + width}" ybr="{top + height}" z_order="0"'
            rest = f'occluded="{int(point.state == "bridged")}" keyframe="1" {box}'  # an import drops other frames
            file.write(f'    <box frame="{frame}" outside="0" {rest}></box>\n')
            if frame + 1 not in track and frame + 1 in frames:  # or the ball would stay until the video ends
                file.write(f'    <box frame="{frame + 1}" outside="1" {rest}></box>\n')
        file.write("  </track>\n")
    file.write("</annotations>\n")


def read(text: str) -> Labels:
    """The boxes or points of balls that are present, and not marked as `moving` false."""
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise InputError(f"is not well-formed XML ({error})") from None
    tracks = root.findall("track")
    if root.tag != "annotations" or (not tracks and root.find("image") is not None):
        raise InputError("is XML, but not 'CVAT for video 1.1'")
    names = {track.get("label", "") for track in tracks}
    balls = names if len(names) < 2 else set(filter(re.compile("ball|shuttle|puck", re.I).search, names))
    if names and not balls:
        raise InputError(f"has the labels {', '.join(sorted(names))}; put 'ball' in the name of the one to score")
    boxes: dict[int, list[Corners]] = {}
    try:
        for shape in (shape for track in tracks if track.get("label", "") in balls for shape in track):
            resting = shape.findtext("attribute[@name='moving']", "").lower() == "false"
            if shape.tag != "attribute" and shape.get("outside") != "1" and not resting:
                boxes.setdefault(int(shape.attrib["frame"]), []).extend(_boxes_of(shape))
        step = root.findtext("meta/*/frame_filter", "").strip().removeprefix("step=") or 1
        stop = int(root.findtext("meta/*/stop_frame") or MAX_FRAMES)
        labelled = range(int(root.findtext("meta/*/start_frame") or 0), stop + 1, int(step))
    except InputError:
        raise
    except (KeyError, ValueError) as error:
        raise InputError(f"has a missing or unreadable number ({error})") from None
    every_box = [box for found in boxes.values() for box in found]
    if not every_box or any(box[:2] != box[2:] for box in every_box):
        return Labels(boxes=boxes, covered=labelled)
    centres = {frame: found[0][:2] for frame, found in boxes.items()}
    dots = {frame: Streak(centre, centre, centre, 0.0) for frame, centre in centres.items()}
    return Labels(dict(centres), boxes=boxes, streaks=dots, covered=labelled, marks_centres=True)


def _boxes_of(shape: ElementTree.Element) -> list[Corners]:
    """Each of a `points` shape's points is a box with no area. Any other shape gives the box round it."""
    if shape.tag == "box":
        outline = [[shape.attrib["xtl"], shape.attrib["ytl"]], [shape.attrib["xbr"], shape.attrib["ybr"]]]
        corners = np.array(outline, float)
    elif shape.tag == "ellipse":
        x, y, across, down = (float(shape.attrib[name]) for name in ("cx", "cy", "rx", "ry"))
        corners = np.array([[x - across, y - down], [x + across, y + down]])
    elif shape.tag in ("points", "polygon", "polyline"):
        corners = np.array([pair.split(",") for pair in shape.attrib["points"].split(";")], float)
    else:
        raise InputError(f"marks the ball with a <{shape.tag}>; use boxes, points, ellipses or polygons")
    if not np.isfinite(corners).all():
        raise ValueError("a corner is not finite")
    pixels = [(x - 0.5, y - 0.5) for x, y in corners.tolist()]  # CVAT counts from the picture's corner
    if shape.tag == "points":
        return [(x, y, x, y) for x, y in pixels]
    xs, ys = zip(*pixels)
    return [(min(xs), min(ys), max(xs), max(ys))]
