"""The formats by name. Light enough for ``--help`` to import: a writer loads when it is used."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from fedpc.base.choices import require_choice
from fedpc.base.errors import InputError
from fedpc.formats.writers.figures import PICTURE_FORMATS, figure_file

if TYPE_CHECKING:
    from fedpc.records.record import Record

# Readers of these take every listed pair for an edge.
GRAPHS = ("networkx", "graphml", "dot", "dagitty", "tetrad", "causal-learn", "pcalg")
TABLES = ("csv", "parquet", "evidence", "effects", "confidence", "dropped")
MATRICES = ("adjacency-matrix", "evidence-matrix", "effect-matrix")
FORMATS = (*GRAPHS, "dag", *TABLES, *MATRICES, *PICTURE_FORMATS, "methods", "json")


def exported(
    result: "Record",
    name: str,
    *,
    uncertain: bool,
    figure: str | None,
    edge: tuple[str, str] | None,
) -> str | bytes:
    """Return a result in the named format. See `Result.export`."""
    from fedpc.formats.writers import graphs, languages, matrices, methods, tables, tetrad
    from fedpc.records.storage import json_text

    require_choice("format", name, FORMATS)
    if name in PICTURE_FORMATS:
        return figure_file(result, name, figure, edge)
    if figure or edge:
        raise InputError(f"--figure and --edge are for {', '.join(PICTURE_FORMATS)}, not {name}.")
    if name in GRAPHS and not uncertain:
        result = result.only_present()
    writers: dict[str, Callable[[Record], str | bytes]] = {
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
        "effects": tables.effects_csv,
        "confidence": tables.confidence_csv,
        "dropped": tables.dropped_csv,
        "adjacency-matrix": matrices.adjacency_tsv,
        "evidence-matrix": matrices.strength_tsv,
        "effect-matrix": matrices.effect_tsv,
        "methods": lambda result: methods.methods_paragraph(result) + "\n",
        "json": json_text,
    }
    return writers[name](result)


def caveats(result: "Record", name: str, *, uncertain: bool) -> list[str]:
    """Say what a user should know of an export, and cannot see in it."""
    from fedpc.base.names import counted, listed
    from fedpc.formats.writers.languages import dagitty_names
    from fedpc.formats.writers.tetrad import tetrad_names
    from fedpc.pooling.edge_evidence import arrows_apart

    notes = [] if result.complete else ["The result is incomplete: see its warnings."]
    if name == "dag":
        from fedpc.formats.writers.one_dag import one_dag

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
    from fedpc.formats.writers.graphs import gml_text
    from fedpc.formats.writers.one_dag import one_dag

    return gml_text(one_dag(result))
