"""A site's source, and which files in it are samples."""

import os
import re
from pathlib import Path
from typing import Any

from fedpc.errors import InputError
from fedpc.names import listed, natural_key

# A path, or data in memory: a DataFrame, Arrow table or array, or a list of them.
Source = Any

TABLE_SUFFIXES = {
    *(".csv", ".tsv", ".tab", ".data", ".dat", ".1d"),
    *(".parquet", ".pq", ".feather", ".arrow", ".xlsx", ".xls", ".npy", ".mat"),
}
# What BIDS, fMRIPrep and XCP-D keep beside the series, and what people keep beside any data.
_SIDECAR = re.compile(
    r"(^|[_-])(confounds|regressors)([_.-]|$)"
    r"|_(events|scans|sessions|physio|motion|outliers|design|relmat|conmat|coverage|qc|mixing"
    r"|dseg|reho|alff|bold)\."
    r"|^(participants|readme|license|changes|phenotyp\w*|codebook|dseg)\b",
    re.IGNORECASE,
)
_BIDS_NAME = re.compile(r"sub-|participants\.|dseg\.|.*_(desc|seg|atlas)-|.*_confounds\.")
_PARCELLATION = re.compile(r"(?:^|_)((?:seg|atlas|space)-[^_.]+)")


def is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def suffix_of(path: Path) -> str:
    """Return the suffix that names the format, under any compression."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def site_name(path: Path) -> str:
    """Name a site after its folder, or after its file without the suffix."""
    name = Path(os.path.abspath(path)).name  # noqa: PTH100 - a link keeps its own name
    return name if path.is_dir() else Path(name.removesuffix(".gz")).stem


def sample_files(path: Path, pattern: str | None) -> tuple[list[Path], list[Path]]:
    """Return a source's sample files in order, and the tables in it that were passed over."""
    if not path.exists():
        raise InputError(f"there is no file or folder {str(path)!r}. Check the path.")
    if not path.is_dir():
        return [path], []
    files = _visible_files(path, pattern or "*")
    tables = [file for file in files if suffix_of(file) in TABLE_SUFFIXES | {".txt"} or pattern]
    tables = [file for file in tables if suffix_of(file) != ".json"]
    # A BIDS name says for certain what a file is. Any other name may be a coincidence.
    sidecars = {file for file in tables if _SIDECAR.search(file.name)}
    doubtful = [file for file in tables if not (file in sidecars and _BIDS_NAME.match(file.name))]
    if pattern:
        chosen = doubtful or tables
    else:
        chosen = [file for file in tables if file not in sidecars]
        # Beside other tables, a .txt file is a note. In a BIDS tree, series say what they are.
        chosen = [file for file in chosen if suffix_of(file) != ".txt"] or chosen
        series = [file for file in chosen if re.match(r"sub-.*_timeseries\.", file.name)]
        chosen = series or chosen
    if not chosen:
        wanted = f"no file that matches {pattern!r}" if pattern else "no table"
        raise InputError(f"folder {str(path)!r} holds {wanted}. Check the path and --pattern.")
    kinds = {"_".join(_PARCELLATION.findall(file.name)) for file in chosen}
    if len(kinds) > 1:
        raise InputError(
            f"folder {str(path)!r} mixes parcellations ({listed(sorted(kinds))}). Choose one, as "
            f"in --pattern '*{max(kinds)}*_timeseries.tsv'."
        )
    taken = set(chosen)
    return chosen, [file for file in doubtful if file not in taken]


def _visible_files(folder: Path, pattern: str) -> list[Path]:
    try:
        found = [file for file in folder.rglob(pattern) if not file.is_dir()]
    except (ValueError, NotImplementedError):
        raise InputError(f"--pattern must be relative, such as '*.tsv'; got {pattern!r}.") from None
    parts = {file: file.relative_to(folder).parts for file in found}
    hidden = (".", "~$", "__MACOSX")
    visible = [file for file in found if not any(part.startswith(hidden) for part in parts[file])]
    return sorted(visible, key=lambda file: natural_key("/".join(parts[file])))
