"""Categories that are a function of another variable, such as an age group of an age.

If z determines x, no test of x and y given z can be done, and x would stay joined to every
neighbour of z. But the two can still be compared from the other side. If z tells more about y
than x does, x is only a coarser copy of z, and the edge to y is z's. If it does not, the edge
stays.
"""

import numpy as np

from fedpc.queries.batches import Answers, Queries
from fedpc.records.codes import Code
from fedpc.search.pc.refinements.bystanders import ask_rivals
from fedpc.search.run import SearchRun


def separate_determined(run: SearchRun, queries: Queries, answers: Answers) -> Answers:
    """Count z as separating x and y if it determines one and firmly adds to it about the other."""
    untestable = np.isnan(answers.log_p) & answers.determined
    suspects = np.flatnonzero(untestable & queries.within(run.tester.tabulated))
    if not len(suspects):
        return answers
    rivals = ask_rivals(run, queries[suspects])
    separated = suspects[((rivals < run.level.firm) & np.isfinite(rivals)).all(axis=0)]
    if not len(separated):
        return answers
    concerned = np.union1d(queries.x[separated], queries.y[separated])
    run.warn(Code.DETERMINISTIC(variables=(run.variables[at] for at in concerned)))
    return answers.overruled(separated, 0.0)
