"""Categories that are a function of another variable, such as an age group of an age.

If z determines x, no test of x and y given z can be done, and x would stay joined to every
neighbour of z. But the two can still be compared from the other side. If z tells more about y
than x does, x is only a coarser copy of z, and the edge to y is z's. If it does not, or if each
determines the other, the edge stays.
"""

import numpy as np

from fedpc.queries import DETERMINED, Answers, Queries
from fedpc.search.pc.refinements.bystanders import FIRM, ask_rivals
from fedpc.search.run import SearchRun


def separate_determined(run: SearchRun, queries: Queries, answers: Answers) -> Answers:
    """Count z as separating x and y if it determines one and firmly adds to it about the other."""
    suspects = np.flatnonzero(np.isnan(answers.log_p) & queries.within(run.tester.tabulated))
    if not len(suspects):
        return answers
    rivals = ask_rivals(run, queries[suspects])
    suspects = suspects[(rivals < FIRM * run.log_alpha).all(axis=0)]
    determined = [
        any(site.reason == DETERMINED for site in sites)
        for sites in run.evidence(queries[suspects])
    ]
    separated = suspects[determined]
    if not len(separated):
        return answers
    run.warn(
        "Some variables are functions of others. Where the finer variable tells more about a "
        "neighbour, it alone keeps that edge."
    )
    log_p, rows = answers.log_p.copy(), answers.rows.copy()
    log_p[separated], rows[separated] = 0.0, np.inf
    return Answers(log_p, rows)
