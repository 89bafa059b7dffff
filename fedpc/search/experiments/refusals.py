"""Columns that would pass for shifts, or hide them. Each stops the search, with its cause."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from fedpc.base.arrays import Bools, Floats
from fedpc.base.errors import InputError
from fedpc.base.names import listed
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Reply

# A site counts as having the rows of its least complete pair, which needs this share of the most.
_LEAST_SHARE = 1 / 6
# A variable is determined by the others if they leave less than this share of its variance.
_DETERMINED = 1e-5


def require_whole_reply(
    site: str, reply: Reply, pairs: Queries, told: Bools, names: Sequence[str]
) -> None:
    """Check a site's moments, of which those of the `told` pairs are no constant's."""

    def mostly_in(chosen: Bools) -> str:
        times = np.bincount(pairs.x[chosen], minlength=len(names))
        return listed(compress(names, times == times.max()))

    if (reply.reason == Reason.NOT_OPTED_IN).any():
        raise InputError(
            f"Site {site!r} has not opted in to the question 'moments', which --experiments asks. "
            "Ask its data holder to list that under `questions`, or leave out the site."
        )
    if (failed := ~np.isin(reply.reason, (Reason.ANSWERED, Reason.CONSTANT))).any():
        raise InputError(
            f"--experiments needs every variable at every site, as numbers or two levels. Site "
            f"{site!r} cannot give {mostly_in(failed)}, because "
            f"{Reason(reply.reason[failed].max()).explanation}. Leave those out with --exclude, "
            "or leave out the site."
        )
    if not told.any():
        raise InputError(f"--experiments: no two variables vary at site {site!r}. Leave it out.")
    if (scarce := told & (reply.rows < _LEAST_SHARE * reply.rows.max())).any():
        raise InputError(
            f"--experiments: site {site!r} has so few values of {mostly_in(scarce)} that no shift "
            "of any variable would show there. Leave those out with --exclude."
        )


def require_no_copies(sizes: Floats, covariances: Floats, names: Sequence[str]) -> None:
    """What a formula leaves over is rounding, which differs from site to site."""
    if sizes.sum() < 2 * len(names):  # So few rows are collinear by chance.
        return
    within = np.tensordot(sizes / sizes.sum(), covariances, 1)
    spread = np.sqrt(np.where(within.diagonal() > 0, within.diagonal(), 1))
    values, vectors = np.linalg.eigh(within / np.outer(spread, spread))
    left = 1 / (vectors**2 @ (1 / values.clip(_DETERMINED**2)))
    if (copies := (left < _DETERMINED) & (within.diagonal() > 0)).any():
        raise InputError(
            f"--experiments: these determine each other: {listed(compress(names, copies))}. Leave "
            "out those that are copies or are derived from others, with --exclude."
        )


def require_held(sites: Sequence[str], doubtful: Bools, names: Sequence[str]) -> None:
    """Refuse the columns, by site, that an experiment may have held constant or left empty."""
    for site, flags in zip(sites, doubtful, strict=True):
        if flags.any():
            raise InputError(
                f"--experiments: these are constant or empty at site {site!r}: "
                f"{listed(compress(names, flags))}. If the experiment held them constant, name "
                "them in --targets. If it did not measure them, leave them out with --exclude."
            )
