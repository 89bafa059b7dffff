"""A result as tables. Unlike the graph formats, these hold every listed pair, with its status."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from fedpc.base.errors import InputError
from fedpc.base.escaping import inert
from fedpc.pooling.edge_evidence import confidence_by_pair, effects_of, require_effects, sole_site
from fedpc.records.edges import MARKS_OF_SYMBOL, Edge
from fedpc.records.effects import Effect
from fedpc.records.record import Record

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
    "q": "double",
}
# A result gets these columns only if it has something to put in them.
_EFFECT_COLUMNS = {
    **dict.fromkeys(("x", "y", "scale"), "string"),
    **dict.fromkeys(("estimate", "low", "high", "i2", "prevalence"), "double"),
}
_REMARK_COLUMNS = {
    **dict.fromkeys(("kept", "doubt", "origin"), "string"),
    **dict.fromkeys(("mark_a_confidence", "mark_b_confidence"), "double"),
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

    columns, rows = _edge_rows(result)
    records = [dict(zip(columns, row, strict=True)) for row in rows]
    return pa.Table.from_pylist(records, pa.schema(columns))


def edges_csv(result: Record) -> str:
    columns, rows = _edge_rows(result)
    return delimited(list(columns), rows)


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


def effects_csv(result: Record) -> str:
    """One row for each pooled effect, with no site, and then one for each of its sites."""
    own = "estimate", "low", "high", "samples", "weight", "i2", "tau2", "prevalence", "q", "reason"
    checks = "heterogeneity_q", "proportional_q", "apart"
    common = "common", "common_low", "common_high"

    def row(effect: Effect, of: object) -> Row:
        return (
            *(effect.x, effect.y, "; ".join(effect.given), effect.scale, effect.kind),
            *_cells(of, ("name", *own)),
            effect.level,
            *_cells(getattr(of, "common", None), own[:3]),
            *_cells(getattr(of, "prediction", None), own[1:3]),
            *_cells(of, checks[:2]),
            "; ".join(effect.apart) if of is effect else None,
        )

    intervals = *common, "prediction_low", "prediction_high"
    effects = (effect for head in require_effects(result) for effect in head.each)
    return delimited(
        ("x", "y", "given", "scale", "kind", "site", *own, "level", *intervals, *checks),
        (row(effect, of) for effect in effects for of in (effect, *effect.sites)),
    )


def confidence_csv(result: Record) -> str:
    """One row for each pair and orientation that a subsampled run had."""
    if result.confidence is None:
        raise InputError(
            "This result has no confidence from repeated runs. Learn it with --bootstrap N. "
            "That of a PAG's marks is in --format csv."
        )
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


def _edge_rows(result: Record) -> tuple[dict[str, str], Iterable[Row]]:
    """Return the columns with their types, and the rows."""
    confidence = confidence_by_pair(result)
    of_effect, remarks = (
        _filled(_EFFECT_COLUMNS, effects_of(result)),
        _filled(_REMARK_COLUMNS, result.edges),
    )

    def row(edge: Edge) -> Row:
        entry = confidence.get((edge.a, edge.b))
        return (
            *(edge.a, edge.b, *edge.marks, edge.status),
            *(edge.log_p, edge.gain, entry.adjacent if entry else None),
            *("; ".join(edge.given), edge.unanswered, sole_site(result, edge)),
            edge.effect.q if edge.q is None and edge.effect else edge.q,
            *_cells(edge.effect, of_effect),
            *_cells(edge, remarks),
        )

    return _EDGE_COLUMNS | of_effect | remarks, map(row, result.edges)


def _filled(columns: dict[str, str], records: Sequence[object]) -> dict[str, str]:
    return {
        name: kind
        for name, kind in columns.items()
        if any(getattr(record, name) is not None for record in records)
    }


def _cells(record: object, fields: Iterable[str]) -> Row:
    return [getattr(record, name, None) for name in fields]
