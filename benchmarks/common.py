"""What the benchmarks share. Each writes its tables to benchmarks/results."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd

from fmolib import datasets
from fmolib.reproduction.report import markdown, provenance, write_report

RESULTS = Path(__file__).parent / "results"
FMO = [sys.executable, "-m", "fmolib"]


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
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - started, round(usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result
