"""A result as a networkx graph, and in the formats that networkx writes."""

import io
import json

import networkx as nx

from fedpc.base.escaping import NOT_XML, respelled
from fedpc.pooling.edge_evidence import arrows_apart, confidence_by_pair
from fedpc.records.record import Record

_OF_MARKS = ("mark_a_confidence", "mark_b_confidence")
_OF_AN_EFFECT = ("estimate", "low", "high", "scale", "i2", "prevalence", "q")


def networkx_graph(result: Record) -> nx.Graph:
    """See `Result.to_networkx`."""
    graph = nx.Graph() if result.kind == "undirected" else nx.DiGraph()
    graph.graph.update(method=result.method, kind=result.kind, complete=result.complete)
    graph.add_nodes_from(result.variables)
    confidence = confidence_by_pair(result)
    for edge in arrows_apart(result):
        entry = confidence.get((edge.a, edge.b))
        numbers = {"log_p": edge.log_p, "gain": edge.gain, "confidence": entry and entry.adjacent}
        numbers |= {name: getattr(edge.effect, name, None) for name in _OF_AN_EFFECT}
        numbers |= {} if edge.q is None else {"q": edge.q}
        numbers |= {name: getattr(edge, name) for name in (*_OF_MARKS, "origin")}
        known = {name: number for name, number in numbers.items() if number is not None}
        graph.add_edge(edge.a, edge.b, type=edge.symbol, status=edge.status, **known)
        if edge.marks[0] == edge.marks[1]:
            graph.add_edge(edge.b, edge.a, **graph.edges[edge.a, edge.b])
            if edge.mark_confidence:
                turned = zip(_OF_MARKS, edge.mark_confidence[::-1], strict=True)
                graph.edges[edge.b, edge.a].update(it for it in turned if it[1] is not None)
    return graph


def node_link_json(result: Record) -> str:
    data = nx.node_link_data(networkx_graph(result), edges="edges")
    return json.dumps(data, ensure_ascii=False, indent=1) + "\n"


def graphml_text(result: Record) -> str:
    file = io.BytesIO()
    graph = nx.relabel_nodes(networkx_graph(result), respelled(result.variables, NOT_XML))
    nx.write_graphml_xml(graph, file, named_key_ids=True)
    return file.getvalue().decode() + "\n"


def gml_text(graph: nx.DiGraph) -> str:
    return "\n".join(nx.generate_gml(graph)) + "\n"
