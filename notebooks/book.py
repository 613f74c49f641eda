"""An executed notebook as a page of the HTML book. It needs no network: maths is MathML, and pictures are inline."""

import os
import re
from itertools import groupby
from pathlib import Path
from urllib.parse import urlsplit

import jinja2
import nbformat
from latex2mathml.converter import convert
from nbconvert.filters import strip_ansi
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from pygments.formatters import HtmlFormatter

NOTEBOOKS = Path(__file__).resolve().parent
PAGES = NOTEBOOKS.parent / "reports" / "pages"
CONTENTS = NOTEBOOKS / "contents.ipynb"
TEMPLATES = jinja2.Environment(loader=jinja2.FileSystemLoader(NOTEBOOKS), autoescape=True)
# A line must not break between a formula and the stop that follows it.
MATHS_AND_STOP = re.compile(r'<math[^>]*"inline">((?!</math>).)*</math>[,.:;)]')
# Other ways to write the same TeX, which latex2mathml converts better.
REWORDINGS = {
    r"\{aligned\}": "{align*}",
    r"\\mathbf (\w)": r"\\mathbf{\1}",  # or it is slanted
    r"(?s)\\begin\{pmatrix\}.*?\\end\{pmatrix\}": r"{\g<0>}",  # or its brackets grow to the tallest matrix on the line
    r"\\big([()])": r"\1",  # or one that carries an exponent is drawn smaller
}
# What latex2mathml writes, and what browsers need in order to space it as TeX does.
RESPACINGS = {
    r"<mi>\\?(arg|cos|det|exp|ln|log|sin|tan|tanh)</mi>": r'<mo lspace="0.1em" rspace="0.15em">\1</mo>',
    r'<mo(?![^>]*"true")[^>]*>(&#x0007C;|&#x02016;|&#x0002F;)</mo>': r'<mi mathvariant="normal">\1</mi>',  # | ‖ /
    r"<mo>&#x0002A;</mo>": "<mo>&#x02217;</mo>",  # convolution's star is not raised
    r"(&#x000(28|2C|3D);</mo>)<mo>&#x02212;": r'\1<mo form="prefix">&#x02212;',  # a minus after ( , = is a sign
}


def mathml(latex, display):
    for written, wanted in REWORDINGS.items():
        latex = re.sub(written, wanted, latex)
    converted = convert(latex, display=display)
    for written, wanted in RESPACINGS.items():
        converted = re.sub(written, wanted, converted)
    return converted


class BookRenderer(IPythonRenderer):
    """Jupyter's Markdown, with its maths converted and its links led from the book's folder."""

    def inline_math(self, body):
        return mathml(body, "inline")

    def block_math(self, body):
        return mathml(body, "block")

    def latex_environment(self, name, body):
        return mathml(rf"\begin{{{name}}}{body}\end{{{name}}}", "block")

    def link(self, text, url, title=None):
        address = urlsplit(url)
        if address.path and not address.scheme:
            target = NOTEBOOKS / address.path
            path = (
                f"{target.stem}.html" if target.suffix == ".ipynb" else Path(os.path.relpath(target, PAGES)).as_posix()
            )
            url = address._replace(path=path).geturl()
        return super().link(text, url, title)


def markdown(source, attachments=None):
    renderer = BookRenderer(escape=False, anchor_link_text=" #", attachments=attachments)
    converted = MarkdownWithMath(renderer).render(source)
    return MATHS_AND_STOP.sub(r'<span style="white-space: nowrap">\g<0></span>', converted)


def as_terminal_shows(text):
    """A progress bar redraws its line after a carriage return, so only the last drawing is kept."""
    lines = [line.rstrip("\r").rpartition("\r")[2] for line in strip_ansi(text).split("\n")]
    return "\n".join(lines).rstrip()


def shown(cell):
    """A code cell's outputs, each as formats by media type. Text that was printed in pieces is joined."""
    bundles = []
    for is_printed, outputs in groupby(cell.outputs, lambda output: output.output_type == "stream"):
        if is_printed:
            bundles.append({"text/plain": as_terminal_shows("".join(output.text for output in outputs))})
        else:
            bundles += [output.data for output in outputs]
    return [bundle for bundle in bundles if any(bundle.values())]


def reading_order():
    return [CONTENTS, *sorted(NOTEBOOKS.glob("[0-9]*.ipynb"))]


def title_of(path):
    return nbformat.read(path, 4).cells[0].source.splitlines()[0].removeprefix("# ")


def page(notebook, path):
    """The HTML of `notebook`, which is `path` executed."""
    order = reading_order()
    place = order.index(path)
    neighbours = {"prev": order[:place][-1:], "next": order[place + 1 :][:1]}
    links = {side: (f"{other.stem}.html", title_of(other)) for side, near in neighbours.items() for other in near}
    return TEMPLATES.get_template("book.html").render(
        title=title_of(path),
        links=links,
        cells=notebook.cells,
        markdown=markdown,
        shown=shown,
        highlight=lambda code: BookRenderer().block_code(code, "python"),
        code_style=HtmlFormatter().get_style_defs(".highlight"),
    )
