"""`fedpc-site`, the data holder's program."""

from pathlib import Path
from typing import Any

import click

from fedpc_sites.commandline import reading_options, run_program


@click.group()
@click.version_option(package_name="fedpc")
def program() -> None:
    """Take part in a study while your rows stay with you."""


@program.command()
@click.argument("source", type=click.Path(path_type=Path))
@click.option("--settings", "settings_file", metavar="FILE", help="The site's settings, in TOML.")
@reading_options
def check(source: Path, settings_file: str | None, **reading: Any) -> None:
    """Show how SOURCE is read and what would be disclosed. Nothing is sent anywhere."""
    from rich.console import Console

    from fedpc_sites.checking import review
    from fedpc_sites.opening import SitePlan

    Console(highlight=False, markup=False, emoji=False).print(
        review(SitePlan.own(source, settings_file, reading))
    )


def main() -> None:
    run_program(program)
