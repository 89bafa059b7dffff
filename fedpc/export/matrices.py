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

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from fedpc.arrays import Ints
from fedpc.choices import require_choice
from fedpc.export.support import strength
from fedpc.export.tables import Row, delimited
from fedpc.result import Edge, Result

_CAUSAL_LEARN = {"tail": -1, "arrow": 1, "circle": 2}
_PCALG_PAG = {"circle": 1, "arrow": 2, "tail": 3}

# BIDS's spelling of a missing value.
_UNKNOWN = "n/a"


def coded_matrix(result: Result, codes: str) -> Ints:
    require_choice("codes", codes, ("causal-learn", "pcalg"))
    position = {name: at for at, name in enumerate(result.variables)}
    matrix = np.zeros((len(position), len(position)), np.int8)
    for edge in [*result.edges, *map(Edge.reversed, result.edges)]:
        if codes == "causal-learn":
            code = _CAUSAL_LEARN[edge.marks[0]]
        elif result.is_ancestral:
            code = _PCALG_PAG[edge.marks[1]]
        else:
            code = edge.marks != ("tail", "arrow")
        matrix[position[edge.a], position[edge.b]] = code
    return matrix


def coded_csv(result: Result, codes: str) -> str:
    rows = zip(result.variables, coded_matrix(result, codes), strict=True)
    return delimited(["", *result.variables], ([name, *row.tolist()] for name, row in rows))


def adjacency_tsv(result: Result, labels: Sequence[str] | None = None) -> str:
    """1 for an edge, whatever its direction, 0 for none, and n/a where that is not known."""
    return _symmetric_tsv(result, labels, lambda edge: 1)


def strength_tsv(result: Result, labels: Sequence[str] | None = None) -> str:
    """Each edge's -log10 p, or its gain in score, in place of the adjacency matrix's 1."""
    return _symmetric_tsv(result, labels, strength)


def _symmetric_tsv(
    result: Result, labels: Sequence[str] | None, value: Callable[[Edge], float | None]
) -> str:
    labels = labels or result.variables
    position = {name: at for at, name in enumerate(result.variables)}
    filled: list[dict[int, object]] = [{} for _ in position]
    for edge in result.edges:
        a, b = position[edge.a], position[edge.b]
        number = value(edge) if edge.status == "present" else None
        filled[a][b] = filled[b][a] = _UNKNOWN if number is None else round(number, 4)

    def rows() -> Iterator[Row]:
        for label, cells in zip(labels, filled, strict=True):
            yield [label, *(cells.get(column, 0) for column in range(len(labels)))]

    return delimited(["region", *labels], rows(), delimiter="\t")
