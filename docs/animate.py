"""Draw the README's animation: the default tracker on a synthetic rally."""

from pathlib import Path

from PIL import Image

import fmolib
from fmolib.display.overlay import with_trails

track = fmolib.track(fmolib.Rally(seed=6, frames=52, radius_px=3).clip()[0])
pictures = [Image.fromarray(picture).resize((480, 270)) for _, picture in with_trails(track.video, track.points)]
palette = pictures[20].quantize(48, Image.Quantize.FASTOCTREE)
first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
first.save(Path(__file__).with_name("rally.gif"), save_all=True, append_images=rest, duration=50, loop=0, optimize=True)
