"""What the page draws on a frame and on the timeline, as plain data in the video's pixels."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import fmolib
from fmolib.display.overlay import COLOURS, TRAIL_S
from fmolib.streaks import by_track

if TYPE_CHECKING:
    from fmolib.following.target import Target

TARGET_TRAIL_S = 1.5


def runs_of(frames: Iterable[int]) -> list[list[int]]:
    """The first and last frame of each unbroken run among rising frames."""
    runs: list[list[int]] = []
    for frame in frames:
        if runs and frame <= runs[-1][1] + 1:
            runs[-1][1] = frame
        else:
            runs.append([frame, frame])
    return runs


def ball_marks(track: fmolib.Track, frame: int) -> dict[str, Any]:
    """A ring round each ball, and its trail."""
    edges = frame - round(TRAIL_S * track.video.fps), frame + 1
    first, stop = (bisect_left(track.points, edge, key=lambda point: point.frame) for edge in edges)
    paths = by_track(track.points[first:stop]).values()
    balls = [path[-1] for path in paths if path[-1].frame == frame]
    return {
        "trails": [{"points": [each.streak.end for each in path], "colour": COLOURS[path[-1].state]} for path in paths],
        "rings": [
            {"at": ball.streak.end, "radius": ball.streak.radius, "colour": COLOURS[ball.state]} for ball in balls
        ],
    }


def target_marks(target: "Target", frame: int) -> dict[str, Any]:
    """The object's box, and the trail of its middle."""
    if frame not in target.frames or not (now := target.sightings[frame]).pose:
        return {}
    recent = target.sightings[max(frame - round(TARGET_TRAIL_S * target.video.fps), 0) : frame + 1]
    colour = COLOURS["seen" if now.state == "visible" else "bridged"]
    trail = [(each.pose.centre.real, each.pose.centre.imag) for each in recent if each.pose]
    outline = [(corner.real, corner.imag) for corner in now.pose.outline.tolist()]
    return {"trails": [{"points": trail, "colour": colour}], "outlines": [{"points": outline, "colour": colour}]}


def view_of(track: fmolib.Track, frame: int) -> dict[str, Any] | None:
    """The homographies from the track's main frame to this one and back. None if this one shows another camera shot."""
    pose, origin = track.camera.get(frame), track.camera[track.main_frame]
    if pose is None or (forth := origin.to(pose)) is None or (back := pose.to(origin)) is None:
        return None
    return {"forth": forth.tolist(), "back": back.tolist()}
