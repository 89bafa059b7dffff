"""Which of an atlas's regions each variable is."""

import re
from collections import Counter
from collections.abc import Sequence

from fedpc.base.names import match_key
from fedpc_sites.atlas import Region, read_atlas

__all__ = ["Region", "read_atlas", "regions_of"]


def regions_of(variables: Sequence[str], atlas: Sequence[Region]) -> list[Region]:
    """Find each variable by name, by index, or by its number, as in '#101' or 'X101'."""
    lookup = {match_key(it.name): it for it in atlas} | {str(it.key): it for it in atlas}
    found = []
    for variable in variables:
        number = re.fullmatch(r"[^0-9]*0*([0-9]+)", variable)
        region = lookup.get(match_key(variable)) or (lookup.get(number[1]) if number else None)
        found.append(region or Region(None, variable))
    uses = Counter(region.name for region in found)
    return [
        region._replace(name=_label(region.name, variable, is_shared=uses[region.name] > 1))
        for variable, region in zip(variables, found, strict=True)
    ]


def _label(name: str, variable: str, *, is_shared: bool) -> str:
    return f"{name} ({variable})" if name and is_shared else name or variable
