"""Open a saved track, or any table of positions, with its video or without."""

import math
from dataclasses import replace

import numpy as np

from fmolib import formats
from fmolib.api.clocks import frame_times
from fmolib.api.track import Track
from fmolib.errors import InputError
from fmolib.formats.origin import filled_in
from fmolib.formats.table import Table, name_of
from fmolib.streaks import Point, Size
from fmolib.video import NoVideo, Source, Video
from fmolib.video.reading import DEFAULT_FPS
from fmolib.video.stills import LazyStills, still_frames

SPARE_SHARE = 0.05  # of a side; a ball that is seen as it leaves may have its centre outside the picture
SPARE_FRAMES = 2  # containers count the same frames a little differently
MAX_LOOK_CHANGE = 12  # grey levels; coding a video again changes its thumbnail by far less
GUESSED_RATE = f"The track has no time_s, so {DEFAULT_FPS:g} fps is assumed; give --fps (fps= in Python)."


def load(path: Table, source: Source | None = None, *, size: Size | None = None, fps: float | None = None) -> Track:
    """Open a `csv` track, a `frame,x,y[,radius]` table, or a TrackNet or BlurBall file. A DataFrame will do too.

    Args:
        source: The video that it came from. Without it, the track cannot be rendered, and finds no court.
        size: The picture's (width, height), if there is no video and the file does not state it.
        fps: The rate at which it was filmed, in place of the file's or the video's times. With neither, it is 30.
    """
    name = name_of(path)
    if source is not None:
        video = Video(source, fps)
        if size is not None and not np.array_equal(size, video.size):
            raise InputError(f"{video.name}: is {video.size[0]}x{video.size[1]}, not the size given")
    elif (size := formats.stated_size(path) if size is None else size) is not None:
        video = NoVideo(size, fps, name)
    else:
        raise InputError(f"{name}: does not state its picture's size; give its video, or --size WxH (size= in Python)")
    saved = formats.read_track(path, video.size)
    if cause := _other_size(saved, video.size) or (video.has_pictures and _other_video(saved, video)):
        whose = f"is not the track of {video.name}" if video.has_pictures else "does not fit the size given"
        raise InputError(f"{name}: {whose}: {cause}")
    try:
        times = frame_times(saved, video, fps)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    points = [replace(point, time_s=times[point.frame]) for point in saved.points]
    whole_video = (video.count or 0) if saved.ours else 0  # a `csv` of release 0.1 does not say what was tracked
    frames = saved.frames or range(max(_last_frame(saved) + 1, whole_video))
    has_rate = fps or video.has_pictures or saved.times or any(math.isfinite(point.time_s) for point in saved.points)
    notes = [GUESSED_RATE] if points and not has_rate else []
    if not (saved.camera and video.has_pictures):
        return Track(points, video, frames, 0.0, filled_in(saved.camera, frames), notes=notes)
    # A still is of use only with its true pose, which a deleted row may have taken with it.
    shown = {min(saved.camera, key=lambda known: abs(known - frame)) for frame in still_frames(frames)}
    return Track(points, video, frames, 0.0, filled_in(saved.camera, frames), LazyStills(video, sorted(shown)))


def share_outside(pixel: Point, size: Size) -> float:
    """How far a pixel lies outside the picture, as a share of its side. Negative inside."""
    return max(abs(at / side - 0.5) for at, side in zip(pixel, size)) - 0.5


def _last_frame(saved: formats.SavedTrack) -> int:
    return max([*(point.frame for point in saved.points[-1:]), *saved.absent[-1:], *(saved.frames or ())[-1:], -1])


def _other_size(saved: formats.SavedTrack, size: Size) -> str | None:
    """What shows that the track belongs to a picture of another size, if anything does."""
    picture = f"{size[0]}x{size[1]}"
    if saved.origin and saved.origin.size != size:
        return f"it was made at {saved.origin.size[0]}x{saved.origin.size[1]}, not {picture}"
    if saved.reach[0] > size[0] or saved.reach[1] > size[1]:
        return f"its boxes reach outside the {picture} picture"
    for point in saved.points if not saved.ours else ():
        x, y = point.streak.centre
        if share_outside((x, y), size) > SPARE_SHARE:
            return f"in frame {point.frame} it is at {x:g},{y:g}, outside the {picture} picture"
    return None


def _other_video(saved: formats.SavedTrack, video: Video) -> str | None:
    """What shows that the track belongs to another video of the same size, if anything does."""
    last, origin = _last_frame(saved), saved.origin
    if last >= (video.length or 0) and last >= len(video.times):
        return f"it runs to frame {last}, and the video ends at {len(video.times) - 1}"
    if origin and origin.length and video.length and abs(origin.length - video.length) > SPARE_FRAMES:
        return f"its video had {origin.length} frames, not {video.length}"
    if origin and len(origin.thumbnail) == len(video.thumbnail):
        change = np.abs(np.subtract(list(origin.thumbnail), list(video.thumbnail))).mean()
        if change > MAX_LOOK_CHANGE:
            return "its video began with another picture"
    return None
