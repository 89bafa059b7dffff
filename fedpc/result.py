"""A learned graph with its evidence, and its stored form, result.json."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from fedpc.errors import InputError
from fedpc.files import StrPath, read_bytes, write_atomically
from fedpc.names import counted, listed, locate

if TYPE_CHECKING:
    import networkx as nx
    import pyarrow as pa

    from fedpc.arrays import Ints

FORMAT = 1
FILE_NAME = "result.json"

Mark = Literal["tail", "arrow", "circle"]
Status = Literal["present", "possible", "undecided", "untested"]

_LEFT: dict[Mark, str] = {"tail": "-", "arrow": "<", "circle": "o"}
_RIGHT: dict[Mark, str] = {"tail": "-", "arrow": ">", "circle": "o"}
MARKS_OF_SYMBOL = {f"{_LEFT[a]}-{_RIGHT[b]}": (a, b) for a in _LEFT for b in _RIGHT}


class SiteEvidence(Struct, omit_defaults=True):
    """One site's answer to one query, or its `reason` for having none.

    A score-based search gives the site's `gain` in place of a p-value.
    """

    name: str
    log_p: float | None
    samples: int
    reason: str | None = None
    gain: float | None = None


class Edge(Struct):
    """A pair of variables that the result does not separate, with the marks at `a` and `b`.

    `log_p` is the largest combined p-value among the pair's tests, `given` that test's
    conditioning set, and `evidence` each site's answer to it. `unanswered` counts the pair's
    tests that nobody could answer. A score-based search gives the `gain` of keeping the edge.
    """

    a: str
    b: str
    marks: tuple[Mark, Mark]
    status: Status = "present"
    log_p: float | None = None
    given: list[str] = []
    evidence: list[SiteEvidence] = []
    unanswered: int = 0
    gain: float | None = None

    @property
    def symbol(self) -> str:
        """The edge as drawn from `a` to `b`, such as ``-->`` or ``o-o``."""
        return f"{_LEFT[self.marks[0]]}-{_RIGHT[self.marks[1]]}"

    def reversed(self) -> Self:
        """Return the same edge, written from `b` to `a`."""
        return replace(self, a=self.b, b=self.a, marks=(self.marks[1], self.marks[0]))

    def pointing_right(self) -> Self:
        """Return the same edge, written the customary way round: ``o->``, never ``<-o``."""
        return self.reversed() if self.symbol in ("<--", "<-o", "o--") else self

    def __str__(self) -> str:
        return f"{self.a} {self.symbol} {self.b}"


class Separation(Struct, gc=False):
    """The set given which `a` and `b` were found independent."""

    a: str
    b: str
    given: list[str]
    log_p: float


class SiteSummary(Struct):
    """What a site said of itself (`variables` maps names to kinds), and its traffic in a run."""

    name: str
    samples: int
    rows: int
    variables: dict[str, str]
    queries: int = 0
    bytes_sent: int = 0
    abstentions: dict[str, int] = {}


class Stats(Struct):
    """Combined tests asked, round trips to the sites, and seconds by phase."""

    tests: int = 0
    rounds: int = 0
    seconds: dict[str, float] = {}


class Confidence(Struct):
    """The share of subsampled runs with an edge between `a` and `b`, and with each orientation.

    `orientations` is keyed by the edge as drawn from a to b, such as ``-->`` or ``o-o``.
    """

    a: str
    b: str
    adjacent: float
    orientations: dict[str, float] = {}


class DroppedConstraint(Struct):
    """Something that sites saw, and that no structure could satisfy along with the rest."""

    kind: str
    variables: list[str]
    description: str
    sites: list[str]
    log_p: float | None
    evidence: list[SiteEvidence] = []


class Overlap(Struct):
    """What DCI adds. `classes` lists equivalence classes, each by its edges, if asked to."""

    never_together: list[tuple[str, str]]
    constraints: int
    dropped: list[DroppedConstraint]
    classes: list[list[Edge]] | None = None
    classes_complete: bool | None = None


class Result(Struct, kw_only=True):
    """A learned graph. A pair that `edges` does not list is not adjacent."""

    format: int = FORMAT
    method: str
    variables: list[str]
    edges: list[Edge]
    complete: bool = True
    warnings: list[str] = []
    stats: Stats = msgspec.field(default_factory=Stats)
    settings: dict[str, Any] = {}
    versions: dict[str, str] = {}
    sites: list[SiteSummary] = []
    # Only non-empty sets: most pairs of a large graph are independent outright.
    separating_sets: list[Separation] = []
    # Pairs that are not adjacent although no test separated them, as when knowledge forbids them.
    ruled_out: list[tuple[str, str]] = []
    confidence: list[Confidence] | None = None
    overlap: Overlap | None = None

    @property
    def present(self) -> list[Edge]:
        """The edges that were found, without the possible, undecided and untested pairs."""
        return [edge for edge in self.edges if edge.status == "present"]

    @property
    def is_ancestral(self) -> bool:
        """Whether marks speak of ancestors and allow hidden causes, as those of FCI and DCI do."""
        return self.method in ("fci", "dci")

    def edge(self, a: str, b: str) -> Edge | None:
        """Return the listed edge between two variables, whichever way round it is stored."""
        pair = self._pair(a, b)
        return next((edge for edge in self.edges if {edge.a, edge.b} == pair), None)

    def separating_set(self, a: str, b: str) -> list[str] | None:
        """Return the set that separated two variables, or None if no test did."""
        pair = self._pair(a, b)
        for separation in self.separating_sets:
            if {separation.a, separation.b} == pair:
                return separation.given
        if self.method == "ges" or self.edge(a, b) or pair in map(set, self.ruled_out):
            return None
        return []

    def classes(self) -> list[Self]:
        """Return each equivalence class that DCI listed, as a result of its own."""
        if self.overlap is None or self.overlap.classes is None:
            raise InputError("This result lists no classes. Learn with --method dci --classes N.")
        return [replace(self, edges=edges) for edges in self.overlap.classes]

    def only_present(self) -> Self:
        """Return a copy without the possible, undecided and untested pairs."""
        return replace(self, edges=self.present)

    def without_site_evidence(self) -> Self:
        """Return a copy for publishing, which holds no single site's p-value or gain."""

        def stripped(items: list[Any]) -> list[Any]:
            return [replace(item, evidence=[]) for item in items]

        overlap = self.overlap and replace(
            self.overlap,
            dropped=stripped(self.overlap.dropped),
            classes=self.overlap.classes and list(map(stripped, self.overlap.classes)),
        )
        return replace(self, edges=stripped(self.edges), overlap=overlap)

    def to_networkx(self, *, uncertain: bool = False) -> "nx.Graph":
        """Return the present edges, or with `uncertain` all listed pairs, as a `DiGraph`.

        An edge with the same mark at both ends is an arc each way. Arcs carry `type` (such as
        ``o->``), `status` and, where known, `log_p`, `gain` and `confidence`. The result of an
        undirected search is a `Graph`.
        """
        from fedpc.export.graphs import networkx_graph

        return networkx_graph(self if uncertain else self.only_present())

    def to_dag(self) -> "nx.DiGraph":
        """Return one DAG of the equivalence class that obeys the knowledge, for DoWhy or pgmpy.

        It is usually one of several, as ``dag.graph["note"]`` says.

        Raises:
            InputError: The result is undirected, or allows hidden common causes.
        """
        from fedpc.export.one_dag import one_dag

        return one_dag(self)

    def to_matrix(self, codes: Literal["causal-learn", "pcalg"]) -> "Ints":
        """Return the present edges in another tool's codes, in the order of `variables`."""
        from fedpc.export.matrices import coded_matrix

        return coded_matrix(self.only_present(), codes)

    def to_table(self) -> "pa.Table":
        """Return a row for each listed pair, as an Arrow table."""
        from fedpc.export.tables import edge_table

        return edge_table(self)

    def to_json(self) -> str:
        """Return the content of result.json."""
        return msgspec.json.format(msgspec.json.encode(self), indent=1).decode() + "\n"

    def export(self, format: str, *, uncertain: bool = False) -> str | bytes:
        """Return what ``fedpc export --format`` writes: text, or bytes for Parquet.

        Graph formats hold the present edges, or with `uncertain` all listed pairs.
        """
        from fedpc.export.formats import exported

        return exported(self, format, uncertain=uncertain)

    def save(self, folder: StrPath) -> Path:
        """Write result.json into a folder, atomically, and return its path."""
        path = Path(folder) / FILE_NAME
        write_atomically(path, self.to_json())
        return path

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a result from its folder, or from the file itself.

        Raises:
            InputError: The file is missing, is no result, or comes from a newer fedpc.
        """
        file = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
        content = read_bytes(file)
        try:
            text = content.decode(json.detect_encoding(content))
            version = msgspec.json.decode(text, type=_Versioned).format
            if version <= FORMAT:
                result = msgspec.json.decode(text, type=cls)
                result._require_consistent()
                return result
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise InputError(
                f"{str(file)!r} is not a fedpc result: {error}. Name the folder that fedpc learn "
                "wrote, or learn again."
            ) from None
        raise InputError(
            f"{str(file)!r} has format {version}, and this fedpc reads up to format {FORMAT}. "
            "Upgrade fedpc."
        )

    def __repr__(self) -> str:
        size = f"{counted(len(self.variables), 'variable')}, {counted(len(self.present), 'edge')}"
        return f"<Result of {self.method}: {size}{'' if self.complete else ', incomplete'}>"

    def __str__(self) -> str:
        return f"{repr(self)[1:-1]}\n{listed(map(str, self.present), most=20)}".strip()

    def _repr_svg_(self) -> str | None:
        from fedpc.drawing.picture import Picture, can_draw

        return Picture(self).svg() if can_draw(self) else None

    def _pair(self, a: str, b: str) -> set[str]:
        return {self.variables[at] for at in locate((a, b), self.variables, where="The result")}

    def _require_consistent(self) -> None:
        """Check what types cannot say, in a file that a person or a script may have edited."""
        msgspec.convert(self.settings, _SettingsInUse)
        pairs = list(self.ruled_out)
        tests: list[Edge | Separation] = [*self.edges, *self.separating_sets]
        if self.overlap:
            pairs += self.overlap.never_together
            tests += [edge for members in self.overlap.classes or () for edge in members]
        named = {name for pair in pairs for name in pair}
        for test in tests:
            named.update((test.a, test.b, *test.given))
        for entry in self.confidence or ():
            named.update((entry.a, entry.b))
            if odd := entry.orientations.keys() - MARKS_OF_SYMBOL:
                raise ValueError(f"{min(odd)!r} is no kind of edge")
        if unknown := named.difference(self.variables):
            raise ValueError(f"its variables lack {listed(map(repr, sorted(unknown)))}")
        if len(set(self.variables)) < len(self.variables):
            raise ValueError("it lists a variable twice")
        if len({frozenset((it.a, it.b)) for it in self.edges if it.a != it.b}) < len(self.edges):
            raise ValueError("it has a loop, or two edges for one pair")


class _Versioned(Struct):
    format: Annotated[int, msgspec.Meta(ge=1)]


class _SettingsInUse(Struct):
    """The settings that exports and the report compute with."""

    alpha: Annotated[float, msgspec.Meta(gt=0, le=1)] | None = None
    combine: str | None = None
    knowledge: dict[str, list[Any]] | None = None
