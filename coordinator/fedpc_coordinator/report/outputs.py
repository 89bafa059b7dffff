"""Which files a result gets, and writing them."""

from pathlib import Path

from fedpc.export.matrices import adjacency_tsv, strength_tsv
from fedpc.files import StrPath, write_atomically
from fedpc.result import Result
from fedpc_coordinator.report.page import render_page

REPORT = "report.html"
ADJACENCY = "connectome-adjacency.tsv"
EVIDENCE = "connectome-evidence.tsv"
GLASS_BRAIN = "connectome.png"


def check_atlas(path: StrPath) -> None:
    """Raise an `InputError` now if this atlas would fail after the search."""
    from fedpc_coordinator.report.connectome import usable_atlas

    usable_atlas(path)


def write_outputs(
    result: Result, folder: StrPath, *, atlas: StrPath | None = None, site_evidence: bool = True
) -> None:
    """Write report.html and, for time series or with an atlas, the connectome's files.

    Those of an earlier run are removed, so that nothing in the folder contradicts the result.
    """
    labels, brain = _labels_and_brain(result, atlas)
    for name in (REPORT, ADJACENCY, EVIDENCE, GLASS_BRAIN):
        (Path(folder) / name).unlink(missing_ok=True)
    if atlas is not None or result.settings.get("test") == "timeseries":
        write_atomically(Path(folder) / ADJACENCY, adjacency_tsv(result, labels))
        write_atomically(Path(folder) / EVIDENCE, strength_tsv(result, labels))
    if brain:
        write_atomically(Path(folder) / GLASS_BRAIN, brain)
    page = render_page(result, labels, brain, site_evidence=site_evidence)
    write_atomically(Path(folder) / REPORT, page)


def report_html(result: Result, *, atlas: StrPath | None = None, site_evidence: bool = True) -> str:
    """Return the report: one page that needs no other file and no network."""
    return render_page(result, *_labels_and_brain(result, atlas), site_evidence=site_evidence)


def _labels_and_brain(result: Result, atlas: StrPath | None) -> tuple[list[str], bytes | None]:
    if atlas is None:
        return result.variables, None
    from fedpc_coordinator.report.connectome import glass_brain, regions_for

    regions = regions_for(result, atlas)
    return [region.name for region in regions], glass_brain(result, regions)
