"""What the benchmarks share. Each writes its tables to benchmarks/results."""

import subprocess
import sys
import time
from pathlib import Path

import pandas as pd

from fmolib import datasets
from fmolib.reproduction.report import markdown, provenance, write_report

RESULTS = Path(__file__).parent / "results"
# The default tracker's settings were chosen on these clips. The others are held out.
CHOSEN_ON = {
    *("football_broadcast_close", "football_broadcast_tiny", "football_broadcast_wide"),
    *("football_dribbling", "football_touchline", "table_tennis_tampere"),
    *(
        "badminton_bangkok_04",
        "badminton_jakartared_11",
        "badminton_odense_26",
        "badminton_jakartared_23",
        "badminton_odense_03",
        "badminton_paris_38",
        "tennis_game5_clip1",
    ),
    *(
        "circle",
        "circle_fast",
        "motorway_dashcam",
        "road_cars_from_above",
        "runner_fence_trees",
        "skateboard_bowl",
        "yoga_terrace_trees",
    ),
}
FMO = [sys.executable, "-m", "fmolib"]
# A child's peak memory is never below its parent's, so a small process starts the command.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def publish(name, title, rows, method, index="clip"):
    table = pd.DataFrame(list(rows.values()), list(rows), dtype=object).rename_axis(index)
    write_report(table, RESULTS / name, title, {"Method": method} | provenance(["cpu"]))
    print(f"{title}\n{markdown(table)}", flush=True)


def rallies():
    if not (clips := datasets.labelled_clips("points")):
        sys.exit("This benchmark needs the public clips: run `make data`, or set FMO_DATA.")
    return clips


def run(*command):
    """The seconds and the peak megabytes that a command takes, start-up included."""
    seconds, peak = subprocess.check_output([sys.executable, "-c", LAUNCHER, *map(str, command)]).split()
    return float(seconds), round(int(peak) / (1e6 if sys.platform == "darwin" else 1e3))


def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result
