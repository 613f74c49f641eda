"""`fmo report`: whether it finds the rallies among dead time, and how long it takes.

python benchmarks/report.py rallies
python benchmarks/report.py speed      needs `ffmpeg`
python benchmarks/report.py speed 10   tries ten seconds in place of ten minutes, and writes no results
"""

import math
import sys
import tempfile
from collections import Counter
from itertools import cycle, groupby, islice, pairwise
from pathlib import Path

from common import FMO, publish, rallies, run
from forms import HDR_TAGS, ffmpeg

import fmolib
from fmolib import datasets, formats
from fmolib.api.summarising import shown_rallies
from fmolib.video import Video, write_video

SIZE, FPS = (1280, 720), 30
MOVING_PX = 3  # a labelled ball that moves this far in a frame is in play
TEN_MINUTES_S, ONE_MINUTE_S = 600, 60
BROADCAST = "courts/tennis_broadcast_clay_monte_carlo.mp4"
BROADCAST_60_FPS = "courts/tennis_broadcast_indoor_blue_vienna.mp4"
# A phone spends several times a broadcast's bits, largely on grain, and decoding takes that much longer.
AS_A_PHONE = {
    "H.264 at 16 Mbit/s": "-vf noise=alls=5:allf=t -c:v libx264 -preset superfast -b:v 16M -colorspace bt709",
    "HDR HEVC at 9 Mbit/s": "-vf noise=alls=3:allf=t -c:v libx265 -preset ultrafast -b:v 9M -pix_fmt yuv420p10le "
    f"-x265-params log-level=none {HDR_TAGS.format('arib-std-b67')}",
}
# Each kind of dead time: its length in seconds, and whether it shows other footage or holds the court's picture.
DEAD_TIMES = {"cut away for 4 s": (4, True), "cut away for 1 s": (1, True), "court at rest for 4 s": (4, False)}


def matches():
    """The 720p rallies, by sport and venue. No tennis venue has more than two, so those go together."""
    clips = [clip for clip in rallies() if clip.source.is_file() and Video(clip.source).size == SIZE]
    by_venue = groupby(clips, lambda clip: "tennis" if "tennis" in clip.name else clip.name.rpartition("_")[0])
    return {name: list(group) for name, group in by_venue}


def joined(clips, dead_s, cuts_away, path):
    """Write the rallies with dead time round each. Returns, for each, its frames and those with the ball in play."""
    no_ball, truth = cycle(datasets.videos("empty")), []

    def dead_time(held):
        if not cuts_away:
            return [held] * (dead_s * FPS)
        return islice((frame.rgb(SIZE) for source in no_ball for frame in Video(source)), dead_s * FPS)

    def pictures():
        yield from dead_time(next(iter(Video(clips[0].source))).rgb())
        start = dead_s * FPS
        for clip in clips:
            for frame in Video(clip.source):
                yield frame.rgb()
            frames = range(start, start + frame.index + 1)
            truth.append((frames, [start + number for number in moving_frames(clip)]))
            start = frames.stop + dead_s * FPS
            yield from dead_time(frame.rgb())

    write_video(path, ((number / FPS, picture) for number, picture in enumerate(pictures())), FPS, crf=18)
    return truth


def moving_frames(clip):
    steps = pairwise(sorted(formats.read_labels(clip.labels, SIZE).points.items()))
    return [frame for (_, old), (frame, new) in steps if old and new and math.dist(old, new) >= MOVING_PX]


def counted(track, court, truth):
    """A found rally belongs to the true one whose clip holds its hits."""
    found = shown_rallies(track, track.measure(court), SIZE)
    owners = [
        {at for at, (frames, _) in enumerate(truth) for shot in rally.shots if shot.frames.start in frames}
        for rally in found
    ]
    kept = {frame for rally in found for frame in rally.frames}
    in_play = {frame for _, moving in truth for frame in moving}
    dead = set(track.frames).difference(*(frames for frames, _ in truth))
    return Counter(
        rallies=len(truth),
        found=len(found),
        right=sum([owner for owner in owners if at in owner] == [{at}] for at in range(len(truth))),
        false=owners.count(set()),
        play=len(in_play),
        play_kept=len(in_play & kept),
        dead=len(dead),
        dead_kept=len(dead & kept),
    )


