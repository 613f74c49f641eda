"""The whole command beside bare decoding, and other rates. `memory` as the argument tracks an hour instead."""

import statistics
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import av
import cv2
import torch
from common import FMO, publish, rallies, run, timed

import fmolib
from fmolib import datasets
from fmolib.api.training import RECIPES
from fmolib.networks.devices import fast_dtype
from fmolib.reproduction import following
from fmolib.training import make_generator
from fmolib.video import Video

FRAMES, REPEATS, HOUR = 5000, 3, 108_000


def looped(source, target, frames):
    """Copy a video's packets over and over, so that decoding costs what it does in the original."""
    with av.open(str(target), "w") as out:
        done, stream, offset = 0, None, 0
        while done < frames:
            with av.open(str(source)) as original:
                video = original.streams.video[0]
                stream = stream or out.add_stream_from_template(video)
                packets = [packet for packet in original.demux(video) if packet.dts is not None][: frames - done]
                span = packets[-1].dts - packets[0].dts + round(1 / video.time_base / video.average_rate)
                for packet in packets:
                    packet.pts, packet.dts, packet.stream = packet.pts + offset, packet.dts + offset, stream
                    out.mux(packet)
                done, offset = done + len(packets), offset + span
    return target


def bare(path):
    capture, frames = cv2.VideoCapture(str(path)), 0
    while capture.read()[0]:
        frames += 1
    return frames


def beside_decoding(path, out, repeats):
    runs = [(*timed(lambda: bare(path)), *run(*FMO, "track", path, "--out", out)) for _ in range(repeats)]
    reading, frames, tracking, megabytes = map(statistics.median, zip(*runs))
    ratio = statistics.median(each[0] / each[2] for each in runs)
    rates = {"bare fps": round(frames / reading), "fmo track fps": round(frames / tracking)}
    return {"frames": round(frames)} | rates | {"ratio": round(ratio, 2), "peak MB": round(megabytes)}


def beside_csrt():
    seconds, frames = {"default": 0.0, "CSRT": 0.0}, 0
    for sequence in following.otb().values():
        pictures = [frame.rgb() for frame in Video(sequence.source)]
        seconds["default"] += fmolib.follow(pictures, sequence.truth[0]).seconds
        tracker = cv2.TrackerCSRT_create()
        tracker.init(pictures[0], sequence.truth[0].astype(int).tolist())
        seconds["CSRT"] += timed(lambda: list(map(tracker.update, pictures[1:])))[0]  # noqa: B023
        frames += len(pictures)
    return {
        f"follow, {name}: frames of the OTB targets": round(frames / each) for name, each in seconds.items() if frames
    }


def memory(source):
    with tempfile.TemporaryDirectory() as folder:
        rows = {
            length: {"frames": frames, "peak MB": run(*FMO, "track", video, "--out", Path(folder, "track.csv"))[1]}
            for length, frames in (("a minute", HOUR // 60), ("an hour", HOUR))
            for video in [looped(source, Path(folder, "long.mp4"), frames)]
        }
    publish("memory", "Memory of fmo track", rows, "`make benchmark`, on a real 720p rally repeated.", "length")


def whole_command(badminton, tennis):
    football = [clip.source for clip in datasets.labelled_clips("sports") if clip.name == "football_broadcast_wide"]
    with tempfile.TemporaryDirectory() as name:
        folder, rows = Path(name), {}
        for label, sources, repeats in (
            ("720p badminton", [badminton], REPEATS),
            ("720p tennis", [tennis], REPEATS),
            ("1080p football, moving camera", football, 1),
        ):
            for source in sources:
                rows[label] = beside_decoding(looped(source, folder / "long.mp4", FRAMES), folder / "out.csv", repeats)
    method = (
        "`make benchmark`. The whole `fmo track` command, start-up included, in turn with a bare "
        f"`cv2.VideoCapture.read` loop, on a real clip repeated. The rallies are the middle of {REPEATS} runs. "
        f"This processor computes in {str(fast_dtype(torch.device('cpu'))).removeprefix('torch.')}."
    )
    publish("speed", "Speed beside bare decoding", rows, method, "video")


def other_rates():
    rates = beside_csrt()
    cv2.setNumThreads(1)
    recipe = replace(
        RECIPES["enet-small"], settings=replace(RECIPES["enet-small"].settings, crop_px=128), clip_frames=30
    )
    generator = make_generator(recipe, dict.fromkeys(datasets.videos("courts")[:6], 3))
    for _ in range(2):  # the first pass finds each clip's busy spots
        rates["generator: 128x128 five-frame crops, one core"] = round(
            1000 / timed(lambda: [generator.sample(n).mask.any() for n in range(1000)])[0]
        )
    publish(
        "rates",
        "Other rates",
        {name: {"a second": rate} for name, rate in rates.items()},
        "`make benchmark`; frames are decoded beforehand.",
        "work",
    )


if __name__ == "__main__":
    clips = [clip.source for clip in rallies() if clip.source.is_file()]
    if sys.argv[1:] == ["memory"]:
        memory(clips[0])
    else:
        whole_command(clips[0], clips[-1])
        other_rates()
