"""The options that say which sites to ask and how, for every command that asks."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
from cloup import option_group

import fedpc_sites
from fedpc.base.choices import COMBINERS, COMBINING_QUESTIONS, RUNTIMES, TESTS
from fedpc.base.errors import InputError
from fedpc_coordinator.cli.console import print_diagnostics
from fedpc_coordinator.cli.study import STUDY_ONLY, open_study, study_options
from fedpc_sites.commandline import Decorator, dictionary_option, options, reading_options

if TYPE_CHECKING:
    from fedpc.records.diagnostics import Diagnosed
    from fedpc_coordinator.federation import Federation

NameCheck = Callable[[Sequence[str]], object]
Outcome = TypeVar("Outcome", bound="Diagnosed")


class _OpenChoice(click.Choice):  # type: ignore[type-arg]
    """Shows the usual values and takes any: only the sites know what they have added."""

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        return value


def choice_option(flag: str, values: Sequence[str], help: str) -> Decorator:
    """An option whose default is the first of its values."""
    return click.option(
        flag, type=click.Choice(values), default=values[0], show_default=True, help=help
    )


site_options = options(
    click.argument("sources", nargs=-1, metavar="SOURCE..."),
    option_group(
        "The test",
        click.option(
            "--test",
            default=TESTS[0],
            show_default=True,
            type=_OpenChoice(TESTS),
            help="The test at the sites: one of these, or one that they have added.",
        ),
        choice_option(
            "--combine", COMBINERS + COMBINING_QUESTIONS, "How the evidence is combined."
        ),
        click.option(
            "--min-effect",
            type=click.FloatRange(0, 1, max_open=True),
            metavar="R",
            help="With --combine subjects: the smallest partial correlation of interest.",
        ),
    ),
    option_group(
        "The sites",
        dictionary_option,
        click.option(
            "--settings", multiple=True, metavar="SITE=FILE", help="A site's own settings, in TOML."
        ),
        click.option(
            "--policy",
            multiple=True,
            metavar="[SITE=]FILE",
            help="Rules for all sites, or for one.",
        ),
        click.option(
            "--allow-lost",
            type=click.IntRange(0),
            default=0,
            metavar="N",
            help="Go on if up to N sites are lost.",
        ),
        choice_option("--runtime", RUNTIMES, "Where the sites run."),
        click.option("--ray-address", metavar="ADDRESS", help="Use a running Ray cluster."),
        click.option("--threads", type=click.IntRange(1), metavar="N", help="Cores for each site."),
    ),
    option_group(
        "Sites at other institutions",
        study_options,
    ),
    reading_options,
)


def open_sites(
    check_names: NameCheck | None = None, *, study: str | None, **given: Any
) -> "Federation":
    """Open the sites that `site_options` describe. See `start_sites` for `check_names`."""
    if study is not None:
        return open_study(study, given)
    for name in STUDY_ONLY:
        if (value := given.pop(name)) is not None and value is not False:
            raise InputError(f"--{name} is for --study. Drop it, or name a study.")
    return _open_sources(check_names, **given)


def _open_sources(
    check_names: NameCheck | None,
    *,
    sources: tuple[str, ...],
    test: str,
    combine: str,
    min_effect: float | None,
    runtime: str,
    ray_address: str | None,
    threads: int | None,
    settings: tuple[str, ...],
    policy: tuple[str, ...],
    allow_lost: int,
    dictionary_file: str | None,
    **reading: Any,
) -> "Federation":
    from fedpc_coordinator.federation import Federation
    from fedpc_coordinator.federation.plans import plan_sites
    from fedpc_coordinator.federation.runtimes import start_sites

    for_all = len(policy) == 1 and ("=" not in policy[0] or Path(policy[0]).exists())
    policies = policy[0] if for_all else files_by_site("--policy", policy)
    agreed = fedpc_sites.read_dictionary(dictionary_file) if dictionary_file else None
    plans = plan_sites(
        sources, reading, files_by_site("--settings", settings), test, policies, agreed
    )
    running = start_sites(plans, runtime, ray_address, threads, check_names, allow_lost)
    return Federation(running, test=test, combine=combine, min_effect=min_effect)


def with_warnings(found: Outcome, sites: "Federation") -> Outcome:
    """Put the sites' diagnostics before an outcome's own, and print them all."""
    from msgspec.structs import replace

    diagnostics = [*sites.take_provenance().diagnostics, *found.diagnostics]
    print_diagnostics(diagnostics)
    return replace(found, diagnostics=diagnostics)


def checked_atlas(atlas: Path | None, given: dict[str, Any]) -> Path | None:
    """Return the atlas for the figures: the one named, or else a parcellation on this machine."""
    from fedpc_coordinator.report import check_atlas

    if given["parcellation"] and not given["ray_address"]:
        atlas = atlas or Path(given["parcellation"]).expanduser()
    if atlas:
        check_atlas(atlas)
    return atlas


def files_by_site(flag: str, values: tuple[str, ...]) -> dict[str, str]:
    """Read the values of a repeated SITE=FILE option."""
    for value in values:
        if "=" not in value:
            raise InputError(f"{flag} takes SITE=FILE, as in north={value}; got {value!r}.")
    return dict(value.split("=", 1) for value in values)
