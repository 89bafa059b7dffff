"""`fedpc dictionary`: draft a study's dictionary from local data."""

from pathlib import Path
from typing import Any

import click

from fedpc.base.errors import InputError
from fedpc.base.outputs import Outputs
from fedpc_coordinator.cli.console import force_option
from fedpc_sites.commandline import reading_options


@click.command()
@click.argument("source", type=click.Path(path_type=Path))
@click.option("--out", type=Path, metavar="FILE", help="The CSV file to write.  [default: stdout]")
@force_option
@click.option("--settings", "settings_file", metavar="FILE", help="How to read it, in TOML.")
@reading_options
def dictionary(
    source: Path, out: Path | None, force: bool, settings_file: str | None, **reading: Any
) -> None:
    """Draft a study's dictionary from the data in SOURCE."""
    from fedpc_sites import draft_dictionary
    from fedpc_sites.plan import SitePlan

    if out and out.suffix.lower() in (".xlsx", ".xls"):
        raise InputError("The draft is CSV, which Excel opens. Let --out end in .csv.")
    plan = SitePlan.own(source, settings_file, reading)
    draft = draft_dictionary(plan.source, plan.settings)
    if out:
        # Without the mark, Excel does not take the file for UTF-8.
        content = draft.encode("utf-8" if draft.isascii() else "utf-8-sig")
        Outputs(out.parent, "dictionary", force).write({out.name: content})
        click.echo(out)
    else:
        click.echo(draft, nl=False)
    click.echo(
        "This is a draft. Check each kind, range, order of levels and missing code, and add units "
        "and tiers. It shows your labels and rough ranges to whoever you give it to.",
        err=True,
    )
