"""`fedpc compare`: a stored result against a reference graph."""

import json
from dataclasses import asdict
from pathlib import Path

import click

_COUNTS = ("omissions", "commissions", "orientation_errors", "shd")


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.argument("reference", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the counts and all pairs as JSON.")
def compare(folder: Path, reference: Path, as_json: bool) -> None:
    """Compare a result with a reference graph.

    DIR is a run's folder. REFERENCE is Tetrad's or dagitty's text, or another result.
    """
    from fedpc.base.names import listed
    from fedpc.results.comparison import compare as compare_with
    from fedpc.results.result import Result

    comparison = compare_with(Result.load(folder), reference)
    if as_json:
        counts = {name: getattr(comparison, name) for name in _COUNTS}
        click.echo(json.dumps(counts | asdict(comparison)))
        return
    for title, pairs in (
        ("Omissions", comparison.missing),
        ("Commissions", comparison.extra),
        ("Orientation errors", comparison.misoriented),
    ):
        examples = f" ({listed(f'{a} - {b}' for a, b in pairs)})" if pairs else ""
        click.echo(f"{title}: {len(pairs)}{examples}")
    click.echo(f"Structural Hamming distance: {comparison.shd}")
