"""What a score needs of the sites."""

import numpy as np

from fedpc.base.errors import InputError
from fedpc.base.names import listed
from fedpc_coordinator.federation.roster import Roster


def require_every_variable(roster: Roster) -> None:
    for site, covered in zip(roster.descriptions, roster.coverage, strict=True):
        if not covered.all():
            names = listed(roster.variables[at] for at in np.flatnonzero(~covered))
            raise InputError(
                f"GES and BOSS need every variable at every site, and at {site!r} these are absent "
                f"or constant: {names}. Leave them out with --exclude, or use --method pc or dci."
            )
