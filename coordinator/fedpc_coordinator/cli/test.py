"""`fedpc test`: one combined test."""

import math
from typing import Any

import click
import cloup

from fedpc_coordinator.cli.console import print_diagnostics
from fedpc_coordinator.cli.sites import open_sites, site_options
from fedpc_sites.commandline import names_option


@cloup.command()
@cloup.option_group(
    "The question",
    click.option("--x", required=True, metavar="NAME", help="One variable."),
    click.option("--y", required=True, metavar="NAME", help="The other."),
    names_option("--given", "The conditioning set."),
    click.option("--json", "as_json", is_flag=True, help="Print JSON."),
)
@site_options
def test(x: str, y: str, given: tuple[str, ...], as_json: bool, **sites: Any) -> None:
    """Test whether X and Y are independent given other variables, at each site and combined."""
    import msgspec

    from fedpc.base.names import counted, locate

    with open_sites(
        lambda names: locate([x, y, *given], names, where="The test"), **sites
    ) as asked:
        verdict = asked.test(x, y, given)
        print_diagnostics(asked.take_provenance().diagnostics)
    if as_json:
        click.echo(msgspec.json.encode(verdict).decode())
        return
    width = max(len("combined"), *(len(site.name) for site in verdict.sites))
    for site in verdict.sites:
        detail = site.reason or counted(site.samples, "sample")
        click.echo(f"{site.name:{width}}  {_p_value(site.log_p):14}  {detail}")
    click.echo(f"{'combined':{width}}  {_p_value(verdict.log_p)}")


def _p_value(log_p: float | None) -> str:
    if log_p is None:
        return "no answer"
    return (
        f"p = {math.exp(log_p):.3g}" if log_p > -700 else f"p < 1e{math.ceil(log_p / math.log(10))}"
    )
