"""What a search returns: a record that can store, convert and draw itself.

Each conversion imports its libraries when it is used.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from fedpc.base.files import StrPath, write_atomically
from fedpc.base.names import counted, listed
from fedpc.base.version import FORMAT
from fedpc.records.edges import (
    MARKS_OF_SYMBOL,
    Confidence,
    Edge,
    Mark,
    Separation,
    SiteEvidence,
    Status,
)
from fedpc.records.record import Kind, Record
from fedpc.records.run import DroppedConstraint, Overlap, SiteSummary, Stats
from fedpc.records.storage import FILE_NAME, json_text, load

if TYPE_CHECKING:
    import networkx as nx
    import pyarrow as pa

    from fedpc.base.arrays import Ints

__all__ = [
    "FILE_NAME",
    "FORMAT",
    "MARKS_OF_SYMBOL",
    "Confidence",
    "DroppedConstraint",
    "Edge",
    "Kind",
    "Mark",
    "Overlap",
    "Result",
    "Separation",
    "SiteEvidence",
    "SiteSummary",
    "Stats",
    "Status",
]


class Result(Record, kw_only=True):
    """A learned graph with its evidence. `Record` describes the fields."""

    def to_networkx(self, *, uncertain: bool = False) -> "nx.Graph":
        """Return the present edges, or with `uncertain` all listed pairs, as a `DiGraph`.

        An edge with the same mark at both ends is an arc each way. Arcs carry `type` (such as
        ``o->``), `status` and, where known, `log_p`, `gain`, `confidence`, and an effect's
        `estimate`, `low`, `high`, `scale` and `i2`. An undirected result is a `Graph`.
        """
        from fedpc.formats.writers.graphs import networkx_graph

        return networkx_graph(self if uncertain else self.only_present())

    def to_dag(self) -> "nx.DiGraph":
        """Return one DAG of the equivalence class that obeys the knowledge, for DoWhy or pgmpy.

        It is usually one of several, as ``dag.graph["note"]`` says.

        Raises:
            InputError: The result is undirected, or allows hidden common causes.
        """
        from fedpc.formats.writers.one_dag import one_dag

        return one_dag(self)

    def to_matrix(self, codes: Literal["causal-learn", "pcalg"]) -> "Ints":
        """Return the present edges in another tool's codes, in the order of `variables`."""
        from fedpc.formats.writers.matrices import coded_matrix

        return coded_matrix(self.only_present(), codes)

    def to_table(self) -> "pa.Table":
        """Return a row for each listed pair, as an Arrow table."""
        from fedpc.formats.writers.tables import edge_table

        return edge_table(self)

    def to_json(self) -> str:
        """Return the content of result.json."""
        return json_text(self)

    def export(
        self,
        format: str,
        *,
        uncertain: bool = False,
        figure: str | None = None,
        edge: tuple[str, str] | None = None,
    ) -> str | bytes:
        """Return what ``fedpc export --format`` writes: text, or bytes for Parquet, PDF and PNG.

        Args:
            format: One of `fedpc.formats.writers.registry.FORMATS`.
            uncertain: Let a graph format hold all listed pairs, and not the present edges only.
            figure: What SVG, PDF and PNG show: "graph", "matrix", "ring", "forest" or
                "sensitivity". By default the graph, or the matrix of a result too large to draw.
            edge: The one pair whose forest plot to draw.
        """
        from fedpc.formats.writers.registry import exported

        return exported(self, format, uncertain=uncertain, figure=figure, edge=edge)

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
        return load(path, cls)

    def __repr__(self) -> str:
        size = f"{counted(len(self.variables), 'variable')}, {counted(len(self.present), 'edge')}"
        return f"<Result of {self.method}: {size}{'' if self.complete else ', incomplete'}>"

    def __str__(self) -> str:
        return f"{repr(self)[1:-1]}\n{listed(map(str, self.present), most=20)}".strip()

    def _repr_svg_(self) -> str | None:
        from fedpc.drawing.picture import Picture, can_draw

        return Picture(self).svg() if can_draw(self) else None
