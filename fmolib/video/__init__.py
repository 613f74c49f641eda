"""Frames in, upright and with timestamps; H.264 out."""

from fmolib.video.frames import Frame, fit_size
from fmolib.video.reading import NoVideo, Source, Video, frames_of
from fmolib.video.writing import write_video

__all__ = ["Frame", "NoVideo", "Source", "Video", "fit_size", "frames_of", "write_video"]
