"""Start in the middle of a video without decoding what comes before, yet keep the whole file's frame numbers."""

from contextlib import suppress
from pathlib import Path

import av

from fmolib.errors import InputError
from fmolib.video.decoding import Entry, decode, open_video

# In these, unless it is interlaced, each packet holds one frame and says when it is shown.
CONTAINERS, CODECS = ("mov", "matroska"), ("h264", "hevc")
LEAD_S = 1.0  # some keyframes only start a gradual refresh


def find_entry(path: Path, origin_s: float, start_s: float) -> Entry | None:
    """The last keyframe well before `start_s` after the first frame. None unless the packets tell its number."""
    stamps: list[int] = []
    keys: list[tuple[int, int]] = []
    with open_video(path) as (container, stream), suppress(av.FFmpegError):  # decoding will report the damage
        if not container.format.name.startswith(CONTAINERS) or stream.codec_context.name not in CODECS:
            return None
        for number, packet in enumerate(container.demux(stream)):
            if packet.pts is None:
                break
            time_s = float(packet.pts * packet.time_base) - origin_s
            if time_s > start_s + LEAD_S:  # packets come a little out of order
                break
            if time_s > -1e-6 and not packet.is_discard:
                stamps.append(packet.pts)
                if packet.is_keyframe and time_s <= start_s - LEAD_S:
                    keys.append((number, packet.pts))
    if len(keys) < 2 or len(set(stamps)) < len(stamps) or keys != sorted(keys, key=lambda key: key[1]):
        return None
    number, stamp = keys[-1]
    entry = Entry(number, sum(earlier < stamp for earlier in stamps), stamp)
    with suppress(InputError):
        if (first := next(decode(path, entry), None)) and first.pts == stamp:  # a decoder may withhold frames
            return entry
    return None


def packet_times(path: Path, origin_s: float) -> list[float] | None:
    """When each frame is played, from the first, without decoding any. None unless the packets tell."""
    times = []
    with open_video(path) as (container, stream), suppress(av.FFmpegError):
        if not container.format.name.startswith(CONTAINERS):
            return None
        for packet in container.demux(stream):
            if packet.pts is not None and not packet.is_discard:
                times.append(float(packet.pts * packet.time_base) - origin_s)
    return sorted(time_s for time_s in times if time_s > -1e-6) if len(set(times)) == len(times) else None