def find_rallies(folder):
    rows = {}
    for kind, dead_time in DEAD_TIMES.items():
        sums = {"no court": Counter(), "--court": Counter()}
        for name, clips in matches().items():
            truth = joined(clips, *dead_time, folder / "joined.mp4")
            track = fmolib.track(folder / "joined.mp4")
            sums["no court"] += counted(track, None, truth)
            sums["--court"] += counted(track, name.split("_")[0], truth)
        for option, total in sums.items():
            rows[f"{kind}, {option}"] = {name: total[name] for name in ("rallies", "found", "right", "false")} | {
                "play kept (%)": round(100 * total["play_kept"] / total["play"], 1),
                "dead time kept (%)": round(100 * total["dead_kept"] / total["dead"], 1),
            }
    method = (
        "`python benchmarks/report.py rallies`. The 720p rallies of `points/`, joined venue by venue, with dead time "
        "before, between and after them: real footage with no ball from `empty/`, or the clip's last picture held. "
        "A rally is right if exactly one found rally has hits in its clip, and that one has hits in no other. A false "
        "one has hits in no clip. Play is the frames in which the labelled ball moves; kept is what `rallies.mp4` "
        "holds, which includes a second on each side of a rally. The rule for a pause across a cut was added for "
        "these clips."
    )
    publish("report_rallies", "Rallies among dead time", rows, method, "dead time")


def public_clip(name):
    if not (found := datasets.files(name)):
        sys.exit("This benchmark needs the public clips: run `make data`, or set FMO_DATA.")
    return found[0]


def repeated(clip, seconds, path):
    """Packets are copied, with the sound, so decoding costs what it does in the clip."""
    ffmpeg("-stream_loop", -1, "-i", clip, "-t", seconds, "-c", "copy", path)
    return path


def timed_report(clip, seconds, folder):
    """A rally that never pauses is the most work: every frame is measured, captioned and copied to the cut."""
    long, out = repeated(clip, seconds, folder / "long.mp4"), folder / "report"
    taken_s, peak = run(*FMO, "report", long, "--court", "tennis", "--out", out)
    sent_mb = round((out / "tracked.mp4").stat().st_size / 1e6)
    return {"plays (s)": seconds, "fmo report (s)": round(taken_s), "peak MB": peak, "tracked.mp4 (MB)": sent_mb}


def time_report(folder, seconds):
    clip, short_s = public_clip(BROADCAST), min(seconds, ONE_MINUTE_S)
    rows = {
        "broadcast, 30 fps": timed_report(clip, seconds, folder),
        "broadcast, 60 fps": timed_report(public_clip(BROADCAST_60_FPS), short_s, folder),
    }
    for name, options in AS_A_PHONE.items():
        ffmpeg("-i", clip, "-t", short_s, *options.split(), folder / "phone.mp4")
        rows[f"as a phone's {name}, 30 fps"] = timed_report(folder / "phone.mp4", short_s, folder)
    method = (
        "`python benchmarks/report.py speed`. The whole command with `--court tennis`, start-up included, on a real "
        f"1080p rally with its sound, repeated with no dead time: {BROADCAST} at 2 Mbit/s, and {BROADCAST_60_FPS} at "
        "3 Mbit/s. The phones' rows are the first, coded again with added grain. One run each."
    )
    if seconds == TEN_MINUTES_S:
        publish("report_speed", "Time and memory of a report on 1080p", rows, method, "video")
    else:
        print(*rows.items(), sep="\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        if sys.argv[1:2] != ["speed"]:
            find_rallies(Path(name))
        if sys.argv[1:2] != ["rallies"]:
            time_report(Path(name), int(sys.argv[2]) if sys.argv[2:] else TEN_MINUTES_S)
