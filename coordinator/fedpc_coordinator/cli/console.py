"""The terminal during a search: progress on standard error, Ctrl-C, and the closing summary."""

import os
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fedpc.base.names import counted, listed, printable
from fedpc.base.outputs import Outputs
from fedpc_coordinator.cli.run_file import run_file
from fedpc_sites.commandline import exit_if_terminated, warn

if TYPE_CHECKING:
    from fedpc.records.diagnostics import Diagnostic
    from fedpc.records.edges import Confidence
    from fedpc.results.result import Edge, Result
    from fedpc.search.options import Progress

_EDGES_SHOWN = 60
_SECONDS_BETWEEN_LOG_LINES = 10


force_option = click.option(
    "--force", is_flag=True, help="Replace files even if this command did not write them."
)


def result_folder(folder: Path, force: bool) -> Outputs:
    """Refuse a folder that could not take the command's result, before any work is done."""
    from fedpc_coordinator.report.outputs import claim_folder

    return claim_folder(folder, str(click.get_current_context().command.name), force)


@contextmanager
def stop_on_interrupt() -> Iterator[threading.Event]:
    """Let the first Ctrl-C end the search with a partial result, and the second abort."""
    stop = threading.Event()

    def on_interrupt(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.write(2, b"\nStopping after this round. Ctrl-C again to abort without a result.\n")

    previous = signal.signal(signal.SIGINT, on_interrupt)
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, previous)
    exit_if_terminated()


@contextmanager
def progress_display() -> Iterator[Callable[["Progress"], None]]:
    """Keep one line up to date on a terminal. In a log, write a line for each stage."""
    from rich.console import Console

    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    started = last_logged = time.monotonic()
    last_stage = None

    with console.status("Searching") as status:

        def show(progress: "Progress") -> None:
            nonlocal last_logged, last_stage
            now = time.monotonic()
            line = _in_words(progress, now - started)
            status.update(line)
            overdue = not console.is_terminal and now - last_logged > _SECONDS_BETWEEN_LOG_LINES
            if progress.stage != last_stage or overdue:
                console.print(line)
                last_logged, last_stage = now, progress.stage

        yield show


def _in_words(progress: "Progress", seconds: float) -> str:
    line = f"{progress.stage}: {counted(progress.edges, 'edge')}, {progress.tests:,} tests done"
    if progress.tests_left and progress.tests and seconds > 1:
        estimate = progress.tests_left * seconds / progress.tests
        line += f", at most about {_duration(estimate)} more in this stage"
    return line


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.0f} h"


def print_diagnostics(diagnostics: "list[Diagnostic]") -> None:
    """Print each on a line of standard error, with the code that the docs list it under."""
    from fedpc.records.diagnostics import merged

    for diagnostic in merged(diagnostics):
        warn(printable(f"{diagnostic} [{diagnostic.code}]"))


def warn_ignored(option: str, reason: str, instead: str = "") -> None:
    from fedpc.records.codes import Code

    advice = instead and f" See {instead}."
    print_diagnostics([Code.OPTION_IGNORED(option=option, reason=reason, instead=advice)])


def publish(
    result: "Result",
    outputs: Outputs,
    *,
    cut_short: bool = False,
    atlas: Path | None = None,
    site_evidence: bool = True,
) -> Path:
    """Pass on a result's warnings, write it with its report, and return the folder."""
    from fedpc_coordinator.report.outputs import drop_partial, partial_folder, write_run

    print_diagnostics(result.diagnostics)
    finished = result.complete and not cut_short
    place = outputs if finished else partial_folder(outputs)
    if place is not outputs:
        click.echo(f"The finished result stays. This partial one goes to {place.folder}.", err=True)
    write_run(result, place, run_file(place), atlas=atlas, site_evidence=site_evidence)
    if finished:
        drop_partial(outputs)
    return place.folder


