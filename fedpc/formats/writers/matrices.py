"""A result as variable-by-variable matrices, in other tools' codes or labelled for a reader.

For a -> b, with the variables in the order a, b:

====================  ====================  ==========================  =====================
matrix                ``M[i, j]`` is        codes                       a -> b
====================  ====================  ==========================  =====================
causal-learn          the mark at i         -1 tail, 1 arrow, 2 circle  ``[[0, -1], [1, 0]]``
pcalg ``amat.cpdag``  1 if j may cause i    undirected: 1 both ways     ``[[0, 0], [1, 0]]``
pcalg ``amat.pag``    the mark at j         1 circle, 2 arrow, 3 tail   ``[[0, 2], [3, 0]]``
====================  ====================  ==========================  =====================
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from fedpc.base.choices import require_choice
from fedpc.formats.writers.tables import delimited
from fedpc.pooling.edge_evidence import require_effects, shown_names, strength
from fedpc.records.edges import Edge
from fedpc.records.record import Record

if TYPE_CHECKING:
    from fedpc.base.arrays import Ints

_CAUSAL_LEARN = {"tail": -1, "arrow": 1, "circle": 2}
_PCALG_PAG = {"circle": 1, "arrow": 2, "tail": 3}

# BIDS's spelling of a missing value.
_UNKNOWN = "n/a"

# For each row, the cells that are not 0, by column.
SparseRows = Sequence[Mapping[int, object]]


def coded_matrix(result: Record, codes: str) -> "Ints":
    import numpy as np

    matrix = np.zeros((len(result.variables),) * 2, np.int8)
    for row, cells in zip(matrix, _coded_rows(result, codes), strict=True):
        row[list(cells)] = np.array(list(cells.values()))
    return matrix


def coded_csv(result: Record, codes: str) -> str:
    return _labelled("", result.variables, _coded_rows(result, codes), ",")


def adjacency_tsv(result: Record) -> str:
    """1 for an edge, whatever its direction, 0 for none, and n/a where that is not known."""
    return _symmetric_tsv(result, lambda edge: 1)


def strength_tsv(result: Record) -> str:
    """Each edge's -log10 p, or its gain in score, in place of the adjacency matrix's 1."""
    return _symmetric_tsv(result, strength)


def effect_tsv(result: Record) -> str:
    """Each edge's signed estimate in place of the adjacency matrix's 1."""
    require_effects(result)
    return _symmetric_tsv(result, lambda edge: edge.effect.estimate if edge.effect else None)


def _coded_rows(result: Record, codes: str) -> SparseRows:
    require_choice("codes", codes, ("causal-learn", "pcalg"))
    if codes == "causal-learn":
        return _rows(result, lambda edge: _CAUSAL_LEARN[edge.marks[0]])
    if result.is_ancestral:
        return _rows(result, lambda edge: _PCALG_PAG[edge.marks[1]])
    return _rows(result, lambda edge: int(edge.symbol != "-->"))


def _symmetric_tsv(result: Record, value: Callable[[Edge], float | None]) -> str:
    def cell(edge: Edge) -> object:
        number = value(edge) if edge.status == "present" else None
        return _UNKNOWN if number is None else round(number, 4) or number

    return _labelled("region", list(shown_names(result).values()), _rows(result, cell), "\t")


def _rows(result: Record, cell: Callable[[Edge], object]) -> SparseRows:
    """Fill in ``M[a, b]`` for each edge, read both ways round."""
    position = {name: at for at, name in enumerate(result.variables)}
    rows: list[dict[int, object]] = [{} for _ in position]
    for edge in [*result.edges, *map(Edge.reversed, result.edges)]:
        rows[position[edge.a]][position[edge.b]] = cell(edge)
    return rows


def _labelled(corner: str, labels: Sequence[str], rows: SparseRows, delimiter: str) -> str:
    """Only the labels go through the CSV writer, which is too slow for millions of cells."""
    lines = [delimited([corner, *labels], [], delimiter)]
    for label, filled in zip(labels, rows, strict=True):
        cells = ["0"] * len(labels)
        for column, value in filled.items():
            cells[column] = str(value)
        quoted = delimited([label], [], delimiter).removesuffix("\n")
        lines.append(f"{quoted}{delimiter}{delimiter.join(cells)}\n")
    return "".join(lines)
