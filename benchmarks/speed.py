"""The whole command beside bare decoding, its memory over an hour, and the other headline rates."""

import statistics
import tempfile
from dataclasses import replace
from pathlib import Path

import av
import cv2
from common import FMO, publish, rallies, run, timed
from conditions import CONDITIONS
from forms import H264, ffmpeg

import fmolib
from fmolib import datasets
from fmolib.api.training import RECIPES
from fmolib.reproduction import following
from fmolib.training import make_generator
from fmolib.video import Video, write_video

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


def hand_held(source, folder):
    video, hand = Video(source), CONDITIONS["hand-held"]
    warps = hand.warps(video.count, video.size)
    pictures = ((frame.time_s, hand.applied(frame.rgb(), 0, warp)) for frame, warp in zip(video, warps))
    write_video(folder / "shaken.mp4", pictures, video.fps)
    return folder / "shaken.mp4"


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


if __name__ == "__main__":
    clips = [clip.source for clip in rallies() if clip.source.is_file()]
    with tempfile.TemporaryDirectory() as name:
        folder, rows = Path(name), {}
        out = folder / "track.csv"
        for label, source in (("720p badminton", clips[0]), ("720p tennis", clips[-1])):
            rows[label] = beside_decoding(looped(source, folder / "long.mp4", FRAMES), out, REPEATS)
        ffmpeg("-i", clips[0], "-vf", "scale=1920:1080", *H264.split(), folder / "hd.mp4")
        rows["1080p badminton"] = beside_decoding(looped(folder / "hd.mp4", folder / "long.mp4", FRAMES // 2), out, 1)
        shaken = hand_held(clips[0], folder)
        rows["720p badminton, hand-held"] = beside_decoding(looped(shaken, folder / "long.mp4", FRAMES), out, 1)
        for label, frames in (("ten times as long", 10 * FRAMES), ("an hour", HOUR)):
            seconds, peak = run(*FMO, "track", looped(clips[0], folder / "long.mp4", frames), "--out", out)
            rows[f"720p badminton, {label}"] = {
                "frames": frames,
                "fmo track fps": round(frames / seconds),
                "peak MB": peak,
            }
    method = (
        "`make benchmark`. The whole `fmo track` command, start-up included, in turn with a bare "
        "`cv2.VideoCapture.read` "
        f"loop, on a real rally repeated. The first two rows are the middle of {REPEATS} runs. The hand is simulated."
    )
    publish("speed", "Speed and memory", rows, method, "video")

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
