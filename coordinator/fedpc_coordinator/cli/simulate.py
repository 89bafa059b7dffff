"""`fedpc simulate`: write simulated sites and their true graph."""

from io import BytesIO
from pathlib import Path

import click
from click.core import ParameterSource

from fedpc.base.errors import InputError
from fedpc.base.outputs import Outputs
from fedpc_coordinator.cli.console import force_option
from fedpc_coordinator.cli.sites import choice_option
from fedpc_sites.commandline import Decorator


def _number(flag: str, kind: click.ParamType, default: float, help: str) -> Decorator:  # type: ignore[type-arg]
    return click.option(flag, type=kind, default=default, show_default=True, help=help)


@click.command()
@click.option("--out", required=True, type=Path, metavar="DIR", help="The folder to write.")
@force_option
@_number("--variables", click.IntRange(2, 10_000), 15, "Variables in the random DAG.")
@_number("--degree", click.FloatRange(0), 2.0, "Its density, as the mean number of neighbours.")
@click.option("--network", type=Path, metavar="FILE", help="A BIF network, not a random DAG.")
@_number("--sites", click.IntRange(1), 3, "Sites, each with parameters of its own.")
@_number("--rows", click.IntRange(1), 500, "Rows at each site.")
@choice_option(
    "--kind",
    ("continuous", "discrete", "consortium"),
    "Linear Gaussian, multinomial, or birth cohorts with mixed variables, tiers and drop-out.",
)
@_number("--levels", click.IntRange(2, 250), 3, "Levels of a discrete variable.")
@_number("--hide", click.FloatRange(0, 1), 0.0, "The share of variables that each site lacks.")
@choice_option("--format", ("csv", "parquet"), "The sites' files.")
@_number("--seed", click.IntRange(0), 0, "The same seed gives the same files.")
def simulate(
    out: Path,
    force: bool,
    variables: int,
    degree: float,
    network: Path | None,
    sites: int,
    rows: int,
    kind: str,
    levels: int,
    hide: float,
    format: str,
    seed: int,
) -> None:
    """Write site1.csv, site2.csv, ... that share a graph but not a distribution, and truth.txt."""
    from pyarrow import csv, parquet

    from fedpc.formats.writers.tetrad import dag_text
    from fedpc.simulate import random_dag, read_bif, simulate_consortium, simulate_sites

    outputs = Outputs(out, "simulate", force)
    earlier = [it.name for it in out.glob("site[0-9]*.*")]
    foreign = (it for it in earlier if it.endswith(format) and not outputs.owns(it))
    if not force and (name := next(foreign, None)):
        raise InputError(
            f"{str(out / name)!r} is not as `fedpc simulate` wrote it, and would be replaced or "
            "mistaken for a simulated site. Choose another --out, or add --force."
        )
    texts: dict[str, str | bytes] = {}
    if kind == "consortium":
        _refuse_options_of_a_graph()
        tables, dag, knowledge = simulate_consortium([rows] * sites, hide=hide, seed=seed)
        tiers = (f"{at} {' '.join(tier)}\n" for at, tier in enumerate(knowledge.tiers, start=1))
        texts["tiers.txt"] = "addtemporal\n" + "".join(tiers)
    else:
        model = read_bif(network) if network else None
        dag = model.dag if model else random_dag(variables, degree, seed)
        tables = simulate_sites(
            model or dag, sites=sites, rows=rows, kind=kind, levels=levels, hide=hide, seed=seed
        )
    texts["truth.txt"] = dag_text(dag)
    files: dict[str, str | bytes] = {}
    for name, table in tables.items():
        (csv.write_csv if format == "csv" else parquet.write_table)(table, content := BytesIO())
        files[f"{name}.{format}"] = content.getvalue()
    outputs.write(files | texts, outdated=[*earlier, "tiers.txt"])
    for name in files | texts:
        click.echo(out / name)


def _refuse_options_of_a_graph() -> None:
    for name in ("variables", "degree", "network", "levels"):
        if click.get_current_context().get_parameter_source(name) != ParameterSource.DEFAULT:
            raise InputError(f"The consortium has a graph of its own. Drop --{name}, or --kind.")
