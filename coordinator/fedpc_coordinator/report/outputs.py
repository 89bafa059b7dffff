"""Which files a result gets, and writing them."""

from pathlib import Path

from fedpc.base.files import StrPath, write_atomically
from fedpc.drawing.networks import networks_of
from fedpc.drawing.ring import ring_svg
from fedpc.records.edge_evidence import effects_of
from fedpc.results.result import Result
from fedpc_coordinator.report.connectome import glass_brain, usable_atlas, with_atlas
from fedpc_coordinator.report.page import Connectome, render_page

REPORT = "report.html"
ADJACENCY = "connectome-adjacency.tsv"
EVIDENCE = "connectome-evidence.tsv"
EFFECTS = "connectome-effects.tsv"
GLASS_BRAIN = "connectome.png"

# With fewer, a ring only repeats the graph.
_FEWEST_ON_A_RING = 16


def check_atlas(path: StrPath) -> None:
    """Raise an `InputError` now if this atlas would fail after the search."""
    usable_atlas(path)


def write_outputs(
    result: Result, folder: StrPath, *, atlas: StrPath | None = None, site_evidence: bool = True
) -> None:
    """Write report.html and, for a study of brains, the connectome's files.

    Those of an earlier run are removed, so that nothing in the folder contradicts the result.
    """
    result, connectome = _prepared(result, atlas, site_evidence)
    for name in (REPORT, ADJACENCY, EVIDENCE, EFFECTS, GLASS_BRAIN):
        (Path(folder) / name).unlink(missing_ok=True)
    if connectome:
        write_atomically(Path(folder) / ADJACENCY, result.export("adjacency-matrix"))
        write_atomically(Path(folder) / EVIDENCE, result.export("evidence-matrix"))
        if effects_of(result):
            write_atomically(Path(folder) / EFFECTS, result.export("effect-matrix"))
        if connectome.brain:
            write_atomically(Path(folder) / GLASS_BRAIN, connectome.brain)
    page = render_page(result, connectome, site_evidence=site_evidence)
    write_atomically(Path(folder) / REPORT, page)


def report_html(result: Result, *, atlas: StrPath | None = None, site_evidence: bool = True) -> str:
    """Return the report: one page that needs no other file and no network."""
    return render_page(*_prepared(result, atlas, site_evidence), site_evidence=site_evidence)


def _prepared(
    result: Result, atlas: StrPath | None, site_evidence: bool
) -> tuple[Result, Connectome | None]:
    result, places = with_atlas(result if site_evidence else result.without_site_evidence(), atlas)
    settings = result.settings
    of_brains = settings.get("test") == "timeseries" or settings.get("combine") == "subjects"
    if not (atlas or of_brains or "contrast" in settings):
        return result, None
    has_ring = len(result.variables) >= _FEWEST_ON_A_RING or len(networks_of(result)) > 1
    ring = ring_svg(result) if has_ring else None
    return result, Connectome(ring, glass_brain(result, places) if places else None)
