"""The `fmo` command: parses arguments, calls the public API and prints."""

import gc
import sys

import typer

import fmolib
from fmolib.cli.data import download, evaluate, synthesize
from fmolib.cli.following import follow
from fmolib.cli.measuring import measure
from fmolib.cli.tracking import track
from fmolib.cli.training import adapt, train

app = typer.Typer(help="Track fast balls in ordinary video.", add_completion=False, rich_markup_mode=None)
for command in (track, measure, adapt, follow, evaluate, synthesize, train, download):
    app.command()(command)


def main() -> None:
    """Every error that a user can cause is one line on standard error."""
    gc.set_threshold(50_000)  # loading torch makes a million objects, and none is garbage
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], standalone_mode=False))
    except typer.TyperException as error:
        message = error.format_message()
    except (fmolib.InputError, OSError) as error:
        message = str(error)
    finally:
        gc.freeze()  # spares half a second of sweeping at exit
    sys.exit("fmo: " + " ".join(message.splitlines()))
