"""Optional cleaning of fMRI series, through nilearn: confounds, global signal and censoring."""

import fnmatch
import re
from pathlib import Path

import numpy as np

from fedpc.arrays import Floats
from fedpc.errors import InputError, errors_at
from fedpc_sites.reading.tables.cells import read_cells
from fedpc_sites.reading.tables.formats import read_file
from fedpc_sites.reading.tables.table import Table
from fedpc_sites.settings import SiteSettings

# Shorthands for groups of fMRIPrep's columns. Any other entry is a column's name or a pattern.
CONFOUND_GROUPS = {
    "motion": ("trans_?", "rot_?"),
    "motion24": ("trans_*", "rot_*"),
    "wm_csf": ("white_matter", "csf"),
    "compcor": ("a_comp_cor_0[0-4]",),
    "high_pass": ("cosine*",),
}
_RUN_ENTITIES = re.compile(r"(?:^|_)((?:sub|ses|task|acq|ce|rec|dir|run)-[^_.]+)")


def cleaned(values: Floats, root: Path, file: Path, settings: SiteSettings) -> Floats:
    """Return region-by-frame series with confounds regressed out and censored frames as gaps."""
    try:
        from nilearn.signal import clean
    except ImportError:
        raise InputError("cleaning needs nilearn. Install fedpc with its `fmri` extra.") from None

    filled = ~np.isnan(values).all(axis=1)
    kept = ~np.isnan(values[filled]).any(axis=0)
    regressors = []
    if settings.confounds or settings.censor or settings.confounds_folder:
        path = _confounds_file(root, file, settings)
        with errors_at(f"its confounds file {path.name!r}"):
            (table,) = read_file(path, SiteSettings(delimiter="\t"))
            if (frames := len(table.columns[0])) != kept.size:
                raise InputError(f"it has {frames} rows, and the series has {kept.size}.")
            names = {*settings.confounds, *["global_signal"] * settings.global_signal}
            regressors = [column for name in sorted(names) for column in _columns(table, name)]
            if settings.censor:
                kept &= _columns(table, "framewise_displacement")[0] <= settings.censor
    elif settings.global_signal:
        regressors = [values[filled].mean(axis=0)]

    result = np.full_like(values, np.nan)
    if kept.sum() <= len(regressors) + 1:
        raise InputError(
            f"cleaning leaves {kept.sum()} frames for {len(regressors)} confounds. Raise --censor "
            "or choose fewer --confounds."
        )
    series = values[:, kept]
    # Rounding would turn a constant region into noise.
    varied = filled & (np.ptp(series, axis=1) > 0)
    confounds = np.array(regressors)[:, kept].T if regressors else None
    result[np.ix_(varied, kept)] = clean(
        series[varied].T, confounds=confounds, detrend=False, standardize=None, filter=False
    ).T
    return result


def _confounds_file(root: Path, file: Path, settings: SiteSettings) -> Path:
    """Find the one confounds table of the same subject, session, task and run."""
    run = set(_RUN_ENTITIES.findall(file.name))
    subject = next((entity for entity in run if entity.startswith("sub-")), file.name.split(".")[0])
    folder = Path(settings.confounds_folder or (root if root.is_dir() else root.parent))
    home = folder / subject if (folder / subject).is_dir() else folder
    matches = [
        path
        for path in home.rglob("*confounds*.tsv")
        if path.name.startswith(f"{subject}_") and run <= set(_RUN_ENTITIES.findall(path.name))
    ]
    if len(matches) != 1:
        raise InputError(
            f"{len(matches)} confounds files match it under {str(folder)!r}, and cleaning needs "
            f"one, named like {subject}_desc-confounds_timeseries.tsv. See --confounds-folder."
        )
    return matches[0]


def _columns(table: Table, wanted: str) -> list[Floats]:
    patterns = CONFOUND_GROUPS.get(wanted, (wanted,))
    found = [
        at
        for at, name in enumerate(table.names)
        if any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
    ]
    if not found:
        raise InputError(
            f"it has no column {wanted!r}. Name a column, or one of {', '.join(CONFOUND_GROUPS)}."
        )
    # The first frame has no derivative and no displacement.
    return [np.nan_to_num(read_cells(table, at, "continuous", ()).values) for at in found]
