"""Controls that redraw a picture. They need the `notebooks` extra."""

import base64
import inspect
from collections.abc import Callable
from typing import Any

import ipywidgets
from IPython.display import display

from fmolib.display.pictures import Picture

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
