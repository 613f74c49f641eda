"""The thesis's trackers and the default, as settings of one follower."""

from dataclasses import dataclass

from fmolib.errors import InputError
from fmolib.following.blend import BlendedDetector
from fmolib.following.cues import Cue, edges, motion_boundaries
from fmolib.following.detector import Detector
from fmolib.following.svm import AveragedSvm, SvmDetector

SCALES = 0.98, 0.99, 0.995, 1.005, 1.01, 1.02


@dataclass(frozen=True)
class Variant:
    """Which parts are switched on.

    Attributes:
        scales, geometry: Which proposals join the best detection.
        cues: What selects among them.
        occlusion: Whether point tracks and keyframes judge the state, and a lost target is searched for everywhere.
        anchored: Whether the first frame's detector may overrule the current one.
        reluctance, stiffness: What a proposal's score pays for moving far, and for changing size.
    """

    scales: tuple[float, ...] = ()
    geometry: bool = False
    cues: tuple[Cue, ...] = ()
    occlusion: bool = False
    anchored: bool = False
    detector: type[Detector] = AveragedSvm
    reluctance: float = 0.35
    stiffness: float = 0.0


VARIANTS = {
    "ss": Variant(),
    "ms": Variant(SCALES),
    "ms-rot": Variant(SCALES, True),
    "ms-rot-e": Variant(SCALES, True, (edges,)),
    "ms-rot-em": Variant(SCALES, True, (edges, motion_boundaries)),
    "plain": Variant(detector=SvmDetector, reluctance=0.5),
    "long-term": Variant((0.98, 1.02), True, occlusion=True, stiffness=1.0),
    "default": Variant(
        (0.98, 1.02), True, occlusion=True, anchored=True, detector=BlendedDetector, reluctance=0.4, stiffness=0.7
    ),
}


def find_variant(name: str) -> Variant:
    if name not in VARIANTS:
        raise InputError(f"variant must be one of {', '.join(VARIANTS)}, got {name!r}")
    return VARIANTS[name]
