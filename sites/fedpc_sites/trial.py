"""Trial questions, which show a data holder how much their policy refuses."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing

import numpy as np

from fedpc.base.choices import COMBINERS
from fedpc.base.names import counted
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.questions.test import Independence
from fedpc_sites.boundary.messages import Request
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.site import Site

_TRIALS, _TRIAL_DEPTHS = 200, 3


def trial_refusals(site: Site, test: str, policy: Policy) -> Iterator[str]:
    """Put trial questions to the site, and count those that it does not answer in full."""
    names = [variable.name for variable in site.description.variables]
    test = test if test in policy.tests or not policy.tests else policy.tests[0]
    question = Independence(test=test, combine=(policy.combiners or COMBINERS)[0])
    rng = np.random.default_rng(0)
    with closing(site):
        for depth in range(min(_TRIAL_DEPTHS, len(names) - 1)):
            drawn = (rng.choice(len(names), depth + 2, replace=False) for _ in range(_TRIALS))
            queries = Queries.of((x, y, given) for x, y, *given in drawn)
            reply = site.answer(Request(question, queries))
            refusals = Counter(r for r in map(Reason, reply.reason.tolist()) if r)
            why = f", mostly as {refusals.most_common()[0][0].explanation}" if refusals else ""
            yield (
                f"Of {_TRIALS} random {test} tests given {counted(depth, 'variable')}, it leaves "
                f"{refusals.total() or 'none'} unanswered{why}."
            )
