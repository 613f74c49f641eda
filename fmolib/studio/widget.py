"""What both studios share: the picker, the player, work that shows its progress, and the downloads.

The page (in `page/`) draws the synced `state` and `job`. It asks for everything else with a message, which calls the
method `_on_NAME`; pictures and files travel as the messages' buffers. So nothing needs a port or a path on the
browser's machine, and the notebook's server may be anywhere.
"""

import os
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import anywidget
import av
import traitlets

from fmolib.display.pictures import as_jpeg
from fmolib.display.widgets import display_with_still
from fmolib.errors import Damaged, InputError, Interrupted, one_line
from fmolib.files import PathLike
from fmolib.streaks import Progress
from fmolib.studio import still
from fmolib.studio.lanes import Lane
from fmolib.studio.picking import VIDEO_SUFFIXES, Upload, key_of, listing, path_of, readable
from fmolib.studio.preview import Preview
from fmolib.video import Video

PAGE = Path(__file__).parent / "page"
SCRIPTS = "dom", "kernel", "picker", "shapes", "player", "results", "tools", "main"  # joined into one module
PIECE_BYTES = 2_000_000  # Jupyter's server drops a message of over 10 MB
Data = dict[str, Any]


class Download(NamedTuple):
    """`write` makes the file, whose name is the video's stem followed by `ending`."""

    label: str
    ending: str
    write: Callable[[Path, Progress], None]


