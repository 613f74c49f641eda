"""Group pictures into the windows that StreakNet takes."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fmolib.ball.preparing import PreparedFrame

TRAINED_FPS = 30
MAX_STRIDE = 8


class Window(NamedTuple):
    """`new` are the slots whose results are wanted. The other pictures only fill the window."""

    pictures: list[PreparedFrame]
    new: range


def windows(pictures: Iterable[PreparedFrame], length: int) -> Iterator[Window]:
    """Windows that never span a cut, and that have each picture as new exactly once.

    Above 30 fps they are interleaved, so that the network sees the motion that it was trained on: at 60 fps, a block
    of 16 pictures gives one window of the even ones and one of the odd ones.
    """
    earlier: list[PreparedFrame] = []
    block: list[PreparedFrame] = []
    for picture in pictures:
        if picture.cut:
            yield from _interleaved(earlier, block, length)
            earlier, block = [], []
        block.append(picture)
        if len(block) >= length * _stride(earlier + block):
            yield from _interleaved(earlier, block, length)
            earlier, block = block, []
    yield from _interleaved(earlier, block, length)


def _stride(recent: list[PreparedFrame]) -> int:
    """How many of these pictures come in the time of one that the network was trained on."""
    if len(recent) < 2 or recent[-1].clock_s == recent[0].clock_s:
        return 1
    fps = (len(recent) - 1) / (recent[-1].clock_s - recent[0].clock_s)
    return min(max(round(fps / TRAINED_FPS), 1), MAX_STRIDE)


def _interleaved(earlier: list[PreparedFrame], block: list[PreparedFrame], length: int) -> Iterator[Window]:
    """A block that is too short is filled from the `earlier` pictures, and then by playing back and forth."""
    stride = _stride(earlier + block)
    for phase in range(min(stride, len(block))):
        new = block[phase::stride][:length]
        in_step = earlier[(len(earlier) + phase) % stride :: stride]
        known = (in_step + new)[-length:]
        back_and_forth = known + known[-2:0:-1]
        yield Window((back_and_forth * length)[:length], range(len(known) - len(new), len(known)))
    if rest := block[stride * length :]:  # the frame rate fell while the block filled
        yield from windows(rest, length)
