"""Join parts of a file from `write_video`, by copying its packets. Nothing is decoded or encoded again."""

from bisect import bisect_right
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av

from fmolib.files import PathLike, replacing
from fmolib.video.decoding import open_video
from fmolib.video.writing import MP4_OPTIONS, SOUND_HZ, TICK

SOUND_PACKET_S = Fraction(1024, SOUND_HZ)  # AAC's


class _Move(NamedTuple):
    """The packets from `start_s` until `stop_s` come `earlier_s` sooner in the cut."""

    start_s: Fraction
    stop_s: Fraction
    earlier_s: Fraction


def cut_video(source: Path, target: PathLike, parts: Sequence[range]) -> None:
    """Write these frames with their sound. The parts are in order and apart, and each starts on a keyframe."""
    edges = _frame_edges(source)
    spans = [(edges[part.start], edges[part.stop]) for part in parts]
    moves = {"video": _moves(spans, TICK), "audio": _moves(spans, SOUND_PACKET_S)}
    with (
        open_video(source) as (whole, _),
        replacing(target) as scratch,
        av.open(str(scratch), "w", "mp4", MP4_OPTIONS) as cut,
    ):
        copies = [cut.add_stream_from_template(stream) for stream in whole.streams]
        for packet in whole.demux():
            if packet.pts is None:  # marks the end of a stream
                continue
            assert packet.stream  # only a packet that was made by hand has none
            time_s, own_moves = packet.pts * packet.time_base, moves[packet.stream.type]
            move = own_moves[bisect_right(own_moves, time_s, key=lambda move: move.start_s) - 1]
            if move.start_s <= time_s < move.stop_s:
                packet.pts = packet.dts = round((time_s - move.earlier_s) / packet.time_base)
                packet.stream = copies[packet.stream.index]
                cut.mux(packet)


def _frame_edges(path: Path) -> list[Fraction]:
    """When each frame starts, and then when the last one ends, in seconds."""
    with open_video(path) as (container, stream):
        starts = [packet.pts * packet.time_base for packet in container.demux(stream) if packet.pts is not None]
        return [*starts, starts[-1] + 1 / (stream.average_rate or Fraction(30))]


def _moves(spans: list[tuple[Fraction, Fraction]], step_s: Fraction) -> list[_Move]:
    """Each span moves by whole steps. So sound packets fill the cut with no gap, and never drift from the picture."""
    moves, filled_s = [], Fraction(0)
    for start_s, stop_s in spans:
        earlier_s = round((start_s - filled_s) / step_s) * step_s
        length_s = stop_s - start_s
        moves.append(_Move(filled_s + earlier_s, filled_s + earlier_s + length_s, earlier_s))
        filled_s += length_s
    return moves
