"""The generator of section III-C: backgrounds, sprites, flights and a camera, joined by eq. 1."""
