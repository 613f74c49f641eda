"""Where the camera points in each frame, and where the cuts are. Both are estimated here, once, for every stage."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from fmolib.streaks import NO_MOTION, CameraPose, Floats, Pixels, resized_homography, translation
from fmolib.video.borders import CroppedFrame
from fmolib.video.frames import Frame, fit_size
from fmolib.video.motion import PIXELS, camera_motion, changed_share, corner_shift, is_quiet, is_same_scene

PLAIN_CHANGE = 4  # grey levels; a picture with no texture that changes by less is still the same shot
MAX_MATCH_SHIFT = 0.06  # in picture widths; past it, two pictures share too little to match well
MAX_SHOT_SHIFT = 1.5  # in picture widths; past it, a flat picture stretches too much, so another shot starts
CUT_SHARE, CUT_JUMP = 0.5, 2  # at a cut, this share of the pixels changes, and this many times more than lately
MAX_STILLS, STILL_PIXELS = 12, 1280 * 720


class _Keyframe(NamedTuple):
    """A small grey picture, with the camera's pose in that picture's pixels."""

    luma: Pixels
    pose: CameraPose


class CameraLog:
    """Pass frames through `watch`, which gives each its `camera` and `cut`.

    Attributes:
        poses: By frame, the camera's pose in the frames seen so far.
    """

    def __init__(self) -> None:
        self.poses: dict[int, CameraPose] = {}
        self._kept: list[Frame] = []
        self._spacing = 1

    def watch(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Frames that are cut from larger ones are logged as those. Each further call starts another shot."""
        first_shot, last, pose = max(self.poses, default=-1) + 1, None, CameraPose()
        for frame in with_camera(frames):
            if len(self.poses) % self._spacing == 0:
                self._kept.append(frame.whole if isinstance(frame, CroppedFrame) else frame)
            if len(self._kept) > MAX_STILLS:
                self._kept, self._spacing = self._kept[::2], 2 * self._spacing
            if frame.camera is not last:
                last, pose = frame.camera, CameraPose(frame.camera.shot or first_shot, _in_whole(frame))
            self.poses[frame.index] = pose
            yield frame

    def stills(self) -> dict[int, Pixels]:
        """By frame, a few RGB pictures spread evenly over the video, shrunk if they are larger than 720p."""
        return {frame.index: still_of(frame) for frame in self._kept}


def _in_whole(frame: Frame) -> Floats:
    """The camera's homography in the pixels of the frame that this one was cut from."""
    if not (frame.camera.moved and isinstance(frame, CroppedFrame)):
        return frame.camera.homography
    shift = translation(*frame.box[:2])
    return shift @ frame.camera.homography @ np.linalg.inv(shift)


def still_of(frame: Frame) -> Pixels:
    return frame.rgb(fit_size(frame.size, min(STILL_PIXELS, frame.size[0] * frame.size[1]), 1)).copy()


def with_camera(frames: Iterable[Frame]) -> Iterator[Frame]:
    """The same frames, each with its `camera`, and with `cut` set where an edit leads to it."""
    matcher, before, small_pose = None, None, None
    changes = deque([0.0], maxlen=3)
    for frame in frames:
        luma, cut = frame.half_luma(fit_size(frame.size, 4 * PIXELS)), False
        if matcher is None or before is None:
            matcher = _KeyframeMatcher(luma)
        else:
            change = changed_share(before, luma)
            jumped = change > max(CUT_SHARE, CUT_JUMP * max(changes))
            changes.append(change)
            cut = not matcher.advance(luma, frame.index) and jumped and not is_same_scene(before, luma)
        before, pose = luma, matcher.last.pose
        if pose is not small_pose:  # while the camera rests, frames share one pose
            homography = resized_homography(pose.homography, luma.shape[::-1], frame.size)
            small_pose, camera = pose, CameraPose(pose.shot, homography) if pose.moved else pose
        yield replace(frame, camera=camera, cut=cut)


class _KeyframeMatcher:
    """Matches each picture to one old keyframe for as long as it can, since errors from frame to frame would add up.

    Attributes:
        last: The latest picture that showed any change.
        anchor: The keyframe in use.
        opening, main: The first pictures of this shot, and of the longest shot so far.
    """

    def __init__(self, luma: Pixels) -> None:
        self.last = self.anchor = self.opening = self.main = _Keyframe(luma, CameraPose())
        self._length = self._longest = 1
        self._step = NO_MOTION

    def advance(self, luma: Pixels, frame: int) -> bool:
        """Take the next picture, and say whether it carries on the current shot."""
        before = self.last.pose
        rests = self._step is NO_MOTION and is_quiet(self.last.luma, luma)
        carries_on = rests or self._carry_on(luma)
        if not carries_on:
            self._start_shot(luma, frame)
        step = before.to(self.last.pose)
        self._step = step if carries_on and step is not None else NO_MOTION
        self._length += 1
        if self._length > self._longest:
            self.main, self._longest = self.opening, self._length
        return carries_on

    def _carry_on(self, luma: Pixels) -> bool:
        """Place the picture in the current shot, if it belongs there."""
        last, anchor = self.last, self.anchor
        expected = self._step @ last.pose.homography  # the camera keeps turning as it did
        if anchor is not self.opening and (found := _match(luma, self.opening, expected)):
            self.anchor, self.last = self.opening, found
        elif found := _match(luma, anchor, expected):
            self.last = found
        elif found := _match(luma, last, expected, near_only=False) or _match(luma, last) or _plain_match(luma, last):
            self.anchor, self.last = last, found
        return found is not None

    def _start_shot(self, luma: Pixels, frame: int) -> None:
        if found := _match(luma, self.main):  # a broadcast returns to its main camera
            self.anchor, self.opening, self.last, self._length = self.main, self.main, found, self._longest
        else:
            self.last = self.anchor = self.opening = _Keyframe(luma, CameraPose(frame))
            self._length = 0


def _match(luma: Pixels, known: _Keyframe, expected: Floats | None = None, near_only: bool = True) -> _Keyframe | None:
    """The picture with its pose, if it can be matched to a keyframe. `expected` is a guess at its homography."""
    size = luma.shape[1], luma.shape[0]
    guess = NO_MOTION if expected is None else expected @ np.linalg.inv(known.pose.homography)
    if near_only and corner_shift(guess, size) > MAX_MATCH_SHIFT:
        return None
    if (step := camera_motion(known.luma, luma, guess)) is None:
        return None
    if step is NO_MOTION:
        return _Keyframe(luma, known.pose)
    pose = CameraPose(known.pose.shot, step @ known.pose.homography)
    return _Keyframe(luma, pose) if corner_shift(pose.homography, size) < MAX_SHOT_SHIFT else None


def _plain_match(luma: Pixels, last: _Keyframe) -> _Keyframe | None:
    """A bare wall has no points to follow, but it is still the same shot."""
    return _Keyframe(luma, last.pose) if np.median(cv2.absdiff(luma, last.luma)) < PLAIN_CHANGE else None
