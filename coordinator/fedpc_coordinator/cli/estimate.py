"""`fedpc estimate`: the effect of one variable on another."""

from typing import TYPE_CHECKING, Any

import click
import cloup

from fedpc.base.errors import InputError
from fedpc.base.p_values import stated
from fedpc_coordinator.cli.console import print_diagnostics
from fedpc_coordinator.cli.sites import open_sites, site_options
from fedpc_sites.commandline import names_option, warn

if TYPE_CHECKING:
    from fedpc.records.effects import Effect

standardised_option = click.option(
    "--standardised", is_flag=True, help="Give effects in standard deviations, not in units."
)
curves_option = click.option(
    "--curves", is_flag=True, help="Adjust effects by splines, not by straight lines."
)


@cloup.command()
@cloup.option_group(
    "The effect",
    click.option("--x", required=True, metavar="NAME", help="The exposure."),
    click.option("--y", required=True, metavar="NAME", help="The outcome."),
    names_option("--given", "The variables to adjust for."),
    click.option("--graph", metavar="FILE", help="Adjust as this graph says, for the total."),
    standardised_option,
    curves_option,
    click.option("--json", "as_json", is_flag=True, help="Print JSON."),
)
@site_options
def estimate(
    x: str,
    y: str,
    given: tuple[str, ...],
    graph: str | None,
    standardised: bool,
    curves: bool,
    as_json: bool,
    **sites: Any,
) -> None:
    """Estimate how much Y changes with X, at each site and pooled.

    The estimate is a slope, log odds if Y is binary, or a log hazard ratio with --follow-up. A
    graph FILE is a run's folder or result.json, or Tetrad's or dagitty's text.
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
        found = fedpc.estimate(
            asked, x, y, given, graph=drawn, standardised=standardised, curves=curves
        )
        diagnostics = [*asked.take_provenance().diagnostics, *found.diagnostics]
    found = msgspec.structs.replace(found, diagnostics=diagnostics)
    print_diagnostics(diagnostics)
    if as_json:
        for sentence in found.unanswered:
            warn(sentence)
        click.echo(msgspec.json.encode(found).decode())
    else:
        effects = [effect for head in found.estimates for effect in head.each]
        click.echo("\n\n".join([*found.unanswered, *map(_in_words, effects)]))


def _in_words(effect: "Effect") -> str:
    import numpy as np

    from fedpc.records.effects import RATIOS

    if effect.kind == "none":
        return effect.meaning

    def numbers(of: Any, ratio: bool = False) -> str:
        values = np.array([of.estimate, of.low, of.high])
        shown = (f"{np.exp(min(it, 700)):.4g}" if ratio else f"{it:+.4g}" for it in values)
        return "{:>10}  {:>10} to {:<10}".format(*shown)

    several = effect.heterogeneity_q is not None
    pooled: list[tuple[str, Any, str]]
    pooled = [("common", effect.common, "if all sites share one effect")] * several
    pooled.append(("mean" if several else "pooled", effect, "over sites like these" * several))
    rows = [("", f"{effect.scale:>10}  {'95% interval':^24}  weight")]
    for site in effect.sites:
        own = site.reason or f"{numbers(site)}  {site.weight:6.0%}{'  stands apart' * site.apart}"
        rows.append((site.name, own))
    rows += [(name, f"{numbers(of)}  {sense}") for name, of, sense in pooled]
    if effect.prediction:
        rows.append(("prediction", f"{'':10}{numbers(effect.prediction)[10:]}  for a new site"))
    if ratio := RATIOS.get(effect.scale):
        rows += [(ratio, f"{numbers(of, True)}  {name * several}") for name, of, _ in pooled]
    width = max(len(name) for name, _ in rows)
    lines = [effect.meaning, *(f"{name:{width}}  {rest}".rstrip() for name, rest in rows)]
    if several:
        spread = f"I² = {effect.i2:.0%}, tau² = {effect.tau2:.3g}"
        lines.append(f"Do the sites differ? p {stated(effect.heterogeneity_q or 0)}, {spread}")
    if effect.proportional_q is not None:
        lines.append(f"Does the ratio change with time? p {stated(effect.proportional_q)}")
    return "\n".join(lines)
