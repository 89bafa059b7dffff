"""A result's figures as SVG, PDF or PNG. Light enough for ``--help`` to import."""

from typing import TYPE_CHECKING

from fedpc.base.choices import require_choice
from fedpc.base.errors import InputError

if TYPE_CHECKING:
    from fedpc.records.effects import Effect
    from fedpc.records.record import Record

FIGURES = ("graph", "matrix", "ring", "forest", "sensitivity")
PICTURE_FORMATS = ("svg", "pdf", "png")

_MAX_FOREST_PLOTS = 60
_PIXELS_PER_POINT = 3
_MAX_PIXELS = 60e6


def figure_file(
    result: "Record", format: str, figure: str | None, edge: tuple[str, str] | None
) -> str | bytes:
    """See `Result.export`."""
    svg = _figure_svg(result, figure, edge)
    if format == "svg":
        return svg + "\n"
    import vl_convert

    from fedpc.drawing.svg import size_of

    if format == "pdf":
        return vl_convert.svg_to_pdf(svg)
    size = size_of(svg)
    scale = min(_PIXELS_PER_POINT, (_MAX_PIXELS / (size.real * size.imag)) ** 0.5)
    return vl_convert.svg_to_png(svg, ppi=72 * scale)


def _figure_svg(result: "Record", figure: str | None, edge: tuple[str, str] | None) -> str:
    from fedpc.drawing import forest, matrix, ring, sensitivity
    from fedpc.drawing.picture import MAX_EDGES, MAX_VARIABLES, Picture, can_draw

    figure = figure or ("forest" if edge else "graph" if can_draw(result) else "matrix")
    require_choice("figure", figure, FIGURES)
    if figure == "forest":
        chosen = _chosen_effects(result, edge)
        return forest.forest_svg(result, [it for effect in chosen for it in effect.each])
    if edge:
        raise InputError(f"--edge is for --figure forest, not {figure}. Drop one of them.")
    if figure == "sensitivity":
        return sensitivity.sensitivity_svg(result)
    if figure == "graph" and not can_draw(result):
        raise InputError(
            f"A picture holds up to {MAX_VARIABLES} variables and {MAX_EDGES:,} edges. Take "
            "--figure matrix or ring, or export graphml for a tool that draws large graphs."
        )
    if figure == "graph":
        return Picture(result).svg()
    return matrix.matrix_svg(result) if figure == "matrix" else ring.ring_svg(result)


def _chosen_effects(result: "Record", pair: tuple[str, str] | None) -> list["Effect"]:
    from fedpc.pooling.edge_evidence import require_effects

    effects = require_effects(result)
    if pair:
        edge = result.edge(*pair)
        if not (edge and edge.effect):
            lacking = "estimate for the edge" if edge else "edge"
            raise InputError(f"The result has no {lacking} between {pair[0]!r} and {pair[1]!r}.")
        return [edge.effect]
    if len(effects) > _MAX_FOREST_PLOTS:
        raise InputError(
            f"One figure holds up to {_MAX_FOREST_PLOTS} forest plots, and the result has "
            f"{len(effects):,}. Choose one with --edge A B."
        )
    return effects
