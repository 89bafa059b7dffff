"""Small results written by hand, so that a test knows what an export must say."""

import math
from itertools import pairwise

from fedpc.records.effects import Effect, SiteEffect
from fedpc.results.result import (
    MARKS_OF_SYMBOL,
    Confidence,
    DroppedConstraint,
    Edge,
    Overlap,
    Result,
    Separation,
    SiteEvidence,
    SiteSummary,
)

SITES = ("north", "south", "east")

HOSTILE = [
    "blood pressure",
    'say "hi"',
    "</script><script>window.hacked=1</script>",
    "<img src=x onerror=window.hacked=1>",
    "=1+1",
    "血压",
    "давление",
    "ends in \\",
    "a;b,c",
    "R&amp;D \\N",
    "{{ 7 * 7 }} $& -> }",
    "__proto__",
]


def edge(text, **fields):
    a, symbol, b = text.split()
    return Edge(a, b, MARKS_OF_SYMBOL[symbol], **fields)


def graph(*edges, method="pc", variables=None, **fields):
    edges = [edge(it) if isinstance(it, str) else it for it in edges]
    variables = variables or sorted({name for it in edges for name in (it.a, it.b)})
    return Result(method=method, variables=list(variables), edges=edges, **fields)


def by_site(*p_values):
    return [
        SiteEvidence(name, math.log(p), 1) if p else SiteEvidence(name, None, 0, "constant")
        for name, p in zip(SITES, p_values, strict=True)
    ]


def sites(variables):
    kinds = dict.fromkeys(variables, "continuous")
    return [SiteSummary(name, 1, 500, kinds, queries=321, bytes_sent=4500) for name in SITES]


def hostile_chain(method="pc", symbol="-->"):
    evidence = [SiteEvidence(HOSTILE[3], -9.0, 1)]
    edges = [
        Edge(a, b, MARKS_OF_SYMBOL[symbol], log_p=-9.0, given=[HOSTILE[2]], evidence=evidence)
        for a, b in pairwise(HOSTILE)
    ]
    site = SiteSummary(HOSTILE[3], 1, 100, dict.fromkeys(HOSTILE, "discrete"))
    return graph(*edges, method=method, variables=HOSTILE, warnings=HOSTILE, sites=[site])


def study():
    """a --> b everywhere, b --> c in the south alone, and a and d untested."""
    return graph(
        edge("a --> b", log_p=-2000.0, evidence=by_site(1e-5, 1e-7, 0.002)),
        edge("b --> c", log_p=math.log(1e-6), given=["a"], evidence=by_site(0.61, 3.7e-9, None)),
        edge("a o-o d", status="untested"),
        variables="abcd",
        sites=sites("abcd"),
        settings={"alpha": 0.05, "combine": "fisher", "test": "auto"},
        separating_sets=[Separation("a", "c", ["b"], math.log(0.42))],
    )


def effect(x, y, estimate, error, scale="slope", **fields):
    """North and south lie a standard error to each side, and east has no answer."""
    reach = 1.96 * error
    own = [
        SiteEffect(name, at, at - 2 * reach, at + 2 * reach, weight, 1)
        for name, at, weight in (("north", estimate - error, 0.7), ("south", estimate + error, 0.3))
    ]
    fields = {"sites": [*own, SiteEffect("east", reason="no events")], "i2": 0.12} | fields
    low, high = estimate - reach, estimate + reach
    return Effect(x=x, y=y, estimate=estimate, low=low, high=high, scale=scale, samples=2, **fields)


def signed_study():
    """One edge of each sign and one of neither, with labels, units and tiers."""
    shown = {"log_p": -20.0, "evidence": by_site(1e-5, 1e-7, None)}
    meaning = "The direct effect of smoking on weight, adjusted for age."
    names = ["weight", "smoking", "stage", "age"]
    return graph(
        edge(
            "smoking --> weight",
            effect=effect("smoking", "weight", -210.0, 25, meaning=meaning),
            **shown,
        ),
        edge("age --> weight", effect=effect("age", "weight", 12.5, 2), **shown),
        edge("smoking --- stage", effect=effect("smoking", "stage", 0.1, 0.2, "log odds"), **shown),
        variables=names,
        sites=sites(names),
        labels={"weight": "Birth weight"},
        units={"weight": "g", "age": "year"},
        settings={
            "alpha": 0.01,
            "combine": "signed",
            "test": "auto",
            "effects": "natural",
            "knowledge": {"tiers": [["AGE"], [], ["s*"], ["weight"]]},
        },
    )


def contrast():
    """Both intervals exclude 0, but only one difference survives correction."""
    names = ["LH_Vis_1", "LH_Default_1", "RH_Vis_1"]
    edges = [
        edge(
            f"{a} --- {b}",
            log_p=math.log(q / 2),
            effect=effect(a, b, size, 0.02, "difference", q=q),
        )
        for a, b, size, q in ((*names[::2], -0.1, 0.001), (*names[:2], 0.04, 0.12))
    ]
    settings = {"contrast": "group", "groups": ["patient", "control"], "covariates": ["age"]}
    return graph(*edges, method="contrast", kind="undirected", variables=names, settings=settings)


def long_chain(length):
    names = [f"v{at}" for at in range(length)]
    edges = [edge(f"{a} --> {b}", log_p=-8.0) for a, b in pairwise(names)]
    separation = Separation("v0", "v2", ["v1"], math.log(0.3))
    return graph(*edges, variables=names, separating_sets=[separation])


def scored_study():
    gains = [SiteEvidence(n, None, 1, gain=g) for n, g in zip(SITES, (41.5, -3, -2), strict=True)]
    return graph(
        edge("a --- b", gain=36.5, evidence=gains),
        method="ges",
        variables="abc",
        sites=sites("abc"),
        confidence=[
            Confidence("a", "b", 0.85, {"---": 0.6, "<--": 0.25}),
            Confidence("a", "c", 0.15, {"-->": 0.15}),
        ],
    )


def overlapping_study():
    dropped = DroppedConstraint(
        "adjacency",
        ["a", "c"],
        "a and c are adjacent",
        ["north"],
        -3.2,
        by_site(0.0413, None, None),
    )
    classes = [[edge("a o-> b"), edge("b <-> c")], [edge("a o-> b"), edge("c o-o d")]]
    return graph(
        edge("a o-> b", log_p=-30.0, evidence=by_site(1e-5, 1e-7, None)),
        edge("b <-> c", log_p=-20.0),
        edge("c o-o d", status="possible"),
        edge("b o-o d", status="undecided"),
        method="dci",
        complete=False,
        sites=sites("abc"),
        overlap=Overlap([("a", "d"), ("c", "d")], 9, [dropped], classes, classes_complete=False),
    )
