"""The formats by name. Light enough for ``--help`` to import: a writer loads when it is used."""

from typing import TYPE_CHECKING

from fedpc.choices import require_choice
from fedpc.errors import InputError

if TYPE_CHECKING:
    from fedpc.records.record import Record

# Readers of these take every listed pair for an edge.
GRAPHS = ("networkx", "graphml", "dot", "dagitty", "tetrad", "causal-learn", "pcalg")
TABLES = ("csv", "parquet", "evidence", "confidence", "dropped")
FORMATS = (*GRAPHS, "dag", *TABLES, "adjacency-matrix", "evidence-matrix", "svg", "json")


def exported(result: "Record", name: str, *, uncertain: bool) -> str | bytes:
    """Return a result in the named format. See `Result.export`."""
    from fedpc.export import graphs, languages, matrices, tables, tetrad
    from fedpc.records.storage import json_text

    require_choice("format", name, FORMATS)
    if name in GRAPHS and not uncertain:
        result = result.only_present()
    writers = {
        "networkx": graphs.node_link_json,
        "graphml": graphs.graphml_text,
        "dot": languages.dot_text,
        "dagitty": languages.dagitty_text,
        "tetrad": tetrad.tetrad_text,
        "causal-learn": lambda result: matrices.coded_csv(result, "causal-learn"),
        "pcalg": lambda result: matrices.coded_csv(result, "pcalg"),
        "dag": _gml,
        "csv": tables.edges_csv,
        "parquet": tables.edges_parquet,
        "evidence": tables.evidence_csv,
        "confidence": tables.confidence_csv,
        "dropped": tables.dropped_csv,
        "adjacency-matrix": matrices.adjacency_tsv,
        "evidence-matrix": matrices.strength_tsv,
        "svg": _svg,
        "json": json_text,
    }
    return writers[name](result)


def caveats(result: "Record", name: str, *, uncertain: bool) -> list[str]:
    """Say what a user should know of an export, and cannot see in it."""
    from fedpc.export.languages import dagitty_names
    from fedpc.export.tetrad import tetrad_names
    from fedpc.names import counted, listed
    from fedpc.records.support import arrows_apart

    notes = [] if result.complete else ["The result is incomplete: see its warnings."]
    if name == "dag":
        from fedpc.export.one_dag import one_dag

        notes.append(one_dag(result).graph["note"])
    if name in GRAPHS and not uncertain and (open_pairs := len(result.edges) - len(result.present)):
        notes.append(
            f"Left out {counted(open_pairs, 'possible, undecided or untested pair')}. "
            "--uncertain writes them as edges, and --format csv lists them."
        )
    if name in ("causal-learn", "pcalg") and len(arrows_apart(result)) > len(result.edges):
        notes.append(
            "The format has no code for a pair that is joined both ways, and its readers will take "
            "it for a hidden cause or an open direction. tetrad and networkx hold both arrows."
        )
    if spell := {"tetrad": tetrad_names, "dagitty": dagitty_names}.get(name):
        changes = [f"{a!r} as {b!r}" for a, b in spell(result.variables).items() if a != b]
        if changes:
            notes.append(f"The format cannot hold every name. Wrote {listed(changes, most=3)}.")
    return notes


def _gml(result: "Record") -> str:
    from fedpc.export.graphs import gml_text
    from fedpc.export.one_dag import one_dag

    return gml_text(one_dag(result))


def _svg(result: "Record") -> str:
    from fedpc.drawing.picture import MAX_EDGES, MAX_VARIABLES, Picture, can_draw

    if not can_draw(result):
        raise InputError(
            f"A picture holds up to {MAX_VARIABLES} variables and {MAX_EDGES:,} edges. See the "
            "report's matrix, or export graphml for a tool that draws large graphs."
        )
    return Picture(result).svg() + "\n"
