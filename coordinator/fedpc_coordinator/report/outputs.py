"""Which files a result gets, and writing them."""

import importlib.util
import logging
from pathlib import Path

from fedpc.errors import InputError
from fedpc.export.matrices import adjacency_tsv, strength_tsv
from fedpc.files import StrPath, write_atomically
from fedpc.names import counted, listed
from fedpc.result import Result
from fedpc_coordinator.report.atlas import Region, read_atlas, regions_of
from fedpc_coordinator.report.glass_brain import glass_brain
from fedpc_coordinator.report.page import render_page

REPORT = "report.html"
ADJACENCY = "connectome-adjacency.tsv"
EVIDENCE = "connectome-evidence.tsv"
GLASS_BRAIN = "connectome.png"

logger = logging.getLogger(__name__)


def check_atlas(path: StrPath) -> None:
    """Raise an `InputError` now if this atlas would fail after the search."""
    _usable_atlas(path)


def write_outputs(
    result: Result, folder: StrPath, *, atlas: StrPath | None = None, site_evidence: bool = True
) -> None:
    """Write report.html and, for time series or with an atlas, the connectome's files.

    Those of an earlier run are removed, so that nothing in the folder contradicts the result.
    """
    regions = _regions(result, atlas)
    for name in (REPORT, ADJACENCY, EVIDENCE, GLASS_BRAIN):
        (Path(folder) / name).unlink(missing_ok=True)
    labels = [region.name for region in regions]
    if atlas is not None or result.settings.get("test") == "timeseries":
        write_atomically(Path(folder) / ADJACENCY, adjacency_tsv(result, labels))
        write_atomically(Path(folder) / EVIDENCE, strength_tsv(result, labels))
    if brain := glass_brain(result, regions):
        write_atomically(Path(folder) / GLASS_BRAIN, brain)
    page = render_page(result, labels, brain, site_evidence=site_evidence)
    write_atomically(Path(folder) / REPORT, page)


def report_html(result: Result, *, atlas: StrPath | None = None, site_evidence: bool = True) -> str:
    """Return the report: one page that needs no other file and no network."""
    regions = _regions(result, atlas)
    labels = [region.name for region in regions]
    return render_page(result, labels, glass_brain(result, regions), site_evidence=site_evidence)


def _usable_atlas(path: StrPath) -> list[Region]:
    atlas = read_atlas(path)
    lacking = [name for name in ("nilearn", "matplotlib") if not importlib.util.find_spec(name)]
    if lacking and any(region.place for region in atlas):
        raise InputError(
            f"The atlas has coordinates, and drawing them needs {' and '.join(lacking)}. Install "
            "fedpc with its fmri extra, or remove the columns x, y and z."
        )
    return atlas


def _regions(result: Result, atlas: StrPath | None) -> list[Region]:
    """Return a region for each variable. A poor atlas is no reason to lose a finished search."""
    regions = regions_of(result.variables, [] if atlas is None else _usable_atlas(atlas))
    if atlas is not None and (unknown := [it.name for it in regions if it.key is None]):
        logger.warning(
            "The atlas has no row for %s (%s). Its index or name column must hold their names.",
            counted(len(unknown), "variable"),
            listed(unknown, most=5),
        )
    return regions
