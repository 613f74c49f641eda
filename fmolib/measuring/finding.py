"""Find a sport's court in a video's stills, or check given corners against the paint."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from fmolib.errors import InputError
from fmolib.measuring.court import View, oddness, rough_camera
from fmolib.measuring.guessing import BARE_COST, guesses
from fmolib.measuring.paint import Ridges, find_ridges
from fmolib.measuring.projection import BEND, Projection
from fmolib.measuring.sports import SPORTS, Sport, Usual
from fmolib.streaks import CameraPose, Floats, Pixels, Size, rescale, resized_homography

PIXELS = 1280 * 720  # every length here is in a picture of this area
BENDS = 0.0, -0.3, -0.8, -1.4  # the lenses that are tried in turn, as `guesses` takes them
GUESSES = 16  # cameras that are fitted for each lens
SPACING_PX = 4  # between the points at which lines are compared with the paint
REACHES_PX = 10, 10, 7, 7, 5, 4, 3, 3, 3  # how far each round of fitting looks for paint
ON_PAINT_PX = 2.5
FOUND_SHARE, SURE_SHARE = 0.6, 0.8  # of the lines in view, that lies on paint
FEW_LINES, FEW_LINES_SHARE = 5, 0.77  # a table has so few that more of them must show
LEAST_SCORE_PX = 650.0  # planks and tiles make small courts by chance
MAX_CORNER_SD_PX, SAME_COURT_PX = 12.0, 25.0
LINE_SD_PX = 3.0  # of one point; neighbours err alike, so this is more than it seems
BEND_SD = 0.015  # once lines have shown it
SAME_LENGTH = 0.01  # as a share; pickleball is played on badminton courts, which are as long
MAX_LENS_ODDNESS = 4.5  # in standard deviations


@dataclass(frozen=True)
class Backdrop:
    """The scene without what moves in it, as one camera shot's first picture shows it. `size` is the video's."""

    picture: Pixels
    size: Size

    @cached_property
    def ridges(self) -> Ridges:
        return find_ridges(self.picture)


@dataclass(frozen=True)
class Alignment:
    """A camera whose view of the lines was fitted to the paint.

    Attributes:
        share: Of all the lines in view, the share that lies on paint.
        shares: Of each line, the share in view that lies on paint. 0 if little of it is in view.
        score: In pixels: the paint that is explained, less the cost of lines with none.
        corner_sd_px: How unsure the least sure corner in view is.
    """

    camera: Projection
    share: float
    shares: Floats
    score: float
    corner_sd_px: float


def backdrop_of(
    stills: Mapping[int, Pixels], poses: Mapping[int, CameraPose], shot: int, size: Size
) -> Backdrop | None:
    """The median of that shot's stills, so that players hide no line."""
    scale = (PIXELS / (size[0] * size[1])) ** 0.5
    working = round(size[0] * scale), round(size[1] * scale)
    layers, covered = [], []
    for frame in stills:
        if (pose := poses.get(frame, CameraPose())).shot == shot:
            picture = np.dstack([cv2.resize(stills[frame], working), np.full(working[::-1], 255, np.uint8)])
            if pose.moved:
                homography = resized_homography(pose.homography, size, working)
                picture = cv2.warpPerspective(
                    picture, homography, working, flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
                )
            covered.append(picture[..., 3:] == 255)
            layers.append(picture[..., :3] | ~covered[-1] * np.uint8(255))  # what a still does not cover sorts last
    if not layers:
        return None
    middle = np.maximum(np.sum(covered, axis=0) - 1, 0) // 2
    return Backdrop(np.take_along_axis(_sorted_by_pixel(layers), middle[None], axis=0)[0], size)


def _sorted_by_pixel(pictures: list[Pixels]) -> Pixels:
    """As np.sort(pictures, axis=0), but by odd-even sorting, which is many times faster on so short an axis."""
    layers = list(pictures)
    for turn in range(len(layers)):
        for at in range(turn % 2, len(layers) - 1, 2):
            layers[at : at + 2] = np.minimum(layers[at], layers[at + 1]), np.maximum(layers[at], layers[at + 1])
    return np.array(layers)


