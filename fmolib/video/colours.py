"""Bring any video into one colour space: BT.601's YUV, which the networks learn from, and ordinary RGB."""

from functools import cache

import cv2
import numpy as np

from fmolib.streaks import Floats, Pixels

# Transfer curves, primaries and matrices have the numbers of ITU-T H.273.
PQ, HLG = 16, 18
UNSPECIFIED, BT2020_PRIMARIES = 2, 9
BT601_WEIGHTS = 0.299, 0.114  # of red and of blue in the luma
LUMA_WEIGHTS = {1: (0.2126, 0.0722), 7: (0.212, 0.087), 9: (0.2627, 0.0593)}  # BT.709, SMPTE 240M and BT.2020
BT2020_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
GAMMA = 2.4
NEUTRAL = 128
WHITE = 2**16 - 1  # light is kept in 16 bits, which is several times quicker than in floats


def yuv_planes(rgb: Pixels) -> list[Pixels]:
    """(H, W, 3) RGB with even sides as the planes of YUV 4:2:0."""
    planes = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420)
    return [planes[: len(rgb)], *planes[len(rgb) :].reshape(2, -1, rgb.shape[1] // 2)]


def as_bt601(planes: list[Pixels], matrix: int) -> list[Pixels]:
    """4:2:0 planes in video range, from their own `matrix` to BT.601. Untagged video is taken to be BT.601 already."""
    if matrix not in LUMA_WEIGHTS:
        return planes
    y, u, v = planes
    # Grey is the same in every matrix, so the new U and V, and the change in Y, depend only on the old U and V.
    change, u, v = (cv2.addWeighted(u, a, v, b, NEUTRAL * (1 - a - b)) for a, b in _to_bt601(matrix)[:, 1:].tolist())
    change = cv2.resize(change, y.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return [cv2.addWeighted(y, 1, change, 1, -NEUTRAL), u, v]


@cache
def _to_bt601(matrix: int) -> Floats:
    return _from_rgb(*BT601_WEIGHTS) @ np.linalg.inv(_from_rgb(*LUMA_WEIGHTS[matrix]))


def _from_rgb(red: float, blue: float) -> Floats:
    """From RGB in 0..1 to the steps of Y, U and V in video range."""
    luma = np.array([red, 1 - red - blue, blue])
    return np.array([219 * luma, 112 * ([0, 0, 1] - luma) / (1 - blue), 112 * ([1, 0, 0] - luma) / (1 - red)])


def needs_mapping(transfer: int, primaries: int) -> bool:
    """Whether the RGB codes are HDR or of a wide gamut, and so would look pale as they are."""
    return transfer in (PQ, HLG) or primaries == BT2020_PRIMARIES


def as_ordinary_rgb(codes: Pixels, transfer: int, primaries: int) -> Pixels:
    """HDR or BT.2020 pixels as a player shows them on an ordinary screen."""
    light = cv2.LUT(codes, np.round(WHITE * _light(transfer)).astype(np.uint16))
    if primaries in (BT2020_PRIMARIES, UNSPECIFIED):
        light = cv2.transform(light, BT2020_TO_BT709)  # which clips what an ordinary screen cannot show
    return _ordinary_codes().take(light)


@cache
def _ordinary_codes() -> Pixels:
    return np.round(255 * np.linspace(0, 1, WHITE + 1) ** (1 / GAMMA)).astype(np.uint8)


@cache
def _light(transfer: int) -> Floats:
    """Each code's light on an ordinary screen, from 0 to 1. HDR highlights are compressed, as balls are often there."""
    code = np.linspace(0, 1, 256)
    if transfer == PQ:  # both curves are from ITU-R BT.2100, scaled so that paper white is 1
        power = code ** (1 / 78.84375)
        light = 10000 / 203 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.15930176)
    elif transfer == HLG:
        light = np.where(code < 0.5, code**2 / 3, (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12) / 0.265
        light **= 1.2  # what a display adds
    else:
        return code**GAMMA
    shown, knee = light ** (1 / GAMMA), 0.7
    compressed = np.where(shown < knee, shown, 1 - (1 - knee) ** 2 / np.maximum(shown + 1 - 2 * knee, 0.1))
    return compressed**GAMMA
