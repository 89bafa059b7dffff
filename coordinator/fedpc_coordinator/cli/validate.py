"""`fedpc validate`: test a graph against the sites' data."""

from typing import TYPE_CHECKING, Any

import click
import cloup

from fedpc.base.p_values import stated
from fedpc_coordinator.cli.sites import open_sites, site_options, with_warnings

if TYPE_CHECKING:
    from fedpc.effects.validation import Validation

_VIOLATIONS_SHOWN = 40


@cloup.command()
@cloup.option_group(
    "The graph",
    click.option("--graph", required=True, metavar="FILE", help="The DAG to test."),
    click.option(
        "--alpha",
        type=click.FloatRange(0, 1, min_open=True, max_open=True),
        default=0.05,
        show_default=True,
        help="The chance of any false alarm.",
    ),
    click.option("--json", "as_json", is_flag=True, help="Print JSON, with every test."),
)
@site_options
def validate(graph: str, alpha: float, as_json: bool, **sites: Any) -> None:
    """Test the independencies that a DAG implies, and name the edges that seem to be missing.

    FILE is a run's folder or result.json, or Tetrad's or dagitty's text.
    """
    import msgspec

    import fedpc
    from fedpc.results.graph_files import read_graph

    drawn = read_graph(graph)
    with open_sites(**sites) as asked:
        found = fedpc.validate(asked, drawn, alpha=alpha)
        found = with_warnings(found, asked)
    click.echo(msgspec.json.encode(found).decode() if as_json else _in_words(found))


def _in_words(found: "Validation") -> str:
    from fedpc.base.names import counted, listed

    lines = []
    for test in found.tests[: min(found.violations, _VIOLATIONS_SHOWN)]:
        given = f" given {listed(test.given)}" if test.given else ""
        p = stated(test.adjusted_p or 0)
        lines.append(f"{test.x} and {test.y} are dependent{given} (adjusted p {p})")
    if found.violations > _VIOLATIONS_SHOWN:
        lines.append(f"... and {found.violations - _VIOLATIONS_SHOWN:,} more")
    answered = sum(test.p is not None for test in found.tests)
    lines.append(
        f"{counted(found.violations, 'violation')} in {counted(answered, 'test')}, at "
        f"{found.alpha:g} after Holm's correction."
    )
    if found.missing_edges:
        pairs = (f"{a} - {b}" for a, b in found.missing_edges)
        lines.append(f"Edges that seem to be missing: {listed(pairs, most=_VIOLATIONS_SHOWN)}.")
    elif found.violations:
        lines.append("Other sets separate these pairs, so an arrow may point the wrong way.")
    return "\n".join(lines)
