"""What the analyst should know of a search by scores, gathered from the sites' replies."""

from collections.abc import Iterator

import numpy as np

from fedpc.base.names import counted, listed
from fedpc.queries.batches import NEAR_COPY_EVIDENCE, Queries
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Replies
from fedpc_coordinator.federation.losses import Losses
from fedpc_coordinator.federation.roster import Roster


class ScoreCautions:
    """Watches the scores of one search. It has nothing to say if there were none."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._rows, self._collinear = 0, False
        self._near_copies: set[str] = set()

    def watch(self, queries: Queries, replies: Replies) -> None:
        total, names = replies.total, self._roster.variables
        self._rows = int(total.rows.max(initial=self._rows))
        self._collinear |= bool(replies.collinear.any())
        if not queries.given.shape[1]:
            close = total.values["gain"] > NEAR_COPY_EVIDENCE * total.rows
            close &= (total.reason == Reason.ANSWERED) & ~queries.within(self._roster.discrete)
            pairs = np.sort([queries.x[close], queries.y[close]], axis=0).T
            self._near_copies |= {f"{names[x]} and {names[y]}" for x, y in pairs}

    def shortfalls(self, losses: Losses) -> Iterator[str]:
        if self._collinear:
            yield (
                "A score cannot judge a column that others determine exactly, so edges near it may "
                "be false. Leave out copies and derived columns with --exclude, or use --method pc."
            )
        if self._rows and losses.reasons:
            yield "A score needs every site, so the search stopped there. Run it again without."

    def warnings(self) -> Iterator[str]:
        if not self._rows:
            return
        yield from self._rows_left_out()
        if self._near_copies:
            yield (
                f"Some variables are near copies: {listed(sorted(self._near_copies))}. Their edges "
                "fall to one or the other by chance. Consider --exclude for one."
            )
        sites = self._roster.descriptions
        if any(self._roster.noted(site, it) for site in sites for it in ("skewed", "curved")):
            yield "A score is linear, and has no flexible form. That test needs --method pc."

    def _rows_left_out(self) -> Iterator[str]:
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
        yield (
            f"A score uses complete rows only, which {cost}. Values are missing in "
            f"{listed(columns, most=8) or 'columns that this run does not use'}. To keep more "
            "rows, --exclude such columns at the sites, or use --method pc, which drops rows test "
            "by test."
        )
