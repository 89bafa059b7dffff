"""Zhang's rules R1 to R10, which find every mark that all members of an equivalence class share.

From Zhang (2008), "On the completeness of orientation rules for causal discovery in the presence
of latent confounders and selection bias". Each rule yields what it would orient in a graph. Where
Zhang asks for an unshielded triple, these ask for a known non-collider: the same in a true graph,
and it keeps an untested pair or an unclear triple from orienting anything. Where he asks for an
uncovered path, a walk of non-colliders proves the same, and is found in polynomial time.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from typing import Any

from fedpc.graphs.pag import PAG, Orientation, arrow, collider, directed, tail
from fedpc.graphs.walks import reachable

Triple = tuple[int, int, int]
# For those of some triples (d, b, c) that it can decide: is b outside the sets that separate d, c?
Judge = Callable[[set[Triple]], Mapping[Triple, bool]]
Rule = Callable[[PAG], Iterable[Orientation]]


def avoid_new_collider(graph: PAG) -> Iterator[Orientation]:
    """R1: a *-> b o-* c, a non-collider, gives b --> c."""
    for b, a in graph.ends("arrow"):
        for c in graph.onward(a, b) & graph.marked_at(b, "circle"):
            yield directed(b, c)


def avoid_cycle(graph: PAG) -> Iterator[Orientation]:
    """R2: a *-o c with a --> b *-> c, or with a *-> b --> c, gives a *-> c."""
    children, parents = cache(graph.children), cache(graph.parents)
    for c, a in graph.ends("circle"):
        if any(graph.marks[c].get(b) == "arrow" for b in children(a)) or any(
            graph.marks[b].get(a) == "arrow" for b in parents(c)
        ):
            yield arrow(a, c)


def follow_collider(graph: PAG) -> Iterator[Orientation]:
    """R3: d *-o b with a *-> b <-* c and the non-collider a *-o d o-* c gives d *-> b."""
    for b, d in graph.ends("circle"):
        sides = graph.marked_at(b, "arrow") & graph.marked_at(d, "circle")
        if any(graph.onward(a, d) & sides for a in sides):
            yield arrow(d, b)


def discriminate(graph: PAG, judge: Judge) -> Iterator[Orientation]:
    """R4: d *-> ... <-> a <-* b o-* c, all between d and b parents of c, reveals b's marks."""
    parents, starts = cache(graph.parents), cache(partial(_discriminating_starts, graph))
    paths = [
        (d, a, b, c)
        for b, c in graph.ends("circle")
        for a in parents(c)
        if graph.marks[a].get(b) == "arrow"
        for d in starts(a, c)
    ]
    is_collider = judge({(d, b, c) for d, _, b, c in paths})
    for d, a, b, c in paths:
        if (d, b, c) in is_collider:
            yield collider(a, b, c) + arrow(b, c) if is_collider[d, b, c] else directed(b, c)


def undirect_circle_cycle(graph: PAG) -> Iterator[Orientation]:
    """R5: a o-o b on a cycle of such edges, all non-colliders, gives a --- b."""

    def has_circles(a: int, b: int) -> bool:
        return graph.has(a, b, "circle", "circle")

    for a, b in graph.ends("circle"):
        if any(d == a and b in graph.onward(c, a) for c, d in _walk(graph, a, b, has_circles)):
            yield tail(a, b) + tail(b, a)


def extend_undirected(graph: PAG) -> Iterator[Orientation]:
    """R6: a --- b o-* c gives b --* c."""
    for b in {b for b, a in graph.ends("tail") if graph.marks[a][b] == "tail"}:
        for c in graph.marked_at(b, "circle"):
            yield tail(b, c)


def extend_tail(graph: PAG) -> Iterator[Orientation]:
    """R7: a --o b o-* c, a non-collider, gives b --* c."""
    for b, c in graph.ends("circle"):
        if any(graph.has(a, b, "tail", "circle") for a in graph.onward(c, b)):
            yield tail(b, c)


