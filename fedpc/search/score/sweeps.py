"""Moving each variable to its best place in an order, as far as the map of families reaches."""

from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Floats, Ints, kernel, kernel_step
from fedpc.search.score.families import Map


class Ordering(NamedTuple):
    """The variables in order, each one's place in that order, and the number of its family."""

    variables: Ints
    place: Ints
    family: Ints


@kernel
def sweep(known: Map, ordering: Ordering, turns: Ints, luck: Floats, give_up: float) -> bool:
    """Move the variables in turn, and tell whether the families form a DAG in this order.

    Args:
        known: The map, in which the steps that were missed get flagged.
        ordering: Changed in place.
        turns: The variables, in the sequence in which they move.
        luck: A bonus for each sum of variable and place, so that orders drift among near equals.
        give_up: A variable travels no further once it has lost this much.
    """
    variables, place, family = ordering
    acyclic = True
    for y in range(len(variables)):
        family[y], _, in_order = _refit(known, family[y], y, place)
        acyclic &= in_order
    gains = np.empty(len(variables))
    for variable in turns[: len(turns) * acyclic]:
        gains[:] = -np.inf
        gains[place[variable]] = 0.0
        for end in (0, len(variables) - 1):
            trial = Ordering(variables.copy(), place.copy(), family.copy())
            _slide(known, trial, variable, end, gains, give_up)
        best = place[variable]
        for at in range(len(gains)):
            if gains[at] + luck[variable + at] > gains[best] + luck[variable + best]:
                best = at
        _slide(known, ordering, variable, best, gains, give_up)
    return acyclic


@kernel
def _slide(
    known: Map, ordering: Ordering, variable: int, goal: int, gains: Floats, give_up: float
) -> None:
    """Swap a variable with its neighbours up to `goal`, and note the gain at each place."""
    variables, place, family = ordering
    way, total = 1 if goal > place[variable] else -1, 0.0
    for at in range(place[variable] + way, goal + way, way):
        passed = variables[at]
        variables[at - way], variables[at] = passed, variable
        place[passed], place[variable] = at - way, at
        for y in (variable, passed):
            refitted, finished, _ = _refit(known, family[y], y, place)
            if not finished:
                return
            total += known.families[refitted].score - known.families[family[y]].score
            family[y] = refitted
        gains[at] = total
        if total < -give_up:
            return


@kernel_step
def _refit(known: Map, family: int, y: int, place: Ints) -> tuple[int, bool, bool]:
    """Drop the parents that come after y, then grow and shrink while the score rises.

    Returns:
        The family reached, whether the map led all the way, and whether all its parents precede y.
    """
    families, steps, wanted = known
    while True:
        chosen, forced = -1, False
        for at in range(families[family].start, families[family].stop):
            precedes = place[steps[at].parent] < place[y]
            if steps[at].drops and not precedes:
                chosen, forced = at, True
                break
            if chosen < 0 and precedes and steps[at].gain > 0:
                chosen = at
        if chosen < 0:
            return family, True, True
        if steps[chosen].end < 0:
            wanted[chosen] = True
            return family, False, not forced
        family = steps[chosen].end