def find_view(sport: Sport, backdrop: Backdrop) -> View | None:
    """None unless the lines lie on paint, pin the court down, and are no other sport's."""
    ridges, found = backdrop.ridges, []
    for bend in BENDS:
        fitted = [align(camera, sport, ridges) for camera in guesses(sport, ridges, bend, GUESSES)]
        found += [alignment for alignment in fitted if _is_court(alignment, sport)]
        if found and max(found, key=lambda alignment: alignment.score).share > SURE_SHARE:
            break
    if not found:
        return None
    best = max(found, key=lambda alignment: alignment.score)
    if _is_another_sports(best, sport, ridges):
        return None
    camera = best.camera
    corners = rescale(camera.project(sport.corners), ridges.size, backdrop.size)
    try:
        view = View(sport, np.roll(corners, 2 * (camera.position[1] > 0), axis=0), backdrop.size, _bend_of(camera))
    except InputError:  # a corner lies behind the camera
        return None
    return view if view.fits else None


def checked_views(views: list[View], backdrop: Backdrop) -> list[View]:
    """Given corners stay as they are, but the lines between them show the lens's bend, and which view is right."""
    sport, ridges = views[0].court, backdrop.ridges
    for view in views:
        for bend in (view.camera.values[BEND], -0.12, -0.25):
            start = View(sport, view.corners, view.size, Usual(bend, BEND_SD)).camera
            alignment = align(replace(start, size=ridges.size), sport, ridges)
            corners = rescale(alignment.camera.project(sport.corners), ridges.size, view.size)
            if alignment.share > SURE_SHARE and _is_court(alignment, sport) and _is_same(view, corners):
                return [View(sport, view.corners, view.size, _bend_of(alignment.camera))]
    if not (found := find_view(sport, backdrop)):
        return views
    if not (same := [view for view in views if _is_same(view, found.corners)]):
        listed = ",".join(f"{value:.0f}" for value in found.corners.ravel())
        raise InputError(f"corners: they miss the lines of the {sport.name} court, whose corners are at {listed}")
    return [View(sport, view.corners, view.size, _bend_of(found.camera)) for view in same]


