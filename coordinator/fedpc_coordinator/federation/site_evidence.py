"""Each site's own answer to each query, as a result keeps it."""

import math

import numpy as np

from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Replies
from fedpc.questions import Question
from fedpc.questions.score import Score
from fedpc.results.result import SiteEvidence
from fedpc_coordinator.federation.roster import Roster


def evidence_by_site(
    roster: Roster, question: Question, queries: Queries, replies: Replies
) -> list[list[SiteEvidence]]:
    """Return a list for each query. Under masks they are empty."""
    rows: list[list[SiteEvidence]] = [[] for _ in range(len(queries))]
    for name, reply in replies.by_site.items():
        constant = roster.among(roster.descriptions[name].noted("constant"))
        reasons = np.where(queries.within(~constant), reply.reason, Reason.CONSTANT).tolist()
        answers = zip(question.finish(reply).tolist(), reply.samples.tolist(), strict=True)
        for row, (value, samples), reason in zip(rows, answers, reasons, strict=True):
            if math.isnan(value):
                why = Reason(reason or Reason.TOO_FEW_ROWS).explanation
                row.append(SiteEvidence(name, None, 0, why))
            elif isinstance(question, Score):
                row.append(SiteEvidence(name, None, samples, gain=value))
            else:
                row.append(SiteEvidence(name, value, samples))
    return rows
