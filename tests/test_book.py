"""The course's machinery: answers under test, notebooks opened again, and the HTML book."""

import importlib
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import time
import unicodedata
from functools import cache
from pathlib import Path
from urllib.parse import unquote

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from playwright.sync_api import expect, sync_playwright

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
FLAGS = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
PATIENCE_S = 120
SLIDER = """
import numpy as np
from fmolib.display.pictures import panels
from fmolib.display.widgets import Explorer
Explorer(lambda grey=0.5: panels({"grey": np.full((1, 9), grey)}), grey=(0.0, 1.0, 0.1))
"""
CUT_OFF = """[...document.querySelectorAll('html, section')]
    .filter(part => part.scrollWidth > part.clientWidth + 1).map(part => part.textContent.slice(0, 80))"""


def write(path, *cells):
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    nbformat.write(new_notebook(cells=list(cells), metadata={"kernelspec": kernel}), path)


@pytest.fixture
def book(monkeypatch):
    monkeypatch.syspath_prepend(NOTEBOOKS)
    return importlib.import_module("book")


@pytest.fixture
def page():
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS.split())
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(1000 * PATIENCE_S)
        yield page


@pytest.fixture
def lab(tmp_path):
    """The address at which a JupyterLab opens lesson.ipynb in `tmp_path`."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port, token = spare.getsockname()[1], secrets.token_hex()
    options = f"--no-browser --allow-root --ip 127.0.0.1 --port {port} --expose-app-in-browser --LabApp.news_url=None"
    options += " --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate --LabApp.extension_manager=readonly"
    folders = {
        name: str(tmp_path) for name in ("JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR", "JUPYTER_DATA_DIR")
    }
    environment = os.environ | folders | {"JUPYTER_TOKEN": token}
    with subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options.split()], cwd=tmp_path, env=environment
    ) as server:
        try:
            for _ in range(10 * PATIENCE_S):
                if any(tmp_path.glob("runtime/jpserver-*.json")):
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/lab/tree/lesson.ipynb?token={token}"
        finally:
            server.terminate()


def test_each_answer_runs_alone_after_its_lesson_and_a_wrong_one_fails(tmp_path):
    shutil.copy(NOTEBOOKS / "conftest.py", tmp_path)
    codes = [
        "assert radius == 5\nradius, area = 6, 113",
        "assert radius == 5 and 'area' not in dir()",
        "assert radius == 7",
    ]
    answers = [new_markdown_cell(f"<details>\n\n```python\n{code}\n```\n\n</details>") for code in codes]
    aside = new_markdown_cell("```python\nnot_an_answer()\n```")
    write(tmp_path / "lesson.ipynb", new_code_cell("radius = 5"), aside, *answers)
    command = [sys.executable, "-m", "pytest", "-q", "--nbval", "--nbval-current-env"]
    printed = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(NOTEBOOKS)}, capture_output=True, text=True
    ).stdout
    assert "1 failed, 3 passed" in printed
    assert "FAILED lesson.ipynb::Answer's code 3" in printed


def test_a_notebook_that_was_run_saved_and_opened_again_shows_its_picture(tmp_path, lab, page):
    def open_lesson():
        page.goto(lab)
        page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'")

    write(tmp_path / "lesson.ipynb", new_code_cell(SLIDER))
    pictures = page.locator(".jp-OutputArea img:visible")
    open_lesson()
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    page.locator("img.widget-image").wait_for()
    page.locator(".fmolib-still").wait_for(state="attached")
    expect(pictures).to_have_count(1, timeout=1000 * PATIENCE_S)

    page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    assert "widgets" not in nbformat.read(tmp_path / "lesson.ipynb", 4).metadata
    open_lesson()
    complaint = page.get_by_text("model not found")
    complaint.wait_for(state="attached")
    expect(complaint).to_be_hidden()
    expect(pictures).to_have_count(1, timeout=1000 * PATIENCE_S)
    assert pictures.evaluate("picture => picture.naturalWidth") == 900

    # A classmate's JupyterLab does not trust the file, and strips its style sheets.
    saved = nbformat.read(tmp_path / "lesson.ipynb", 4)
    write(tmp_path / "shared.ipynb", new_markdown_cell("From a classmate"), *saved.cells)
    page.evaluate("jupyterapp.commands.execute('docmanager:open', {path: 'shared.ipynb'}).then(() => null)")
    page.locator(".jp-RenderedImage img").wait_for()
    expect(pictures).to_have_count(1, timeout=1000 * PATIENCE_S)


def test_a_page_shows_maths_a_wide_table_and_printed_text_with_no_network(tmp_path, page, book):
    prose = r"""$a<b$, and $$\begin{aligned} x &= \arg\min_y \log y \\ z &= 2 \end{aligned}$$
