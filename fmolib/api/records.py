"""The hidden record beside each track of a batch, which says what the track was made from."""

import hashlib
import json
import zlib
from pathlib import Path
from typing import Any

from fmolib.files import replacing

Record = dict[str, Any]


def new_record(source: Path, format: str, options: dict[str, Any]) -> Record:
    """What a track depends on."""
    model = Path(options.get("model") or "")
    return {
        "source": str(source),
        "stamp": [source.stat().st_size, source.stat().st_mtime_ns] if source.exists() else None,
        "format": format,
        "options": {name: str(value) for name, value in options.items() if value and name != "device"},
        "weights": hashlib.sha256(model.read_bytes()).hexdigest() if model.is_file() else None,
    }


def write_record(out: Path, record: Record) -> None:
    with replacing(_record_path(out)) as scratch:
        scratch.write_text(json.dumps(record))


def read_record(out: Path) -> Record:
    """Empty if there is none, or it is damaged. Then `out` counts as a file of the user's."""
    try:
        record = json.loads(_record_path(out).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    kinds: dict[str, Any] = {"source": str, "format": str, "options": dict, "lines": str | None}
    sound = isinstance(record, dict) and all(isinstance(record.get(key), kind) for key, kind in kinds.items())
    return record if sound else {}


def line_checks(out: Path) -> str:
    """A short checksum of each whole line. They tell a file that was cut short from one that a user corrected."""
    with out.open("rb") as file:
        return "".join(f"{zlib.crc32(line) % 2**16:04x}" for line in file if line.endswith(b"\n"))


def is_finished(out: Path, wanted: Record) -> bool:
    """Whether `out` holds the wanted track, perhaps with the user's corrections."""
    found = read_record(out)
    return _same_video(found, wanted) and _settings(found) == _settings(wanted) and not _is_cut_short(out, found)


def may_replace(out: Path, wanted: Record) -> bool:
    """Whether `out` holds an earlier track of the same video, which nobody has corrected."""
    found = read_record(out)
    return _same_video(found, wanted) and (found.get("lines") is None or found["lines"].startswith(line_checks(out)))


def _same_video(found: Record, wanted: Record) -> bool:
    """A video whose folder was renamed has left its old place, and kept its size and time of change."""
    if not found:
        return False
    moved = wanted["stamp"] and found.get("stamp") == wanted["stamp"] and not Path(found["source"]).exists()
    return found["source"] == wanted["source"] or bool(moved)


def _settings(record: Record) -> list[object]:
    """A weights file counts by what it holds, wherever it lies."""
    options = record["options"] | ({"model": record["weights"]} if record.get("weights") else {})
    return [record.get("stamp"), record.get("format"), options]


def _is_cut_short(out: Path, record: Record) -> bool:
    if record.get("lines") is None:  # all that shows it in the first release's records is a broken last line
        text = out.read_bytes()
        return not text.endswith(b"\n") and bool(text or record["format"] != "mot")
    checks = line_checks(out)
    return checks != record["lines"] and record["lines"].startswith(checks)


def _record_path(out: Path) -> Path:
    return out.with_name(f".{out.name}.json")
