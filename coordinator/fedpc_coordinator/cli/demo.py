"""`fedpc demo`: the case for federation, on simulated sites."""

from pathlib import Path

import click

from fedpc.base.choices import RUNTIMES
from fedpc_coordinator.cli import console
from fedpc_coordinator.cli.run_file import Repeatable, config_option
from fedpc_coordinator.cli.sites import choice_option


@click.command(cls=Repeatable)
@click.option("--out", type=Path, metavar="DIR", help="Also write the result and its report here.")
@console.force_option
@click.option("--overlap", is_flag=True, help="Show DCI on sites that measure different variables.")
@choice_option("--runtime", RUNTIMES, "Where the sites run.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Simulate other data.")
@config_option
def demo(out: Path | None, force: bool, overlap: bool, runtime: str, seed: int) -> None:
    """Simulate sites, learn their graph, and compare it with the truth."""
    from fedpc_coordinator.demos.federated import federated
    from fedpc_coordinator.demos.overlapping import overlapping

    outputs = console.result_folder(out, force) if out else None
    result = (overlapping if overlap else federated)(runtime, seed, click.echo)
    if outputs:
        out = console.publish(result, outputs)
        click.echo(f"\nThe graph and its evidence: {out / 'report.html'}")