[a lesson](02_background_medians.ipynb#Why-a-median), [a doc](../docs/papers.md), [a site](https://example.org/a.ipynb)
"""
    table = pd.DataFrame([[1234.5] * 18]).to_html()
    printed = [new_output("stream", text=text) for text in ("\r10%", "\r100%\n", "<b>plain</b>")]
    code = new_code_cell("pass", outputs=[*printed, new_output("display_data", {"text/html": table})])
    notebook = new_notebook(cells=[new_markdown_cell(prose), code])
    (tmp_path / "page.html").write_text(book.page(notebook, book.CONTENTS), "utf-8")
    page.context.set_offline(True)
    page.goto((tmp_path / "page.html").as_uri())

    inline, block = (unicodedata.normalize("NFKC", text) for text in page.locator("math").all_text_contents())
    assert (inline, block) == ("a<b", "x=argminylogyz=2")
    first, second = (row.bounding_box() for row in page.locator("mtr").all())
    assert second["y"] >= first["y"] + first["height"] > first["y"]
    addresses = [link.get_attribute("href") for link in page.locator("main a").all()]
    assert addresses == [
        "02_background_medians.html#Why-a-median",
        "../../docs/papers.md",
        "https://example.org/a.ipynb",
    ]
    assert page.locator(".output pre").inner_text() == "100%\n<b>plain</b>"
    assert page.locator("table").bounding_box()["width"] > page.locator("section").first.bounding_box()["width"]
    assert page.evaluate(CUT_OFF) == []


def test_the_whole_book_reads_from_its_contents_with_no_network(tmp_path, page, book):
    for path in NOTEBOOKS.glob("*.ipynb"):
        (tmp_path / f"{path.stem}.html").write_text(book.page(nbformat.read(path, 4), path), "utf-8")
    requests, complaints, places, links, read = [], [], set(), set(), []
    page.context.set_offline(True)
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))  # such as a load that the page forbids

    following = ["contents.html"]
    while following:
        name = following[0]
        page.goto((tmp_path / name).as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(answer => answer.open = true)")
        assert page.evaluate(CUT_OFF) == [], name
        assert page.evaluate("[...document.images].every(picture => picture.naturalWidth)"), name
        text = BeautifulSoup(page.content(), "html.parser").main
        for code in text.select("pre, code, style"):
            code.extract()
        assert re.findall(r"\$.{0,30}|\\[a-zA-Z]+", text.get_text()) == [], f"{name} shows raw TeX"
        assert [cell for cell in text.select(".output td, .output th") if cell.text == "..."] == [], name
        assert [link.get_attribute("href") for link in page.locator("a[rel=prev]").all()] == 2 * read[-1:]

        places |= {name, *(f"{name}#{unquote(heading['id'])}" for heading in text.select("[id]"))}
        links |= {unquote(link["href"]) for link in text.select("a[href]:not(.anchor-link, [href^=http])")}
        following = [link.get_attribute("href") for link in page.locator("a[rel=next]").all()]
        read.append(name)

    assert read[1:] == sorted(f"{path.stem}.html" for path in NOTEBOOKS.glob("[0-9]*.ipynb"))
    for link in links - places:  # what is not in the book must be a file of the project
        assert link.startswith("../") and (book.PAGES / link.split("#")[0]).resolve().exists(), link
    assert [url for url in requests if not url.startswith(("file:", "data:"))] == complaints == []


@cache
def prose_of(name):
    cells = nbformat.read(NOTEBOOKS / name, 4).cells
    return "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


def test_the_contents_give_each_lessons_own_title_and_time():
    listed = re.findall(r"^\| \[(.*)\]\((.*)\) \|.*\| (\d+) \|$", prose_of("contents.ipynb"), re.M)
    assert [name for _, name, _ in listed] == sorted(path.name for path in NOTEBOOKS.glob("[0-9]*.ipynb"))
    for title, name, minutes in listed:
        assert prose_of(name).startswith(f"# {title}\n")
        stated = re.search(r"\*\*Time\*\*[^.]*", prose_of(name))[0]  # it may come in parts
        assert sum(map(int, re.findall(r"\d+", stated))) == int(minutes), name


def test_the_glossary_leads_to_the_section_that_defines_each_term():
    glossary = prose_of("contents.ipynb").split("## Glossary")[1]
    entries = re.findall(r"^\| ([^|(]+?)(?: \(.*?\))? \|.*\| \[\d+\]\((\w+\.ipynb)#?(.*)\) \|$", glossary, re.M)
    assert len(entries) == glossary.count(".ipynb")
    assert {name for _, name, _ in entries} == {path.name for path in NOTEBOOKS.glob("[0-9]*.ipynb")}
    for term, name, heading in entries:
        opening, *others = prose_of(name).split("\n## ")
        sections = {"": opening} | {section.split("\n")[0].replace(" ", "-"): section for section in others}
        assert f"*{term.lower()}" in sections[heading].lower(), term  # in italics