def follow_chain(graph: PAG) -> Iterator[Orientation]:
    """R8: a o-> c with a --> b --> c, or with a --o b --> c, gives a --> c."""
    for a, c in _half_directed(graph):
        if any(graph.marks[b][a] != "tail" for b in graph.marked_at(a, "tail") & graph.parents(c)):
            yield tail(a, c)


def follow_path(graph: PAG) -> Iterator[Orientation]:
    """R9: a o-> c, with a possibly directed path of non-colliders round to c, gives a --> c."""
    reached = cache(partial(_possible_descendants, graph))
    for a, c in _half_directed(graph):
        if any(c in reached(a, b) for b in graph.onward(c, a)):
            yield tail(a, c)


def follow_two_paths(graph: PAG) -> Iterator[Orientation]:
    """R10: a o-> c, with such paths from a non-collider at a to parents of c, gives a --> c."""
    reached = cache(partial(_possible_descendants, graph))
    for a, c in _half_directed(graph):
        parents = graph.parents(c)
        firsts = {b for b in graph.marks[a] if parents and parents & reached(a, b)}
        if any(graph.onward(b, a) & firsts for b in firsts):
            yield tail(a, c)


def zhang_rules(judge: Judge) -> list[Rule]:
    """Return the ten rules in order."""
    return [
        avoid_new_collider,
        avoid_cycle,
        follow_collider,
        partial(discriminate, judge=judge),
        undirect_circle_cycle,
        extend_undirected,
        extend_tail,
        follow_chain,
        follow_path,
        follow_two_paths,
    ]


def apply_rules(
    graph: PAG,
    rules: list[Rule],
    precedence: Callable[[Orientation], Any] | None = None,
    before_rule: Callable[[], None] = lambda: None,
) -> set[Orientation]:
    """Orient until no rule applies, and return the orientations that were refused.

    Each sweep applies the first rule that has something to say, judging all edges on the same
    graph, so the order of nodes does not matter. Orientations that disagree on a mark are all
    refused. Of those that only together would close a cycle, the first by `precedence` win.
    """
    refused: set[Orientation] = set()

    def news(rule: Rule) -> set[Orientation]:
        before_rule()
        return set(rule(graph)) - refused

    while implied := next(filter(None, map(news, rules)), None):
        wanted = {end for orientation in implied for end in orientation}
        for orientation in sorted(implied, key=precedence):
            opposed = any(
                (a, b, "tail") in wanted and (a, b, "arrow") in wanted for a, b, _ in orientation
            )
            if opposed or not graph.orient(orientation):
                refused.add(orientation)
    return refused


def _half_directed(graph: PAG) -> Iterator[tuple[int, int]]:
    return ((a, c) for a, c in graph.ends("circle") if graph.marks[c][a] == "arrow")


def _discriminating_starts(graph: PAG, a: int, c: int) -> set[int]:
    """Return the nodes, not adjacent to c, that reach a through colliders that are c's parents."""
    parents = graph.parents(c)
    starts, seen, frontier = set(), {a}, [a]
    while frontier:
        node = frontier.pop()
        for d in graph.marked_at(node, "arrow") - seen:
            if d not in graph.marks[c]:
                starts.add(d)
            elif d in parents and graph.marks[d][node] == "arrow":
                seen.add(d)
                frontier.append(d)
    return starts


def _possible_descendants(graph: PAG, a: int, b: int) -> set[int]:
    """Return the nodes that would descend from a if its edge to b were a --> b."""

    def may_point(source: int, target: int) -> bool:
        return graph.marks[source][target] != "arrow" and graph.marks[target][source] != "tail"

    return {node for _, node in _walk(graph, a, b, may_point)}


def _walk(graph: PAG, a: int, b: int, allowed: Callable[[int, int], bool]) -> set[tuple[int, int]]:
    """Return the steps of all walks of non-colliders that start with the step from a to b."""

    def onward(step: tuple[int, int]) -> set[tuple[int, int]]:
        return {(step[1], c) for c in graph.onward(*step) if allowed(step[1], c)}

    return reachable((a, b), onward) if allowed(a, b) else set()
