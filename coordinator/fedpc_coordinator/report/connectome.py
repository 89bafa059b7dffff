"""A result's variables as an atlas's regions, and its graph inside nilearn's glass brain."""

import importlib.util
import io
import logging
from collections.abc import Sequence

import numpy as np

from fedpc.errors import InputError
from fedpc.files import StrPath
from fedpc.names import counted, listed
from fedpc.records.support import strength
from fedpc.result import Result
from fedpc_coordinator.report.atlas import Region, read_atlas, regions_of

logger = logging.getLogger(__name__)


def usable_atlas(path: StrPath) -> list[Region]:
    atlas = read_atlas(path)
    lacking = [name for name in ("nilearn", "matplotlib") if not importlib.util.find_spec(name)]
    if lacking and any(region.place for region in atlas):
        raise InputError(
            f"The atlas has coordinates, and drawing them needs {' and '.join(lacking)}. Install "
            "fedpc with its fmri extra, or remove the columns x, y and z."
        )
    return atlas


def regions_for(result: Result, atlas: StrPath) -> list[Region]:
    """Return a region for each variable. A poor atlas is no reason to lose a finished search."""
    regions = regions_of(result.variables, usable_atlas(atlas))
    if unknown := [it.name for it in regions if it.key is None]:
        logger.warning(
            "The atlas has no row for %s (%s). Its index or name column must hold their names.",
            counted(len(unknown), "variable"),
            listed(unknown, most=5),
        )
    return regions


def glass_brain(result: Result, regions: Sequence[Region]) -> bytes | None:
    """Draw the regions that have coordinates as a PNG, or return None if none has.

    Edges are drawn without marks, because orientations from BOLD data are weak evidence.
    """
    places = {v: it.place for v, it in zip(result.variables, regions, strict=True) if it.place}
    if not places:
        return None
    from matplotlib import cm, colormaps, colors
    from matplotlib.figure import Figure
    from nilearn import plotting

    position = {name: at for at, name in enumerate(places)}
    weights = np.zeros((len(places), len(places)))
    for edge in result.present:
        if edge.a in position and edge.b in position:
            a, b = position[edge.a], position[edge.b]
            # nilearn draws no line of weight 0.
            weights[a, b] = weights[b, a] = max(strength(edge) or 0, 1e-3)
    # A few huge values would otherwise wash out the rest.
    ceiling = max(float(np.quantile(weights[weights > 0], 0.95)), 1) if weights.any() else 1.0
    shades = colors.ListedColormap(colormaps["YlOrRd"](np.linspace(0.3, 1, 256)))

    figure = Figure(figsize=(11, 3.9))
    plotting.plot_connectome(
        np.minimum(weights, ceiling),
        np.array(list(places.values())),
        node_color="#27384b",
        node_size=6 + 9 * np.sqrt((weights > 0).sum(axis=0)),
        edge_cmap=shades,
        edge_vmin=0,
        edge_vmax=ceiling,
        edge_kwargs={"linewidth": 1.1, "alpha": 0.85},
        node_kwargs={"edgecolors": "white", "linewidths": 0.4},
        display_mode="lzr",
        axes=figure.add_axes((0, 0.02, 0.91, 0.96)),
        colorbar=False,
    )
    figure.colorbar(
        cm.ScalarMappable(colors.Normalize(0, ceiling), shades),
        cax=figure.add_axes((0.925, 0.2, 0.012, 0.6)),
        extend="max",
        label="gain in score" if result.scored else r"evidence, $-\log_{10}\,p$",
    )
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=200)
    return file.getvalue()
