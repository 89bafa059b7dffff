"""`fedpc fit`: a graph's parameters, and how well it predicts."""

from pathlib import Path
from typing import Any

import click
import cloup

from fedpc.base.outputs import Outputs
from fedpc_coordinator.cli.console import force_option
from fedpc_coordinator.cli.sites import open_sites, site_options, with_warnings

site_option = click.option(
    "--site", metavar="NAME", help="Take this site's own fitted model, not the pooled one."
)


@cloup.command()
@cloup.option_group(
    "The model",
    click.option("--graph", required=True, metavar="FILE", help="A DAG, or a class of DAGs."),
    click.option("--out", required=True, type=Path, metavar="DIR", help="The folder to write."),
    force_option,
    click.option("--json", "as_json", is_flag=True, help="Print the model as JSON."),
)
@site_options
def fit(graph: str, out: Path, force: bool, as_json: bool, **sites: Any) -> None:
    """Fit a graph's parameters, for each site and pooled, and tell how well it predicts.

    FILE is a run's folder or result.json, or Tetrad's or dagitty's text.
    """

    import fedpc
    from fedpc.base.names import counted
    from fedpc.results.graph_files import read_graph
    from fedpc.simulate.fitted import FILE_NAME

    drawn, outputs = read_graph(graph), Outputs(out, "fit", force)
    outputs.require_free(FILE_NAME)
    drawn.to_dag()
    with open_sites(**sites) as asked:
        found = fedpc.fit(asked, drawn)
        found = with_warnings(found, asked)
    outputs.write({FILE_NAME: found.to_json()})
    if as_json:
        click.echo(found.to_json(), nl=False)
        return
    models = [counted(len(found.sites), "site")] * bool(found.sites)
    models += ["all rows together"] * bool(found.pooled)
    click.echo(
        f"Fitted {counted(len(found.variables), 'variable')}, for {' and for '.join(models)}. "
        f"See {out / FILE_NAME}\n"
        f"Held-out log likelihood of a row: {found.held_out:.3f}, and "
        f"{found.held_out_without_edges:.3f} without edges. Higher is better.\n"
        f"Next: `fedpc simulate --model {out} --out DIR` draws rows from the model."
    )
