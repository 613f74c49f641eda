"""Score a saved track against a label file, or a folder of tracks against a folder of labels."""

import os
import re
from dataclasses import astuple, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from fmolib import formats, metrics
from fmolib.errors import InputError
from fmolib.files import PathLike
from fmolib.metrics import Score
from fmolib.streaks import Size
from fmolib.video import Source, Video
from fmolib.video.images import VIDEO_SUFFIXES

if TYPE_CHECKING:
    import pandas as pd

SUFFIXES = ".csv", ".tsv", ".xml", ".txt"  # of a clip's several files, the earliest here is used; for masks, the last
LABEL_TAG = re.compile(r"_(gt|ball|labels?)$", re.IGNORECASE)


class ClipScore(NamedTuple):
    """With no `track`, every ball in the labels is a miss."""

    protocol: str
    score: Score
    track: Path | None


@dataclass(frozen=True)
class FolderScore(Score):
    """The counts pooled over `clips`. `unused` has the files of either folder that belong to no clip."""

    clips: dict[str, ClipScore] = field(default_factory=dict)
    unused: list[Path] = field(default_factory=list)

    @property
    def mean_f1(self) -> float:
        """Each clip weighs the same. One with no ball and no report has no F1, and is left out."""
        return fmean([clip.score.f1 for clip in self.clips.values() if clip.score != Score()] or [0])

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each clip."""
        import pandas as pd

        columns = ["protocol", "precision", "recall", "f1", "hits", "false", "misses", "track"]
        rows = [(rule, s.precision, s.recall, s.f1, *astuple(s), track) for rule, s, track in self.clips.values()]
        return pd.DataFrame(rows, pd.Index(self.clips, name="clip"), columns)


def evaluate(
    prediction: PathLike, labels: PathLike, source: Source | None = None, protocol: str | None = None
) -> tuple[str, Score]:
    """Score a saved track against a label file. Returns the protocol (by default, one that suits) and the score.

    Given two folders, it pairs their files by name, and the score is a `FolderScore`. The videos then give the
    pictures' sizes if they lie beside the labels, or in the folder `source`.
    """
    for path in (prediction, labels):
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"evaluate takes paths, got a {type(path).__name__}; a Track has its own `score`")
        if not Path(path).exists():
            raise InputError(f"{path}: no such file or folder")
    if Path(prediction).is_dir() and Path(labels).is_dir():
        if not (source is None or (isinstance(source, str | Path) and Path(source).is_dir())):
            raise InputError("with folders of tracks and labels, the source must be the folder of their videos")
        return _evaluate_folders(Path(prediction), Path(labels), Path(source or labels), protocol)
    if Path(prediction).is_dir() or Path(labels).is_dir():
        raise InputError(f"{prediction} and {labels}: give two files or two folders")
    return _evaluate_clip(Path(prediction), Path(labels), None if source is None else Video(source).size, protocol)[:2]


def _evaluate_clip(track: Path | None, labels: Path, size: Size | None, protocol: str | None) -> ClipScore:
    empty = track and track.is_file() and not track.stat().st_size  # how `mot` says that nothing was found
    if track and not empty:
        size = size or formats.stated_size(track)
    truth = formats.read_labels(labels, size, masks=(protocol or "").startswith("mask"))
    size = size or truth.size
    if track is None:
        found, size = formats.Labels({}, {}, {}), size or (1, 1)  # nothing is missed by any distance
    elif empty:
        found = formats.Labels(boxes={})
    else:
        found = formats.read_labels(track, size, (protocol or metrics.natural_protocol(truth)).startswith("mask"))
    protocol = protocol or metrics.natural_protocol(truth, found)
    try:
        return ClipScore(protocol, metrics.score(found, truth, protocol, size), track)
    except InputError as error:
        raise InputError(f"{track or 'no track'} against {labels}: {error}") from None


def _evaluate_folders(tracks: Path, labels: Path, videos: Path, protocol: str | None) -> tuple[str, FolderScore]:
    masks = (protocol or "").startswith("mask")
    label_files, clips, unused = _label_files(labels, masks), {}, []
    track_files = [path for path in _tables_in(tracks, masks) if not any(map(path.samefile, label_files.values()))]
    sources = {path.stem: path for path in videos.iterdir() if path.suffix.lower() in VIDEO_SUFFIXES}
    sources |= {path.name: path for path in videos.iterdir() if path.is_dir() and any(path.glob("*.[jpJP][pnPN][gG]"))}
    for name, path in label_files.items():
        stems = name, f"{name}_track", f"{name}_ball", path.stem
        track = next((each for stem in stems for each in track_files if each.stem == stem), None)
        if track or name in sources or _holds_labels(path):
            clips[name] = _evaluate_clip(track, path, Video(sources[name]).size if name in sources else None, protocol)
        else:
            unused.append(path)
    used = {clip.track for clip in clips.values()}
    if not any(used):
        raise InputError(f"{tracks}: has no track named like a label file in {labels}, as NAME.csv or NAME_track.csv")
    unused += [path for path in track_files if path not in used and not LABEL_TAG.search(path.stem)]
    pooled = sum((clip.score for clip in clips.values()), Score())
    protocols = ", ".join(sorted({clip.protocol for clip in clips.values()}))
    return protocols, FolderScore(pooled.hits, pooled.false, pooled.misses, clips, unused)


def _tables_in(folder: Path, masks: bool) -> list[Path]:
    """The files that may hold a track or labels, in order of preference."""
    visible = sorted(path for path in folder.glob("[!.]*") if path.is_file())
    return [path for suffix in SUFFIXES[:: -1 if masks else 1] for path in visible if path.suffix.lower() == suffix]


def _label_files(folder: Path, masks: bool) -> dict[str, Path]:
    """By clip: NAME/Label.csv as TrackNet has it, or else NAME_gt.csv and the like, or else NAME.csv."""
    files = {path.parent.name: path for path in folder.glob("*/Label.csv")}
    for path in sorted(_tables_in(folder, masks), key=lambda path: not LABEL_TAG.search(path.stem)):
        if not path.stem.endswith(("_track", ".partial")):
            files.setdefault(LABEL_TAG.sub("", path.stem), path)
    return dict(sorted(files.items()))


def _holds_labels(path: Path) -> bool:
    """A folder of labels may also have notes."""
    try:
        formats.read_labels(path, masks=False)
    except InputError as error:
        return formats.UNKNOWN_FORMAT not in str(error)
    return True
