"""Sites that seem to code a variable the other way round."""

from collections.abc import Iterator

import numpy as np

from fedpc.base.arrays import Bools, Floats
from fedpc.queries.batches import Queries
from fedpc.questions import Respondent
from fedpc.questions.signed import Signed, common_z
from fedpc.records.codes import Code
from fedpc.records.diagnostics import Diagnostic

# An edge has a sign if this share of the other sites agree, and together pass this z.
_AGREEING, _CLEAR = 0.75, 3.0
# Over all of a variable's edges, a site's own z must pass this the other way.
_CONTRARY = 3.3


def coded_backwards(sites: Respondent, pairs: Queries) -> Iterator[Diagnostic]:
    """Warn of each site that opposes the others on all the edges (`pairs`) of some variable.

    Masks hide each site's own signs, so a masked study gets no such warning.
    """
    replies = sites.inquire(Signed(test=sites.test_name), pairs).by_site if len(pairs) else {}
    z = {site: common_z(reply) for site, reply in replies.items()}
    for site, own in z.items() if len(z) > 1 else ():
        usual = _usual_signs(np.array([z[other] for other in z if other != site]))
        if (suspects := _opposed(own * usual, pairs, len(sites.variables))).any():
            names = (sites.variables[at] for at in np.flatnonzero(suspects))
            yield Code.CODED_BACKWARDS(sites=[site], variables=names)


def _usual_signs(z: Floats) -> Floats:
    """Return for each edge the sign that these sites agree on, or 0."""
    answered, total = np.count_nonzero(z, axis=0), z.sum(axis=0)
    agreed = np.count_nonzero(z * total > 0, axis=0) >= _AGREEING * answered
    return np.sign(total) * (agreed & (np.abs(total) > _CLEAR * np.sqrt(answered)))


def _opposed(agreement: Floats, pairs: Queries, variables: int) -> Bools:
    """Flag the variables whose edges all have a negative z, or one too near 0 to tell."""
    ends, z = np.concatenate([pairs.x, pairs.y]), np.tile(agreement, 2)
    edges, total, agreeing = (np.bincount(ends, it, variables) for it in (z != 0, z, z > 1))
    opposed = (agreeing == 0) & (total < -_CONTRARY * np.sqrt(edges))
    # A neighbour that has no other edge is opposed too, through no fault of its own.
    partners = np.concatenate([pairs.y, pairs.x])
    explained = (edges[ends] == 1) & (z != 0) & opposed[partners] & (edges[partners] > 1)
    opposed[ends[explained]] = False
    return opposed
