"""Run as a script: read a Stata, SPSS or SAS file with ReadStat, and pickle it to stdout.

A damaged file can crash that library or make it take all memory, so it gets a process of its own.
It writes the file's metadata, then batches of columns, and None if it has reached the end.
"""

import pickle
import sys
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pyreadstat

_FEWEST_CELLS_PER_BATCH = 1 << 20


def _parts(path: Path, form: str, encoding: str, most_rows: int) -> Iterator[Any]:
    read = getattr(pyreadstat, f"read_{form}")
    named = {"encoding": encoding} if encoding and form != "por" else {}
    options = {"output_format": "dict", "disable_datetime_conversion": True, **named}
    about = read(path, row_limit=1, **options)[1]
    catalogs = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    if form in ("sas7bdat", "xport") and (catalog := next(filter(Path.is_file, catalogs), None)):
        formats = pyreadstat.read_sas7bcat(catalog, output_format="dict", **named)[1].value_labels
        about.variable_value_labels = {
            name: formats.get(labels, {}) for name, labels in about.variable_to_label.items()
        }
    yield vars(about)

    # Each cell is a Python object at first. A compressed file is parsed anew for each batch.
    cells = max(_FEWEST_CELLS_PER_BATCH, path.stat().st_size // 64)
    rows = most_rows or max(1, cells // about.number_columns)
    for start in count(0, rows):
        batch, _ = read(path, row_offset=start, row_limit=rows, **options)
        columns = [
            _packed(batch.pop(name), about.readstat_variable_types[name])
            for name in about.column_names
        ]
        yield columns
        if most_rows or len(columns[0]) < rows:
            return


def _packed(cells: list[Any], kind: str) -> Any:
    if kind == "string":
        return cells
    return np.array(cells, np.float32 if kind == "float" else np.float64)


if __name__ == "__main__":
    file, form, encoding, most_rows = sys.argv[1:]
    if sys.platform == "linux":
        import resource

        most_bytes = (1 << 30) + 20 * Path(file).stat().st_size
        resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for part in _parts(Path(file), form, encoding, int(most_rows)):
        pickle.dump(part, sys.stdout.buffer)
    pickle.dump(None, sys.stdout.buffer)
