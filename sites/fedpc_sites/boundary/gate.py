"""A policy at work.

`RuledSite` decides each query beside the rows. `Allowance` keeps the budget and the term, outside
any actor, so that killing the actor gives nothing back.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from fedpc.arrays import Bools, Ints
from fedpc.queries import PAD
from fedpc_sites.boundary.messages import Reason, Reply, Request, highest_statistic
from fedpc_sites.boundary.policy import Policy

if TYPE_CHECKING:
    from fedpc_sites.site import Site


class RuledSite:
    """A site that answers what its policy allows. `few_levels` flags the variables within it."""

    def __init__(self, site: "Site", policy: Policy, few_levels: Bools) -> None:
        self.description = site.description
        self._site, self._policy, self._few_levels = site, policy, few_levels

    def answer(self, request: Request) -> Reply:
        reply = Reply.abstaining(len(request.queries), Reason.ANSWERED)
        reply.reason[:] = self._refusals(request)
        if not reply.reason.any():
            reply = self._site.answer(request)
        elif len(allowed := np.flatnonzero(reply.reason == Reason.ANSWERED)):
            part = replace(request, queries=request.queries[allowed])
            reply.fill(allowed, self._site.answer(part))
        if step := self._policy.rounding:
            ceiling = highest_statistic(request.combine, reply.samples)
            rounded = np.minimum(np.rint(reply.statistic / step) * step, ceiling)
            reply = reply._replace(statistic=rounded)
        return reply

    def close(self) -> None:
        self._site.close()

    def _refusals(self, request: Request) -> Ints | Reason:
        policy, queries = self._policy, request.queries
        if request.test not in policy.tests:
            return Reason.POLICY_TEST
        if request.penalty is None and request.combine not in policy.combiners:
            return Reason.POLICY_COMBINER
        if request.penalty is not None and not policy.gives_scores:
            return Reason.POLICY_SCORE
        if queries.draw is not None and not policy.subsamples:
            return Reason.POLICY_SUBSAMPLE
        reasons = np.zeros(len(queries), np.uint8)
        if not self._few_levels.all():
            reasons[~queries.within(self._few_levels)] = Reason.POLICY_LEVELS
        if queries.given.shape[1] > policy.max_depth:
            reasons[(queries.given != PAD).sum(axis=1) > policy.max_depth] = Reason.POLICY_DEPTH
        return reasons


@dataclass
class Allowance:
    """What is left of a site's budget and term. A refused question counts too: it also tells."""

    policy: Policy
    spent: int = 0

    def refusal(self, questions: int) -> Reason | None:
        """Spend on a whole batch, or spend nothing and tell why not."""
        if self.policy.has_expired:
            return Reason.EXPIRED
        if self.spent + questions > self.policy.budget:
            return Reason.BUDGET_SPENT
        self.spent += questions
        return None
