"""From the experiments' moments to a graph, its shifts, and the origin of each arrow."""

from collections.abc import Collection, Mapping, Sequence
from itertools import compress
from typing import Protocol, cast

import numpy as np

from fedpc.base.arrays import Bools
from fedpc.base.errors import InputError
from fedpc.base.names import listed, locate
from fedpc.questions import Respondent
from fedpc.records.codes import Code
from fedpc.records.edges import Shift
from fedpc.results.result import Result
from fedpc.search.experiments.arrows import oriented_edges, settled_by_shifts
from fedpc.search.experiments.criterion import SharedMechanisms
from fedpc.search.experiments.dags import Dag, best_dag, refitted, shifts_in, without_refuted
from fedpc.search.experiments.moments import gather
from fedpc.search.experiments.refusals import require_held
from fedpc.search.run import SearchRun
from fedpc.search.score.cpdag_result import closed

# Past this share of all that could shift, the sites are no experiments on one system.
_NEARLY_ALL = 0.7

Targets = Mapping[str, Collection[str]]


class _Sites(Respondent, Protocol):
    def may_be_empty(self, site: str) -> Bools: ...


def learn_from_experiments(
    run: SearchRun, targets: Targets, penalty: float, max_parents: int
) -> Result:
    """Find the best order, and keep the arrows that all DAGs with the same shifts share."""
    if getattr(run.tester, "inquire", None) is None:
        raise InputError("--experiments compares whole experiments, so it takes no --bootstrap.")
    names = run.variables
    run.announce("the experiments' moments", edges=0, tests_left=0)
    references = [site for site, own in targets.items() if not own]
    respondent = cast(_Sites, run.tester)
    sites, data = gather(run, respondent, references)
    if len(sites) < len(run.tester.coverage):  # A sensitivity analysis has left a site out.
        targets = {site: it for site, it in targets.items() if site in sites}
    known = _declared(targets, sites, names)
    empty = np.array([respondent.may_be_empty(site) for site in sites])
    require_held(sites, empty & ~known & data.varies.any(axis=0), names)
    aimed = {site: list(compress(names, it)) for site, it in zip(sites, known, strict=True)}
    run.settings |= {"experiments": True, "targets": {k: it for k, it in aimed.items() if it}}
    lines, curves = (SharedMechanisms(run, data, known, penalty, curves=it) for it in (False, True))
    ordering, dag = _plainer_dag(run, lines, curves, max_parents)
    steady = SharedMechanisms(run, data, known, penalty, steady=True)
    dag, refuted = without_refuted(run, curves, steady, dag, max_parents)
    shifted = shifts_in(curves, dag) & data.varies.any(axis=0)
    surprises, possible = (shifted & ~known).sum(), shifted[1:].size - known.sum()
    if surprises > _NEARLY_ALL * max(possible, len(names)):
        run.warn(Code.EVERYTHING_SHIFTS(shifts=shifted.sum()))
        apart = SharedMechanisms(run, data, np.ones_like(known), penalty, curves=False)
        dag = best_dag(run, apart, max_parents)
        edges = oriented_edges(run, apart, dag, [])
    else:
        if refuted:
            run.warn(Code.REFUTED(pairs=sorted((names[x], names[y]) for x, y in refuted)))
        edges = oriented_edges(run, steady, dag, settled_by_shifts(ordering, dag, shifted))
    if known.any():
        untold = SharedMechanisms(run, data, np.zeros_like(known), penalty)
        _warn_of_idle_targets(run, shifts_in(untold, dag), known, sites)
    full = [name for name, parents in zip(names, dag, strict=True) if len(parents) >= max_parents]
    if full and max_parents < len(names) - 1:
        run.warn(Code.PARENT_LIMIT(bound=max_parents, variables=full))
    if (constant := ~np.asarray(data.varies.any(axis=0))).any():
        run.warn(Code.CONSTANT_IN_SCORE(variables=compress(names, constant)))
    by_site = dict(zip(sites, shifted, strict=True))
    shifts = [Shift(site, it) for site in sorted(sites) for it in compress(names, by_site[site])]
    return closed(run, "boss", edges, shifts=shifts)


def _plainer_dag(
    run: SearchRun, lines: SharedMechanisms, curves: SharedMechanisms, max_parents: int
) -> tuple[SharedMechanisms, Dag]:
    """Return the DAG with fewer edges and shifts, and the score that chose its order.

    Curves cannot be left to choose: under skewed noise, one from effect to cause fits better than
    the true line.
    """
    dags = {
        lines: refitted(run, curves, best_dag(run, lines, max_parents), max_parents),
        curves: best_dag(run, curves, max_parents),
    }
    return min(dags.items(), key=lambda it: sum(map(len, it[1])) + shifts_in(curves, it[1]).sum())


def _warn_of_idle_targets(run: SearchRun, found: Bools, known: Bools, sites: list[str]) -> None:
    """Name the declared targets that are not `found` by a score that was not told of them."""
    # Where no two sites agree, any of them may be the one that shifted.
    idle = np.argwhere(known & ~found & ((~found).sum(axis=0) > 1)).tolist()
    if idle:
        run.warn(
            Code.IDLE_TARGETS(
                cases=sorted(f"{run.variables[y]} at {sites[at]!r}" for at, y in idle),
                sites=(sites[at] for at, _ in idle),
                variables=(run.variables[y] for _, y in idle),
            )
        )


def _declared(targets: Targets, sites: list[str], names: Sequence[str]) -> Bools:
    flags = np.zeros((len(sites), len(names)), bool)
    for site, own in targets.items():
        if site not in sites:
            raise InputError(
                f"Targets: there is no site {site!r}. They are {listed(sorted(sites))}."
            )
        chosen = locate([own] if isinstance(own, str) else own, names, where="Targets")
        flags[sites.index(site), chosen] = True
    return flags
