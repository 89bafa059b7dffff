"""Each of Zhang's rules on the smallest graph where it applies, and on near misses."""

from functools import partial
from itertools import combinations

import pytest

from fedpc.graphs import zhang
from fedpc.graphs.pag import PAG, arrow, directed
from fedpc.results.result import MARKS_OF_SYMBOL

NAMES = "abcdef"


def drawn(text):
    """Build a PAG from edges such as ``ao->b``. Unshielded triples are as they are drawn."""
    graph = PAG(len(NAMES))
    for edge in text.split():
        a, b = NAMES.index(edge[0]), NAMES.index(edge[-1])
        graph.marks[a][b], graph.marks[b][a] = MARKS_OF_SYMBOL[edge[1:-1]]
    for b, neighbours in enumerate(graph.marks):
        for a, c in combinations(neighbours, 2):
            if c not in graph.marks[a]:
                graph.add_non_collider(a, b, c)
    return graph


def r4(verdict):
    return partial(
        zhang.discriminate,
        judge=lambda triples: {} if verdict is None else dict.fromkeys(triples, verdict),
    )


# The rule, the edges that stay, the edges that it changes, and what it makes of those.
APPLIES = {
    "R1": (zhang.avoid_new_collider, "ao->b", "bo-oc", "b-->c"),
    "R2 tail first": (zhang.avoid_cycle, "a-->b b<->c", "ao-oc", "ao->c"),
    "R2 tail last": (zhang.avoid_cycle, "ao->b b-->c", "ao-oc", "ao->c"),
    "R3": (zhang.follow_collider, "ao->b co->b ao-od co-od", "do-ob", "do->b"),
    "R4 non-collider": (r4(False), "do->a a<-ob a-->c", "bo->c", "b-->c"),
    "R4 collider": (r4(True), "do->a a-->c", "a<-ob bo->c", "a<->b b<->c"),
    "R4 long path": (r4(False), "do->e e<->a e-->c a-->c a<-ob", "bo->c", "b-->c"),
    "R5": (zhang.undirect_circle_cycle, "", "ao-ob bo-oc co-od do-oa", "a---b b---c c---d d---a"),
    "R6": (zhang.extend_undirected, "a---b", "bo-oc", "b--oc"),
    "R7": (zhang.extend_tail, "a--ob", "bo-oc", "b--oc"),
    "R8 directed": (zhang.follow_chain, "a-->b b-->c", "ao->c", "a-->c"),
    "R8 circle": (zhang.follow_chain, "a--ob b-->c", "ao->c", "a-->c"),
    "R9": (zhang.follow_path, "ao-ob bo-od d-->c", "ao->c", "a-->c"),
    "R10": (zhang.follow_two_paths, "ao-ob ao-od b-->c d-->c", "ao->c", "a-->c"),
    "R10 long path": (zhang.follow_two_paths, "ao-oe eo-ob ao-od b-->c d-->c", "ao->c", "a-->c"),
}

MISSES = {
    "R1 shielded": (zhang.avoid_new_collider, "ao->b bo-oc ao-oc"),
    "R2 no tail": (zhang.avoid_cycle, "ao->b bo->c ao-oc"),
    "R3 shielded": (zhang.follow_collider, "ao->b co->b ao-od co-od do-ob ao-oc"),
    "R4 undecided": (r4(None), "do->a a<-ob a-->c bo->c"),
    "R4 start adjacent": (r4(False), "do->a a<-ob a-->c bo->c do->c"),
    "R4 not a parent": (r4(False), "do->a a<-ob a<->c bo->c"),
    "R5 chord": (zhang.undirect_circle_cycle, "ao-ob bo-oc co-od do-oa ao-oc"),
    "R6 one tail": (zhang.extend_undirected, "a--ob bo-oc"),
    "R7 shielded": (zhang.extend_tail, "a--ob bo-oc ao-oc"),
    "R8 confounded": (zhang.follow_chain, "a<->b b-->c ao->c"),
    "R9 against an arrowhead": (zhang.follow_path, "ao-ob b<-od d-->c ao->c"),
    "R10 shielded": (zhang.follow_two_paths, "ao-ob ao-od b-->c d-->c ao->c bo-od"),
}


@pytest.mark.parametrize(("rule", "fixed", "before", "after"), APPLIES.values(), ids=APPLIES)
def test_a_rule_orients_its_pattern_and_nothing_else(rule, fixed, before, after):
    graph = drawn(f"{fixed} {before}")
    assert not zhang.apply_rules(graph, [rule])
    assert graph.marks == drawn(f"{fixed} {after}").marks


@pytest.mark.parametrize(("rule", "edges"), MISSES.values(), ids=MISSES)
def test_a_rule_leaves_a_near_miss_alone(rule, edges):
    assert not list(rule(drawn(edges)))


def test_rules_that_disagree_on_an_edge_are_both_refused():
    graph = drawn("ao->b bo-oc c<-od")
    assert zhang.apply_rules(graph, [zhang.avoid_new_collider]) == {directed(1, 2), directed(2, 1)}
    assert graph.has(1, 2, "circle", "circle")


@pytest.mark.parametrize("closing", [directed(2, 0), arrow(2, 0)])
def test_no_mark_closes_a_directed_or_almost_directed_cycle(closing):
    graph = drawn("a-->b b-->c ao-oc")
    assert not graph.orient(closing)
    assert graph.has(0, 2, "circle", "circle")
