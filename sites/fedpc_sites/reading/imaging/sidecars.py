"""What fMRIPrep and XCP-D say about a run in the files beside it."""

import fnmatch
import json
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fedpc.base.arrays import Bools, Floats
from fedpc.base.errors import InputError, errors_at
from fedpc.base.files import read_text
from fedpc_sites.reading.imaging.bids import entities, run_of
from fedpc_sites.reading.tables.cells import read_cells
from fedpc_sites.reading.tables.formats import read_file
from fedpc_sites.reading.tables.literals import number
from fedpc_sites.reading.tables.table import Table
from fedpc_sites.settings import SiteSettings

# Shorthands for groups of fMRIPrep's columns. Any other entry is a column's name or a pattern.
CONFOUND_GROUPS = {
    "motion": ("trans_?", "rot_?"),
    "motion24": ("trans_*", "rot_*"),
    "wm_csf": ("white_matter", "csf"),
    "compcor": ("a_comp_cor_*",),
    "high_pass": ("cosine*",),
}
# A run that is shorter than the slowest cosine has none.
_MAY_BE_EMPTY = ("high_pass",)
_COMPONENTS = 5
_CONFOUNDS = "*confounds*.tsv"


class Nuisance(NamedTuple):
    """What to take out of a run.

    Attributes:
        present: For each frame that was acquired, whether the series has a row for it.
        dropped: For each reason, which of the acquired frames to leave out.
        confounds: Series to regress out.
        spent: How many regressors the pipeline has taken out already.
        is_raw: Whether it is an image of fMRIPrep's, which still holds all its confounds.
    """

    present: Bools
    dropped: dict[str, Bools]
    confounds: list[Floats]
    spent: int = 0
    is_raw: bool = False

    @classmethod
    def none(cls, rows: int) -> "Nuisance":
        return cls(np.ones(rows, bool), {}, [])


def needs_confounds(settings: SiteSettings) -> bool:
    return bool(settings.confounds or settings.censor or settings.confounds_folder)


class Sidecars:
    """Finds the tables that belong to each run of a source."""

    def __init__(self, root: Path, settings: SiteSettings) -> None:
        self._settings = settings
        self._folder = Path(settings.confounds_folder or (root if root.is_dir() else root.parent))
        self._deep = root.is_dir() or needs_confounds(settings)
        # Each folder is listed once, and its tables are filed by how their names start.
        self._tables: dict[Path, dict[str, list[Path]]] = {}

    def nuisance(self, file: Path, rows: int) -> Nuisance:
        """Gather what the settings ask for, and the frames that the pipeline flagged."""
        found = self._from_xcpd(file, rows)
        path = self._confounds_file(file)
        if path is None:
            return found
        settings = self._settings
        with errors_at(f"its confounds file {path.name!r}"):
            table = _read(path)
            if (frames := len(table.columns[0])) != len(found.present):
                if needs_confounds(settings):
                    raise InputError(f"it has {frames} rows, and the series has {rows}.")
                # Whoever made the series has trimmed it.
                return found
            dropped = dict(found.dropped)
            if unsteady := _matching(table, "non_steady_state_outlier*"):
                dropped["non-steady-state frames"] = np.any(unsteady, axis=0)
            if settings.censor:
                moved = _columns(table, "framewise_displacement")[0] > settings.censor
                dropped[f"frames that moved over {settings.censor:g} mm"] = moved
            names = {*settings.confounds}
            if settings.global_signal and needs_confounds(settings):
                names.add("global_signal")
            if "compcor" in names:
                # The components were computed after the cosines had been taken out.
                names = names - {"compcor"} | {"high_pass", *_compcor(path, table)}
            confounds = [column for name in sorted(names) for column in _columns(table, name)]
        is_raw = bool(settings.parcellation) and entities(file).get("desc", "preproc") == "preproc"
        return found._replace(dropped=dropped, confounds=confounds, is_raw=is_raw)

    def _from_xcpd(self, file: Path, rows: int) -> Nuisance:
        found = Nuisance.none(rows)
        for path in self._of_run(file, "*_design.tsv")[:1] if self._is_xcpd(file) else ():
            with errors_at(f"its design file {path.name!r}"):
                # A column that marks one frame costs that frame, which is dropped anyway.
                spent = sum(np.count_nonzero(it) > 1 for it in _matching(_read(path), "*"))
            found = found._replace(spent=int(spent))
        for path in self._of_run(file, "*_outliers.tsv")[:1]:
            with errors_at(f"its outliers file {path.name!r}"):
                table = _read(path)
                flags = _matching(table, "denoising") or _matching(table, "framewise_displacement")
                outliers = (flags or _matching(table, "*"))[0] > 0
                # XCP-D either interpolates the flagged frames or cuts them out.
                if rows not in (len(outliers), (~outliers).sum()):
                    raise InputError(f"it has {len(outliers)} rows, and the series has {rows}.")
            present = ~outliers | (rows == len(outliers))
            found = found._replace(present=present, dropped={"XCP-D's outlier frames": outliers})
        return found

    @staticmethod
    def _is_xcpd(file: Path) -> bool:
        """Tell a denoised series from one that merely lies beside a task's design."""
        named = entities(file)
        return "stat" in named or "atlas" in named or "denoised" in named.get("desc", "")

    def _confounds_file(self, file: Path) -> Path | None:
        exact = self._of_run(file, _CONFOUNDS, self._folder)
        if not needs_confounds(self._settings):
            return exact[0] if len(exact) == 1 else None
        subject, run = _subject(file), run_of(file)
        matches = exact or [
            path for path in self._of_subject(file, _CONFOUNDS, self._folder) if run <= run_of(path)
        ]
        if len(matches) != 1:
            raise InputError(
                f"{len(matches)} confounds files match it under {str(self._folder)!r}, and "
                f"cleaning needs one, named like {subject}_desc-confounds_timeseries.tsv. See "
                "--confounds-folder."
            )
        return matches[0]

    def _of_run(self, file: Path, kind: str, folder: Path | None = None) -> list[Path]:
        """Return the tables of a kind with the BIDS name of this run, by default beside it."""
        run = run_of(file)
        paths = self._of_subject(file, kind, folder or file.parent) if run else []
        return [path for path in paths if run_of(path) == run]

    def _of_subject(self, file: Path, kind: str, folder: Path) -> list[Path]:
        if folder not in self._tables:
            self._tables[folder] = defaultdict(list)
            for path in sorted(folder.rglob("*.tsv") if self._deep else folder.glob("*.tsv")):
                self._tables[folder][path.name.partition("_")[0]].append(path)
        subject = _subject(file)
        return [
            path
            for path in self._tables[folder][subject.partition("_")[0]]
            if path.name.startswith(f"{subject}_") and path.match(kind) and path != file
        ]


