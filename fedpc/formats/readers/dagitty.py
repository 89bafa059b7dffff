"""dagitty's language, as its site shows it, or inside the call that it writes for R.

::

    dag {
      U [latent]
      smoking -> { tar "birth weight" } <- U
    }
"""

import re
from itertools import product
from typing import NamedTuple

from fedpc.base.errors import InputError
from fedpc.formats.readers.edge_list import Sketch

_SYMBOLS = {
    "<->": "<->",
    "@->": "o->",
    "<-@": "<-o",
    "@-@": "o-o",
    "--@": "--o",
    "@--": "o--",
    "->": "-->",
    "<-": "<--",
    "--": "---",
}
_TOKEN = re.compile(
    rf"(?P<skip>[\s;,]+|(?:#|//).*)|(?P<sign>{'|'.join(_SYMBOLS)}|[][{{}}=])"
    r'|(?P<name>-?[\w.]+)|"(?P<quoted>(?:\\"|[^"\n])*+)"|(?P<stray>.)'
)
_IN_R = re.compile(r"""dagitty\s*\(\s*(['"])(.*?)(?<!\\)\1""", re.DOTALL)
# Lines before the heading are a title, unless they hold part of a graph.
_HEADING = re.compile(
    r"(?i)(?:(?:(?!->|<-|--\s*\w|[{}]).)*\n)*?[ \t]*(?:strict\s+)?"
    r"(dag|pdag|mag|pag|graph|digraph)(?:[ \t]+\w+)?\s*(?=\{)"
)
# With these, Graphviz's "->" need not be an arrow.
_OF_GRAPHVIZ = {"dir", "arrowhead", "arrowtail"}
_LATENT = {"latent", "l", "unobserved", "u"}
_SELECTED = {"selected", "s"}
_MAX_DEPTH = 50


class _Token(NamedTuple):
    kind: str
    text: str
    line: int


def parse_dagitty(text: str, file: str) -> Sketch:
    """Read the nodes and edges. Of the attributes, only latent and selected count."""
    if call := _IN_R.search(text):
        text = "\n" * text.count("\n", 0, call.start(2)) + call[2].replace(f"\\{call[1]}", call[1])
    declared = ""
    if heading := _HEADING.match(text):
        declared, text = heading[1].lower(), "\n" * heading[0].count("\n") + text[heading.end() :]
    return _Parser(_tokens(text), file, Sketch("dagitty", declared)).graph()


def _tokens(text: str) -> list[_Token]:
    """A name's kind is "name", and a sign's is the sign itself."""
    tokens, line = [], 1
    for found in _TOKEN.finditer(text):
        group = found.lastgroup or ""
        if group != "skip":
            kind = {"sign": found[0], "quoted": "name"}.get(group, group)
            tokens.append(_Token(kind, found[group].replace('\\"', '"'), line))
        line += found[0].count("\n")
    return [*tokens, _Token("end", "the end of the file", line)]


class _Parser:
    def __init__(self, tokens: list[_Token], file: str, sketch: Sketch) -> None:
        self._ahead = tokens[::-1]
        self._file = file
        self._sketch = sketch

    def graph(self) -> Sketch:
        if self._sketch.declared:
            self._operand(depth=0)
        else:
            self._sketch.declared = "dag"
            self._statements(depth=0)
        self._take("end", "the end of the file")
        if not self._sketch.nodes:
            raise InputError(f"{self._file} has no variables.")
        return self._sketch

    def _statements(self, depth: int) -> list[str]:
        """Read up to a closing brace, and return the nodes that were named."""
        nodes: list[str] = []
        while not self._next_is("}", "end"):
            first, second = self._ahead[:-3:-1]
            if second.kind == "=":
                self._attribute()
            elif first.text in ("graph", "node") and second.kind == "[":
                self._take("name")
                self._attributes()
            else:
                nodes += self._chain(depth)
        return list(dict.fromkeys(nodes))

    def _chain(self, depth: int) -> list[str]:
        left = self._operand(depth)
        if not self._next_is(*_SYMBOLS):
            attributes = self._attributes()
            self._sketch.latent += left if attributes & _LATENT else []
            self._sketch.selected += left if attributes & _SELECTED else []
            return left
        nodes = list(left)
        while self._next_is(*_SYMBOLS):
            where, symbol = self._where(), _SYMBOLS[self._ahead.pop().kind]
            right = self._operand(depth)
            for a, b in product(left, right):
                self._sketch.join(a, symbol, b, where=where)
            nodes += (left := right)
        self._attributes()
        return nodes

    def _operand(self, depth: int) -> list[str]:
        if not self._next_is("{") or depth > _MAX_DEPTH:
            name = self._take("name", "a variable")
            self._sketch.nodes[name] = None
            return [name]
        self._take("{")
        nodes = self._statements(depth + 1)
        self._take("}")
        return nodes

    def _attributes(self) -> set[str]:
        keys = set()
        if self._next_is("["):
            self._take("[")
            while self._next_is("name"):
                keys.add(self._attribute())
            self._take("]")
        return keys

    def _attribute(self) -> str:
        where, key = self._where(), self._take("name", "a name")
        if key in _OF_GRAPHVIZ:
            raise InputError(f"{where}: {key!r} is Graphviz's. Give dagitty's or Tetrad's text.")
        if self._next_is("="):
            self._take("=")
            self._take("name", "a value")
        return key

    def _next_is(self, *kinds: str) -> bool:
        return self._ahead[-1].kind in kinds

    def _take(self, kind: str, description: str = "") -> str:
        if not self._next_is(kind):
            raise InputError(
                f"{self._where()}: expected {description or repr(kind)}, and got "
                f"{self._ahead[-1].text!r}. dagitty writes an edge as a -> b, and puts a name with "
                "spaces or signs in double quotes."
            )
        return self._ahead.pop().text

    def _where(self) -> str:
        return f"{self._file}, line {self._ahead[-1].line}"
