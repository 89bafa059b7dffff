"""What the two programs share: the options for reading files, and the exit statuses."""

import atexit
import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, NoReturn

import click
from cloup import option_group

from fedpc.base.errors import InputError, RunError

Decorator = Callable[[Any], Any]

BAD_INPUT, FAILED, INTERRUPTED, TERMINATED = 2, 1, 130, 143

_terminated = threading.Event()


class CommaSeparated(click.ParamType):  # type: ignore[type-arg]
    """A list as one line of CSV, so that a name with a comma can be quoted."""

    name = "A,B,..."

    def convert(self, value: Any, param: Any, ctx: Any) -> tuple[str, ...]:
        import csv

        if not isinstance(value, str):
            return tuple(value)
        (items,) = csv.reader([" ".join(value.splitlines())], skipinitialspace=True)
        return tuple(item.strip() for item in items if item.strip())


def options(*decorators: Decorator) -> Decorator:
    """Bundle click options, to be shown in the order given."""

    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def names_option(flag: str, help: str) -> Decorator:
    """An option that takes comma-separated names, and may be repeated."""

    def flatten(ctx: Any, param: Any, groups: tuple[tuple[str, ...], ...]) -> tuple[str, ...]:
        return tuple(name for group in groups for name in group)

    return click.option(flag, type=CommaSeparated(), multiple=True, callback=flatten, help=help)


def _codes_by_column(ctx: Any, param: Any, given: tuple[str, ...]) -> dict[str, list[str]]:
    codes: dict[str, list[str]] = {}
    for name, _, listing in (it.rpartition("=") for it in given):
        codes.setdefault(name or "*", []).extend(CommaSeparated().convert(listing, param, ctx))
    return codes


# Each of these is the key of `SiteSettings` with the same name.
reading_options = options(
    option_group(
        "Columns",
        names_option("--use", "Use only these columns."),
        names_option("--exclude", "Leave these columns out."),
        names_option("--discrete", "Treat these columns as categories."),
        names_option("--continuous", "Treat these columns as measurements."),
        click.option(
            "--missing",
            multiple=True,
            callback=_codes_by_column,
            metavar="[NAME=]CODES",
            help="Codes for 'not recorded', in one column or in all.",
        ),
        names_option("--real", "In these columns, values that look like such codes are real."),
    ),
    option_group(
        "How rows were collected",
        click.option("--cluster", metavar="NAME", help="Rows with one value are not independent."),
        click.option("--weights", metavar="NAME", help="Sampling weights."),
        click.option("--imputation", metavar="NAME", help="The number of each stacked imputation."),
        click.option(
            "--follow-up",
            multiple=True,
            metavar="EVENT=TIME",
            help="A 0/1 outcome, watched for TIME.",
        ),
        names_option("--randomised", "Assigned by chance, so that nothing causes them."),
        click.option(
            "--rows-are",
            type=click.Choice(["independent", "serial"]),
            help="Overrule what the data show: separate people, or a time series.",
        ),
        click.option(
            "--one-row-per", metavar="NAME", help="Keep the first row of each identifier."
        ),
        click.option(
            "--sample-column", metavar="NAME", help="Split a table into samples by subject."
        ),
        click.option(
            "--sample-length",
            type=click.IntRange(1),
            metavar="N",
            help="Split a table every N rows.",
        ),
    ),
    option_group(
        "Reading files",
        click.option(
            "--header/--no-header", default=None, help="Whether the first row holds names."
        ),
        names_option("--names", "Column names, for files with no header row."),
        click.option(
            "--delimiter", metavar="CHAR", help="The delimiter: a character, tab or space."
        ),
        click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
        click.option(
            "--skip-rows", type=click.IntRange(0), metavar="N", help="Lines above the header."
        ),
        click.option("--encoding", metavar="NAME", help="If not UTF-8, UTF-16 or Windows-1252."),
        click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
        click.option("--array", metavar="NAME", help="The array or table of a .mat or R file."),
        click.option("--transpose", is_flag=True, help="Each row is a variable."),
        click.option("--pattern", metavar="GLOB", help="Which files of a folder are samples."),
        click.option("--skip-unreadable", is_flag=True, help="Go on without unreadable samples."),
    ),
    option_group(
        "Reading and cleaning fMRI",
        click.option(
            "--participants", metavar="FILE", help="Phenotypes, if not in participants.tsv."
        ),
        click.option(
            "--parcellation", metavar="FILE", help="A label image, to read fMRI images with."
        ),
        click.option("--cache", metavar="DIR", help="Keep the series that were taken from images."),
        names_option("--confounds", "fMRIPrep confounds to regress out, such as motion,wm_csf."),
        click.option("--confounds-folder", metavar="DIR", help="Where the confounds tables are."),
        click.option("--global-signal", is_flag=True, help="Regress out the global signal."),
        click.option("--censor", type=float, metavar="MM", help="Drop frames that moved more."),
        click.option("--detrend", is_flag=True, help="Regress out a linear trend."),
        click.option("--band-pass", type=(float, float), metavar="LOW HIGH", help="Filter, in Hz."),
        click.option("--repetition-time", type=float, metavar="S", help="Seconds between frames."),
    ),
)

dictionary_option = click.option(
    "--dictionary", "dictionary_file", metavar="FILE", help="The study's variables: CSV or Excel."
)


def run_program(program: click.Group) -> NoReturn:
    """Run a command, and turn each expected failure into a message and an exit status."""
    # Imports make many objects and little garbage, and the last collection has no use at all.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Unwinding ends Ray's processes, which the default handlers would leave behind.
    for name, handler in (("SIGTERM", _terminate), ("SIGHUP", _hang_up)):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = program.main(standalone_mode=False) or 0
        exit_if_terminated()
        sys.exit(status)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except InputError as error:
        _fail(str(error), BAD_INPUT)
    except RunError as error:
        _fail(str(error), FAILED)
    except MemoryError:
        _fail("Out of memory. Use fewer variables, or a larger machine.", FAILED)
    except OSError as error:
        place = f"{os.fspath(error.filename)!r}: " if error.filename else ""
        _fail(f"{place}{error.strerror or error}.", FAILED)
    except click.Abort:
        _fail("Interrupted.", INTERRUPTED)


def warn(message: str) -> None:
    click.echo(f"Warning: {message}", err=True)


def exit_if_terminated() -> None:
    """Unwind if SIGTERM has come. That leaves a study's journal in place, to resume from."""
    if _terminated.is_set():
        click.echo("Terminated.", err=True)
        sys.exit(TERMINATED)


def _terminate(signal_number: int, frame: FrameType | None) -> None:
    """Do what Ctrl-C would, but once: `timeout` sends its signal twice."""
    if not _terminated.is_set():
        _terminated.set()
        on_ctrl_c = signal.getsignal(signal.SIGINT)
        (on_ctrl_c if callable(on_ctrl_c) else signal.default_int_handler)(signal.SIGINT, frame)


def _hang_up(signal_number: int, frame: FrameType | None) -> None:
    raise SystemExit(128 + signal_number)


def _fail(message: str, status: int) -> NoReturn:
    # A signal to the whole group also ends Ray, whose failure is then not the cause.
    exit_if_terminated()
    click.echo(f"Error: {message}", err=True)
    sys.exit(status)
