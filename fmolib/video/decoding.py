"""Decode a video file, and notice where it is damaged."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import av
import av.filter
from av.container import InputContainer

from fmolib.errors import InputError
from fmolib.video.frames import check_size

STATED_DURATION = ("mov", "matroska", "avi")  # other containers' durations are guesses
SPARE_S = 0.5
MAX_HEADER_BYTES = 128  # between two packets of a Matroska file, the headers of a cluster and a block take fewer


class Entry(NamedTuple):
    """A keyframe at which decoding can start: how many packets and frames come before it, and its timestamp."""

    packet: int
    frame: int
    stamp: int


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    try:
        # An absolute path, or FFmpeg would take a name such as "12:30.mp4" for a protocol.
        container = av.open(str(path.absolute()))
    except av.FFmpegError as error:
        cause = f"cannot be read as video ({error.strerror})" if path.stat().st_size else "is empty"
        raise InputError(f"{path}: {cause}") from None
    with container:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.disposition & av.stream.Disposition.attached_pic:
            raise InputError(f"{path}: has no video track")
        if stream.codec_context is None or stream.codec_context.name == "ansi":  # FFmpeg would film a text file
            raise InputError(f"{path}: cannot be read as video (unknown codec)")
        check_size(path, stream.codec_context.width, stream.codec_context.height)
        yield container, stream


def decode(path: Path, entry: Entry | None = None) -> Iterator[av.VideoFrame]:
    """The frames in display order, deinterlaced. Damage is raised after the last frame whose number is sure."""
    with open_video(path) as (container, stream):
        frames = _checked(path, container, stream, entry)
        if first := next(frames, None):
            yield from _deinterlaced(first, frames) if first.interlaced_frame else chain([first], frames)


def _checked(
    path: Path, container: InputContainer, stream: av.VideoStream, entry: Entry | None
) -> Iterator[av.VideoFrame]:
    stream.codec_context.thread_type = "AUTO"
    count, to_skip = (entry.frame, entry.packet) if entry else (0, 0)
    reached_s, sound, patched = 0.0, False, None
    try:
        for packet in _packets(container, stream):
            if packet.dts is not None or packet.pts is not None:
                stamp = max(packet.pts or 0, packet.dts or 0) + (packet.duration or 0)
                reached_s = max(reached_s, float(stamp * packet.time_base))
            if packet.stream is not stream:
                continue
            if to_skip:
                to_skip -= 1
                continue
            try:
                frames = stream.decode(packet)
            except av.InvalidDataError:
                if count:
                    raise
                continue  # a file that was cut between keyframes starts with scraps
            for frame in frames:
                if entry and frame.pts is not None and frame.pts < entry.stamp:
                    continue  # it needs frames from before the keyframe
                if frame.is_corrupt and sound and patched is None:
                    patched = count  # the decoder hid it, so later frames keep their numbers
                sound |= not frame.is_corrupt
                count += 1
                yield frame
    except av.FFmpegError as error:
        raise InputError(f"{path}: is damaged at frame {count} ({error.strerror})") from None
    stated_s = (container.duration or 0) / av.time_base
    spare_s = SPARE_S + 2 / (stream.average_rate or 30)
    if container.format.name.startswith(STATED_DURATION) and reached_s < stated_s - spare_s:
        raise InputError(f"{path}: is cut short, at {reached_s:.1f} of {stated_s:.1f} s")
    if patched is not None:
        raise InputError(f"{path}: is damaged at frame {patched}")


def _packets(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    """FFmpeg passes over damage in a Matroska file without an error, so look for its signs.

    A pause skips time, and an index in mid-file skips bytes, but only damage skips both.
    """
    if not container.format.name.startswith("matroska"):
        yield from container.demux()
        return
    step_s = 1 / (stream.average_rate or stream.guessed_rate or 30)
    read_to, shown_s, skipped_bytes = None, None, False
    for packet in container.demux():
        if packet.pos is not None and packet.pts is not None:
            skipped_bytes |= read_to is not None and packet.pos - read_to > MAX_HEADER_BYTES
            # Laced packets share one position, and an alpha channel lies beside its packet.
            read_to = max(packet.pos, read_to or 0) + packet.size
            read_to += sum(extra.data_size for extra in packet.iter_sidedata() if "block" in extra.data_type)
            if packet.stream is stream:
                time_s = packet.pts * packet.time_base
                if skipped_bytes and shown_s is not None and time_s - shown_s > 1.5 * step_s:
                    raise av.InvalidDataError(0, "part of the file is unreadable")
                shown_s, skipped_bytes = max(time_s, shown_s or time_s), False
        yield packet


def _deinterlaced(first: av.VideoFrame, rest: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """One frame for each, at its first field's moment. Both fields together would show every ball twice."""
    graph = av.filter.Graph()
    source = graph.add_buffer(width=first.width, height=first.height, format=first.format, time_base=first.time_base)
    graph.link_nodes(
        source, graph.add("bwdif", "mode=send_frame:deint=interlaced"), graph.add("buffersink")
    ).configure()
    for frame in chain([first], rest, [None]):
        graph.vpush(frame)
        try:
            while True:
                yield graph.vpull()
        except (av.BlockingIOError, av.EOFError):
            pass
