"""Recognition: does a box show the target, or something that stood beside it in an earlier frame?

A detector that learns from its own boxes is soon sure of whatever it has drifted to. Keyframes are never retrained,
and they hold the background too, so they can tell.
"""

from typing import NamedTuple

import numpy as np

from fmolib.following.colours import Colours, likeness, picture_colours
from fmolib.following.detector import Template, cell_offsets, correlate
from fmolib.following.poses import Pose, Scene
from fmolib.streaks import Floats

KEYFRAME_CELLS = 5000  # how much of the picture a keyframe holds: about 8 by 8 boxes
ON_TARGET, ELSEWHERE = 0.35, 0.6  # a window's distance from the target, in sides of the box
CHANCE_MATCH = 0.2  # the correlation that the best of many unrelated windows reaches
# Log odds for each unit of a cue.
SHAPE_GAIN, COLOUR_GAIN, OWN_COLOUR_GAIN = 15.0, 5.0, 8.0
EVEN_OWN_SHARE = 0.3  # a box that shows this share of the target's own colours is as likely right as wrong
FEW_OWN_COLOURS = 0.05  # a share of the box; own colours say little of a target that has fewer
TINY = 1e-6


class Look(NamedTuple):
    """What a box holds: (rows, columns, C) HOG features, its colours, and the histogram of the whole picture."""

    features: Floats
    colours: Colours
    picture: Floats


class Recognition(NamedTuple):
    """Log odds that a box shows the target: by its shape and by its colours; and by each keyframe alone."""

    shape: float
    colour: float
    first: float
    recent: float

    @property
    def log_odds(self) -> float:
        return self.shape + self.colour


class _KeyframeTemplate(Template):
    cells, extent, colour = 80, 1.05, False


class Keyframe:
    """A frame in which the target's pose is trusted."""

    def __init__(self, scene: Scene, pose: Pose, template: Template) -> None:
        self._colours, self._picture = Colours.of(scene, pose), picture_colours(scene)
        middle, features = template.whole_frame(scene, pose, KEYFRAME_CELLS)
        self._mean = features.mean(axis=(0, 1, 2))
        self._features = features - self._mean
        # A box's edge is mostly background, so its cells count less.
        down, across = (np.hanning(cells + 2)[1:-1] for cells in (template.rows, template.columns))
        self._fade = np.outer(down, across).astype(np.float32)[..., None]
        energies = (self._features**2).sum(axis=-1, keepdims=True)
        self._lengths = np.sqrt(correlate(energies, self._fade)[0]) + TINY  # of each window

        offsets = cell_offsets(self._lengths.shape) - (pose.centre - middle.centre) / template.cell_step(pose)
        distances = np.maximum(np.abs(offsets.real) / template.columns, np.abs(offsets.imag) / template.rows)
        self._on_target, self._elsewhere = distances < ON_TARGET, distances > ELSEWHERE

    def by_shape(self, look: Look) -> float:
        """Log odds, from how much better the box matches the target than any other place, by normalised correlation."""
        centred = look.features - self._mean
        length = np.sqrt((centred**2 * self._fade).sum()) + TINY
        matches = correlate(self._features, centred * self._fade / length)[0] / self._lengths
        lead = matches[self._on_target].max(initial=0) - matches[self._elsewhere].max(initial=CHANCE_MATCH)
        return SHAPE_GAIN * float(lead)

    def by_colour(self, look: Look) -> float:
        """Log odds, from whether the box has the target's colours or its surroundings', and still stands out."""
        then, now = self._colours, look.colours
        lead = likeness(now.inside, then.inside) - likeness(now.inside, then.around)
        own, still_shown = then.own.sum(), np.minimum(then.own, now.own).sum()
        own_lead = float((still_shown - EVEN_OWN_SHARE * own) / (own + FEW_OWN_COLOURS))
        same_light = likeness(look.picture, self._picture)  # in another light, colours say nothing either way
        return same_light * (COLOUR_GAIN * lead + OWN_COLOUR_GAIN * own_lead)


class Memory:
    """Two keyframes: the first frame, and a recent one."""

    def __init__(self, scene: Scene, pose: Pose) -> None:
        self._template = _KeyframeTemplate(pose)
        self._keyframes = [Keyframe(scene, pose, self._template)]

    def recognise(self, scene: Scene, pose: Pose) -> Recognition:
        look = Look(self._template.features(scene, [pose], 0)[0], Colours.of(scene, pose), picture_colours(scene))
        votes = np.array([(keyframe.by_shape(look), keyframe.by_colour(look)) for keyframe in self._keyframes])
        shape, colour = votes.mean(axis=0).tolist()
        return Recognition(shape, colour, first=float(votes[0].sum()), recent=float(votes[-1].sum()))

    def renew(self, scene: Scene, pose: Pose) -> None:
        """Replace the recent keyframe."""
        self._keyframes[1:] = [Keyframe(scene, pose, self._template)]
