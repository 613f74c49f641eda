"""Every choice that the generator makes, in one place."""

from dataclasses import dataclass

Range = tuple[float, float]


@dataclass(frozen=True)
class Settings:
    """What training samples look like. A pair is a range to draw from, and a `_share` is a probability.

    Sizes and speeds are in pixels of the network's working resolution.
    """

    frames: int = 5
    crop_px: int = 128

    # Backgrounds. Departure: the paper uses medians alone (median_share=1), which teach that whatever moves is a ball.
    median_share: float = 0.15
    busy_share: float = 0.7  # crops centred on motion
    pan_share: float = 0.15  # crops that slide, as if the camera turned
    recolour_share: float = 0.5

    # Objects. Departure: the paper tints white balls in bright colours (colour_shares=(0, 0, 1, 0)).
    balls: tuple[int, int] = (1, 3)
    empty_share: float = 0.1
    shape_shares: tuple[float, ...] = (0.5, 0.1, 0.35, 0.05)  # ball, patterned, shuttlecock, disc
    colour_shares: tuple[float, ...] = (0.45, 0.3, 0.17, 0.08)  # white, yellow, any bright, any
    bright_saturation: Range = (0.2, 0.9)  # of "any bright"
    radius_px: Range = (1.0, 3.5)
    brightness: Range = (0.8, 1.4)  # b of eq. 1
    shade_share: float = 0.25  # objects in poor light
    shadow_share: float = 0.0  # objects that cast a shadow, which moves like them and is not one

    # Motion, in pixels a frame.
    speed_px: Range = (4.0, 45.0)
    slow_share: float = 0.15
    slow_speed_px: Range = (1.5, 5.0)
    drag: Range = (0.005, 0.25)  # per metre
    hit_share: float = 0.15
    bounce_share: float = 0.15
    stop_share: float = 0.05
    occlusion_share: float = 0.1

    # Camera.
    sensor_width_mm: Range = (6.0, 36.0)
    focal_widths: Range = (0.7, 2.5)  # focal length over sensor width
    f_number: Range = (1.8, 11.0)
    fps: Range = (24.0, 60.0)
    shutter: Range = (0.1, 1.0)
    softness_px: Range = (0.2, 0.7)  # the lens's blur when in focus

    # What a real camera does after eq. 1. Departure: the paper has none of these (all shares 0).
    linear_light_share: float = 0.5
    sharpening_share: float = 0.4
    colour_loss_share: float = 0.0
    compression_share: float = 0.2
