import csv
import hashlib
import threading
import zipfile
from contextlib import nullcontext
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import papermill
import pytest

import fmolib
from fmolib import datasets
from fmolib.reproduction import paper, table1


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A folder, its loopback URL, and the server."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (root := tmp_path / "served").mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root)) as httpd:
        threading.Thread(target=httpd.serve_forever).start()
        yield root, f"http://127.0.0.1:{httpd.server_port}", httpd
        httpd.shutdown()


def listing(tmp_path, rows):
    (tmp_path / "list.csv").write_text("path,sha256,url\n" + "".join(",".join(row) + "\n" for row in rows))
    return tmp_path / "list.csv"


def test_the_printed_last_row_is_the_frame_weighted_mean():
    assert len(paper.TABLE1) == 16
    last = table1.with_average(paper.TABLE1).iloc[-1]
    assert last.to_numpy() == pytest.approx(paper.TABLE1_LAST_ROW.to_numpy(), abs=0.11)


def test_the_fmo_route_from_download_to_table_on_a_stand_in(server, tmp_path, monkeypatch):
    root, url, _ = server
    video, _, masks = fmolib.synthesize(tmp_path / "s.mp4", fmolib.Rally(frames=8, radius_px=16, speed_px=60))
    with open(datasets.CHECKOUT_DATA / "downloads.csv") as file:
        paths = [row["path"] for row in csv.DictReader(file) if row["path"].startswith("fmo/")]
    (root / "fmo/sequences").mkdir(parents=True)
    with zipfile.ZipFile(root / paths[-1], "w") as archive:
        for path in set(paths[:-1]) - {"fmo/sequences/blue.avi"}:  # the set has this one as .avi or as .mov
            (root / path).write_bytes(video.read_bytes())
            archive.write(masks, f"gt/../../{Path(path).stem}{'_gt' * path.endswith('.avi')}.txt")
    assert datasets.download(listing(tmp_path, [(p, "", f"{url}/{p}") for p in paths]), tmp_path / "data") == 17

    monkeypatch.setenv("FMO_DATA", str(tmp_path / "data"))
    (reports := tmp_path / "reports").mkdir()
    (reports / "table1_rallies.md").write_text("real results")
    notebook = Path(__file__).parents[1] / "notebooks/07_table1.ipynb"
    parameters = {"reports": str(reports), "methods": {"II": "enet-large"}}
    papermill.execute_notebook(notebook, tmp_path / "out.ipynb", parameters, kernel_name="python3", cwd=tmp_path)
    for protocol in ("mask", "mask-lenient"):
        table = pd.read_csv(reports / f"table1_fmo_{protocol}.csv", index_col=0)
        assert list(table.index[:-1]) == list(paper.TABLE1.index)
        assert table["II F1"].min() > 70 and table.loc["frisbee", "paper: II F1"] == 94.7
    assert (reports / "table1_rallies.md").read_text() == "real results"


@pytest.mark.parametrize(
    ("name", "sha256", "cause"),
    [("a.mp4", "0" * 64, "SHA-256"), ("b.mp4", "", "404"), ("a.zip", "", "not a zip"), ("page.avi", "", "web page")],
)
def test_a_bad_download_leaves_nothing_and_spares_the_rest(server, tmp_path, name, sha256, cause):
    root, url, _ = server
    for served in ("a.mp4", "a.zip"):
        (root / served).write_bytes(b"clip")
    (root / "page.avi").write_text("\n<!DOCTYPE html><title>Please log in</title>")
    rows = [(name, sha256, f"{url}/{name}"), ("good.mp4", hashlib.sha256(b"clip").hexdigest(), f"{url}/a.mp4")]
    with pytest.raises(fmolib.InputError, match=f"{name}: .*{cause}.*1 of 2"):
        datasets.download(listing(tmp_path, rows), tmp_path / "data")
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["good.mp4"]


def test_offline_says_so(server, tmp_path):
    _, url, httpd = server
    httpd.shutdown()
    httpd.server_close()
    with pytest.raises(fmolib.InputError, match="offline"):
        datasets.download(listing(tmp_path, [("a.mp4", "", f"{url}/a.mp4")]), tmp_path / "data")
    assert not list((tmp_path / "data").iterdir())


@pytest.mark.parametrize(("drops", "fetched"), [(1, ["a.mp4", "b.mp4"]), (3, ["b.mp4"])])
def test_a_dropped_connection_is_retried_and_spares_the_host(server, tmp_path, monkeypatch, drops, fetched):
    root, url, _ = server
    (root / "a.mp4").write_bytes(b"clip")
    answers = iter([lambda _: None] * drops + [SimpleHTTPRequestHandler.do_GET] * 2)
    monkeypatch.setattr(SimpleHTTPRequestHandler, "do_GET", lambda handler: next(answers)(handler))
    with nullcontext() if drops == 1 else pytest.raises(fmolib.InputError, match="a.mp4: the download broke off"):
        rows = [(name, "", f"{url}/a.mp4") for name in ("a.mp4", "b.mp4")]
        datasets.download(listing(tmp_path, rows), tmp_path / "data")
    assert sorted(path.name for path in (tmp_path / "data").iterdir()) == fetched
