"""Score a saved track against a label file."""

from pathlib import Path

from fmolib import formats, metrics
from fmolib.errors import InputError
from fmolib.files import PathLike
from fmolib.video import Source, Video


def evaluate(
    prediction: PathLike, labels: PathLike, source: Source | None = None, protocol: str | None = None
) -> tuple[str, metrics.Score]:
    """Score a saved track against a label file. Returns the protocol (by default, one that suits) and the score."""
    # An empty file is how `mot` says that nothing was found.
    empty = Path(prediction).is_file() and not Path(prediction).stat().st_size
    size = Video(source).size if source is not None else None if empty else formats.stated_size(prediction)
    truth = formats.read_labels(labels, size, masks=(protocol or "").startswith("mask"))
    size = size or truth.size
    masks = (protocol or metrics.natural_protocol(truth)).startswith("mask")
    found = formats.Labels(boxes={}) if empty else formats.read_labels(prediction, size, masks)
    protocol = protocol or metrics.natural_protocol(truth, found)
    try:
        return protocol, metrics.score(found, truth, protocol, size)
    except InputError as error:
        raise InputError(f"{prediction} against {labels}: {error}") from None
