"""The likelihood of a family, which is a variable and its parents: all that a score needs."""

from typing import Any, NamedTuple

import numpy as np

from fedpc.base.arrays import Floats, Ints
from fedpc.queries.batches import PAD, Queries
from fedpc.queries.reasons import Reason
from fedpc_sites.design.sample import Sample
from fedpc_sites.independence.catalogue import site_test

# No gain can be computed on fewer. Columns would pass for constant, and so add nothing in silence.
_FEWEST_ROWS = 4


class Likelihoods(NamedTuple):
    """Each family against its variable with no parents. Where there is a `reason`, no number holds.

    Attributes:
        ratio: The log likelihood ratio.
        parameters: How many the parents add.
        size: The number of independent rows, one for all families, by which BIC charges.
    """

    ratio: Floats
    parameters: Floats
    reason: Ints
    size: float


def likelihoods(sample: Sample, test: str, y: Ints, parents: Ints) -> Likelihoods:
    """Fit each y to its row of `parents`, in which `PAD` may stand anywhere. All of them vary."""
    found = Likelihoods(np.zeros(len(y)), np.zeros(len(y)), np.zeros(len(y), np.uint8), sample.rows)
    if test == "auto":
        test = "g2" if sample.discrete.all() else "mixed" if sample.discrete.any() else "fisher-z"
    widest = site_test(test).choices(sample)[-1]
    if sample.rows < _FEWEST_ROWS:
        found.reason[:] = Reason.TOO_FEW_ROWS
    elif not widest.variables.all():
        found.reason[:] = Reason.WRONG_KIND
    else:
        kernel = sample.derived(widest.build)
        _add_gains(kernel, y, parents, found)
        return found._replace(size=getattr(kernel, "_effective_rows", sample.rows))
    return found


def _add_gains(kernel: Any, y: Ints, parents: Ints, found: Likelihoods) -> None:
    """Add one parent after another. Neighbouring families often start alike, and share that."""
    starts = np.append(True, y[1:] != y[:-1])[: len(y)]
    for place, parent in enumerate(parents.T):
        starts[1:] |= parent[1:] != parent[:-1]
        joining = parent != PAD
        if len(first := np.flatnonzero(starts & joining)):
            gain = kernel.gain(Queries(parent[first], y[first], parents[first, :place].copy()), 0.0)
            shared = np.cumsum(starts[joining]) - 1
            found.ratio[joining] += gain.value[shared]
            found.parameters[joining] += gain.dof[shared]
            found.reason[joining] = np.maximum(found.reason[joining], gain.reason[shared])
