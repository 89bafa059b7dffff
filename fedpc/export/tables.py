"""A result as tables. Unlike the graph formats, these hold every listed pair, with its status."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from fedpc.errors import InputError
from fedpc.records.edges import MARKS_OF_SYMBOL
from fedpc.records.record import Record
from fedpc.records.support import confidence_by_pair, sole_site
from fedpc.spelling import inert

if TYPE_CHECKING:
    import pyarrow as pa

Row = Sequence[object]

_EDGE_COLUMNS = {
    "a": "string",
    "b": "string",
    "mark_a": "string",
    "mark_b": "string",
    "status": "string",
    "log_p": "double",
    "gain": "double",
    "confidence": "double",
    "given": "string",
    "unanswered": "int64",
    "sole_site": "string",
}


def delimited(header: Row, rows: Iterable[Row], delimiter: str = ",") -> str:
    """Write a table whose cells stay text in a spreadsheet."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerow(map(inert, header))
    writer.writerows(map(inert, row) for row in rows)
    return text.getvalue()


def edge_table(result: Record) -> "pa.Table":
    import pyarrow as pa

    records = [dict(zip(_EDGE_COLUMNS, row, strict=True)) for row in _edge_rows(result)]
    return pa.Table.from_pylist(records, pa.schema(_EDGE_COLUMNS))


def edges_csv(result: Record) -> str:
    return delimited(list(_EDGE_COLUMNS), _edge_rows(result))


def edges_parquet(result: Record) -> bytes:
    from pyarrow import parquet

    file = io.BytesIO()
    parquet.write_table(edge_table(result), file)
    return file.getvalue()


def evidence_csv(result: Record) -> str:
    """One row for each edge and site."""
    return delimited(
        ("a", "b", "status", "site", "log_p", "gain", "samples", "reason"),
        (
            (edge.a, edge.b, edge.status, at.name, at.log_p, at.gain, at.samples, at.reason)
            for edge in result.edges
            for at in edge.evidence
        ),
    )


def confidence_csv(result: Record) -> str:
    """One row for each pair and orientation that a subsampled run had."""
    if result.confidence is None:
        raise InputError("This result has no confidence. Learn it with --bootstrap N.")
    rows: list[Row] = []
    for entry in result.confidence:
        shares: list[Row] = [(*MARKS_OF_SYMBOL[it], p) for it, p in entry.orientations.items()]
        rows += [(entry.a, entry.b, entry.adjacent, *share) for share in shares or [(None,) * 3]]
    return delimited(("a", "b", "adjacent", "mark_a", "mark_b", "share"), rows)


def dropped_csv(result: Record) -> str:
    """One row for each constraint that DCI dropped."""
    if result.overlap is None:
        raise InputError(f"Only --method dci drops constraints; this result is {result.method}'s.")
    return delimited(
        ("kind", "variables", "description", "sites", "log_p"),
        (
            (it.kind, "; ".join(it.variables), it.description, "; ".join(it.sites), it.log_p)
            for it in result.overlap.dropped
        ),
    )


def _edge_rows(result: Record) -> Iterable[Row]:
    confidence = confidence_by_pair(result)
    for edge in result.edges:
        entry = confidence.get((edge.a, edge.b))
        yield (
            *(edge.a, edge.b, *edge.marks, edge.status),
            *(edge.log_p, edge.gain, entry.adjacent if entry else None),
            *("; ".join(edge.given), edge.unanswered, sole_site(result, edge)),
        )