def repetition_time(file: Path) -> float | None:
    """Return the seconds between frames, if the JSON file of the same name gives them."""
    seconds = number(str(_described(file).get("RepetitionTime")))
    return seconds if seconds > 0 else None


def _compcor(path: Path, table: Table) -> list[str]:
    """Name the first components of the combined mask. Before fMRIPrep 21, others came first."""
    names = fnmatch.filter(table.names, *CONFOUND_GROUPS["compcor"])
    if masks := {k: it.get("Mask") for k, it in _described(path).items() if isinstance(it, dict)}:
        names = [name for name in names if masks.get(name) == "combined"]
    elif len(names) > 6 and not fnmatch.filter(table.names, "[cw]_comp_cor_*"):
        names = []
    if not names:
        raise InputError(
            "it has no CompCor components that its JSON file gives the combined mask. Put that "
            "file beside it, or name the columns in --confounds."
        )
    return names[:_COMPONENTS]


def _described(file: Path) -> dict[str, Any]:
    """Return the JSON file of the same name, if there is one."""
    path = file.with_name(f"{file.name.partition('.')[0]}.json")
    try:
        return dict(json.loads(read_text(path))) if path.is_file() else {}
    except (ValueError, TypeError):
        raise InputError(f"{path.name!r} is damaged. Copy it again.") from None


def _subject(file: Path) -> str:
    named = entities(file)
    return f"sub-{named['sub']}" if "sub" in named else file.name.partition(".")[0]


def _read(path: Path) -> Table:
    return read_file(path, SiteSettings(header=True))[0]


def _columns(table: Table, wanted: str) -> list[Floats]:
    found = _matching(table, *CONFOUND_GROUPS.get(wanted, (wanted,)))
    if not found and wanted not in _MAY_BE_EMPTY:
        raise InputError(
            f"it has no column {wanted!r}. Name a column, or one of {', '.join(CONFOUND_GROUPS)}."
        )
    return found


def _matching(table: Table, *patterns: str) -> list[Floats]:
    # The first frame has no derivative and no displacement.
    return [
        np.nan_to_num(read_cells(table, at, "continuous", ()).values)
        for at, name in enumerate(table.names)
        if any(fnmatch.fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)
    ]
