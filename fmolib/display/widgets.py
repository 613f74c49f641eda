"""Controls that redraw a picture. They need the `notebooks` extra."""

import base64
import html
import inspect
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import ipyevents
import ipywidgets
import numpy as np
from IPython.display import display

from fmolib.display.overlay import COLOURS, draw_ellipse
from fmolib.display.pictures import Picture
from fmolib.errors import InputError
from fmolib.streaks import Pixels, Point

# JupyterLab never falls back on a widget's other formats: once its kernel is gone, it writes "model not found". A live
# widget's output holds elements and a dead one's only that text, so a style sheet can put the still in its place.
DEAD_WIDGET = ".jp-OutputArea-child:has(> .jp-OutputArea-output.lm-Panel):not(:has(.jp-OutputArea-output *))"
STILL_STYLE = f"""<style>
{DEAD_WIDGET}:has(+ * .fmolib-still) {{ display: none }}
{DEAD_WIDGET} + * .fmolib-still {{ display: block !important }}
</style>"""


def display_with_still(widget: ipywidgets.Widget, jpeg: bytes) -> None:
    """Show a widget, and a hidden picture that replaces it when the notebook is saved and opened again."""
    source = "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()
    still = f'<img src="{source}" alt="A still of the widget"><br><i>Run the notebook to use the controls.</i>'
    hidden = f'{STILL_STYLE}<div class="fmolib-still" style="display: none">{still}</div>'
    display(widget._repr_mimebundle_(), raw=True)
    display({"text/html": hidden}, metadata={"fmolib_still": True}, raw=True)


class Explorer(ipywidgets.VBox):
    """One control for each argument of `draw`, above the picture that it returns.

    A control is a (least, most, step) slider, a list of choices, or `bool`. It starts at the argument's default.
    `draw` is called at once, so that a notebook fails if it does.
    """

    def __init__(self, draw: Callable[..., Picture], **controls: Any) -> None:
        defaults = inspect.signature(draw).parameters
        self.draw, self.image = draw, ipywidgets.Image(format="jpeg", layout={"max_width": "900px"})
        self.controls = {name: _control(name, spec, defaults[name].default) for name, spec in controls.items()}
        for control in self.controls.values():
            control.observe(self.redraw, "value")
        self.redraw()
        super().__init__([ipywidgets.HBox(list(self.controls.values()), layout={"flex_flow": "row wrap"}), self.image])

    def redraw(self, _change: object = None) -> None:
        self.image.value = self.draw(**{name: control.value for name, control in self.controls.items()})._repr_jpeg_()

    def _ipython_display_(self) -> None:
        display_with_still(self, bytes(self.image.value))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """Readers without a kernel get the picture alone."""
        return super()._repr_mimebundle_(**options) | {
            "image/jpeg": bytes(self.image.value),
            "text/plain": "<controls>",
        }


def _control(name: str, spec: Any, value: Any) -> ipywidgets.ValueWidget:
    common = {"description": name.replace("_", " "), "value": value, "style": {"description_width": "95px"}}
    if spec is bool:
        return ipywidgets.Checkbox(**common)
    if isinstance(spec, list):
        return ipywidgets.Dropdown(options=spec, **common)
    slider = ipywidgets.IntSlider if all(isinstance(bound, int) for bound in spec) else ipywidgets.FloatSlider
    return slider(min=spec[0], max=spec[1], step=spec[2], continuous_update=False, **common)


class Uploader(ipywidgets.VBox):
    """An upload button that passes the file's path to `work`, shows what it returns, and keeps that as `result`."""

    def __init__(self, work: Callable[[Path], Any]) -> None:
        self.work, self.result = work, None
        self.button, self.view = ipywidgets.FileUpload(accept="video/*", description="Your video"), ipywidgets.HTML()
        self._folder = tempfile.TemporaryDirectory()  # lives as long as the widget, so that the result can re-read it
        self.button.observe(self._receive, "value")
        super().__init__([self.button, self.view])

    def _receive(self, _change: object) -> None:
        for upload in self.button.value:
            path = Path(tempfile.mkdtemp(dir=self._folder.name), Path(upload["name"]).name)
            path.write_bytes(upload["content"])
            self.view.value = "Working..."
            try:
                result = self.work(path)
                self.result, shown = result, result._repr_html_()
            except InputError as error:
                shown = html.escape(str(error))
            self.view.value = shown.replace(html.escape(str(path)), html.escape(path.name))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return super()._repr_mimebundle_(**options) | {"text/plain": "<an upload button, when a kernel is running>"}


class CornerPicker(ipywidgets.VBox):
    """Click a court's four corners, starting with one baseline. `corners` holds them, in the picture's pixels.

    A fifth click starts again. `on_done` is called with each set of four, and what it returns is shown.
    """

    def __init__(self, picture: Pixels, on_done: Callable[[list[Point]], Any], corners: Sequence[Point] = ()) -> None:
        self.picture, self.on_done, self.corners = picture, on_done, [(float(x), float(y)) for x, y in corners]
        self.image, self.view = ipywidgets.Image(format="jpeg", layout={"max_width": "900px"}), ipywidgets.HTML()
        self._clicks = ipyevents.Event(source=self.image, watched_events=["click"])
        self._clicks.on_dom_event(self.click)
        self._redraw()
        super().__init__([self.image, self.view])

    def click(self, event: dict[str, Any]) -> None:
        self.corners = [*self.corners[: len(self.corners) % 4], (event["dataX"], event["dataY"])]
        self._redraw()

    def _redraw(self) -> None:
        marked, width = self.picture.copy(), max(self.picture.shape[1] // 640, 1)
        for corner in self.corners:
            draw_ellipse(marked, corner, np.eye(2) * (5 * width) ** 2, COLOURS["bridged"], width)
        self.image.value = Picture(marked)._repr_jpeg_()
        self.view.value = f"Click corner {len(self.corners) + 1} of 4."
        if len(self.corners) == 4:
            try:
                self.view.value = self.on_done(self.corners)._repr_html_()
            except InputError as error:
                self.view.value = html.escape(str(error))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        still = {"image/jpeg": bytes(self.image.value), "text/plain": "<a picture to click, when a kernel is running>"}
        return super()._repr_mimebundle_(**options) | still
