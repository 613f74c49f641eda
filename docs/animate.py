"""Draw the README's animation: the default tracker on a synthetic rally."""

from pathlib import Path

import numpy as np
from PIL import Image

import fmolib
from fmolib.display.overlay import with_trails

frames, _ = fmolib.Rally(seed=6, frames=52, radius_px=3).clip()
track, still = fmolib.track(frames), np.median(frames, axis=0).astype(np.uint8)
pictures = []
for _, picture in with_trails(track.video, track.points):
    moved = np.abs(picture.astype(int) - still).max(axis=2, keepdims=True) > 45  # noise would make the file large
    pictures.append(Image.fromarray(np.where(moved, picture, still)[60:320, 60:710]))
palette = pictures[20].quantize(96, Image.Quantize.FASTOCTREE)
first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
first.save(Path(__file__).with_name("rally.gif"), save_all=True, append_images=rest, duration=50, loop=0, optimize=True)
