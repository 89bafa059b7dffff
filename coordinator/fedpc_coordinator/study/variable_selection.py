"""The analyst's --use and --exclude in a study. They narrow the questions, and reach no site."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import structs

from fedpc.base.arrays import Ints
from fedpc.base.names import locate, match_key
from fedpc_sites.boundary.messages import Description


class Narrowed(NamedTuple):
    """A site as the search sees it, and each variable's position in the site's own list."""

    description: Description
    positions: Ints


def narrowed(
    sites: Mapping[str, Description], use: Sequence[str], exclude: Sequence[str]
) -> dict[str, Narrowed]:
    """Raise an `InputError` for a name that no site offers."""
    names = [variable.name for site in sites.values() for variable in site.variables]
    names += [name for site in sites.values() for note in site.notes for name in note.columns]
    used, excluded = (
        {match_key(names[at]) for at in locate(chosen, names, where=flag)}
        for flag, chosen in (("--use", use), ("--exclude", exclude))
    )
    wanted = (used or set(map(match_key, names))) - excluded
    return {name: _keeping(site, wanted) for name, site in sites.items()}


def _keeping(site: Description, wanted: set[str]) -> Narrowed:
    kept = [at for at, variable in enumerate(site.variables) if match_key(variable.name) in wanted]
    notes = []
    for note in site.notes:
        columns = tuple(name for name in note.columns if match_key(name) in wanted)
        if columns or not note.columns:
            notes.append(structs.replace(note, columns=columns))
    variables = tuple(site.variables[at] for at in kept)
    description = structs.replace(site, variables=variables, notes=tuple(notes))
    return Narrowed(description, np.array(kept, np.int32))
