"""FCI's adjacency search on each set of variables that some site measures: a *view*.

The tester pools every query over all sites that hold its variables, so a view is not one site's
opinion, and a site whose variables all belong to another needs no view of its own. Where
the sites that hold a whole view give scores, a DAG over its variables guides the tests.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from fedpc.base.arrays import Bools
from fedpc.base.errors import InputError
from fedpc.base.names import listed
from fedpc.queries.batches import Queries, Scorer
from fedpc.search.fci.guidance import SearchAfterGuide, try_guided_sets
from fedpc.search.fci.possible_d_sep import seek_distant_separations
from fedpc.search.pc.refinements.adjacencies import RefinedAdjacencySearch
from fedpc.search.run import SearchRun
from fedpc.search.skeleton import Skeleton


@dataclass(frozen=True)
class View:
    """The skeleton among the `observed` variables. To it, all others are hidden."""

    observed: Bools
    skeleton: Skeleton

    def tested(self) -> Bools:
        """Return the table of the pairs that this view has something to say about."""
        pairs = np.outer(self.observed, self.observed) & ~self.skeleton.untested
        np.fill_diagonal(pairs, False)
        return pairs

    def separated(self) -> Bools:
        """Return the table of the pairs that some set of observed variables separates."""
        return self.tested() & ~self.skeleton.adjacency()


def survey(run: SearchRun, max_path_length: int | None, *, guide: bool) -> list[View]:
    """Find the skeleton of every view, as far as the limits allow.

    Raises:
        InputError: The sites fall into groups that share no variable.
    """
    sets = _largest_sets(run.tester.coverage)
    _require_overlap(sets, run.variables)
    views = [_open_view(run, chosen) for chosen in sets]
    # The views share one budget, so their order must come from the data.
    views.sort(key=lambda view: _precedence(view, run.variables))
    for view in views:
        view.skeleton.family = [each.skeleton for each in views]
    scorer_of = getattr(run.tester, "scorer_of", None) if guide else None
    scorers = [scorer_of and scorer_of(view.skeleton.among) for view in views]
    run.settings["guided"] = any(scorers)
    with run.until_cut_short():
        searches = [_thinned(run, *each) for each in zip(views, scorers, strict=True)]
        _share_separations(run, views)
        for view, search in zip(views, searches, strict=True):
            seek_distant_separations(run, view.skeleton, max_path_length, search)
        _share_separations(run, views)
    views[0].skeleton.settle()
    return views


def _thinned(run: SearchRun, view: View, scorer: Scorer | None) -> type[RefinedAdjacencySearch]:
    """Remove the edges that neighbours explain, and return the search to go on with."""
    search = RefinedAdjacencySearch
    if scorer:
        # A random half may have too few rows for any score.
        with suppress(InputError):
            try_guided_sets(run, view.skeleton, scorer)
            search = SearchAfterGuide
    search(run, view.skeleton).remove_edges()
    return search


def _largest_sets(coverage: Bools) -> Bools:
    sets = np.unique(coverage, axis=0)
    return sets[[(sets >= chosen).all(axis=1).sum() == 1 for chosen in sets]]


def _require_overlap(sets: Bools, names: tuple[str, ...]) -> None:
    count, group = connected_components(sets @ sets.T)
    if count > 1:
        members = (np.flatnonzero(sets[group == at].any(axis=0)) for at in range(count))
        groups = sorted(f"[{listed((names[v] for v in found), most=4)}]" for found in members)
        raise InputError(
            f"DCI needs sites that overlap, but these fall into {count} groups that share no "
            f"variable: {listed(groups, most=4)}. Give a variable the same name at every site, "
            "or learn a graph for each group on its own."
        )


def _open_view(run: SearchRun, chosen: Bools) -> View:
    """Run the marginal tests. A variable that none of them could use counts as not measured."""
    view = View(chosen, Skeleton(run, among=chosen, whole=False))
    return View(np.asarray(view.tested().any(axis=0)), view.skeleton)


def _precedence(view: View, names: tuple[str, ...]) -> tuple[float, list[str]]:
    strength = float(np.float32(view.skeleton.strength.sum(dtype=np.float64)))
    return -strength, sorted(names[at] for at in np.flatnonzero(view.observed))


def _share_separations(run: SearchRun, views: list[View]) -> None:
    """Let each view take over the separations that others found among its own variables."""
    skeletons = [view.skeleton for view in views]
    found = Queries.joined([s.queries(np.flatnonzero(s.ledger.separated)) for s in skeletons])
    log_p = np.concatenate([s.ledger.log_p[s.ledger.separated] for s in skeletons])
    found = found[np.argsort(-log_p.astype(np.float32), kind="stable")]
    for view in views:
        entries = view.skeleton.entry[found.x, found.y]
        news = found.within(view.observed) & np.isin(entries, view.skeleton.open_pairs())
        queries = found[news]
        view.skeleton.record(entries[news], queries, run.ask(queries))
