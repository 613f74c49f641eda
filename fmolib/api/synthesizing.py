"""Write a synthetic clip with its labels."""

from collections.abc import Iterator
from pathlib import Path

from fmolib import formats
from fmolib.files import PathLike, check_targets
from fmolib.streaks import Pixels, Progress, TrackPoint
from fmolib.synthesis.scenes import Rally
from fmolib.synthesis.tennis import TennisRally
from fmolib.video import write_video


def synthesize(out: PathLike, rally: Rally | TennisRally | None = None, progress: Progress | None = None) -> list[Path]:
    """Write a synthetic rally as CLIP.mp4, its true ends as CLIP_gt.csv and its masks as CLIP_gt.txt."""
    rally, clip = rally or Rally(), Path(out)
    check_targets(clip)
    ends, masks = (clip.with_name(f"{clip.stem}_gt{suffix}") for suffix in (".csv", ".txt"))
    check_targets(ends, masks)
    points: list[TrackPoint] = []

    def frames() -> Iterator[tuple[float, Pixels]]:
        for index, (frame, point) in enumerate(rally):
            points.extend([point] if point else [])
            yield index / rally.fps, frame
            if progress:
                progress(index + 1, rally.frames)

    write_video(clip, frames(), rally.fps, crf=16)
    formats.write_track(ends, "csv", points, rally.size, range(rally.frames))
    formats.write_track(masks, "fmo", points, rally.size, range(rally.frames))
    return [clip, ends, masks]
