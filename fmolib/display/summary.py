"""What a report shows, as plain data. Frames count from the first of the report's video."""

from dataclasses import dataclass

from fmolib.streaks import Floats, Point

MAP_MARGIN = 0.1  # the room round a map's lines, as a share of the court's length


@dataclass(frozen=True)
class ShownLanding:
    """A called bounce. `pixel` is in the report's video, and `place` is in the map's metres."""

    frame: int
    pixel: Point
    place: Point
    call: str


@dataclass(frozen=True)
class ShownShot:
    """A shot, from its hit to the next. What was not measured is None, or empty."""

    number: int
    frames: range
    serve: bool
    court_end: str
    km_per_h: float | None
    km_per_h_error: float | None
    call: str
    landing: ShownLanding | None


@dataclass(frozen=True)
class ShownRally:
    """`frames` reach a little before its first hit and after its last event."""

    number: int
    frames: range
    shots: list[ShownShot]


@dataclass(frozen=True)
class CourtMap:
    """A court from above, the same way up as in the video: metres to the right of its middle, and below it.

    Attributes:
        lines: (N, 2, 2), the ends of each painted line.
        net: (2, 2), its ends. None for a bare rectangle.
    """

    lines: Floats
    net: Floats | None

    @property
    def reach(self) -> Floats:
        """Half of the map's width and height."""
        half_sides = self.lines.max(axis=(0, 1))
        return half_sides + 2 * MAP_MARGIN * half_sides.max()

    def inside(self, place: Point) -> Floats:
        """A landing that is farther out than the map shows is drawn at its edge."""
        limit = self.reach - MAP_MARGIN * self.lines.max() / 2
        return limit.clip(max=place).clip(min=-limit)
