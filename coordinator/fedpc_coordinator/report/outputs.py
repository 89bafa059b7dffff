"""Which files a result gets, and writing them."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from fedpc.base.errors import InputError
from fedpc.base.files import StrPath
from fedpc.base.outputs import Outputs
from fedpc.drawing.networks import networks_of
from fedpc.drawing.ring import ring_svg
from fedpc.pooling.edge_evidence import effects_of
from fedpc.records.storage import FILE_NAME
from fedpc.results.result import Result
from fedpc_coordinator.report.connectome import glass_brain, usable_atlas, with_atlas
from fedpc_coordinator.report.page import Connectome, render_page

REPORT = "report.html"
ADJACENCY = "connectome-adjacency.tsv"
EVIDENCE = "connectome-evidence.tsv"
EFFECTS = "connectome-effects.tsv"
GLASS_BRAIN = "connectome.png"
PARTIAL = "partial"
_FILES = FILE_NAME, REPORT, ADJACENCY, EVIDENCE, EFFECTS, GLASS_BRAIN

# With fewer, a ring only repeats the graph.
_FEWEST_ON_A_RING = 16


def check_atlas(path: StrPath) -> None:
    """Raise an `InputError` now if this atlas would fail after the search."""
    usable_atlas(path)


def claim_folder(folder: Path, command: str, force: bool) -> Outputs:
    """Return the folder for a command's result, or raise an `InputError` before any work."""
    outputs = _result_folder(folder, command, force)
    outputs.require_free(*_FILES)
    return outputs


def write_run(
    result: Result,
    outputs: Outputs,
    others: Mapping[str, str],
    *,
    atlas: StrPath | None,
    site_evidence: bool,
) -> None:
    """Write result.json, all that shows it, and the `others`."""
    files = {FILE_NAME: result.to_json(), **_views(result, atlas, site_evidence), **others}
    outputs.write(files, outdated=_FILES)


def partial_folder(outputs: Outputs) -> Outputs:
    """Return the place for a partial result: a subfolder, if it would replace a finished one."""
    earlier = _stored(outputs.folder)
    return _beside(outputs) if earlier and earlier.complete else outputs


def drop_partial(outputs: Outputs) -> None:
    """Remove the partial result that a finished one has made needless."""
    if (beside := _beside(outputs)).owns(FILE_NAME):
        beside.write({}, outdated=[file.name for file in beside.folder.iterdir()])


def _beside(outputs: Outputs) -> Outputs:
    return replace(outputs, folder=outputs.folder / PARTIAL, adopted=())


def write_outputs(
    result: Result,
    folder: StrPath,
    *,
    atlas: StrPath | None = None,
    site_evidence: bool = True,
    force: bool = False,
) -> None:
    """Write report.html and, for a study of brains, the connectome's files.

    Those of another result are removed, so that nothing in the folder contradicts this one.

    Raises:
        InputError: One of the files is there, fedpc did not write it so, and `force` is not set.
    """
    files = _views(result, atlas, site_evidence)
    report_folder(Path(folder), force).write(files, outdated=_FILES[1:])


def report_folder(folder: Path, force: bool) -> Outputs:
    """Return a result's folder, to write its report again in the name of its first writer."""
    outputs = _result_folder(folder, "learn", force)
    return replace(outputs, command=outputs.writer_of(FILE_NAME) or outputs.command)


def _result_folder(folder: Path, command: str, force: bool) -> Outputs:
    # `Result.save` keeps no ledger, and nor did fedpc before 0.3.
    outputs = Outputs(folder, command, force)
    earlier = None if outputs.writer_of(FILE_NAME) else _stored(folder)
    return replace(outputs, adopted=_FILES) if earlier else outputs


def _stored(folder: Path) -> Result | None:
    try:
        return Result.load(folder / FILE_NAME)
    except InputError:
        return None


def _views(result: Result, atlas: StrPath | None, site_evidence: bool) -> dict[str, str | bytes]:
    result, connectome = _prepared(result, atlas, site_evidence)
    files: dict[str, str | bytes] = {}
    if connectome:
        files[ADJACENCY] = result.export("adjacency-matrix")
        files[EVIDENCE] = result.export("evidence-matrix")
        if effects_of(result):
            files[EFFECTS] = result.export("effect-matrix")
        if connectome.brain:
            files[GLASS_BRAIN] = connectome.brain
    return files | {REPORT: render_page(result, connectome, site_evidence=site_evidence)}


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
