"""Draw a rally on its video: each shot's km/h, the calls, and a small court."""

from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np

from fmolib.display.overlay import CALL_COLOURS, Colour, draw_ellipse, draw_path
from fmolib.display.summary import CourtMap, ShownLanding, ShownRally, ShownShot
from fmolib.streaks import Pixels, overlap
from fmolib.video.planar import SHRINKS, PlanarPicture

# Lengths are in hundredths of the picture's shorter side.
MARGIN, PADDING = 2.5, 1.6
SMALL_TEXT, LARGE_TEXT = 2.6, 4.6  # the heights of capitals
MAP_LENGTH, DOT_RADIUS, MARK_RADIUS = 34.0, 0.8, 2.2
PANEL: Colour = (16, 22, 30)
WHITE: Colour = (255, 255, 255)
GREY: Colour = (190, 200, 212)
PANEL_OPACITY = 0.88
MARK_S = 0.5  # how long a landing stays ringed on the floor
CALL_S = 1.0  # how long its call is shown; the next hit often comes much sooner
FONT = cv2.FONT_HERSHEY_DUPLEX

TextRow = tuple[str, float, Colour]  # with its height


def with_captions(
    pictures: Iterable[tuple[float, PlanarPicture]], rallies: Sequence[ShownRally], court: CourtMap | None, fps: float
) -> Iterator[tuple[float, PlanarPicture]]:
    """Draw on each picture, in place. Between rallies nothing is drawn."""
    rally_at = {frame: rally for rally in rallies for frame in rally.frames}
    shown_rows, shown_landings = None, None
    for frame, (played_s, picture) in enumerate(pictures):
        if rally := rally_at.get(frame):
            unit = min(picture.shape[:2]) / 100
            margin = 2 * round(MARGIN * unit / 2)  # even, so that it is whole in every plane
            landings = [shot.landing for shot in rally.shots if shot.landing and shot.landing.frame <= frame]
            if landings and frame - landings[-1].frame < MARK_S * fps:
                _mark(picture, landings[-1], unit)
            if (rows := caption_rows(rally, frame, fps)) != shown_rows:
                shown_rows, caption = rows, _text_panel(rows, unit)
            _blend(picture, caption, margin, margin)
            if court:
                if landings != shown_landings:
                    shown_landings, small_court = landings, _map_panel(court, landings, unit)
                _blend(picture, small_court, picture.shape[1] - small_court.shape[1] - margin, margin)
        yield played_s, picture


def caption_rows(rally: ShownRally, frame: int, fps: float) -> list[TextRow]:
    struck = [shot for shot in rally.shots if shot.frames.start <= frame]
    if not struck:
        return [(f"Rally {rally.number}", SMALL_TEXT, GREY)]
    shot = struck[-1]
    rows = [(f"Rally {rally.number}, {'serve' if shot.serve else f'shot {shot.number}'}", SMALL_TEXT, GREY)]
    if shot.km_per_h:
        rows.append((f"{shot.km_per_h:.0f} km/h", LARGE_TEXT, WHITE))
    called = [each for each in struck if each.call and _call_frame(each) <= frame]
    if called and (called[-1] is shot or frame - _call_frame(called[-1]) < CALL_S * fps):
        whose = "" if called[-1] is shot else f"Shot {called[-1].number}: "
        rows.append((whose + called[-1].call.upper(), SMALL_TEXT, CALL_COLOURS[called[-1].call]))
    return rows


def _call_frame(shot: ShownShot) -> int:
    """A ball in the net, or past the table, has no landing, so it is called as its shot ends."""
    return shot.landing.frame if shot.landing else shot.frames[-1]


def _mark(picture: PlanarPicture, landing: ShownLanding, unit: float) -> None:
    flattened = np.diag([1, 0.25]) * (MARK_RADIUS * unit) ** 2  # a ring that lies on the floor
    draw_ellipse(picture, landing.pixel, flattened, CALL_COLOURS[landing.call], _stroke(0.4 * unit))


def _text_panel(rows: list[TextRow], unit: float) -> PlanarPicture:
    padding = round(PADDING * unit)
    strips = [_text_strip(text, height * unit, colour, padding) for text, height, colour in rows]
    panel = np.full((sum(map(len, strips)) + padding // 2, max(strip.shape[1] for strip in strips), 3), PANEL, np.uint8)
    top = padding // 2
    for strip in strips:
        panel[top : top + len(strip), : strip.shape[1]] = strip
        top += len(strip)
    return PlanarPicture.of_rgb(panel)


def _text_strip(text: str, height_px: float, colour: Colour, padding: int) -> Pixels:
    stroke = _stroke(height_px / 14)
    scale = height_px / cv2.getTextSize("H", FONT, 1, 1)[0][1]
    (width, height), _ = cv2.getTextSize(text, FONT, scale, stroke)
    strip = np.full((height + padding + 1, width + 2 * padding, 3), PANEL, np.uint8)
    cv2.putText(strip, text, (padding, height + padding // 4), FONT, scale, colour, stroke, cv2.LINE_AA)
    return strip


def _map_panel(court: CourtMap, landings: list[ShownLanding], unit: float) -> PlanarPicture:
    px_per_m = MAP_LENGTH * unit / (2 * court.reach.max())
    width, height = np.ceil(2 * court.reach * px_per_m).astype(int)
    panel = np.full((height, width, 3), PANEL, np.uint8)
    for line in court.lines:
        draw_path(panel, (line + court.reach) * px_per_m, GREY, _stroke(0.14 * unit))
    if court.net is not None:
        draw_path(panel, (court.net + court.reach) * px_per_m, WHITE, _stroke(0.3 * unit))
    for landing in landings:
        centre = np.round((court.inside(landing.place) + court.reach) * px_per_m).astype(int).tolist()
        radius = DOT_RADIUS * unit * (1.5 if landing is landings[-1] else 1)
        cv2.circle(panel, centre, round(radius), CALL_COLOURS[landing.call], cv2.FILLED, cv2.LINE_AA)
    return PlanarPicture.of_rgb(panel)


def _blend(picture: PlanarPicture, panel: PlanarPicture, left: int, top: int) -> None:
    for under, over, shrink in zip(picture.planes, panel.planes, SHRINKS):
        there, here = overlap(left // shrink, top // shrink, over.shape, under.shape)
        under[there] = cv2.addWeighted(over[here], PANEL_OPACITY, under[there], 1 - PANEL_OPACITY, 0)


def _stroke(width_px: float) -> int:
    return max(round(width_px), 1)
