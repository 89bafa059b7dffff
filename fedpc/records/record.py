"""A graph with its evidence, as data. `fedpc.Result` adds the ways to store and convert it."""

from typing import Any, Literal, Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from fedpc.base.errors import InputError
from fedpc.base.names import locate
from fedpc.base.version import FORMAT
from fedpc.records.diagnostics import Diagnostic, reconciled
from fedpc.records.edges import Confidence, Edge, Separation, Shift, Variant
from fedpc.records.marginal_tests import outright_log_p
from fedpc.records.run import Overlap, SiteSummary, Stats

Kind = Literal["cpdag", "pag", "pag summary", "undirected", "cyclic", "dag"]

# Format 1 has the method's name alone, from which these follow. Nothing is ever added to them.
_KIND_IN_FORMAT_1: dict[str, Kind] = {
    "fci": "pag",
    "dci": "pag summary",
    "undirected": "undirected",
}
_SCORED_IN_FORMAT_1 = "ges"

_UNSTATED: Any = None


def implied_by(method: str) -> tuple[Kind, bool]:
    """Return the `kind` and `scored` of a result that states neither."""
    return _KIND_IN_FORMAT_1.get(method, "cpdag"), method == _SCORED_IN_FORMAT_1


class Record(Struct, kw_only=True):
    """A graph. A pair that `edges` does not list is not adjacent.

    `kind` says how to read the marks:

    - ``cpdag``: a class of DAGs with no hidden common cause. ``---`` is an open direction.
    - ``pag``: a partial ancestral graph, which allows hidden common causes.
    - ``pag summary``: what several such graphs have in common.
    - ``undirected``: dependence given all other variables, with no claim about causes.
    - ``cyclic``: arrows that may form cycles. ``<->`` is an arrow each way, ``---`` is open.
    - ``dag``: one DAG, as a person drew it.

    A `scored` search has gains in score for evidence, and no tests.
    """

    format: int = FORMAT
    method: str
    kind: Kind = _UNSTATED
    scored: bool = _UNSTATED
    variables: list[str]
    edges: list[Edge]
    complete: bool = True
    # How many of the present edges are expected to be there by chance, at most.
    expected_false: float | None = None
    diagnostics: list[Diagnostic] = []
    # The diagnostics as sentences.
    warnings: list[str] = []
    stats: Stats = msgspec.field(default_factory=Stats)
    settings: dict[str, Any] = {}
    versions: dict[str, str] = {}
    sites: list[SiteSummary] = []
    # Only non-empty sets: most pairs of a large graph are independent outright.
    separating_sets: list[Separation] = []
    # Pairs that are not adjacent although no test separated them, as when knowledge forbids them.
    ruled_out: list[tuple[str, str]] = []
    # Pairs that are not adjacent, by a test of which some site withheld its part.
    in_doubt: list[tuple[str, str]] = []
    confidence: list[Confidence] | None = None
    sensitivity: list[Variant] | None = None
    overlap: Overlap | None = None
    shifts: list[Shift] | None = None
    # The log p-values of the pairs that are independent outright: see `marginal_tests.py`.
    outright: bytes = b""
    # What a dictionary or an atlas says of the variables, by name.
    labels: dict[str, str] = {}
    units: dict[str, str] = {}
    networks: dict[str, str] = {}
    # The variables of a drawn graph that nobody measures, and those that the rows were selected on.
    latent: list[str] = []
    selected: list[str] = []

    def __post_init__(self) -> None:
        kind, scored = implied_by(self.method)
        self.kind = self.kind or kind
        self.scored = scored if self.scored is _UNSTATED else self.scored
        self.diagnostics, self.warnings = reconciled(self.diagnostics, self.warnings)

    @property
    def present(self) -> list[Edge]:
        """The edges that were found, without the possible, undecided and untested pairs."""
        return [edge for edge in self.edges if edge.status == "present"]

    @property
    def is_ancestral(self) -> bool:
        """Whether marks speak of ancestors and allow hidden causes, as those of FCI and DCI do."""
        return self.kind in ("pag", "pag summary")

    def edge(self, a: str, b: str) -> Edge | None:
        """Return the listed edge between two variables, whichever way round it is stored."""
        pair = self._pair(a, b)
        return next((edge for edge in self.edges if {edge.a, edge.b} == pair), None)

    def separating_set(self, a: str, b: str) -> list[str] | None:
        """Return the set that separated two variables, or None if no test did."""
        if separation := self.separation(a, b):
            return separation.given
        if self.scored or self.edge(a, b) or self._pair(a, b) in map(set, self.ruled_out):
            return None
        return []

    def separation(self, a: str, b: str) -> Separation | None:
        """Return the test that separated two variables, or None if none is on record."""
        pair = self._pair(a, b)
        for separation in self.separating_sets:
            if {separation.a, separation.b} == pair:
                return separation
        first, second = sorted(locate((a, b), self.variables, where="The result"))
        log_p = outright_log_p(self.outright, first, second)
        if log_p is None or self.edge(a, b):
            return None
        return Separation(self.variables[first], self.variables[second], [], log_p)

    def classes(self) -> list[Self]:
        """Return each equivalence class that DCI listed, as a result of its own."""
        if self.overlap is None or self.overlap.classes is None:
            raise InputError("This result lists no classes. Learn with --method dci --classes N.")
        return [replace(self, edges=edges) for edges in self.overlap.classes]

    def only_present(self) -> Self:
        """Return a copy without the possible, undecided and untested pairs."""
        return replace(self, edges=self.present)

    def without_site_evidence(self) -> Self:
        """Return a copy for publishing, which holds no single site's p-value, gain or effect.

        A combined number goes too, unless it is certain that several sites had a part in it.
        """
        sure = [site.variables.keys() for site in self.sites if not site.abstentions]

        def pooled(*names: str) -> bool:
            return sum(held >= set(names) for held in sure) > 1

        def published(edge: Edge) -> Edge:
            answers = sum(it.reason is None for it in edge.evidence)
            if not (answers > 1 if edge.evidence else pooled(edge.a, edge.b, *edge.given)):
                edge = replace(edge, log_p=None, gain=None)
            if effect := edge.effect:
                estimates = sum(it.estimate is not None for it in effect.sites)
                several = estimates > 1 if effect.sites else pooled(edge.a, edge.b, *effect.given)
                levels = [
                    replace(it, sites=[]) for it in effect.levels if it.heterogeneity_q is not None
                ]
                edge = replace(
                    edge, effect=replace(effect, sites=[], levels=levels) if several else None
                )
            return replace(edge, evidence=[])

        overlap = self.overlap and replace(
            self.overlap,
            dropped=[replace(it, log_p=None, evidence=[]) for it in self.overlap.dropped],
            classes=self.overlap.classes
            and [list(map(published, it)) for it in self.overlap.classes],
        )
        edges = list(map(published, self.edges))
        if any(edge.log_p is None and edge.q for edge in edges):
            # An edge's q-value can come from the p-value of any other.
            edges = [replace(edge, q=None) for edge in edges]
        return replace(
            self,
            edges=edges,
            expected_false=self.expected_false and float(round(self.expected_false)),
            overlap=overlap,
            sensitivity=self.sensitivity and [it for it in self.sensitivity if not it.left_out],
            separating_sets=[
                it if pooled(it.a, it.b, *it.given) else replace(it, log_p=None)
                for it in self.separating_sets
            ],
            outright=self.outright if pooled(*self.variables) else b"",
        )

    def _pair(self, a: str, b: str) -> set[str]:
        return {self.variables[at] for at in locate((a, b), self.variables, where="The result")}