class VideoWidget(anywidget.AnyWidget):
    """A subclass says what to do with a video that has been opened, what to draw on a frame, and what to download."""

    _esm = "\n".join((PAGE / f"{name}.js").read_text("utf-8") for name in SCRIPTS)
    _css = (PAGE / "studio.css").read_text("utf-8")
    state = traitlets.Dict().tag(sync=True)
    job = traitlets.Dict().tag(sync=True)

    def __init__(self, source: PathLike | None, folder: PathLike) -> None:
        super().__init__()
        self._folder = Path(folder).absolute()
        self._preview: Preview | None = None
        self._upload: Upload | None = None
        self._made: Path | None = None
        self._scratch = tempfile.TemporaryDirectory(prefix="fmolib-")
        self._working, self._sharpening = Lane(), Lane()
        self._lock = threading.RLock()
        self._notice = self._error = ""
        self._revision = 0
        self.on_msg(self._receive)
        self._publish()
        if source is not None:
            self.choose(source)

    @property
    def path(self) -> Path | None:
        """The video that is shown."""
        return Path(self._preview.video.name) if self._preview else None

    @property
    def error(self) -> str | None:
        """What the widget shows in red, if anything."""
        return self._error or None

    def choose(self, source: PathLike) -> Self:
        """Show another video. One that cannot be read gives an error in the widget, and the last result stays."""
        try:
            preview = Preview(Video(Path(source).absolute()))
            self.stop()._working.wait()
            self._show(preview)
        except Exception as error:
            self._fail(error, source)
        return self

    def stop(self) -> Self:
        """As the Stop button does."""
        self._working.stop()
        return self

    def wait(self) -> Self:
        """Block until the work in the background is over, so that a script can use the result."""
        self._working.wait()
        return self

    def close(self) -> None:
        if hasattr(self, "_working"):
            self.stop()
        super().close()

    # What a subclass supplies.

    def _opened(self) -> None:
        raise NotImplementedError

    def _described(self) -> Data:
        """Its part of `state`."""
        raise NotImplementedError

    def _marks(self, frame: int) -> Data:
        """What the page draws on a frame."""
        raise NotImplementedError

    def _downloads(self) -> dict[str, Download]:
        raise NotImplementedError

    # Showing.

    def _show(self, preview: Preview) -> None:
        with self._lock:
            self._preview, self._notice, self._error = preview, "", ""
            self._opened()
            self._publish()

    @property
    def _shown(self) -> Preview:
        if self._preview is None:
            raise InputError("choose a video first")
        return self._preview

    def _publish(self) -> None:
        with self._lock:
            self._revision += 1  # so that the page fetches its frame again, even if nothing else here has changed
            self.state = self._described() | {
                "revision": self._revision,
                "video": self._preview and _described_video(self._preview),
                "folder": key_of(self._folder),
                "suffixes": sorted(VIDEO_SUFFIXES),
                "piece_bytes": PIECE_BYTES,
                "notice": self._notice,
                "error": self._error,
                "downloads": [{"kind": kind, "label": each.label} for kind, each in self._downloads().items()],
            }

    def _fail(self, error: BaseException, source: PathLike | None = None) -> None:
        self._error = self._worded(error, source)
        self._publish()

    def _worded(self, error: BaseException, source: PathLike | None = None) -> str:
        """One line, which calls the video by its name alone."""
        line = one_line(error)
        if not isinstance(error, InputError | OSError):
            line = f"Something went wrong ({type(error).__name__}: {line})"
        if path := source or self.path:
            line = line.replace(str(Path(path).absolute()), Path(path).name)
        return readable(line)

    def _still(self) -> bytes:
        if self._preview is None:
            return as_jpeg(still.empty_card())
        frame = len(self._preview) // 2
        return as_jpeg(still.marked(self._preview.small(frame), self._marks(frame), self._preview.video.size))

    def _ipython_display_(self) -> None:
        display_with_still(self, self._still())

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """Readers without a kernel get the still alone."""
        data, _ = super()._repr_mimebundle_(**options) or ({}, {})
        return data | {"image/jpeg": self._still()}

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: run the notebook to use it on your own video>"

    # Working.

    def _start(self, label: str, work: Callable[[Progress], None]) -> None:
        """Do the work in the background, under a progress bar."""
        self._check_idle()
        started_s = time.monotonic()

        def report(done: int, total: int | None) -> None:
            seconds = time.monotonic() - started_s
            self.job = {"label": label, "done": done, "total": total, "seconds": seconds, "frames": len(self._shown)}

        def run(progress: Progress) -> None:
            try:
                work(progress)
            except KeyboardInterrupt:
                self._notice = "Stopped. Nothing was changed."
            except Exception as error:
                self._error = self._worded(error)
            finally:
                with self._lock:
                    self._publish()
                    self.job = {}

        self._notice = self._error = ""
        self._publish()
        report(0, None)
        self._working.start(run, report)

    def _check_idle(self) -> None:
        if self.job:
            raise InputError(f"{self.job['label']} is under way. Wait for it, or stop it.")

    def _as_far_as_it_goes(self, read_video: Callable[[], Any]) -> tuple[Any, Data]:
        """The result of tracking or following, and what `state` says of it if it is only of a part of the video."""
        try:
            return read_video(), {}
        except (Damaged, Interrupted) as early:
            was_stopped = isinstance(early, Interrupted)
            reached_s = self._shown.played_s(early.track.frames[-1])
            if was_stopped:
                partial = f"Stopped. The results are for the first {reached_s:.1f} s only."
            else:
                partial = f"{self._worded(early)}. The results are for the {reached_s:.1f} s that could be read."
            return early.track, {"partial": partial, "was_stopped": was_stopped}

    # Answering the page.

    def _receive(self, _widget: object, message: Data, buffers: list[memoryview]) -> None:
        def answer(result: Data | None = None, *pieces: bytes) -> None:
            self.send({"id": message["id"], "result": result}, list(pieces))

        try:
            handler = getattr(self, f"_on_{message['ask']}")
            if message["ask"] in ("sharp", "make"):  # these answer later, from another thread
                handler(answer, **message["with"])
            else:
                result = handler(*buffers, **message["with"])
                answer(*result) if isinstance(result, tuple) else answer(result)
        except Exception as error:
            self.send({"id": message["id"], "error": self._worded(error)})

    def _on_list(self, key: str) -> Data:
        return listing(path_of(key))

    def _on_open(self, key: str) -> None:
        self.choose(path_of(key))

    def _on_stop(self) -> None:
        self.stop()

    def _on_begin_upload(self, name: str, size: int) -> None:
        self._on_cancel_upload()
        self._upload = Upload(self._folder / "uploads", name, size)

    def _on_piece(self, piece: memoryview, offset: int) -> None:
        self._arriving.add(offset, piece)

    def _on_finish_upload(self) -> None:
        path, self._upload = self._arriving.finish(), None
        if self.choose(path).path != path:
            path.unlink()  # it is no video, and is only a copy

    def _on_cancel_upload(self) -> None:
        if self._upload:
            self._upload.discard()
        self._upload = None

    @property
    def _arriving(self) -> Upload:
        if self._upload is None:
            raise InputError("the upload was cancelled")
        return self._upload

    def _on_frame(self, frame: int = 0, played_s: float | None = None) -> tuple[Data, bytes]:
        """A frame by its number or its time, with what to draw on it."""
        self._sharpening.stop()
        preview = self._shown
        frame = min(max(frame if played_s is None else preview.frame_at(played_s), 0), len(preview) - 1)
        return {"frame": frame, "played_s": preview.played_s(frame)} | self._marks(frame), as_jpeg(preview.small(frame))

    def _on_sharp(self, answer: Callable[..., None], frame: int) -> None:
        """A paused frame in full detail, unless the user moves on first. It is a bonus, so it may fail quietly."""
        preview = self._shown

        def decode(progress: Progress) -> None:
            picture = None
            with suppress(KeyboardInterrupt, InputError, OSError, av.FFmpegError):
                picture = preview.sharp(frame, lambda: progress(0, None))
            answer() if picture is None else answer({}, as_jpeg(picture))

        self._sharpening.start(decode)

    def _on_make(self, answer: Callable[..., None], kind: str) -> None:
        """Write a download's file, and answer with its name and size. The page then fetches it in pieces."""
        download = self._downloads()[kind]
        name = readable(Path(self._shown.video.name).stem) + download.ending

        def make(progress: Progress) -> None:
            made = None
            try:
                if self._made:
                    self._made.unlink(missing_ok=True)
                self._made = Path(self._scratch.name, "download" + download.ending)
                download.write(self._made, progress)
                made = {"name": name, "bytes": self._made.stat().st_size}
            finally:
                answer(made)

        self._start(f"Making {name}", make)

    def _on_fetch(self, offset: int) -> tuple[Data, bytes]:
        with open(self._made or os.devnull, "rb") as file:
            file.seek(offset)
            return {}, file.read(PIECE_BYTES)


def _described_video(preview: Preview) -> Data:
    video = preview.video
    return {
        "key": id(preview),
        "name": readable(Path(video.name).name),
        "size": video.size,
        "frames": len(preview),
        "length": video.length,
        "fps": video.fps,
        "played_fps": video.played_fps,
    }
