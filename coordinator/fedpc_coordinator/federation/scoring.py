"""What a score needs of the sites."""

import math
from collections.abc import Callable

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.base.errors import InputError
from fedpc.base.names import listed
from fedpc.queries.replies import Replies
from fedpc.questions.score import Score
from fedpc_coordinator.federation.roster import Roster
from fedpc_sites.boundary import released


def require_every_variable(roster: Roster) -> None:
    for site, covered in zip(roster.descriptions, roster.coverage, strict=True):
        if not covered.all():
            names = listed(roster.variables[at] for at in np.flatnonzero(~covered))
            raise InputError(
                f"GES and BOSS need every variable at every site, and at {site!r} these are absent "
                f"or constant: {names}. Leave them out with --exclude, or use --method pc or dci."
            )


def likelihood_gains(
    roster: Roster, ask: Callable[[float | None], Replies]
) -> tuple[Floats, Floats]:
    """Return gains in log likelihood, and their parameters, given a way to ask at any penalty.

    A site of format 1 does not count parameters. They follow from BIC's charge, to within the
    rounding of its rows, or are one for each sample if all its variables are continuous.
    """
    if all(site.tests != released.TESTS for site in roster.descriptions.values()):
        total = ask(None).total
        return Score.finish(total), total.values["parameters"]
    free, charged = ask(0.0), ask(1.0)
    parameters = np.zeros(len(free.total.reason))
    for name, site in roster.descriptions.items():
        if "discrete" in roster.kinds_at(name).values():
            charge = Score.finish(free.by_site[name]) - Score.finish(charged.by_site[name])
            parameters += 2 * charge / math.log(max(site.rows / site.samples, 2))
        else:
            parameters += site.samples
    return Score.finish(free.total), parameters