def align(camera: Projection, sport: Sport, ridges: Ridges) -> Alignment:
    """Iterative closest points: move the camera so that its lines fall on the nearest paint that runs their way."""
    nudges = 1e-6 * np.eye(len(camera.values))
    for reach_px in REACHES_PX:
        floor, _, pixels, angles = _line_points(camera, sport)
        near, which = ridges.nearest(pixels, angles, reach_px)
        floor, pixels, angles = floor[near], pixels[near], angles[near]
        normals = np.column_stack([np.cos(angles), np.sin(angles)])
        misses = ((pixels - ridges.points[which[near]]) * normals).sum(axis=1)
        weights = 1 / np.sqrt(1 + (3 * misses / reach_px) ** 2) / LINE_SD_PX
        nudged = [replace(camera, values=camera.values + nudge) for nudge in nudges]
        slopes = np.array([((other.project(floor) - pixels) * normals).sum(axis=1) * weights for other in nudged])
        odd_slopes = np.array([oddness(other.values) - oddness(camera.values) for other in nudged])
        jacobian = np.hstack([slopes, odd_slopes]).T / 1e-6
        covariance = np.linalg.inv(jacobian.T @ jacobian + np.eye(len(nudges)) / sport.length_m**2)
        step = covariance @ jacobian.T @ np.r_[misses * weights, oddness(camera.values)]
        before, camera = camera, replace(camera, values=camera.values - step)

    corners = before.project(sport.corners)
    corner_slopes = np.stack([other.project(sport.corners) - corners for other in nudged], axis=-1) / 1e-6
    corner_sds = np.sqrt(np.abs(corner_slopes @ covariance * corner_slopes).sum(axis=(1, 2)))
    _, line, pixels, angles = _line_points(camera, sport)
    near, which = ridges.nearest(pixels, angles, ON_PAINT_PX)
    in_view, on_paint = (np.bincount(line, counted, len(sport.lines)) for counted in (None, near))
    explained = len(np.unique(ridges.points[which[near]] // SPACING_PX, axis=0))
    score = SPACING_PX * (min(explained, near.sum()) - BARE_COST * (~near).sum())
    shares = np.where(in_view > 5, on_paint / np.maximum(in_view, 1), 0)
    least_sure = corner_sds[_in_picture(corners, ridges.size)].max(initial=0)
    return Alignment(camera, near.sum() / max(len(near), 1), shares, score, least_sure)


def _line_points(camera: Projection, sport: Sport) -> tuple[Floats, NDArray[np.integer], Floats, Floats]:
    """Evenly spaced points of the lines in view: on the floor, their line's number, in pixels, and their normals."""
    ends = np.pad(np.array(sport.lines), ((0, 0), (0, 0), (0, 1)))
    floor = np.linspace(ends[:, 0], ends[:, 1], 48, axis=1)
    pixels = camera.project(floor)
    in_view = _in_picture(pixels, camera.size) & (camera.depths(floor) > 0)
    lengths = np.linalg.norm(np.diff(pixels, axis=1), axis=2) * (in_view[:, 1:] & in_view[:, :-1])
    total = np.r_[0, lengths.cumsum()]
    marks = np.arange(SPACING_PX / 2, total[-1], SPACING_PX)
    piece = np.searchsorted(total, marks) - 1
    line, at = np.divmod(piece, lengths.shape[1])
    share = ((marks - total[piece]) / lengths.ravel()[piece])[:, None]
    points = floor[line, at] + share * (floor[line, at + 1] - floor[line, at])
    dx, dy = (pixels[line, at + 1] - pixels[line, at]).T
    return points, line, camera.project(points), np.arctan2(-dx, dy)


def _is_court(alignment: Alignment, sport: Sport) -> bool:
    enough_lines = (alignment.shares > 0.5).sum() >= max(4, 0.6 * len(sport.lines))
    usual = np.abs(oddness(alignment.camera.values)).max() < MAX_LENS_ODDNESS and alignment.camera.position[2] > 0
    least_share = FOUND_SHARE if len(sport.lines) > FEW_LINES else FEW_LINES_SHARE
    stands_out = alignment.share > least_share and alignment.score > LEAST_SCORE_PX
    return stands_out and enough_lines and usual and alignment.corner_sd_px < MAX_CORNER_SD_PX


def _is_another_sports(found: Alignment, sport: Sport, ridges: Ridges) -> bool:
    """Whether a court of another length explains more paint in the same place. Most courts have much the same lines."""
    outlines = [found.camera.project(rectangle) for rectangle in _outlines(sport)]
    for other in SPORTS:
        if abs(other.length_m / sport.length_m - 1) < SAME_LENGTH:
            continue
        for floor, pixels in product(_outlines(other), outlines):
            camera = rough_camera(floor, pixels, ridges.size, found.camera.values[BEND])
            rival = align(camera, other, ridges)
            if _is_court(rival, other) and rival.score > found.score:
                return True
    return False


def _outlines(sport: Sport) -> list[Floats]:
    """(4, 3) corners of the court's whole length, between each pair of sidelines."""
    half_widths = sorted({abs(x0) for (x0, _), (x1, _) in sport.lines if x0 == x1 != 0})
    return [np.sign(sport.corners) * (x, sport.length_m / 2, 0) for x in half_widths]


def _is_same(view: View, corners: Floats) -> bool:
    distances = np.linalg.norm(view.corners[:, None] - corners, axis=2).min(axis=1)
    return distances.max() < SAME_COURT_PX * (view.size[0] * view.size[1] / PIXELS) ** 0.5


def _bend_of(camera: Projection) -> Usual:
    return Usual(camera.values[BEND], BEND_SD)


def _in_picture(pixels: Floats, size: Size) -> NDArray[np.bool_]:
    return np.asarray(((pixels >= 0) & (pixels < size)).all(axis=-1))
