"""The entry point: the list of commands, and how a mistake, a warning or Ctrl-C reaches the user."""

import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

import typer

from .commands.bound import bound
from .commands.certify import certify
from .commands.check import check
from .commands.compile import compile_ahead
from .commands.demo import demo
from .commands.examples import examples
from .commands.figures import figures
from .commands.fit import fit
from .commands.predict import predict
from .commands.show import show
from .commands.verify import verify
from .writing import write

# Plain help: importing Rich's formatter would double the time that `--help` takes.
app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"mcdiarmid {version('mcdiarmid')}")
        raise typer.Exit


def _flush(*_: Any, **__: Any) -> None:
    """Meet a closed pipe or a full disk here, where it is handled, and not as Python exits."""
    print(end="", flush=True)


@app.callback(result_callback=_flush)
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Decision trees for data streams, with split bounds that hold."""


# One line a command, in the order of `--help`.
app.command()(demo)
app.command()(examples)
app.command()(bound)
app.command()(check)
app.command()(fit)
app.command()(predict)
app.command()(show)
app.command()(certify)
app.command()(verify)
app.command()(figures)
app.command("compile")(compile_ahead)


def _say(message: object) -> None:
    """One line on stderr, with no control character that a terminal would act on."""
    line = " ".join(str(message).splitlines())
    with suppress(OSError):
        write(sys.stderr, "mcdiarmid: " + "".join(c if c.isprintable() else repr(c)[1:-1] for c in line))


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    _say(f"warning: {message}")


def main(args: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    args = sys.argv[1:] if args is None else args
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        try:
            # Typer itself turns Ctrl-C into status 130, and leaves quietly on a closed pipe.
            return app(list(args) or ["--help"], prog_name="mcdiarmid", standalone_mode=False) or 0
        except typer.TyperException as error:
            _say(error.format_message())
        except OSError as error:
            _say(f"{error.filename}: {error.strerror}" if error.filename else error)
        except MemoryError:
            _say("out of memory; for `fit`, lower --max-memory-mb or leave columns out with --ignore")
        except (ValueError, ImportError) as error:
            _say(error)
    return 2
