"""A report's page: one HTML file that needs only the videos beside it."""

import base64
from collections.abc import Sequence
from statistics import median

from jinja2 import Environment, PackageLoader, StrictUndefined

from fmolib.display.overlay import CALL_COLOURS
from fmolib.display.pictures import as_jpeg
from fmolib.display.summary import CourtMap, ShownRally
from fmolib.streaks import Pixels

POSTER_QUALITY = 70  # JPEG's, from 0 to 100


def report_page(
    name: str,
    rallies: Sequence[ShownRally],
    court: CourtMap | None,
    times: Sequence[float],
    poster: Pixels,
    notes: Sequence[str],
) -> str:
    """`times` says when each frame of the video starts, and then when the last ends. `poster` shows until it plays."""
    pages = Environment(
        loader=PackageLoader("fmolib.display"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["clock"] = clock
    shots = [shot for rally in rallies for shot in rally.shots]
    speeds = [shot.km_per_h for shot in shots if shot.km_per_h]
    return pages.get_template("report.html").render(
        name=name,
        notes=notes,
        rallies=rallies,
        shots=shots,
        court=court,
        times=times,
        play_s=sum(times[rally.frames.stop] - times[rally.frames.start] for rally in rallies),
        top_km_per_h=max(speeds, default=None),
        median_km_per_h=median(speeds) if speeds else None,
        call_colours=CALL_COLOURS,
        poster=base64.b64encode(as_jpeg(poster, POSTER_QUALITY)).decode(),
        width=poster.shape[1],
        height=poster.shape[0],
    )


def clock(seconds: float) -> str:
    """As a player shows it: 1:05, or 1:02:05."""
    minutes, second = divmod(int(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"
