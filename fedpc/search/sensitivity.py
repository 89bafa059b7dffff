"""Which edges survive leaving out a site, and a stricter or a looser level."""

import time
from collections.abc import Callable, Iterator
from typing import Any, Protocol, Self

from msgspec.structs import replace

from fedpc.base.errors import InputError
from fedpc.queries.batches import Provenance, Tester
from fedpc.records.codes import Code
from fedpc.records.edges import Change, Edge, Variant
from fedpc.results.provenance import amended
from fedpc.results.result import Result
from fedpc.search.cache import AnswerCache

_STRICTER, _LOOSER = 5, 2


class Divisible(Tester, Protocol):
    """A federation."""

    def remembering(self) -> Self:
        """Return the same sites, whose replies are kept and shared with those of `without`."""

    def without(self, site: str) -> Self:
        """Return the other sites."""


def sensitivity(search: Callable[..., Result], sites: Divisible, **options: Any) -> Result:
    """Search, and repeat that without each site and at other levels, reusing the sites' answers.

    The result is that of ``search(sites, **options)``, with the repeats under `sensitivity`.
    Limits on time and tests hold for each search by itself. Under masks no site is left out.
    """
    sites = sites.remembering()
    cache = AnswerCache(len(sites.variables))
    result, started = search(sites, **options, cache=cache), time.perf_counter()
    masked, stop = result.settings.get("masked"), options.get("stop")
    repeats: list[tuple[str, str | None, dict[str, Any]]]
    repeats = [(name, None, {**level, "cache": cache}) for name, level in _levels(result)]
    if len(result.sites) > 1 and not masked:
        repeats += [(f"without {site.name}", site.name, {}) for site in result.sites]
    variants, needed = [], []
    for name, site, changes in repeats:
        if stop and stop.is_set():
            result = replace(result, complete=False)
            break
        tester = sites if site is None else sites.without(site)
        try:
            other = search(tester, **options | changes | {"progress": None})
        except InputError:
            if site is None:
                raise
            needed.append(site)
            continue
        variants.append(Variant(name, site, other.complete, list(_changes(result, other))))
        result = amended(result, _traffic_of(other), [])
    seconds = result.stats.seconds | {"sensitivity": time.perf_counter() - started}
    gaps = [Code.NO_SITE_LEFT_OUT()] * bool(masked)
    if needed:
        gaps.append(Code.SITE_NEEDED(sites=needed))
    return replace(
        result,
        sensitivity=variants,
        stats=replace(result.stats, seconds=seconds),
        diagnostics=result.diagnostics + gaps,
    )


def _traffic_of(result: Result) -> Provenance:
    return Provenance(sites=[replace(site, abstentions={}) for site in result.sites])


def _levels(result: Result) -> Iterator[tuple[str, dict[str, float]]]:
    option = "penalty" if result.scored else "fdr" if result.settings["fdr"] else "alpha"
    if not isinstance(level := result.settings.get(option), int | float):
        return
    if result.scored:
        values = level * _LOOSER, level / _LOOSER
    else:
        values = level / _STRICTER, min(level * _LOOSER, (1 + level) / 2)
    for kind, value in zip(("stricter", "looser"), values, strict=True):
        yield f"{kind}: {option} {value:g}", {option: value}


def _changes(result: Result, other: Result) -> Iterator[Change]:
    def by_pair(edges: list[Edge]) -> dict[tuple[str, str], Edge]:
        return {(edge.a, edge.b): edge for edge in edges}

    # An edge is stored from its cause, so the same pair can come either way round.
    before = by_pair(result.present)
    after = by_pair([*other.edges, *map(Edge.reversed, other.edges)])
    for pair, edge in before.items():
        if pair not in after:
            yield Change(*pair, "lost")
        elif after[pair].status != "present":
            yield Change(*pair, "undecided")
        elif after[pair].marks != edge.marks:
            yield Change(*pair, "other marks", after[pair].symbol)
    for found in other.present:
        edge = found if found.a < found.b else found.reversed()
        if before.keys().isdisjoint([(edge.a, edge.b), (edge.b, edge.a)]):
            yield Change(edge.a, edge.b, "gained", edge.symbol)
