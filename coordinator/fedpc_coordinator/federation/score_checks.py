"""What a search by scores needs of the sites, and what their replies tell the analyst."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from fedpc.base.errors import InputError
from fedpc.base.names import counted, listed
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Replies
from fedpc.records.codes import Code
from fedpc.records.diagnostics import Diagnostic
from fedpc_coordinator.federation.losses import Losses
from fedpc_coordinator.federation.roster import Roster
from fedpc_sites.boundary.messages import ABSENT


class ScoreChecks:
    """Watches the scores of one search. It has nothing to say if there were none."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._rows = 0
        self._near_copies: set[tuple[str, str]] = set()

    def require_every_variable(self, *, masked: bool) -> None:
        """A constant adds nothing to a site's score. Under masks, only a category may be one."""
        roster = self._roster
        absent = (roster.positions == ABSENT) & (masked | ~roster.constant)
        for site, lacking in zip(roster.descriptions, absent, strict=True):
            if lacking.any():
                raise InputError(
                    f"GES and BOSS need every variable at every site, and {site!r} does not "
                    f"measure these: {listed(compress(roster.variables, lacking))}. Leave them out "
                    "with --exclude, or use --method pc or dci."
                )

    def watch(self, queries: Queries, replies: Replies) -> None:
        total, names = replies.total, self._roster.variables
        self._rows = int(total.rows.max(initial=self._rows))
        if not queries.given.shape[1]:
            gains = np.where(total.reason == Reason.ANSWERED, total.values["gain"], 0)
            close = queries.near_copies(gains, total.rows, self._roster.discrete)
            pairs = np.sort([close.x, close.y], axis=0).T
            self._near_copies |= {(names[x], names[y]) for x, y in pairs}

    def diagnostics(self, losses: Losses, *, every_row: bool) -> Iterator[Diagnostic]:
        if not self._rows:
            return
        if losses.reasons:
            yield Code.SCORE_LOST_A_SITE(sites=losses.reasons)
        if not every_row:
            yield from self._rows_left_out()
        if self._near_copies:
            outcome = "their edges fall to one or the other by chance"
            yield Code.NEAR_COPIES(pairs=sorted(self._near_copies), outcome=outcome)

    def _rows_left_out(self) -> Iterator[Diagnostic]:
        """Say what scoring on complete rows has cost. A study knows only coarse counts."""
        sites = self._roster.descriptions.values()
        notes = [note for site in sites for note in site.notes if note.topic == "gaps"]
        rows = sum(site.rows for site in sites)
        if not notes and self._rows >= rows:
            return
        if lost := sum(note.count for note in notes):
            cost = f"leaves out {counted(lost, 'row')} and keeps {self._rows:,} or more"
        elif self._rows < rows:
            cost = f"keeps {self._rows:,} of {rows:,} rows, each rounded down by up to a third"
        else:
            cost = "leaves out up to a third: the sites' rounded counts tell no more"
        columns = sorted({name for note in notes for name in note.columns})
        named = listed(columns) or "columns that this run does not use"
        yield Code.COMPLETE_ROWS(cost=cost, columns=named, variables=columns)
