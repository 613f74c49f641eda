"""CVAT for video, XML 1.1: tracks of boxes, which can seed labelling."""

import math
import re
from collections.abc import Iterable
from typing import TextIO
from xml.etree import ElementTree

from fmolib.errors import InputError
from fmolib.formats.labels import Corners, Labels
from fmolib.formats.table import MAX_FRAMES
from fmolib.streaks import Size, TrackPoint, by_track

SIDES = ("xtl", "ytl", "xbr", "ybr")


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
    """The boxes of balls that are present, and not marked as `moving` false."""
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
        for box in (box for track in tracks if track.get("label", "") in balls for box in track.iter("box")):
            if box.get("outside") != "1" and box.findtext("attribute[@name='moving']", "").lower() != "false":
                left, top, right, bottom = (float(box.attrib[side]) - 0.5 for side in SIDES)
                if not math.isfinite(left + top + right + bottom):
                    raise ValueError("a corner is not finite")
                boxes.setdefault(int(box.attrib["frame"]), []).append((left, top, right, bottom))
        step = root.findtext("meta/*/frame_filter", "").strip().removeprefix("step=") or 1
        stop = int(root.findtext("meta/*/stop_frame") or MAX_FRAMES)
        labelled = range(int(root.findtext("meta/*/start_frame") or 0), stop + 1, int(step))
    except (KeyError, ValueError) as error:
        raise InputError(f"has a missing or unreadable number ({error})") from None
    return Labels(boxes=boxes, covered=labelled)
