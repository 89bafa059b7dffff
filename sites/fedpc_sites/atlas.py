"""Brain atlases, which name regions and place them. An atlas holds no site's data."""

import os
from pathlib import Path

from fedpc.base.errors import errors_at
from fedpc.base.files import StrPath
from fedpc_sites.reading.imaging.parcellation import Parcellation
from fedpc_sites.reading.imaging.regions import Region, read_regions
from fedpc_sites.reading.sources import is_image

__all__ = ["Region", "read_atlas"]


def read_atlas(path: StrPath) -> list[Region]:
    """Read a table of index, name, network, x, y and z, or a NIfTI or CIFTI label image.

    Raises:
        InputError: The file is missing or malformed.
    """
    file = Path(path)
    with errors_at(f"Atlas {os.fspath(path)!r}"):
        return Parcellation(file).regions if is_image(file) else read_regions(file)
