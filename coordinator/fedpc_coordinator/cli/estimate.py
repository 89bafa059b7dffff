"""`fedpc estimate`: the effect of one variable on another."""

from typing import TYPE_CHECKING, Any

import click
import cloup

from fedpc.base.errors import InputError
from fedpc_coordinator.cli.console import print_diagnostics
from fedpc_coordinator.cli.sites import open_sites, site_options
from fedpc_sites.commandline import names_option, warn

if TYPE_CHECKING:
    from fedpc.records.effects import Effect

standardised_option = click.option(
    "--standardised", is_flag=True, help="Give effects in standard deviations, not in units."
)


@cloup.command()
@cloup.option_group(
    "The effect",
    click.option("--x", required=True, metavar="NAME", help="The exposure."),
    click.option("--y", required=True, metavar="NAME", help="The outcome."),
    names_option("--given", "The variables to adjust for."),
    click.option("--graph", metavar="FILE", help="Adjust as this graph says, for the total."),
    standardised_option,
    click.option("--json", "as_json", is_flag=True, help="Print JSON."),
)
@site_options
def estimate(
    x: str,
    y: str,
    given: tuple[str, ...],
    graph: str | None,
    standardised: bool,
    as_json: bool,
    **sites: Any,
) -> None:
    """Estimate how much Y changes with X, at each site and pooled with random effects.

    The estimate is a slope, or log odds if Y is binary. A graph FILE is a run's folder or
    result.json, or Tetrad's or dagitty's text.
    """
    import msgspec

    import fedpc
    from fedpc.base.names import locate
    from fedpc.results.graph_files import read_graph

    if graph and given:
        raise InputError("--graph says what to adjust for. Drop either it or --given.")
    drawn = read_graph(graph) if graph else None
    with open_sites(
        lambda names: locate([x, y, *given], names, where="The estimate"), **sites
    ) as asked:
        found = fedpc.estimate(asked, x, y, given, graph=drawn, standardised=standardised)
        diagnostics = [*asked.take_provenance().diagnostics, *found.diagnostics]
    found = msgspec.structs.replace(found, diagnostics=diagnostics)
    print_diagnostics(diagnostics)
    if as_json:
        for sentence in found.unanswered:
            warn(sentence)
        click.echo(msgspec.json.encode(found).decode())
    else:
        click.echo("\n\n".join([*map(_in_words, found.estimates), *found.unanswered]))


def _in_words(effect: "Effect") -> str:
    import numpy as np

    from fedpc.base.names import counted

    if effect.kind == "none":
        return effect.meaning

    def numbers(*values: float | None) -> str:
        return "{:>10}  {:>10} to {:<10}".format(*(format(value, "+.4g") for value in values))

    rows = [("", f"{effect.scale:>10}  {'95% interval':^24}  weight")]
    for site in effect.sites:
        own = site.reason or f"{numbers(site.estimate, site.low, site.high)}  {site.weight:6.0%}"
        rows.append((site.name, own))
    pooled = effect.estimate, effect.low, effect.high
    spread = f", I² = {effect.i2:.0%}, tau² = {effect.tau2:.3g}" if effect.samples > 1 else ""
    rows.append(("pooled", f"{numbers(*pooled)}  {counted(effect.samples, 'sample')}{spread}"))
    if effect.scale == "log odds":
        with np.errstate(over="ignore"):
            rows.append(("odds ratio", numbers(*np.exp(pooled)).replace(" +", "  ")))
    width = max(len(name) for name, _ in rows)
    return "\n".join([effect.meaning, *(f"{name:{width}}  {rest}".rstrip() for name, rest in rows)])
