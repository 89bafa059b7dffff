"""A result in the graph languages of Graphviz and dagitty."""

from collections.abc import Sequence

from fedpc.base.escaping import respelled
from fedpc.drawing.edge_styles import PENS, Looks
from fedpc.pooling.edge_evidence import arrows_apart, confidence_by_pair
from fedpc.records.edges import Edge
from fedpc.records.record import Record

_DOT_MARKS = {"tail": "none", "arrow": "normal", "circle": "odot"}
_DOT_STYLES = {"possible": "dashed", "undecided": "dotted", "untested": "dotted"}
_DAGITTY_EDGES = {"-->": "->", "<->": "<->", "o->": "@->", "o-o": "@-@", "---": "--", "--o": "--@"}


def dot_text(result: Record) -> str:
    """An identifier cannot hold every name, but a label can."""
    plain = respelled(result.variables, r'["\\&\x00-\x1f]|^%')
    node = {name: f'"{written}"' for name, written in plain.items()}
    confidence, looks = confidence_by_pair(result), Looks(result)
    lines = ["node [shape=box, style=rounded];", "edge [dir=both];"]
    for name in result.variables:
        label = "" if plain[name] == name else f' [label="{_dot_label(name)}"]'
        lines.append(f"{node[name]}{label};")
    for edge in map(Edge.pointing_right, result.edges):
        look = [f"arrowtail={_DOT_MARKS[edge.marks[0]]}", f"arrowhead={_DOT_MARKS[edge.marks[1]]}"]
        if edge.status != "present":
            look += [f"style={_DOT_STYLES[edge.status]}", f'color="{PENS[edge.status].colour}"']
        numbers = []
        if edge.effect:
            look.append(f'color="{looks.of(edge).pen.colour}"')
            numbers.append(f"{edge.effect.estimate:+.3g}")
        if entry := confidence.get((edge.a, edge.b)):
            numbers.append(f"{entry.adjacent:.0%}")
        ends = zip(("tail", "head"), edge.mark_confidence or (), strict=False)
        if labels := [f'{end}label="{sure:.2g}"' for end, sure in ends if sure is not None]:
            look += [*labels, "labelfontsize=8", "labeldistance=2", "labelangle=-55"]
        if numbers:
            look.append(f'label="{", ".join(numbers)}"')
        lines.append(f"{node[edge.a]} -> {node[edge.b]} [{', '.join(look)}];")
    return _block("digraph", lines)


def dagitty_names(names: Sequence[str]) -> dict[str, str]:
    """Readers of the language disagree on escapes, so none is used. Two names are reserved."""
    return respelled(names, r'["\\\x00-\x1f\x85\u2028\u2029]|(?<=^node)$|(?<=^graph)$')


def dagitty_text(result: Record) -> str:
    name = dagitty_names(result.variables)
    edges = arrows_apart(result)
    role = dict.fromkeys(result.latent, " [latent]") | dict.fromkeys(result.selected, " [selected]")
    lines = [f'"{written}"{role.get(variable, "")}' for variable, written in name.items()]
    lines += [f'"{name[it.a]}" {_DAGITTY_EDGES[it.symbol]} "{name[it.b]}"' for it in edges]
    if result.is_ancestral:
        return _block("pag", lines)
    if result.kind == "undirected":
        return _block("graph", lines)
    return _block("dag" if all(edge.symbol == "-->" for edge in edges) else "pdag", lines)


def _dot_label(name: str) -> str:
    # Graphviz reads backslash sequences and HTML entities in labels.
    escapes = {"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n", "\0": "_"}
    return name.translate(str.maketrans(escapes))


def _block(kind: str, lines: list[str]) -> str:
    return "\n".join([f"{kind} {{", *(f"  {line}" for line in lines), "}\n"])
