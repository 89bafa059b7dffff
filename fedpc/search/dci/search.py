"""The DCI search: what all structures that agree with every site have in common.

The question is that of Tillman, Danks and Glymour (2008), "Integrating locally learned causal
structures with overlapping variables", with the pooled tests of Tillman (2009). They enumerate the
structures, which explode in number. Here a SAT solver answers questions about the whole set.

>>> import networkx as nx
>>> from fedpc import Oracle
>>> result = dci(Oracle(nx.DiGraph(["ab", "bc", "cd"]), sites=["abc", "abd"]))
>>> result.overlap.never_together
[('c', 'd')]
"""

from itertools import combinations, islice
from typing import Unpack

from fedpc.base.errors import InputError
from fedpc.queries.batches import Tester
from fedpc.records.codes import Code
from fedpc.results.result import Overlap, Result
from fedpc.search.dci.classes import equivalence_classes
from fedpc.search.dci.constraints import Constraint, Problem, findings
from fedpc.search.dci.structures import Structures
from fedpc.search.dci.summary import Summary
from fedpc.search.dci.summary_result import Report
from fedpc.search.dci.views import survey
from fedpc.search.fci.marks import grades_down_to, require_confidence
from fedpc.search.fci.possible_d_sep import limit_paths
from fedpc.search.options import Options
from fedpc.search.run import SearchRun
from fedpc.search.skeleton_result import outright, warn_of_doubts

# Higher than FCI's, since a mark often needs the findings of several views.
MIN_CONFIDENCE = 0.9
# A finding that takes more work to fit than this is dropped, as one that cannot fit is.
_TRIAL_WORK = 1e7


def dci(
    tester: Tester,
    *,
    min_confidence: float = MIN_CONFIDENCE,
    max_path_length: int | None = None,
    classes: int = 0,
    guide: bool = True,
    **options: Unpack[Options],
) -> Result:
    """Learn from sites with different variables. Hidden causes are allowed, selection bias is not.

    An edge is `present` in every consistent structure or `possible` in some, and a mark is a circle
    unless all structures with that edge agree on it. `result.overlap` has the pairs that were never
    measured together, the constraints that had to be dropped, and the equivalence classes.

    Args:
        tester: A federation of sites, or an oracle.
        min_confidence: A mark with less confidence stays a circle. At 0.5 none does.
        max_path_length: How many edges away from a pair to look for its separators (no limit).
        classes: How many equivalence classes to list at most (none).
        guide: Let an order search suggest the sets to test, where the sites give scores.
        **options: fdr or alpha, the limits, the knowledge and the rest of `Options`.

    Raises:
        InputError: An option is out of range, the knowledge is unusable, or the sites fall into
            groups that share no variable.
    """
    if classes < 0:
        raise InputError(f"classes must be 0 or more; got {classes}.")
    run = SearchRun(tester, **options)
    require_confidence(run, min_confidence)
    limit_paths(run, max_path_length)
    run.settings["classes"] = classes
    views = survey(run, max_path_length, guide=guide)
    found = [each for at, view in enumerate(views) for each in findings(run, view, at)]
    problem = Problem.of(run, views, found)
    report, summary = Report(run, views, problem), Summary(problem)

    dropped: list[Constraint] = []
    overlap = Overlap(report.never_together(), len(problem.soft), dropped=[])
    if classes:
        overlap.classes, overlap.classes_complete = [], False
    with run.until_cut_short():
        run.check_time()
        run.announce("the constraints", edges=summary.edges_left(), tests_left=0)
        dropped.extend(_lost_on_trial(run, problem))
        structures = Structures(run, problem)
        waiting = [each for each in problem.soft if each not in dropped]
        # A mark is as sure as the least sure constraint that it needs.
        for grade in grades_down_to(min_confidence):
            if reached := [each for each in waiting if problem.confidence(each) >= grade]:
                dropped.extend(each for each in reached if not structures.impose(each))
                summary.settle_marks(run, structures, grade)
                waiting = waiting[len(reached) :]
        summary.settle_untested_gaps(run, structures)
        dropped.extend(each for each in waiting if not structures.impose(each))
        summary.settle_edges(run, structures)
        if overlap.classes is not None:
            run.announce("the list of classes", edges=summary.edges_left(), tests_left=0)
            remaining = equivalence_classes(structures, problem.rules)
            overlap.classes.extend(map(report.edges_of_class, islice(remaining, classes)))
            overlap.classes_complete = next(remaining, None) is None

    overlap.dropped = report.dropped(dropped)
    _warn_of_dropped(run, overlap)
    for view in views:
        warn_of_doubts(run, view.skeleton)
    return run.result(
        "dci",
        report.edges(summary) + report.unusable_pairs(),
        kind="pag summary",
        scored=False,
        outright=outright(*(view.skeleton for view in views)),
        separating_sets=report.separating_sets(),
        ruled_out=report.ruled_out(summary),
        overlap=overlap,
    )


def _lost_on_trial(run: SearchRun, problem: Problem) -> list[Constraint]:
    """Return the findings on pairs that do not fit the rest, and the triples that need them."""
    if problem.exact:
        return []
    trial = Structures(run, problem, _TRIAL_WORK)
    lost = {(each.view, each.nodes) for each in problem.soft if not trial.impose(each)}
    return [
        each
        for each in problem.soft
        if any((each.view, pair) in lost for pair in combinations(sorted(each.nodes), 2))
    ]


def _warn_of_dropped(run: SearchRun, overlap: Overlap) -> None:
    if dropped := overlap.dropped:
        run.warn(
            Code.CONSTRAINTS_DROPPED(
                dropped=len(dropped),
                constraints=overlap.constraints,
                cases=[f"the {each.kind} {' - '.join(each.variables)}" for each in dropped],
                variables=(name for each in dropped for name in each.variables),
            )
        )
