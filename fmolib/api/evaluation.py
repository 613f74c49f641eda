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
    size = None if source is None else Video(source).size
    truth = formats.read_labels(labels, size)
    size = size or truth.size
    if Path(prediction).is_file() and not Path(prediction).stat().st_size:
        found = formats.Labels(boxes={})  # how `mot` says that nothing was found
    else:
        masks = (protocol or metrics.natural_protocol(truth)).startswith("mask")
        found = formats.read_labels(prediction, size, masks)
    protocol = protocol or metrics.natural_protocol(truth, found)
    try:
        return protocol, metrics.score(found, truth, protocol, size)
    except InputError as error:
        raise InputError(f"{prediction} against {labels}: {error}") from None
