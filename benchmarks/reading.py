"""Time and memory to load a site, as ratios to a library that only parses the same files."""

import subprocess
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

from benchmarks.support import print_table, run_parts

# It prints CPU seconds, with those of any child process, and peak megabytes, beyond the imports.
_MEASURE = """
import os, re, sys, pathlib
{imports}
def used():
    own = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
    return sum(os.times()[:4]), own / 1e3
file, before = pathlib.Path(sys.argv[1]), used()
{call}
print(*(after - start for after, start in zip(used(), before)))
"""
_OURS = {
    "imports": "from fedpc_sites.plan import SitePlan; import fedpc_sites.reading.site_data",
    "call": "SitePlan('site', file).load()",
}
_LIBRARY = {"imports": "import pandas, pyreadstat"}
_PARSERS = {
    ".csv": "pandas.read_csv(file)",
    ".parquet": "pandas.read_parquet(file)",
    ".dta": "pyreadstat.read_dta(file)",
    "": "[pandas.read_csv(it) for it in file.iterdir()]",
}


def formats(options: Namespace) -> None:
    rng, rows = np.random.default_rng(0), 10_000 if options.quick else 1_000_000
    numbers = pd.DataFrame(rng.standard_normal((rows, 20))).add_prefix("x")
    mixed = numbers.iloc[:, :8].round(2)
    for at in range(4):
        mixed[f"ill{at}"], mixed[f"count{at}"] = rng.integers(2, size=rows), rng.poisson(9, rows)
        mixed[f"smokes{at}"] = rng.choice(["never", "former", "current"], rows)
    mixed = mixed.mask(rng.random(mixed.shape) < 0.1).assign(id=[f"P{at}" for at in range(rows)])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        csv.write_csv(pa.table(numbers), folder / "numbers.csv")
        csv.write_csv(pa.table(mixed), folder / "mixed.csv")
        parquet.write_table(pa.table(numbers), folder / "numbers.parquet")
        numbers.to_stata(folder / "numbers.dta", write_index=False)
        (folder / "subjects").mkdir()
        for at in range(rows // 5000):
            series = pd.DataFrame(rng.standard_normal((200, 100)).round(5)).add_prefix("r")
            csv.write_csv(pa.table(series), folder / "subjects" / f"{at}.csv")
        print_table(
            ["source", "CPU, s", "times the parser's", "peak, MB", "times the parser's"],
            ([source.name, *_compared(source)] for source in sorted(folder.iterdir())),
        )


def _compared(source: Path) -> list[str]:
    ours, parser = (
        np.loadtxt([subprocess.check_output([sys.executable, "-c", _MEASURE.format(**it), source])])
        for it in (_OURS, _LIBRARY | {"call": _PARSERS[source.suffix]})
    )
    ratios = ours / np.fmax(parser, 0.01)
    return [f"{ours[0]:.1f}", f"{ratios[0]:.1f}", f"{ours[1]:,.0f}", f"{ratios[1]:.1f}"]


if __name__ == "__main__":
    run_parts(__doc__, formats)
