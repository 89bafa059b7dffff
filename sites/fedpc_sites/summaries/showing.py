"""What `fedpc-site check` shows of a summary, and of one that is yet to be made."""

from collections.abc import Iterator

import numpy as np
from rich.console import Group, RenderableType
from rich.text import Text

from fedpc.base.errors import errors_at
from fedpc.base.names import counted, listed, printable
from fedpc_sites.boundary.messages import Description
from fedpc_sites.boundary.notes import in_words
from fedpc_sites.checking import plain_table
from fedpc_sites.plan import SitePlan
from fedpc_sites.summaries.format import Block, Matrix, Summary, symmetric

_COLUMNS_SHOWN = 8
_KINDS = {
    "plain": "It is rounded, and is not differentially private.",
    "correlations": "It is a correlation matrix, whose rounding the tests allow for.",
    "covariances": "It is a covariance matrix, whose rounding the tests allow for.",
    "private": "It is differentially private for adding or removing one person, with epsilon "
    "{0.epsilon:g} and delta {0.delta:g}. Every number below has noise in it, the rows too.",
}


def shown(name: str, summary: Summary) -> RenderableType:
    """Return all that a summary holds, in words and tables."""
    site = summary.site
    assert site.summary
    lines = [
        f"{name}: a summary of about {counted(site.rows, 'row')}"
        f"{' of time series' * site.serial} in {counted(site.samples, 'sample')}.",
        _KINDS[site.summary.kind].format(site.summary),
        "It holds what is shown here, a code that tells it from other summaries, and a checksum of "
        "each entry of the dictionary. It holds no row and no category's label.",
        *(f"Cleaning: {printable(step)}." for step in site.cleaning),
        *(f"Note: {printable(in_words(note))}" for note in site.notes),
    ]
    tables = (it for at, matrix in enumerate(summary.matrices) for it in _sample(at, site, matrix))
    return Group(*map(Text, lines), *tables)


def forecast(plan: SitePlan, epsilon: float, delta: float | None) -> RenderableType:
    """Say what a private summary could still show. Nothing is spent."""
    from fedpc_sites.summaries.people import read_people
    from fedpc_sites.summaries.private import weakest_correlation
    from fedpc_sites.summaries.release import DELTA

    delta = DELTA if delta is None else delta
    with errors_at(f"Site {plan.name!r}"):
        entries, values, _ = read_people(plan, plan.selection())
    weakest = weakest_correlation(entries, values.shape[1], epsilon, delta)
    without = weakest_correlation(entries, values.shape[1], None, delta)
    found = f"the weakest correlation that it could show is about {weakest:.2f}"
    return Text(
        f"\nA private summary with epsilon {epsilon:g} and delta {delta:g}\n"
        "  One file would leave this site, with noise in every number, and no row or label.\n"
        f"  From this site alone, {found if weakest < 1 else 'it could show no correlation'} "
        f"({without:.2f} without noise). Rare levels, gaps and adjusting for close causes raise "
        "that. More sites, or fewer variables, lower it. Nothing has been spent."
    )


def _sample(at: int, site: Description, matrix: Matrix) -> Iterator[RenderableType]:
    names = [printable(variable.name) for variable in site.variables]
    table = plain_table("variable", "kind", "its columns", "its values, as a sum of those")
    for name, variable, block in zip(names, site.variables, matrix.blocks, strict=True):
        kind = variable.kind + ", randomised" * variable.randomised
        amount = ", ".join(f"{it:g}" for it in block.amount)
        amount += "" if block.mean is None else f"; mean {block.mean:g}"
        table.add_row(*map(Text, (name, kind, _in_words(block, variable.kind), amount)))
    yield Group(Text(f"\nSample {at + 1}: about {counted(matrix.rows, 'row')}"), table)
    if matrix.pairs:
        yield Text("The rows in which both of two variables were seen")
        yield from _triangle(names, symmetric(matrix.pairs), ",.0f")
    columns = [
        f"{name} {number + 1}" if number else name
        for name, block in zip(names, matrix.blocks, strict=True)
        for number in range(block.width)
    ]
    errors = (f"{name}: {error:g}" for name, error in zip(columns, matrix.errors, strict=True))
    yield Text(
        "Rounding or noise has moved each correlation by about the product of its two columns' "
        f"errors, which are {'; '.join(errors)}.\n\nThe correlations of the columns"
    )
    yield from _triangle(columns, symmetric(matrix.correlations), ".3f")


def _in_words(block: Block, kind: str) -> str:
    if not block.width:
        return f"none: {block.reason.explanation if block.reason else 'it is constant'}"
    parts = [counted(block.straight, "indicator" if kind == "discrete" else "line")]
    parts += [counted(block.curves, "curve")] * bool(block.curves)
    return listed(parts) + f"; {block.dependence:g} rows count as one" * (block.dependence > 1)


def _triangle(names: list[str], square: np.ndarray, form: str) -> Iterator[Text]:
    """Lay out plain text, as a table with thousands of cells is slow to draw."""
    margin = max(map(len, names), default=0)
    for start in range(0, len(names), _COLUMNS_SHOWN):
        heads = names[start : start + _COLUMNS_SHOWN]
        lines = [["", *heads]] + [
            [name, *(format(it, form) for it in square[at, start : at + 1][:_COLUMNS_SHOWN])]
            for at, name in enumerate(names[start:], start)
        ]
        widths = [max(len(head), 6) + 2 for head in heads]
        rows = (it[0].ljust(margin) + "".join(map(str.rjust, it[1:], widths)) for it in lines)
        yield Text("\n".join(["", *rows, ""]), no_wrap=True, overflow="ignore")
