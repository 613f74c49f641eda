"""Widgets for one's own video, which need no code after `Studio()`. They need the `notebooks` extra."""

from fmolib.studio.ball import Studio
from fmolib.studio.follow import FollowStudio

__all__ = ["FollowStudio", "Studio"]
