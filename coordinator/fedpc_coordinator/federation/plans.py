"""From an analyst's sources and options to a plan for each site."""

import hashlib
import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from fedpc.base.errors import InputError
from fedpc.base.files import StrPath
from fedpc.base.names import listed, locate, match_key, natural_key
from fedpc.knowledge.dictionary import Dictionary
from fedpc_sites import SiteSettings
from fedpc_sites.boundary.messages import Description
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.plan import SitePlan, Source, is_path, patterns_on_offer, site_name
from fedpc_sites.settings import ColumnChoices

Sources = StrPath | Iterable[Source] | Mapping[str, Source]
SettingsBySite = Mapping[str, SiteSettings | StrPath]
Policies = Policy | StrPath | Mapping[str, Policy | StrPath] | None


def plan_sites(
    sources: Sources,
    reading: Mapping[str, Any],
    settings: SettingsBySite,
    test: str,
    policy: Policies = None,
    dictionary: Dictionary | None = None,
) -> list[SitePlan]:
    """Name the sites and merge each one's settings with the options for all. Opens no data."""
    named = _named(sources)
    common, choices = SiteSettings.of(reading).split()
    policies = policy if isinstance(policy, Mapping) else dict.fromkeys(named, policy)
    for what, by_site in (("are settings", settings), ("is a policy", policies)):
        if strangers := by_site.keys() - named.keys():
            raise InputError(
                f"There {what} for {min(strangers)!r}, but the sites are {listed(named)}."
            )
    plans = []
    for name in sorted(named, key=natural_key):
        own = settings.get(name, SiteSettings())
        own = own if isinstance(own, SiteSettings) else SiteSettings.read(own)
        # An actor has a working directory of its own.
        source = Path(named[name]).expanduser().absolute() if is_path(named[name]) else named[name]
        rules = policies.get(name)
        rules = Policy.read(rules) if isinstance(rules, str | os.PathLike) else rules
        plans.append(
            SitePlan(
                name, source, own.over(common), choices, test, policy=rules, dictionary=dictionary
            )
        )
    return plans


def require_distinct_files(plans: list[SitePlan]) -> None:
    """Refuse a file that would count twice, since that doubles its evidence."""
    by_size: dict[int, list[tuple[str, Path]]] = {}
    for plan in plans:
        for file in plan.files():
            by_size.setdefault(file.stat().st_size, []).append((plan.name, file))
    plans_by_name = {plan.name: plan for plan in plans}
    for size, files_of_size in by_size.items():
        by_digest: dict[object, tuple[str, Path]] = {}
        for site, file in files_of_size if size and len(files_of_size) > 1 else ():
            settings = plans_by_name[site].settings
            key = (_digest(file), settings.sheet, settings.array)
            first_site, first = by_digest.setdefault(key, (site, file))
            if first_site != site or (first != file and not settings.skip_unreadable):
                raise InputError(
                    f"The same data is given twice: {first.name!r} at site {first_site!r} and "
                    f"{file.name!r} at site {site!r}. It would count double. Remove one."
                    + (patterns_on_offer(Path(plans_by_name[site].source)) * (site == first_site))
                )


def preview_columns(plans: list[SitePlan]) -> list[str] | None:
    """Check what the tops of the files can show, and return all column names if they are known."""
    found = [plan.column_names() for plan in plans]
    if any(names is None for names in found):
        return None
    columns = list(
        {match_key(name): name for names in found for name in names or () if name}.values()
    )
    _require_columns(plans[0].shared, columns)
    return columns


def require_choices_known(choices: ColumnChoices, sites: Collection[Description]) -> None:
    """Refuse a name in --use, --discrete or the like that no site has."""
    lacking = [
        {name for note in site.notes if note.topic == "unknown" for name in note.columns}
        for site in sites
    ]
    known = [name for name in choices.named() if not all(name in names for names in lacking)]
    _require_columns(
        choices, known + [variable.name for site in sites for variable in site.variables]
    )


def _require_columns(choices: ColumnChoices, columns: list[str]) -> None:
    for option, named in choices.by_option().items():
        locate(named, columns, where=f"--{option.replace('_', '-')}")


def _digest(file: Path) -> bytes | Path:
    try:
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").digest()
    except OSError:
        # Reading it as a table will say what is wrong.
        return file


def _named(sources: Sources) -> dict[str, Source]:
    if isinstance(sources, Mapping):
        pairs = [(str(name), source) for name, source in sources.items()]
    elif is_path(sources) or hasattr(sources, "shape"):
        pairs = [_name_of(sources, 1)]
    else:
        pairs = [_name_of(source, at) for at, source in enumerate(sources, start=1)]  # type: ignore[arg-type]
    if not pairs:
        raise InputError("Give at least one source (a file or a folder for each site), or --study.")
    named: dict[str, Source] = {}
    for name, source in pairs:
        if name in named:
            raise InputError(
                f"Two sources are both named {name!r}. If one was given twice, remove it; "
                "otherwise name them, as in north=PATH south=PATH."
            )
        named[name] = source
    return named


def _name_of(source: Source, number: int) -> tuple[str, Source]:
    if not is_path(source):
        return f"site{number}", source
    name, equals, path = os.fspath(source).partition("=")
    if equals and name and path and os.sep not in name and not Path(source).exists():
        return name, path
    return site_name(Path(source)), source
