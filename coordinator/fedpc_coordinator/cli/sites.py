"""The options that say which sites to ask and how, for `learn` and `test`."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from fedpc.choices import COMBINERS, RUNTIMES, TESTS
from fedpc.errors import InputError
from fedpc_sites.commandline import Decorator, options, reading_options

if TYPE_CHECKING:
    from fedpc_coordinator.federation import Federation


def choice_option(flag: str, values: Sequence[str], help: str) -> Decorator:
    """An option whose default is the first of its values."""
    return click.option(
        flag, type=click.Choice(values), default=values[0], show_default=True, help=help
    )


site_options = options(
    click.argument("sources", nargs=-1, metavar="SOURCE..."),
    choice_option("--test", TESTS, "The test at the sites."),
    choice_option("--combine", COMBINERS, "How p-values are combined."),
    choice_option("--runtime", RUNTIMES, "Where the sites run."),
    click.option("--ray-address", metavar="ADDRESS", help="Use a running Ray cluster."),
    click.option("--threads", type=click.IntRange(1), help="Cores for each site."),
    click.option(
        "--settings", multiple=True, metavar="SITE=FILE", help="A site's own settings, in TOML."
    ),
    reading_options,
)


def open_sites(
    check_names: Callable[[Sequence[str]], object],
    *,
    sources: tuple[str, ...],
    test: str,
    combine: str,
    runtime: str,
    ray_address: str | None,
    threads: int | None,
    settings: tuple[str, ...],
    **reading: Any,
) -> "Federation":
    """Open the sites that `site_options` describe. See `start_sites` for `check_names`."""
    from fedpc_coordinator.federation import Federation
    from fedpc_coordinator.plans import plan_sites
    from fedpc_coordinator.runtimes import start_sites

    plans = plan_sites(sources, reading, files_by_site("--settings", settings), test)
    running = start_sites(plans, runtime, ray_address, threads, check_names)
    return Federation(running, test=test, combine=combine)


def files_by_site(flag: str, values: tuple[str, ...]) -> dict[str, str]:
    """Read the values of a repeated SITE=FILE option."""
    for value in values:
        if "=" not in value:
            raise InputError(f"{flag} takes SITE=FILE, as in north={value}; got {value!r}.")
    return dict(value.split("=", 1) for value in values)
