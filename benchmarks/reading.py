"""Time and memory to load a million rows of 20 continuous variables, each in a fresh process."""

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
    "imports": "from fedpc_sites.plan import SitePlan; import fedpc_sites.reading.holdings",
    "call": "SitePlan('site', file).load()",
}
_LIBRARY = {"imports": "import pandas, pyreadstat", "call": "pyreadstat.read_dta(file)"}


def formats(options: Namespace) -> None:
    rows = 10_000 if options.quick else 1_000_000
    values = np.random.default_rng(0).standard_normal((rows, 20))
    frame = pd.DataFrame(values, columns=[f"x{at}" for at in range(20)])
    with tempfile.TemporaryDirectory() as folder:
        text, columnar, stata = (Path(folder, f"site.{it}") for it in ("csv", "parquet", "dta"))
        csv.write_csv(pa.table(frame), text)
        parquet.write_table(pa.table(frame), columnar)
        frame.to_stata(stata, write_index=False)
        cases = {
            "CSV": (text, _OURS),
            "Parquet": (columnar, _OURS),
            "Stata": (stata, _OURS),
            "Stata, by pyreadstat alone": (stata, _LIBRARY),
        }
        print_table(
            ["file", "CPU, s", "peak, MB", "times the data"],
            ([name, *_cost(*case, values.nbytes / 1e6)] for name, case in cases.items()),
        )


def _cost(file: Path, code: dict[str, str], data_mb: float) -> list[str]:
    printed = subprocess.check_output([sys.executable, "-c", _MEASURE.format(**code), file])
    seconds, peak_mb = map(float, printed.split())
    return [f"{seconds:.1f}", f"{peak_mb:,.0f}", f"{peak_mb / data_mb:.1f}"]


if __name__ == "__main__":
    run_parts(__doc__, formats)
