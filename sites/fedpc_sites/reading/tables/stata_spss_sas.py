"""The files of Stata, SPSS and SAS, with their labels. Their missing values arrive as gaps."""

import os
import pickle
import re
import subprocess
import sys
from functools import partial
from pathlib import Path
from threading import Timer
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from fedpc.base.errors import InputError
from fedpc_sites.reading.tables.arrow import from_numbers
from fedpc_sites.reading.tables.literals import trimmed
from fedpc_sites.reading.tables.table import Declared, Table, given_names
from fedpc_sites.settings import SiteSettings

# Each suffix, and ReadStat's name for the format.
FORMS = {
    ".dta": "dta",
    ".sav": "sav",
    ".zsav": "sav",
    ".por": "por",
    ".sas7bdat": "sas7bdat",
    ".xpt": "xport",
    ".xport": "xport",
}
_DATE_FORMAT = re.compile(
    r"%-?(t[cCdwmqhb]|d).*"
    r"|([AEHJS]?DATE|DATETIME|[DM]?TIME|(DATE|TIME|MDY)AMPM|(WEEK|WORD)DAT[EX]|TOD|HHMM|YMDHMS"
    r"|(MO|Q|WK)YR|MONYY|YYMON|(YYMMDD|MMDDYY|DDMMYY|YYMM|MMYY|YYQR?)[BCDNPS]?|(E|B|IS)8601.."
    r"|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|(EUR|NL)(DF|DAT)[A-Z]*|JUL(IAN|DAY)|PDJUL[GI]|NENGO|MINGUO"
    r"|(WEEK)?DAY|(DOW|MON)NAME|MONTH|QTRR?|(YY)?WEEK[UVW]|YEAR)[0-9.]*"
)
_TRANSPORT_RECORD = 80
_PATIENCE_SECONDS, _SLOWEST_BYTES_PER_SECOND = 20, 20_000


def read_statistical(path: Path, form: str, settings: SiteSettings, most_rows: int) -> Table:
    """Read a file, or its first rows if `most_rows` is not 0."""
    parts = _read_apart(path, form, settings.encoding, most_rows) if _is_whole(path, form) else []
    if not parts:
        raise InputError(
            f"it is damaged, or is not the {path.suffix} file that its name says, or its text "
            "needs another --encoding. Save it again."
        )
    about, *batches = parts
    names = about["column_names"]
    columns = [
        _column([batch[at] for batch in batches], about["original_variable_types"][name])
        for at, name in enumerate(names)
    ]
    declared = {at: _declared(about, name) for at, name in enumerate(names)}
    return Table(
        given_names(settings.names or tuple(name or "" for name in names), len(columns)),
        columns,
        decimal=settings.decimal or ".",
        declared={at: what for at, what in declared.items() if any(what)},
    )


def _is_whole(path: Path, form: str) -> bool:
    """Check the ends of the file, since ReadStat overlooks that labels or rows were cut off."""
    with path.open("rb") as file:
        start, size = file.read(16), file.seek(0, os.SEEK_END)
        file.seek(max(0, size - _TRANSPORT_RECORD))
        end = file.read()
    if start.startswith(b"**COMPRESSED**"):
        raise InputError(
            "it was written by PROC CPORT, which only SAS reads. Use the XPORT engine."
        )
    if start.startswith(b"\x1f\x8b"):
        raise InputError("it is compressed with gzip. Unpack it.")
    if form == "xport":
        return size % _TRANSPORT_RECORD == 0
    return b"</stata_dta>" in end or not start.startswith(b"<stata_dta>")


def _read_apart(path: Path, form: str, encoding: str | None, most_rows: int) -> list[Any]:
    """Return what readstat.py writes, or nothing if it fails or hangs."""
    script = Path(__file__).with_name("readstat.py")
    with subprocess.Popen(
        [sys.executable, "-P", script, path, form, encoding or "", str(most_rows)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        # The library's messages can quote the file.
        stderr=subprocess.DEVNULL,
        env=os.environ
        | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    ) as child:
        assert child.stdout
        watch = Timer(
            _PATIENCE_SECONDS + path.stat().st_size / _SLOWEST_BYTES_PER_SECOND, child.kill
        )
        watch.start()
        try:
            return list(iter(partial(pickle.load, child.stdout), None))
        except (EOFError, pickle.UnpicklingError):
            return []
        finally:
            watch.cancel()
            child.kill()


def _column(batches: list[Any], display_format: str | None) -> pa.ChunkedArray:
    if isinstance(batches[0], list):
        return pa.chunked_array(batches, pa.string())
    if _DATE_FORMAT.fullmatch(display_format or ""):
        # A date is left out, or else its values only tell rows apart: the epoch does not matter.
        stamps = pa.array(np.concatenate(batches), from_pandas=True).cast(pa.int64(), safe=False)
        return pa.chunked_array([stamps.cast(pa.timestamp("ms"))])
    return pa.chunked_array(map(from_numbers, batches))


def _declared(about: dict[str, Any], name: str) -> Declared:
    """Take labelled values for a category, whose order only SPSS can declare."""
    labels = about["variable_value_labels"].get(name, {})
    # The labels of Stata's and SAS's special missing values have letters for keys.
    is_text = about["readstat_variable_types"][name] == "string"
    values = sorted(value for value in labels if isinstance(value, str) == is_text)
    scales: dict[str, Literal["ordinal"] | None] = {"ordinal": "ordinal", "scale": None}
    return Declared(
        trimmed(about["column_names_to_labels"].get(name)),
        scales.get(about["variable_measure"].get(name), "nominal") if values else None,
        {value: trimmed(labels[value]) for value in values},
    )
