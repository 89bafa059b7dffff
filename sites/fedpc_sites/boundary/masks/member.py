"""A site as a member of a roster: whether it takes part, and its share of each sum."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Bools
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Reply
from fedpc_sites.boundary.masks.digits import Layout
from fedpc_sites.boundary.masks.pads import Pads
from fedpc_sites.boundary.messages import Request
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.boundary.wire.masked import MaskedAsk, Member, Roster, Share
from fedpc_sites.boundary.wire.packing import require


class Identity(NamedTuple):
    """Who a site is in a masked study.

    Attributes:
        accepted: `Roster.keys` of a roster that its data holder accepts in place of the last.
    """

    study: str
    name: str
    secret: bytes
    accepted: str | None = None


def objection(roster: Roster, own: Member, policy: Policy, agreed: str | None) -> Reason | None:
    """Tell why a site takes no part in a roster. It is bound to the one that it `agreed` to.

    Two sums whose rosters differ by one site would give that site away by subtraction.
    """
    keys = [member.public_key for member in roster.members]
    if own not in roster.members or len(set(keys)) < len(keys):
        return Reason.WRONG_ROSTER
    if len(keys) < max(policy.min_sites, 2):
        return Reason.SMALL_ROSTER
    if policy.peers is not None:
        pinned = {own.public_key, *(peer.strip().lower() for peer in policy.peers)}
        if not pinned.issuperset(keys):
            return Reason.UNPINNED_PEER
    return None if agreed in (None, roster.keys()) else Reason.CHANGED_ROSTER


class Membership:
    """A site's part in a roster to which it has no objection. A bad key raises `ValueError`."""

    def __init__(self, roster: Roster, own: Member, identity: Identity, min_sites: int) -> None:
        self._numbering = roster.positions()[roster.members.index(own)]
        self._holders = roster.holders()
        self._pads, self._min_sites = Pads(identity.secret, identity.study, roster), min_sites

    def request(self, batch: MaskedAsk) -> Request:
        request = batch.ask.request(len(self._numbering))
        summed = all(field.reduction is np.add for field in request.question.fields.values())
        require(summed, "a question under masks whose answer is no sum")
        return request

    def held(self, queries: Queries) -> Bools:
        return queries.within(self._numbering >= 0)

    def reply(self, request: Request, answer: Callable[[Request], Reply]) -> Reply:
        """Answer every query: with nothing, unless this site and enough others hold it."""
        queries, held = request.queries, self.held(request.queries)
        allowed = np.flatnonzero(held & (self._holders(queries) >= self._min_sites))
        if len(allowed) == len(queries):
            return answer(Request(request.question, queries.renumbered(self._numbering)))
        reply = request.refused(np.where(held, Reason.POLICY_SITES, Reason.NOT_MEASURED))
        if len(allowed):
            local = queries[allowed].renumbered(self._numbering)
            reply.fill(allowed, answer(Request(request.question, local)))
        return reply

    def share(self, batch: MaskedAsk, request: Request, reply: Reply) -> Share:
        layout = Layout(request.question.fields, batch.size)
        digits = layout.digits(reply)
        self._pads.cover(digits, batch)
        return Share(batch.run, batch.number, layout.packed(digits))
