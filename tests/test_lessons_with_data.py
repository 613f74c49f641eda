"""`make data` from a server on loopback, then each notebook cell that asks for data, on tiny drawn clips.

nbval runs the notebooks whole, but with no data. Here only those cells run, after the statements that they depend on.
"""

import ast
import csv
import hashlib
import os
import re
import shutil
import subprocess
import sys
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
import cv2
import nbformat
import numpy as np
import pandas as pd
import pytest

import fmolib
from fmolib import datasets
from fmolib.synthesis.objects import Drift

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="needs make")

ROOT = Path(__file__).parents[1]
ASKS_FOR_DATA = re.compile(r"\b(datasets\.\w+|table1\.(rallies|fmo)|following\.(otb|tld))\(")
FMO_LABELS = "fmo/gt-fmo-txt-2017-05-26.zip"
# For the tables that the lessons write: a row, a column, and the least that the drawn clips must score there.
TABLES = {
    "07": {
        "table1_rallies": ("tennis_game1_clip1", "default F1", 70),
        "table1_fmo_mask": ("frisbee", "II F1", 70),
        "table1_fmo_mask-lenient": ("frisbee", "II F1", 70),
    },
    "11": {
        "following_success": ("default", "Jogging-2", 0.6),
        "following_precision": ("default", "MotorRolling", 0.9),
        "following_resets": ("default", "accuracy", 0.6),
    },
    "12": {"following_long_term": ("long-term", "pedestrian2", 0.9)},
}


def code_cells(path):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


LESSONS = {
    path.name[:2]: cells
    for path in sorted(ROOT.glob("notebooks/*.ipynb"))
    if ASKS_FOR_DATA.search("\n".join(cells := code_cells(path)))
}


def made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_clip(path, frames):
    """In the container that its suffix names."""
    with av.open(made(path), "w") as container:
        stream = container.add_stream("mpeg1video" if path.suffix == ".mpg" else "mpeg4", 30, {"b": "20M"})
        stream.codec_context.height, stream.codec_context.width = frames.shape[1:3]
        for frame in [*map(av.VideoFrame.from_ndarray, frames), None]:
            container.mux(stream.encode(frame))


def write_pictures(folder, frames, first=0):
    for number, frame in enumerate(frames, first):
        cv2.imwrite(str(made(folder / f"{number:04}.jpg")), frame[..., ::-1])


def draw_downloads(root):
    """Some files of the real list, in each of its layouts."""
    frames, truth = fmolib.Rally(seed=3, frames=21).clip()
    write_clip(root / "courts/tennis_amateur_clay_pan.mp4", frames)
    write_clip(root / "courts/tennis_broadcast_teal_miami.mp4", frames[::-1])

    frames, ends = frames[:6], [(point.frame, *np.round(point.streak.end)) for point in truth[:6]]
    write_clip(root / "points/badminton_paris_30.mp4", frames)
    rows = "".join(f"{number},1,{x / 768},{y / 432}\n" for number, x, y in ends)
    (root / "points/badminton_paris_30.csv").write_text("Frame,Ball,x,y\n" + rows)
    write_pictures(root / "points/tennis_game1_clip1", frames)
    rows = "".join(f"{number:04}.jpg,1,{x:.0f},{y:.0f},0\n" for number, x, y in ends)
    (root / "points/tennis_game1_clip1/Label.csv").write_text(
        "file name,visibility,x-coordinate,y-coordinate,status\n" + rows
    )

    large = fmolib.Rally(frames=6, radius_px=16, speed_px=60)
    _, ends, masks = fmolib.synthesize(made(root / "fmo/sequences/frisbee.mp4"), large)
    with zipfile.ZipFile(root / FMO_LABELS, "w") as archive:
        archive.write(masks, "gt/frisbee.txt")
    ends.unlink()
    masks.unlink()


