"""A result's variables as an atlas's regions, and its graph inside nilearn's glass brain.

Atlases and brains need heavy libraries, which load only when there is one.
"""

import importlib.util
import io
import logging
from typing import TYPE_CHECKING

from msgspec.structs import replace

from fedpc.base.errors import InputError
from fedpc.base.files import StrPath
from fedpc.drawing.edge_styles import PENS, Looks
from fedpc.drawing.networks import networks_of
from fedpc.pooling.edge_evidence import strength
from fedpc.records.codes import Code
from fedpc.results.result import Result

if TYPE_CHECKING:
    from fedpc_coordinator.report.atlas import Region

# MNI coordinates, by variable.
Places = dict[str, tuple[float, ...]]

logger = logging.getLogger(__name__)


def usable_atlas(path: StrPath) -> list["Region"]:
    from fedpc_coordinator.report.atlas import read_atlas

    atlas = read_atlas(path)
    lacking = [name for name in ("nilearn", "matplotlib") if not importlib.util.find_spec(name)]
    if lacking and any(region.place for region in atlas):
        raise InputError(
            f"The atlas has coordinates, and drawing them needs {' and '.join(lacking)}. Install "
            "fedpc with its fmri extra, or remove the columns x, y and z."
        )
    return atlas


def with_atlas(result: Result, atlas: StrPath | None) -> tuple[Result, Places]:
    """Give the variables their regions' labels and networks, and return their places too.

    A poor atlas is no reason to lose a finished search.
    """
    if atlas is None:
        return result, {}
    from fedpc_coordinator.report.atlas import regions_of

    found = regions_of(result.variables, usable_atlas(atlas))
    if unknown := [it.name for it in found if it.key is None]:
        lacking = Code.NOT_IN_ATLAS(variables=unknown)
        logger.warning("%s [%s]", lacking, lacking.code)
        result = replace(result, diagnostics=[*result.diagnostics, lacking])
    regions = {v: it for v, it in zip(result.variables, found, strict=True) if it.key is not None}
    labelled = replace(
        result,
        labels=result.labels | {name: it.name for name, it in regions.items() if it.name != name},
        networks=result.networks | {name: it.network for name, it in regions.items() if it.network},
    )
    return labelled, {name: it.place for name, it in regions.items() if it.place}


def glass_brain(result: Result, places: Places, format: str = "png") -> bytes:
    """Draw the edges among the regions that have places, leaving out those of unclear sign.

    They have no marks, because orientations from BOLD data are weak evidence.
    """
    if not places:
        raise InputError("The glass brain needs an --atlas with the regions' x, y and z.")
    import numpy as np
    from matplotlib import cm, colormaps, colors, lines
    from matplotlib.figure import Figure
    from nilearn import plotting

    looks, position = Looks(result), {name: at for at, name in enumerate(places)}
    weights = np.zeros((len(places), len(places)))
    for edge in result.present:
        if edge.a in position and edge.b in position and looks.of(edge).name != "unclear":
            # nilearn draws no line of weight 0.
            weight = max(strength(edge) or 0, 1e-3)
            if looks.size_name:
                weight = edge.effect.estimate if edge.effect else 0
            weights[position[edge.a], position[edge.b]] = weight
    weights += weights.T
    shades: colors.Colormap
    if looks.size_name:
        low, high, meaning = -looks.ceiling, looks.ceiling, looks.size_name
        stops = PENS["negative"].colour, "#b3cde6", "#e9b0b4", PENS["positive"].colour
        shades = colors.LinearSegmentedColormap.from_list(
            "signed", list(zip((0, 0.5, 0.5, 1), stops, strict=True))
        )
    else:
        # A few huge values would otherwise wash out the rest.
        low, high = (
            0,
            max(float(np.quantile(weights[weights > 0], 0.95)), 1) if weights.any() else 1,
        )
        meaning = "gain in score" if result.scored else r"evidence, $-\log_{10}\,p$"
        shades = colors.ListedColormap(colormaps["YlOrRd"](np.linspace(0.3, 1, 256)))
    networks = [network for network in networks_of(result) if network.name]
    colour = {name: network.colour for network in networks for name in network.members}

    figure = Figure(figsize=(11, 3.9))
    plotting.plot_connectome(
        np.clip(weights, low, high),
        np.array(list(places.values())),
        node_color=[colour.get(name, PENS["present"].colour) for name in places],
        node_size=6 + 9 * np.sqrt((weights != 0).sum(axis=0)),
        edge_cmap=shades,
        edge_vmin=low,
        edge_vmax=high,
        edge_kwargs={"linewidth": 1.1, "alpha": 0.85},
        node_kwargs={"edgecolors": "white", "linewidths": 0.4},
        display_mode="lzr",
        axes=figure.add_axes((0, 0.02, 0.91, 0.96)),
        colorbar=False,
    )
    figure.colorbar(
        cm.ScalarMappable(colors.Normalize(low, high), shades),
        cax=figure.add_axes((0.925, 0.2, 0.012, 0.6)),
        extend="both" if low else "max",
        label=meaning,
    )
    if networks:
        dots = [lines.Line2D([], [], color=it.colour, marker="o", ls="") for it in networks]
        names = [network.name.replace("$", r"\$") for network in networks]
        style = {"ncols": 8, "frameon": False, "handletextpad": 0}
        figure.legend(dots, names, loc="upper center", bbox_to_anchor=(0.46, 0.04), **style)
    file = io.BytesIO()
    figure.savefig(file, format=format, dpi=200, bbox_inches="tight")
    return file.getvalue()
