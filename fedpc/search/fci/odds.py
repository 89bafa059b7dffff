"""How likely it is that the votes on a triple a - b - c went the right way.

Most false marks come from a weak edge between a and c that some set hid by luck. A lucky set is a
lone one, barely passes the level, and is rarely lucky at several sites. A logistic model weighs
such signs. `benchmarks.mark_weights` fits it, and `benchmarks.marks` checks it on other seeds.
"""

import numpy as np
from scipy.sparse import csr_array

from fedpc.base.arrays import Floats, Ints
from fedpc.search.skeleton import Skeleton
from fedpc.search.votes import Votes

COLLIDER = {
    "constant": -1.76,
    "lead by marginal evidence": 0.98,
    "separating set agrees": 1.74,
    "evidence left by the set": -0.66,
    "log sites": 0.89,
    "discriminating path": -1.41,
    "evidence once b is toggled": 0.12,
    "log lead without a guide": 0.25,
}
NON_COLLIDER = {
    "constant": -1.64,
    "lead by stronger edge": 0.4,
    "log lead without a guide": 0.07,
    "separating set agrees": 0.62,
    "evidence once b is toggled": 0.27,
    "weaker edge": 0.22,
    "stronger edge": 0.27,
    "log triangles": -0.56,
    "log sites": 0.68,
    "discriminating path": 1.56,
}
# A p-value below exp(-1000) tells no more than that one does.
_MOST_EVIDENCE = 1000


def log_odds(skeleton: Skeleton, nodes: Ints, votes: Votes) -> Floats:
    """Return the log odds that the side with more votes is right."""
    terms = signs(skeleton, nodes, votes)
    collider, non_collider = (
        sum(weight * terms[name] for name, weight in weights.items())
        for weights in (COLLIDER, NON_COLLIDER)
    )
    return np.where(votes.without > votes.with_b, collider, non_collider)


def signs(skeleton: Skeleton, nodes: Ints, votes: Votes) -> dict[str, Floats]:
    """Return the terms of the model, by name."""
    a, b, c = nodes.T
    ends, adjacent = np.array([a, c]), skeleton.adjacency()
    lead = votes.without - votes.with_b
    entries = skeleton.entry[b, ends]
    edges = _evidence(np.where(entries < 0, 0, skeleton.ledger.log_p[entries]))
    links = csr_array(adjacent, dtype=np.float32)
    triangles = (links @ links).toarray()[b, ends].sum(axis=0)
    marginal = _evidence(-skeleton.strength[b, ends].min(axis=0))
    return {
        "constant": np.ones(len(b)),
        "log lead without a guide": np.log(np.abs(lead).clip(min=0.01)) * (not skeleton.guided),
        "lead by stronger edge": np.abs(lead) * edges.max(axis=0),
        "lead by marginal evidence": np.abs(lead) * marginal,
        "separating set agrees": votes.lacks_b == (lead > 0),
        "evidence left by the set": _evidence(skeleton.separating_log_p(a, c)),
        "evidence once b is toggled": _evidence(votes.toggled),
        "weaker edge": edges.min(axis=0),
        "stronger edge": edges.max(axis=0),
        "log triangles": np.log1p(triangles),
        "log sites": np.log(votes.sites.clip(min=1)),
        "discriminating path": ~adjacent[b, ends].all(axis=0),
    }


def _evidence(log_p: Floats) -> Floats:
    return np.log1p(np.fmin(np.fmax(-log_p, 0), _MOST_EVIDENCE))