def summarise(result: "Result", folder: Path, finding: str = "") -> None:
    """Print the edges, a `finding` about them, the totals and the next step."""
    from fedpc.formats.writers.methods import false_edges, stability
    from fedpc.pooling.edge_evidence import confidence_by_pair

    found = [edge for edge in result.edges if edge.status != "untested"]
    found.sort(key=lambda edge: (edge.status != "present", (edge.effect and edge.effect.q) or 0))
    runs = confidence_by_pair(result)
    shown = [(str(it), _remarks(it, runs.get((it.a, it.b)))) for it in found[:_EDGES_SHOWN]]
    width = max((len(line) for line, remarks in shown if remarks), default=0)
    for line, remarks in shown:
        click.echo(f"{line:{width}}  {remarks}".rstrip())
    if len(found) > _EDGES_SHOWN:
        click.echo(f"... and {len(found) - _EDGES_SHOWN:,} more")
    if result.overlap and result.overlap.classes is not None:
        whole = "all there are" if result.overlap.classes_complete else "the list is not complete"
        click.echo(f"\nEquivalence classes listed: {len(result.overlap.classes)} ({whole})")
        for number, edges in enumerate(result.overlap.classes, start=1):
            click.echo(f"{number}. {', '.join(map(str, edges)) or 'no edges'}")
    if finding:
        click.echo(f"\n{finding}")
    if result.sensitivity:
        click.echo(f"\n{stability(result)}")
    if result.shifts is not None:
        click.echo(f"\nShifts: {len(result.shifts) or 'none'}")
        for site, shifts in groupby(result.shifts, lambda it: it.site):
            click.echo("  " + printable(f"at {site}: {listed(it.variable for it in shifts)}"))
    present = sum(edge.status == "present" for edge in found)
    seconds = defaultdict(float, result.stats.seconds)
    searching = seconds["search"] + seconds["sensitivity"]
    chance = false_edges(result)
    click.echo(
        f"\n{counted(present, 'edge')} among {len(result.variables):,} variables from "
        f"{counted(len(result.sites), 'site')}{'' if result.complete else ' (INCOMPLETE)'}: "
        f"{counted(result.stats.tests, 'test')} in {counted(result.stats.rounds, 'round')}.\n"
        f"{chance and f'{chance}. '}Start {seconds['start']:.1f} s, load {seconds['load']:.1f} s, "
        f"search {searching:.2f} s. See {folder / 'report.html'}\n"
        f"Next: {_next_step(result)}"
    )


def _next_step(result: "Result") -> str:
    """Name what would improve the result most: finishing it, and then checking and sizing it."""
    from fedpc.records.codes import leave_complete

    for diagnostic in result.diagnostics:
        if not leave_complete([diagnostic]) or diagnostic.code == "never-together":
            return f"{diagnostic.remedy} [{diagnostic.code}]"
    if not result.present:
        return "`fedpc test X Y` shows how close a pair came to having an edge."
    if result.settings.get("colliders") is False and "orient" not in result.settings:
        return "Open the report. Colliders mislead in time series. For arrows, try --orient skew."
    if any(edge.effect for edge in result.present):
        return "Open the report, and choose an edge to see its effect at each site."
    if result.shifts is not None:
        return (
            "Check that the shifts fit what the experiments did. Where they come from different "
            "instruments or patients, trust no arrow by a shift."
        )
    if result.confidence is None:
        return "Open the report. To see which edges are stable, run again with --bootstrap 100."
    if result.kind == "cpdag":
        return "Open the report. To give each edge a sign and a size, run again with --effects."
    return "Open the report, and rely on the edges that most runs found."


def _remarks(edge: "Edge", runs: "Confidence | None") -> str:
    from fedpc.pooling.edge_evidence import origin_in_words, spread

    # Consoles that are not UTF-8 may lack the superscript.
    remarks = [str(edge.effect), spread(edge.effect).replace("²", "2")] if edge.effect else []
    if edge.status != "present":
        remarks = [f"({edge.status})"]
    elif runs:
        remarks.append(f"in {runs.adjacent:.0%} of runs")
    if sure := [f"{it:.2g}" for it in edge.mark_confidence or () if it is not None]:
        remarks.append(f"confidence {' and '.join(sure)}")
    return ", ".join(filter(None, [*remarks, origin_in_words(edge), edge.doubt and "(in doubt)"]))
