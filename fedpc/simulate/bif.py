"""Discrete networks in the Bayesian Interchange Format, as the bnlearn repository writes it."""

import os
import re
from collections.abc import Mapping, Sequence
from itertools import product

import networkx as nx
import numpy as np

from fedpc.base.arrays import Floats
from fedpc.base.errors import InputError
from fedpc.base.escaping import respelled
from fedpc.base.files import StrPath, read_text
from fedpc.simulate.models import DiscreteNetwork

_IGNORED = re.compile(r"/\*.*?\*/|//[^\n]*|\bproperty\s[^;]*;", re.DOTALL)
_VARIABLE = re.compile(r"\bvariable\s+(\S+)\s*\{\s*type\s+discrete\s*\[[^]]*\]\s*\{([^}]*)\}")
_PROBABILITY = re.compile(r"\bprobability\s*\(([^)]*)\)\s*\{([^}]*)\}")
_ROW = re.compile(r"(?:(table|default)\b|\(([^)]*)\))([^;]*);")
_UNSAFE = r"[^A-Za-z0-9_.<>=+-]"


def read_bif(path: StrPath) -> DiscreteNetwork:
    """Read a network with its probability tables.

    Raises:
        InputError: The file is missing or is not a whole, acyclic network.
    """
    text = _IGNORED.sub("", read_text(path))
    where = f"BIF file {os.fspath(path)!r}"
    states = {name.strip('"'): _items(body) for name, body in _VARIABLE.findall(text)}
    dag = nx.DiGraph()
    dag.add_nodes_from(states)
    tables = {}
    for family, body in _PROBABILITY.findall(text):
        try:
            node, *parents = _items(family)
            tables[node] = _table(body, node, parents, states)
        except (KeyError, ValueError):
            raise InputError(
                f"{where}: the table for ({family.strip()}) needs declared variables and states, "
                "and a row that sums to 1 for every combination of the parents' states."
            ) from None
        dag.add_edges_from((parent, node) for parent in parents)
    if not states:
        raise InputError(f"{where} declares no discrete variable.")
    if lacking := sorted(states.keys() - tables.keys()):
        raise InputError(f"{where} has no probability table for {lacking[0]!r}.")
    if not nx.is_directed_acyclic_graph(dag):
        raise InputError(f"{where} has a directed cycle.")
    return DiscreteNetwork(dag, states, tables)


def bif_text(network: DiscreteNetwork) -> str:
    """Write a network. What BIF's readers cannot take in a name becomes an underscore."""
    names = respelled(list(network.dag), _UNSAFE)
    states = {node: list(respelled(network.states[node], _UNSAFE).values()) for node in network.dag}
    lines = ["network fitted {", "}"]
    for node, own in states.items():
        levels = f"  type discrete [ {len(own)} ] {{ {', '.join(own)} }};"
        lines += [f"variable {names[node]} {{", levels, "}"]
    for node in network.dag:
        parents, table = list(network.dag.pred[node]), network.tables[node]
        given = f" | {', '.join(map(names.__getitem__, parents))}" * bool(parents)
        lines.append(f"probability ( {names[node]}{given} ) {{")
        rows = zip(
            product(*map(states.__getitem__, parents)),
            table.reshape(-1, table.shape[-1]),
            strict=True,
        )
        for seen, chances in rows:
            start = f"({', '.join(seen)})" if parents else "table"
            lines.append(f"  {start} {', '.join(format(it, '.10g') for it in chances)};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def _items(text: str) -> list[str]:
    return re.findall(r'[^\s,|"]+', text)


def _table(body: str, node: str, parents: list[str], states: Mapping[str, Sequence[str]]) -> Floats:
    table = np.full([len(states[name]) for name in (*parents, node)], np.nan)
    for keyword, condition, numbers in _ROW.findall(body):
        values = np.array(_items(numbers), float)
        if keyword == "table":
            # In a flat table the node's own state changes slowest.
            table[:] = np.moveaxis(values.reshape(-1, *table.shape[:-1]), 0, -1)
        elif keyword == "default":
            table[:] = np.where(np.isnan(table), values, table)
        else:
            seen = zip(parents, _items(condition), strict=True)
            table[tuple(states[parent].index(state) for parent, state in seen)] = values
    totals = table.sum(axis=-1, keepdims=True)
    if not (np.allclose(totals, 1, atol=0.02) and (table >= 0).all()):
        raise ValueError("not a probability table")
    return table / totals
