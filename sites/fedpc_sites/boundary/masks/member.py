"""A site as a member of a roster: whether it takes part, and its share of each sum."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Bools
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Reply
from fedpc_sites.boundary.masks.digits import Layout
from fedpc_sites.boundary.masks.pads import Pads
from fedpc_sites.boundary.messages import ONE_LEVEL, Request
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.boundary.wire.masked import MaskedAsk, Member, Roster, Share
from fedpc_sites.boundary.wire.packing import array_of, require

# A site tells how many quarters of its rows an answer rests on.
PARTS_OF_ROWS = 4


class Identity(NamedTuple):
    """Who a site is in a masked study.

    Attributes:
        accepted: `Roster.code` of a roster that its data holder accepts in place of the last.
    """

    study: str
    name: str
    secret: bytes
    accepted: str | None = None


def objection(roster: Roster, own: Member, policy: Policy, agreed: Roster | None) -> Reason | None:
    """Tell why a site takes no part in a roster. It is bound to the one that it `agreed` to.

    Two sums that differ by one site, or by its data or policy, would give that site away by
    subtraction. That takes other sites whose parts are the same in both, so those object.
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
    if agreed is None:
        return None
    if set(agreed.members) == set(roster.members) and agreed.categories == roster.categories:
        return None
    renewed = own not in agreed.members and agreed.keys() == roster.keys()
    return None if renewed else Reason.CHANGED_ROSTER


class Membership:
    """A site's part in a roster to which it has no objection. A bad key raises `ValueError`."""

    def __init__(
        self, roster: Roster, own: Member, identity: Identity, min_sites: int, rows: int
    ) -> None:
        self._sites, self._rows = len(roster.members), max(rows, 1)
        self._numbering = roster.positions()[roster.members.index(own)]
        self._holders = roster.holders()
        self._pads, self._min_sites = Pads(identity.secret, identity.study, roster), min_sites

    def request(self, batch: MaskedAsk) -> Request:
        request = batch.ask.request(len(self._numbering))
        summed = all(field.reduction is np.add for field in request.question.fields.values())
        require(summed, "a question under masks whose answer is no sum")
        return request

    def could_be_solved(self, request: Request) -> bool:
        """A `selecting` query repeats a statistic for fewer sites, which invites subtraction."""
        return request.queries.selecting or self._sites < self._fewest(request)

    def _fewest(self, request: Request) -> int:
        return self._min_sites + request.question.extra_sites

    def held(self, request: Request) -> Bools:
        return request.held(self._numbering)

    def reply(self, request: Request, answer: Callable[[Request], Reply]) -> Reply:
        """Answer every query: with nothing, unless this site and enough others hold it."""
        queries, held = request.queries, self.held(request)
        reply = request.unheld(self._numbering)
        reply.reason[held] = Reason.POLICY_SITES
        if len(allowed := np.flatnonzero(held & (self._holders(queries) >= self._fewest(request)))):
            reply.fill(allowed, answer(request.local(allowed, self._numbering)))
        # A part that ignores some of Z is in another sum too, so it hides no other site's.
        reply.rows[~queries.within(self._numbering != ONE_LEVEL)] = 0
        return reply

    def share(self, batch: MaskedAsk, request: Request, reply: Reply) -> Share:
        values = {}
        if batch.withheld is not None:
            withheld = np.unpackbits(array_of(batch.withheld, "u1", -(-batch.size // 8)))
            values = {k: np.where(withheld[: batch.size], 0, v) for k, v in reply.values.items()}
        layout = Layout({name: request.question.fields[name] for name in values}, batch.size)
        # Each site's size is known, so a total of the rows themselves would name who is missing.
        parts = np.ceil(PARTS_OF_ROWS * np.minimum(reply.rows / self._rows, 1))
        digits = layout.digits(reply._replace(values=values, rows=parts))
        self._pads.cover(digits, batch)
        return Share(batch.run, batch.number, layout.packed(digits))