def draw_targets(root):
    """What a reader takes from the benchmarks' own archives, as data/README.md says."""
    frames, boxes = (part[:12] for part in Drift(seed=1, frames=60).clip())  # VOT scores none of the first ten
    left, top, right, bottom = np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:]].T

    def write_rows(name, rows):
        np.savetxt(made(root / name), rows, "%d", ",")

    for name, labels, count in (("Jogging-2", "rect.2", 3), ("MotorRolling", "rect", 12)):
        folder, from_one = f"otb/{name.removesuffix('-2')}", boxes[:count] + (1, 1, 0, 0)
        write_pictures(root / folder / "img", frames[:count], first=1)
        write_rows(f"{folder}/groundtruth_{labels}.txt", from_one)
        write_rows(f"published/KCF_{name}.txt", from_one)
    # A perfect box is above 20 of the 21 thresholds.
    (root / "published/scores.csv").write_text(f"tracker,sequence,success,precision\nKCF,MotorRolling,{20 / 21},1\n")
    write_rows("vot2014/motocross_groundtruth.txt", np.c_[left, top, right, top, right, bottom, left, bottom] + 1)
    write_clip(root / "tld/04_pedestrian2/pedestrian2.mpg", frames[:3])
    write_rows("tld/04_pedestrian2/gt.txt", np.c_[left + 1, top + 1, right, bottom][:3])


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """The data folder, after `make data` in a checkout whose list names only this test's server."""
    served, checkout = tmp_path_factory.mktemp("served"), tmp_path_factory.mktemp("checkout")
    draw_downloads(served)
    files = contents(served)
    with open(ROOT / "data/downloads.csv", encoding="utf-8") as listing:
        is_hashed = {row["path"]: bool(row["sha256"]) for row in csv.DictReader(listing)}

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as server:
        rows = ["path,sha256,url"]
        for name, content in files.items():
            sha256 = hashlib.sha256(content).hexdigest() if is_hashed[name] else ""
            rows.append(f"{name},{sha256},http://127.0.0.1:{server.server_port}/{name}")
        made(checkout / "data/downloads.csv").write_text("\n".join(rows))
        threading.Thread(target=server.serve_forever).start()
        try:
            command = ["make", "--file", ROOT / "Makefile", "data", f"VENV={sys.prefix}", "READY=", "FMO_DATA=data"]
            subprocess.run(command, cwd=checkout, env=os.environ | {"no_proxy": "127.0.0.1"}, check=True)
        finally:
            server.shutdown()
    assert files.items() < contents(checkout / "data").items()

    draw_targets(checkout / "data/targets")
    return checkout / "data"


def names(statement, context):
    return {node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, context)}


def bound_by(statement):
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {alias.asname or alias.name.partition(".")[0] for alias in statement.names}
    return {statement.name} if isinstance(statement, ast.FunctionDef | ast.ClassDef) else names(statement, ast.Store)


def read_by(statement):
    """The names that it takes from earlier statements."""
    arguments = {node.arg for node in ast.walk(statement) if isinstance(node, ast.arg)}
    own = set() if isinstance(statement, ast.Assign) else names(statement, ast.Store)  # `x = f(x)` reads x
    own |= {name for node in ast.walk(statement) if isinstance(node, ast.comprehension) for name in bound_by(node)}
    return names(statement, ast.Load) - own - arguments


def program_for_data(cells, given):
    """The cells that ask for data, and the earlier statements that bind what they read, other than `given`."""
    kept, wanted = [], set()
    for cell in reversed(cells):
        for statement in reversed(ast.parse(cell).body):
            if ASKS_FOR_DATA.search(cell) or bound_by(statement) & wanted:
                kept.insert(0, statement)
                wanted = (wanted - bound_by(statement) | read_by(statement)) - given
    return ast.Module(kept, [])


def test_the_lessons_that_use_data_are_known():
    assert LESSONS.keys() >= {"02", "03", "09", *TABLES}


@pytest.mark.parametrize("lesson", LESSONS)
def test_the_cells_that_need_data_run_on_it(data, tmp_path, monkeypatch, lesson):
    monkeypatch.setenv("FMO_DATA", str(data))
    monkeypatch.chdir(tmp_path)
    given, entered = {"reports": str(tmp_path), "display": repr}, set()
    program = program_for_data(LESSONS[lesson], set(given))

    # Each `if` and `for` on data reports that its body ran, so that a clip which is not found fails the test.
    branches = {}
    for node in ast.walk(program):
        if isinstance(node, ast.If | ast.For) and ASKS_FOR_DATA.search(header := ast.unparse(node).partition("\n")[0]):
            branches[header] = node.body
    for header, body in branches.items():
        body.insert(0, ast.parse(f"_entered.add({header!r})").body[0])
    found, files = [], datasets.files
    monkeypatch.setattr(datasets, "files", lambda pattern: found.extend(files(pattern)) or files(pattern))

    exec(ast.unparse(program), given | {"_entered": entered})
    assert found and entered == branches.keys()
    for name, (row, column, least) in TABLES.get(lesson, {}).items():
        assert pd.read_csv(tmp_path / f"{name}.csv", index_col=0).loc[row, column] >= least, name
