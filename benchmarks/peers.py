"""Other tools, each timed in CPU seconds from a table in memory, in its own form, to its graph.

PC is PC-stable at level 0.05. Scores have the penalty that FLOP's authors recommend, 2.
"""

import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.support import timed
from fedpc import Edge, Result

# What a user of each tool would write to get a graph from a file of categories.
_READ = """
import sys
import pandas as pd
table = pd.read_csv(sys.argv[1], keep_default_na=False)
codes = table.apply(lambda column: pd.factorize(column)[0])
"""
SCRIPTS = {
    "Andrey": f"{_READ}import andrey\nprint(andrey.pc(codes, indep_test='chisq'))",
    "causal-learn": f"{_READ}from causallearn.search.ConstraintBased.PC import pc\n"
    "print(pc(codes.to_numpy(), 0.05, 'chisq', show_progress=False).G)",
}


def causal_learn(table: pa.Table, test: str = "") -> Result:
    from causallearn.search.ConstraintBased.PC import pc

    def arcs(data: np.ndarray) -> np.ndarray:
        marks = pc(data, 0.05, test or _test(table), show_progress=False).G.graph
        return (marks != 0) & ((marks == -1) | (marks.T == 1))

    return _run(arcs, table)


def andrey_pc(table: pa.Table, alpha: float = 0.05) -> Result:
    from andrey import pc

    options = {"alpha": alpha, "indep_test": _test(table)}
    return _run(lambda data: pc(data, **options).structure.to_pcalg().T, table)


def andrey_boss(table: pa.Table) -> Result:
    from andrey import boss

    return _run(lambda data: boss(data, lambda_value=2.0).structure.to_pcalg().T, table)


def flop(table: pa.Table, restarts: int) -> Result:
    import flopsearch

    return _run(lambda data: flopsearch.flop(data, 2.0, restarts=restarts), table)


def tetrad(table: pa.Table, search: str, jar: Path) -> Result:
    """Run "pc" or "boss" from Tetrad's jar, with the `java` on the path."""
    with tempfile.TemporaryDirectory() as folder:
        table.to_pandas().to_csv(file := Path(folder, "table.csv"), index=False, na_rep="*")
        java = "java", "-XX:ActiveProcessorCount=1", "-cp", jar
        words = *java, Path(__file__).with_name("Tetrad.java"), file, search, _test(table)
        last_line = subprocess.check_output(
            words, cwd=folder, stderr=subprocess.DEVNULL
        ).splitlines()[-1]
    seconds, *ends = last_line.split()
    return _result(table, np.array(ends, int).reshape(-1, 2), float(seconds))


def _test(table: pa.Table) -> str:
    if any(column.null_count for column in table.columns):
        return "mixed"
    return "chisq" if pa.types.is_dictionary(table.schema.types[0]) else "fisherz"


def _run(search: Callable[[np.ndarray], np.ndarray], table: pa.Table) -> Result:
    """Time a search that returns a matrix with a mark at [a, b] for each arc."""
    coded = _test(table) == "chisq"
    data = np.column_stack([it.combine_chunks().indices if coded else it for it in table.columns])
    marks, seconds = timed(search, data)
    return _result(table, np.argwhere(marks), seconds)


def _result(table: pa.Table, arcs: np.ndarray, seconds: float) -> Result:
    """Build a result from arcs, in which an undirected edge is an arc each way."""
    names, known = table.column_names, set(map(tuple, arcs.tolist()))
    edges = [
        Edge(names[a], names[b], ("tail", "tail" if (b, a) in known else "arrow"))
        for a, b in known
        if a < b or (b, a) not in known
    ]
    result = Result(method="pc", variables=names, edges=edges)
    result.stats.seconds["all"] = seconds
    return result
