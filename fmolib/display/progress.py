"""A progress bar that needs no widget, so that it still shows in a saved notebook."""

import html
from collections.abc import Iterator, Sequence
from typing import TypeVar

from IPython.display import display

Item = TypeVar("Item")


class Bar:
    """Call it with the work done and the total, as any `progress` callback is."""

    def __init__(self, label: str) -> None:
        self.label = label
        self._handle = display({"text/plain": label}, raw=True, display_id=True)

    def __call__(self, done: int, total: int | None) -> None:
        bar = f'<progress value="{done}" max="{total}"></progress> {html.escape(self.label)}: {done} of {total}'
        if self._handle:  # outside Jupyter there is nothing to update
            self._handle.update({"text/html": bar, "text/plain": self.label}, raw=True)


def counted(items: Sequence[Item], label: str) -> Iterator[Item]:
    """The items, under a bar that counts those that are finished."""
    bar = Bar(label)
    for done, item in enumerate(items):
        bar(done, len(items))
        yield item
    bar(len(items), len(items))
