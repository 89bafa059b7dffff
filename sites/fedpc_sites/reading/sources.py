"""A site's source, and which files in it are samples."""

import os
import re
from collections import Counter
from pathlib import Path
from typing import Any

from fedpc.base.errors import InputError
from fedpc.base.names import listed, natural_key
from fedpc_sites.reading.imaging.bids import (
    fits_space,
    is_in_native_space,
    require_one_kind,
    without_concatenations,
)

# A path, or data in memory: a DataFrame, Arrow table or array, or a list of them.
Source = Any
SUMMARY_SUFFIX = ".summary"

# A folder's samples are of the first rank that it has. Beside a CSV file, a Stata file is likely
# what that was exported from, and a .txt file is a note.
_RANKS = (
    (
        *(".csv", ".tsv", ".tab", ".data", ".dat", ".1d", ".netts", ".npy", ".mat"),
        *(".parquet", ".pq", ".feather", ".arrow", ".xlsx", ".xls"),
    ),
    (
        *(".arrows", ".ipc", ".xlsm", ".xlsb", ".ods", ".rds", ".rda", ".rdata"),
        *(".dta", ".sav", ".zsav", ".por", ".sas7bdat", ".xpt", ".xport"),
    ),
    (".txt",),
)
_RANK = {suffix: rank for rank, suffixes in enumerate(_RANKS) for suffix in suffixes}
# What BIDS, fMRIPrep and XCP-D keep beside the series, and what people keep beside any data.
_SIDECAR = re.compile(
    r"(^|[_-])(confounds|regressors)([_.-]|$)"
    r"|_(events|scans|sessions|physio|motion|outliers|design|relmat|conmat|coverage|qc|mixing"
    r"|dseg|reho|alff|bold)\."
    r"|^(participants|readme|license|changes|phenotyp\w*|codebook|dseg)\b",
    re.IGNORECASE,
)
_BIDS_NAME = re.compile(r"sub-|participants\.|dseg\.|.*_(desc|seg|atlas)-|.*_confounds\.")
# The series of BIDS, DPABI, FSL's dual regression, CONN and AFNI say what they are.
_SERIES = re.compile(
    r"sub-.*_timeseries\.|ROISignals_|dr_stage1_|ROI_Subject\d+_Condition0+\.mat|.*\.netts$"
)
_MATRIX_HEAD = 1 << 18
_BOLD = re.compile(r"sub-.*_bold(\.dtseries)?\.nii(\.gz)?$")
_STILL_IMAGE = re.compile(r"mask|dseg|dlabel|dscalar|atlas\.|boldref|T[12]w|anat", re.IGNORECASE)


def is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def is_tetrad_matrix(path: Path) -> bool:
    """Recognise a line with the number of rows, one of names, and then a triangle or a square."""
    try:
        with path.open("rb") as file:
            head = file.read(_MATRIX_HEAD).translate(None, b"\0\xef\xbb\xbf\xfe\xff")
    except OSError:
        return False
    head = head.strip().removeprefix(b"/covariance")
    if not re.match(rb"\s*[0-9]+[\t ,;]*[\r\n]", head):
        return False
    lines = filter(None, (re.findall(rb"[^\s,;]+", line) for line in head.splitlines()))
    _, names, *rows = [*map(len, lines), 0]
    return names > 1 and len(rows) > 2 and (rows[0] == 1 or len(rows) == names + 1)


