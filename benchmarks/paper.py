"""Section 3 of Tillman (2009), "Structure learning with independent non-identically distributed
data", through the public API: Figures 2 to 5 and 7, and Table 1. Every test is at its level, 0.05.

The paper gives neither the density of its graphs nor how parameters were drawn. Here a DAG has
mean degree 3, and parameters are those of `fedpc.simulate`.
"""

from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pyarrow as pa
from scipy import stats

import fedpc
from benchmarks.support import open_here, print_table, public, run_parts
from fedpc import Result, compare
from fedpc.simulate import random_dag, read_bif, simulate_sites

Tables = Mapping[str, pa.Table]

pc = partial(fedpc.pc, alpha=0.05)

DEGREE = 3
# The concatenation is so dense that a search without a limit would take most of the time.
CONCATENATION_DEPTH = 2
COMBINERS = ("fisher", "tippett", "worsley-friston", "stouffer", "mudholkar-george")
APPROACHES = ("one sample", "concatenated", *COMBINERS)
ERRORS = ("missed edges", "false edges", "misoriented edges")


def sizes(options: Namespace) -> None:
    """Figures 2 to 5: two samples of 50 to 2,500 rows."""
    rows = [50, 500] if options.quick else [50, 100, 500, 1000, 2500]
    panels = {
        f"{variables} {kind} variables": [
            _on_random_dags(options, variables, kind, sites=2, rows=each) for each in rows
        ]
        for variables in ((15,) if options.quick else (15, 40))
        for kind in ("discrete", "continuous")
    }
    _plot(panels, rows, "rows in each of two samples", options.out / "paper-sizes.png")


def samples(options: Namespace) -> None:
    """Figure 7: 2 to 15 samples of 100 rows."""
    counts = [2, 15] if options.quick else list(range(2, 16))
    errors = [_on_random_dags(options, 15, "discrete", sites=each, rows=100) for each in counts]
    panels = {"15 discrete variables": errors}
    _plot(panels, counts, "samples of 100 rows", options.out / "paper-samples.png")


def networks(options: Namespace) -> None:
    """Table 1 with Fisher's method, by default and as the paper ran it."""

    def rows() -> Iterator[list[str]]:
        for name, dag, studies in _on_networks(options):
            for label, test, textbook in (("default", "auto", False), ("textbook", "chi2", True)):
                runs = []
                for tables in studies:
                    with open_here(tables, test=test) as sites:
                        runs.append(_counted(pc(sites, textbook=textbook), dag))
                yield [name, label, *_cells(np.array(runs))]

    print_table(["network", "search", *ERRORS, "missed + false"], rows())


def approaches(options: Namespace) -> None:
    """The rest of Table 1: one sample, the concatenation, and each combiner."""

    def rows() -> Iterator[list[str]]:
        for name, dag, studies in _on_networks(options):
            runs = np.array([_errors(dag, tables) for tables in studies])
            for at, approach in enumerate(APPROACHES):
                yield [name, approach, *_cells(runs[:, at])]

    print_table(["network", "approach", *ERRORS, "missed + false"], rows())


def _seeds(options: Namespace) -> range:
    return range(3 if options.quick else options.repeats)


def _on_networks(options: Namespace) -> Iterator[tuple[str, nx.DiGraph, list[Tables]]]:
    """Give, for each seed, one sample from a network's own tables and one from random tables."""
    files = options.bif
    if not files and (folder := public("networks")):
        files = [folder / f"{name}.bif" for name in ("alarm", "insurance", "hailfinder")]
    for file in files or ():
        network = read_bif(file)
        studies = [simulate_sites(network, sites=2, rows=2500, seed=s) for s in _seeds(options)]
        yield file.stem, network.dag, studies


def _on_random_dags(options: Namespace, variables: int, kind: str, **size: int) -> np.ndarray:
    """Return errors by repetition, approach and kind of error."""
    dags = {seed: random_dag(variables, DEGREE, seed) for seed in _seeds(options)}
    return np.array(
        [_errors(dag, simulate_sites(dag, kind=kind, seed=s, **size)) for s, dag in dags.items()]
    )


def _errors(dag: nx.DiGraph, tables: Tables) -> list[list[int]]:
    results: list[Result] = []
    with open_here({"one": tables["site1"]}) as site:
        results.append(pc(site))
    pooled = pa.concat_tables(map(_standardised, tables.values()))
    with open_here({"all": pooled}) as site:
        results.append(pc(site, max_depth=CONCATENATION_DEPTH))
    with open_here(tables) as sites:
        results += [pc(sites.using(combine=combiner)) for combiner in COMBINERS]
    return [_counted(result, dag) for result in results]


def _counted(result: Result, dag: nx.DiGraph) -> list[int]:
    errors = compare(result, dag)
    return [errors.omissions, errors.commissions, errors.orientation_errors]


def _cells(runs: np.ndarray) -> list[str]:
    """Format each kind of error, and the sum of the first two."""
    runs = np.column_stack([runs, runs[:, :2].sum(axis=1)])
    return list(map("{:.2f} ± {:.2f}".format, *_interval(runs)))


def _standardised(table: pa.Table) -> pa.Table:
    if pa.types.is_dictionary(table.schema.types[0]):
        return table
    return pa.table([stats.zscore(column.to_numpy()) for column in table], table.column_names)


def _interval(runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the means over the first axis, and the half-widths of their 95% intervals."""
    return runs.mean(axis=0), stats.t.ppf(0.975, len(runs) - 1) * stats.sem(runs)


def _plot(panels: Mapping[str, list[np.ndarray]], x: Sequence[int], label: str, file: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10.5, 0.7 + 2.5 * len(panels)), layout="constrained")
    grid = figure.subplots(len(panels), len(ERRORS), sharex=True, squeeze=False)
    colours = ("#777777", "#d55e00", "#000000", "#56b4e9", "#cc79a7", "#009e73", "#e69f00")
    for axes, (title, errors) in zip(grid, panels.items(), strict=True):
        means, margins = _interval(np.stack(errors, axis=1))
        for kind, axis in enumerate(axes):
            for at, (approach, colour) in enumerate(zip(APPROACHES, colours, strict=True)):
                axis.errorbar(
                    np.arange(len(x)),
                    means[:, at, kind],
                    margins[:, at, kind],
                    label=approach,
                    color=colour,
                    linestyle="-" if approach in COMBINERS else "--",
                    linewidth=2 if approach == "fisher" else 1.2,
                    zorder=3 if approach == "fisher" else 2,
                )
            axis.set(xticks=range(len(x)), xticklabels=x, ylim=(0, None))
            axis.spines[["top", "right"]].set_visible(False)
        axes[0].set_ylabel(title)
    for top, bottom, kind in zip(grid[0], grid[-1], ERRORS, strict=True):
        top.set_title(kind)
        bottom.set_xlabel(label)
    legend = grid[0, 0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=len(APPROACHES), frameon=False)
    file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(file, dpi=90)
    print(f"Wrote {file}")


if __name__ == "__main__":
    run_parts(
        __doc__,
        networks,
        approaches,
        sizes,
        samples,
        repeats={"type": int, "default": 100, "help": "how many seeds each figure averages"},
        bif={"type": Path, "action": "append", "help": "a network for Table 1; may be repeated"},
        out={"type": Path, "default": Path("out"), "help": "the folder for the plots"},
    )
