"""Tetrad's text for a graph. Among the nodes, (L) is latent and [S] is selected on."""

import re

from fedpc.base.errors import InputError
from fedpc.base.names import locate
from fedpc.formats.readers.edge_list import Sketch

# Tetrad may add properties after the second name.
_EDGE = re.compile(r"(?:[0-9]+\.\s*)?(\S+)\s+([<o-]-[>o-])\s+(\S+)")


def parse_tetrad(text: str, file: str) -> Sketch:
    """Read the nodes and edges. Other sections, such as lists of triples, are skipped."""
    sections, sketch = _sections(text, file), Sketch("tetrad")
    roles = {"()": sketch.latent, "[]": sketch.selected}
    written: dict[str, str] = {}
    for _, line in sections.get("graph nodes", []):
        for word in re.findall(r"[^\s;,]+", line):
            name = word
            if len(word) > 2 and (brackets := word[0] + word[-1]) in roles:
                roles[brackets].append(name := word[1:-1])
            sketch.nodes[name] = None
            written |= {word: name, name: name}
    if not written or "graph edges" not in sections:
        raise InputError(
            f"{file} is not in Tetrad's text format: it needs the line 'Graph Nodes:', the names, "
            "and the line 'Graph Edges:'."
        )
    nodes = list(sketch.nodes)
    for where, line in sections["graph edges"]:
        if not (parts := _EDGE.match(line)):
            raise InputError(f"{where}: expected an edge such as '1. a --> b', and got {line!r}.")
        a, b = (
            written.get(word) or nodes[locate([word], nodes, where=where)[0]]
            for word in (parts[1], parts[3])
        )
        sketch.join(a, parts[2], b, where=where)
    return sketch


def _sections(text: str, file: str) -> dict[str, list[tuple[str, str]]]:
    """Group the lines, each with its place, under their headings."""
    sections: dict[str, list[tuple[str, str]]] = {}
    heading = ""
    for number, padded in enumerate(text.splitlines(), start=1):
        line = padded.strip()
        is_list_of_nodes = heading == "graph nodes" and ";" in line
        if line.endswith(":") and not is_list_of_nodes and not _EDGE.match(line):
            heading = " ".join(line[:-1].lower().split())
            sections.setdefault(heading, [])
        elif line and (is_list_of_nodes or not line.startswith("//")):
            sections.setdefault(heading, []).append((f"{file}, line {number}", line))
    return sections