def suffix_of(path: Path) -> str:
    """Return the suffix that names the format, under any compression."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def site_name(path: Path) -> str:
    """Name a site after its folder, or after its file without the suffix."""
    name = Path(os.path.abspath(path)).name  # noqa: PTH100 - a link keeps its own name
    return name if path.is_dir() else Path(name.removesuffix(".gz")).stem


def is_image(path: Path) -> bool:
    return suffix_of(path) == ".nii"


def sample_files(
    path: Path, pattern: str | None, parcellation: str | None = None
) -> tuple[list[Path], list[Path]]:
    """Return a source's sample files in order, and the files in it that were passed over.

    With a `parcellation`, the samples are the images that it can label.
    """
    if not path.exists():
        raise InputError(f"there is no file or folder {str(path)!r}. Check the path.")
    files = _visible_files(path, pattern or "*") if path.is_dir() else [path]
    if path.is_dir():
        chosen, doubtful = _images(files, parcellation) if parcellation else _tables(files, pattern)
    else:
        chosen, doubtful = files, []
    if not parcellation and any(map(is_image, chosen or files)):
        raise InputError(f"{str(path)!r} holds images. Name a label image with --parcellation.")
    if not chosen:
        wanted = "no BOLD image that fits --parcellation" if parcellation else "no table"
        wanted = f"no file that matches {pattern!r}" if pattern and not files else wanted
        raise InputError(f"folder {str(path)!r} holds {wanted}. Check the path and --pattern.")
    require_one_kind(path, chosen, pattern)
    taken = set(chosen)
    return without_concatenations(chosen), [file for file in doubtful if file not in taken]


def _tables(files: list[Path], pattern: str | None) -> tuple[list[Path], list[Path]]:
    """Return the tables that are samples, and those that might have been."""
    tables = [file for file in files if suffix_of(file) in _RANK or pattern]
    tables = [file for file in tables if suffix_of(file) != ".json"]
    # A BIDS name says for certain what a file is. Any other name may be a coincidence.
    sidecars = {file for file in tables if _SIDECAR.search(file.name)}
    doubtful = [file for file in tables if not (file in sidecars and _BIDS_NAME.match(file.name))]
    chosen = [file for file in tables if file not in sidecars]
    series = [file for file in chosen if _SERIES.match(file.name)]
    if pattern:
        doubtful = [file for file in doubtful if not is_image(file)]
        return series or doubtful or tables, doubtful
    first = min((_RANK[suffix_of(file)] for file in series or chosen), default=0)
    chosen = [file for file in series or chosen if _RANK[suffix_of(file)] == first]
    if not series and any(map(_BOLD.match, (file.name for file in files))):
        return [file for file in chosen if file.name.startswith("sub-")], doubtful
    return chosen, doubtful


def patterns_on_offer(folder: Path) -> str:
    """If a folder holds several kinds of table, return a sentence with a pattern for each."""
    tables = (it.name for it in _visible_files(folder, "*") if suffix_of(it) in _RANK)
    kinds = Counter(re.sub(r"(?<=^sub-)[^_.]+|(?<!\.)[0-9]+", "*", name) for name in tables)
    if len(kinds) < 2 or max(kinds.values()) < 2:
        return ""
    patterns = (f"{kind!r} ({count})" for kind, count in kinds.most_common())
    return f" If only some files are samples, choose them with --pattern: {listed(patterns, 6)}."


def _images(files: list[Path], parcellation: str) -> tuple[list[Path], list[Path]]:
    """Return the images that are runs, and those that might have been."""
    atlas = Path(parcellation)
    images = [file for file in files if is_image(file) and file.resolve() != atlas.resolve()]
    if bold := [file for file in images if _BOLD.match(file.name)]:
        standard = [file for file in bold if not is_in_native_space(file)] or bold
        surfaces = ".dlabel." in atlas.name
        alike = [file for file in standard if (".dtseries." in file.name) == surfaces] or standard
        return [file for file in alike if fits_space(file, atlas)] or alike, []
    return [file for file in images if not _STILL_IMAGE.search(file.name)], images


def _visible_files(folder: Path, pattern: str) -> list[Path]:
    try:
        found = [file for file in folder.rglob(pattern) if not file.is_dir()]
    except (ValueError, NotImplementedError):
        raise InputError(f"--pattern must be relative, such as '*.tsv'; got {pattern!r}.") from None
    parts = {file: file.relative_to(folder).parts for file in found}
    hidden = (".", "~$", "__MACOSX")
    visible = [file for file in found if not any(part.startswith(hidden) for part in parts[file])]
    return sorted(visible, key=lambda file: natural_key("/".join(parts[file])))
