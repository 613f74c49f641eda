"""The `fmo` command: parses arguments, calls the public API and prints."""

import gc
import signal
import sys

import typer

import fmolib
from fmolib.cli.data import download, evaluate, synthesize
from fmolib.cli.following import follow
from fmolib.cli.measuring import measure
from fmolib.cli.reporting import report
from fmolib.cli.tracking import track
from fmolib.cli.training import adapt, train
from fmolib.errors import one_line

app = typer.Typer(help="Track fast balls in ordinary video.", add_completion=False, rich_markup_mode=None)
for command in (track, report, measure, adapt, follow, evaluate, synthesize, train, download):
    app.command()(command)


def main() -> None:
    """Every error that a user can cause is one line on standard error."""
    gc.set_threshold(50_000)  # loading torch makes a million objects, and none is garbage
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it saves and tidies as Ctrl-C does
    try:
        # Typer expands *.mp4 on Windows, where no shell does, but only if it reads the arguments itself.
        sys.exit(app(None if sys.argv[1:] else ["--help"], standalone_mode=False))
    except typer.TyperException as error:
        message = error.format_message()
    except (fmolib.InputError, OSError) as error:
        message = one_line(error)
    finally:
        signal.signal(signal.SIGTERM, usual)
        gc.freeze()  # spares half a second of sweeping at exit
    sys.exit("fmo: " + " ".join(message.splitlines()))
