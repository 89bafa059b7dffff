"""PC-stable at level 0.05 in other tools, each timed from a table in memory to its graph."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from fedpc import Edge, Result

_BNLEARN = """
suppressMessages(library(bnlearn))
table <- read.csv(commandArgs(TRUE)[1], colClasses = commandArgs(TRUE)[2], na.strings = "")
if (is.factor(table[[1]])) test <- "x2" else test <- "zf"
seconds <- system.time(graph <- suppressWarnings(pc.stable(table, test = test)))[["elapsed"]]
cat(seconds, match(t(arcs(graph)), names(table)) - 1)
"""

# What a user of causal-learn would write to get a graph from a file of categories.
CAUSAL_LEARN_SCRIPT = """
import sys
import pandas as pd
from causallearn.search.ConstraintBased.PC import pc
table = pd.read_csv(sys.argv[1], keep_default_na=False)
codes = table.apply(lambda column: pd.factorize(column)[0]).to_numpy()
print(pc(codes, 0.05, "chisq", show_progress=False).G)
"""


def causal_learn(table: pa.Table) -> Result:
    from causallearn.search.ConstraintBased.PC import pc

    discrete = _is_discrete(table)
    data = np.column_stack([c.combine_chunks().indices if discrete else c for c in table.columns])
    started = time.perf_counter()
    marks = pc(data, 0.05, "chisq" if discrete else "fisherz", show_progress=False).G.graph
    seconds = time.perf_counter() - started
    arcs = np.argwhere((marks != 0) & ((marks == -1) | (marks.T == 1)))
    return _result(table, arcs.tolist(), seconds)


def pgmpy(table: pa.Table) -> Result:
    from pgmpy.causal_discovery import PC

    frame = table.to_pandas()
    search = PC(
        variant="stable",
        ci_test="chi_square" if _is_discrete(table) else "fisher_z",
        significance_level=0.05,
        max_cond_vars=table.num_columns,
        show_progress=False,
    )
    started = time.perf_counter()
    graph = search.fit(frame).causal_graph_
    seconds = time.perf_counter() - started
    return _result(table, [list(map(table.column_names.index, e)) for e in graph.edges()], seconds)


def bnlearn(table: pa.Table) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        script, file = Path(folder, "pc.R"), Path(folder, "table.csv")
        script.write_text(_BNLEARN)
        csv.write_csv(table, file)
        kind = "factor" if _is_discrete(table) else "numeric"
        seconds, *ends = subprocess.check_output(["Rscript", script, file, kind]).split()
    return _result(table, np.array(ends, int).reshape(-1, 2).tolist(), float(seconds))


def has_bnlearn() -> bool:
    check = ["Rscript", "-e", "library(bnlearn)"]
    return bool(shutil.which("Rscript")) and not subprocess.call(check, stderr=subprocess.DEVNULL)


def _is_discrete(table: pa.Table) -> bool:
    return pa.types.is_dictionary(table.schema.types[0])


def _result(table: pa.Table, arcs: list[list[int]], seconds: float) -> Result:
    """Build a result from arcs, in which an undirected edge is an arc each way."""
    names, known = table.column_names, set(map(tuple, arcs))
    edges = [
        Edge(names[a], names[b], ("tail", "tail" if (b, a) in known else "arrow"))
        for a, b in known
        if a < b or (b, a) not in known
    ]
    result = Result(method="pc", variables=names, edges=edges)
    result.stats.seconds["search"] = seconds
    return result
