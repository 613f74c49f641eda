"""From one video, a folder that can be sent as it is: a page, two videos and the tables."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fmolib.api import tracking
from fmolib.api.loading import SPARE_FRAMES
from fmolib.api.report_folder import CUT, PAGE, RALLIES, SHOTS, TRACKED, check_folder, filling
from fmolib.api.summarising import court_map, shown_rallies
from fmolib.api.track import Track
from fmolib.display.captions import with_captions
from fmolib.display.overlay import with_trails
from fmolib.display.page import report_page
from fmolib.display.summary import CourtMap, ShownRally
from fmolib.errors import InputError, Interrupted
from fmolib.files import PathLike
from fmolib.measuring.measures import Corners, Court, Measures, check_request
from fmolib.measuring.sightings import main_shot
from fmolib.streaks import CameraPose, Pixels, Progress, Size
from fmolib.video import Source, Video, fit_size, write_video
from fmolib.video.cutting import cut_video
from fmolib.video.interruption import reread
from fmolib.video.planar import PlanarPicture
from fmolib.video.stills import LazyStills, still_frames
from fmolib.video.writing import COMPACT

MAX_PIXELS = 1280 * 720  # enough for a phone or a laptop, and small enough to send
CRF = 26
LEAST_STILLS = 3  # for their median to lose the players


@dataclass(frozen=True, repr=False)
class Report:
    """A report that was written.

    Attributes:
        folder: Holds `page`, and the videos and tables beside it.
        notes: The sentences on the page that say what is missing or in doubt, and why.
    """

    folder: Path
    track: Track
    measures: Measures
    notes: Sequence[str]

    @property
    def page(self) -> Path:
        return self.folder / PAGE

    def __repr__(self) -> str:
        counts = f"rallies: {len(self.measures.rallies)}, shots: {len(self.measures.shots)}"
        return ". ".join([counts, *(note.removesuffix(".") for note in self.notes)])


def report(
    source: Source | Track,
    out: PathLike,
    court: Court | None = None,
    corners: Corners = (),
    *,
    progress: Progress | None = None,
    **options: Any,
) -> Report:
    """Write index.html, tracked.mp4, rallies.mp4, rallies.csv and shots.csv into the folder `out`.

    Args:
        source: A video, or a `Track` that has its video.
        out: Made if need be. Of the files in it, only those of an earlier report are replaced.
        court, corners: As for `Track.measure`. Without a court there are no km/h, calls or map.
        progress: Called with the frames done and their total, while tracking and again while drawing.
        options: For `fmolib.track`, such as `at`, `region`, `fps`, `start` and `end`.

    Raises:
        Damaged, Interrupted: Nothing is written. Their `track` can be given to `report` in turn.
    """
    video = source.video if isinstance(source, Track) else Video(source)
    if isinstance(source, Track) and options:
        raise InputError(f"{', '.join(options)} can apply only while tracking, so not to a finished track")
    check_report(video, out, court, corners, options.get("model"))
    track = source if isinstance(source, Track) else tracking.track(source, progress=progress, **options)
    if not track.frames:
        raise InputError(f"{video.name}: its track has no frames, so there is nothing to report")
    try:
        measures = (_with_stills_of_play(track, progress) if court else track).measure(court, corners, progress)
        result = Report(Path(out), track, measures, _notes(track, measures, court))
        with filling(result.folder) as scratch:
            _write(result, scratch, progress)
    except KeyboardInterrupt:
        raise Interrupted(f"{out}: interrupted, so not written", track) from None
    return result


def check_report(video: Video, out: PathLike, court: Court | None, corners: Corners, *inputs: object) -> None:
    """Refuse what cannot be reported or written, before any long work."""
    if not video.has_pictures:
        raise InputError(f"{video.name}: has no video, and a report needs its pictures; load it with its video")
    check_request(video.size, court, corners, None)
    check_folder(Path(out), [*video.files, *inputs])


def _with_stills_of_play(track: Track, progress: Progress | None) -> Track:
    """Stills are spread over the whole video, so among much dead time too few may show the court."""
    track.find_camera(progress)
    main = main_shot(track.points, track.camera)
    shown = [frame for frame in track.frames if track.camera.get(frame, CameraPose()).shot == main]
    if len(set(shown).intersection(still_frames(track.frames))) >= LEAST_STILLS:
        return track
    # A saved track knows the camera's true pose only where it has the ball.
    in_play = sorted({point.frame for point in track.points}.intersection(shown))
    return replace(track, stills=LazyStills(track.video, [in_play[at] for at in still_frames(range(len(in_play)))]))


def _write(result: Report, folder: Path, progress: Progress | None) -> None:
    track, measures = result.track, result.measures
    size = sendable_size(track.size)
    rallies = shown_rallies(track, measures, size)
    court = court_map(measures.view) if measures.view else None
    times, poster = _write_tracked(folder / TRACKED, track, rallies, court, size, progress)
    if len(times) <= len(track.frames):  # a loaded track may trust a file that overstates its length
        rallies = shown_rallies(replace(track, frames=track.frames[: len(times) - 1]), measures, size)
    if rallies:
        cut_video(folder / TRACKED, folder / CUT, [rally.frames for rally in rallies])
    measures.save(shots=folder / SHOTS, rallies=folder / RALLIES)
    page = report_page(_title(track.video), rallies, court, times, poster, result.notes)
    (folder / PAGE).write_text(page, "utf-8", errors="replace")  # a file's name need not be valid text


def sendable_size(size: Size) -> Size:
    return fit_size(size, min(size[0] * size[1], MAX_PIXELS), multiple=2)


def _write_tracked(
    path: Path, track: Track, rallies: list[ShownRally], court: CourtMap | None, size: Size, progress: Progress | None
) -> tuple[list[float], Pixels]:
    """Returns when each frame starts in that file and when the last ends, and one picture to stand for it."""
    fps, poster_frame = track.video.played_fps, _poster_frame(rallies)
    played: list[float] = []
    posters: list[Pixels] = []

    def pictures() -> Iterator[tuple[float, PlanarPicture]]:
        trailed = with_trails(reread(track.video, track.frames, progress), track.points, size)
        for frame, (played_s, picture) in enumerate(with_captions(trailed, rallies, court, fps)):
            played.append(played_s)
            if frame in (0, poster_frame):
                posters.append(picture.rgb())
            yield played_s, picture

    write_video(path, pictures(), fps, CRF, track.video, COMPACT, {rally.frames.start for rally in rallies})
    return [time_s - played[0] for time_s in [*played, played[-1] + 1 / fps]], posters[-1]


def _poster_frame(rallies: list[ShownRally]) -> int:
    """Late in the fastest shot, when its trail and its call show."""
    shots = [shot for rally in rallies for shot in rally.shots]
    return max(shots, key=lambda shot: shot.km_per_h or 0).frames[-1] if shots else 0


def _title(video: Video) -> str:
    """The file's own name. The folders that it lies in are nobody else's business."""
    return Path(os.path.abspath(video.name)).name


def _notes(track: Track, measures: Measures, court: Court | None) -> list[str]:
    notes = _part_notes(track)
    if not track.points:
        return [*notes, "No ball was found, so there are no rallies; point at the ball with --at FRAME,X,Y."]
    if measures.rallies.empty:
        notes.append("A ball was followed, but no hit was seen, so there are no rallies.")
    if court is None:
        notes.append("No court was named, so there are no km/h, calls or landings.")
    return [*notes, *measures.notes]


def _part_notes(track: Track) -> list[str]:
    start_s, count = track.frames.start / track.video.played_fps, len(track.frames)
    if start_s:
        return [f"This report starts {start_s:.1f} s into the video. The tables keep the whole video's times."]
    # The stated length is quick to ask, but also counts frames that a phone has trimmed away.
    if count < (track.video.length or 0) and count < len(track.video.times) - SPARE_FRAMES:
        return [f"This report covers the first {count} of the video's {len(track.video.times)} frames."]
    return []
