"""`fedpc simulate`: write simulated sites and their true graph."""

from io import BytesIO
from pathlib import Path

import click
from click.core import ParameterSource

from fedpc.base.errors import InputError
from fedpc.base.outputs import Outputs
from fedpc_coordinator.cli.console import force_option
from fedpc_coordinator.cli.fit import site_option
from fedpc_coordinator.cli.sites import choice_option
from fedpc_sites.commandline import Decorator

_OF_A_GRAPH = "variables", "degree", "network", "levels"


def _number(flag: str, kind: click.ParamType, default: float, help: str) -> Decorator:  # type: ignore[type-arg]
    return click.option(flag, type=kind, default=default, show_default=True, help=help)


@click.command()
@click.option("--out", required=True, type=Path, metavar="DIR", help="The folder to write.")
@force_option
@_number("--variables", click.IntRange(2, 10_000), 15, "Variables in the random DAG.")
@_number("--degree", click.FloatRange(0), 2.0, "Its density, as the mean number of neighbours.")
@click.option("--network", type=Path, metavar="FILE", help="A BIF network, not a random DAG.")
@click.option(
    "--model", type=Path, metavar="DIR", help="Draw all sites from what `fedpc fit` wrote."
)
@site_option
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
    model: Path | None,
    site: str | None,
    sites: int,
    rows: int,
    kind: str,
    levels: int,
    hide: float,
    format: str,
    seed: int,
) -> None:
    """Write site1.csv, site2.csv, ... that share a graph but not a distribution, and truth.txt."""
    import numpy as np
    from pyarrow import csv, parquet

    from fedpc.formats.writers.tetrad import dag_text
    from fedpc.simulate import random_dag, read_bif, simulate_consortium, simulate_sites
    from fedpc.simulate.fitted import Fitted
    from fedpc.simulate.sites import as_sites

    outputs = Outputs(out, "simulate", force)
    earlier = [it.name for it in out.glob("site[0-9]*.*")]
    foreign = (it for it in earlier if it.endswith(format) and not outputs.owns(it))
    if not force and (name := next(foreign, None)):
        raise InputError(
            f"{str(out / name)!r} is not as `fedpc simulate` wrote it, and would be replaced or "
            "mistaken for a simulated site. Choose another --out, or add --force."
        )
    texts: dict[str, str | bytes] = {}
    if model:
        _refuse("A fitted model", "--model", "kind", *_OF_A_GRAPH)
        fitted, rng = Fitted.load(model).model(site), np.random.default_rng(seed)
        dag, tables = (
            fitted.dag(),
            as_sites([fitted.sample(rows, rng) for _ in range(sites)], hide, rng),
        )
    elif site:
        raise InputError("--site chooses a fitted model. Add --model, or drop it.")
    elif kind == "consortium":
        _refuse("The consortium", "--kind", *_OF_A_GRAPH)
        tables, dag, knowledge = simulate_consortium([rows] * sites, hide=hide, seed=seed)
        tiers = (f"{at} {' '.join(tier)}\n" for at, tier in enumerate(knowledge.tiers, start=1))
        texts["tiers.txt"] = "addtemporal\n" + "".join(tiers)
    else:
        read = read_bif(network) if network else None
        dag = read.dag if read else random_dag(variables, degree, seed)
        tables = simulate_sites(
            read or dag, sites=sites, rows=rows, kind=kind, levels=levels, hide=hide, seed=seed
        )
    texts["truth.txt"] = dag_text(dag)
    files: dict[str, str | bytes] = {}
    for name, table in tables.items():
        (csv.write_csv if format == "csv" else parquet.write_table)(table, content := BytesIO())
        files[f"{name}.{format}"] = content.getvalue()
    outputs.write(files | texts, outdated=[*earlier, "tiers.txt"])
    for name in files | texts:
        click.echo(out / name)


def _refuse(source: str, flag: str, *options: str) -> None:
    for name in options:
        if click.get_current_context().get_parameter_source(name) != ParameterSource.DEFAULT:
            raise InputError(f"{source} has a graph of its own. Drop --{name}, or {flag}.")
