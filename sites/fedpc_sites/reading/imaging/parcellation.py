"""A label image: its regions, and which of them each point of another image lies in."""

from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from fedpc.base.arrays import Ints
from fedpc.base.errors import InputError, errors_at
from fedpc.base.names import match_key
from fedpc_sites.reading.imaging.bids import entities
from fedpc_sites.reading.imaging.libraries import is_cifti, opened_image
from fedpc_sites.reading.imaging.regions import Place, Region, read_regions
from fedpc_sites.reading.tables.table import MAX_VARIABLES


class Parcellation:
    """A NIfTI volume or CIFTI file of whole numbers, with 0 for the background.

    Attributes:
        numbers: The regions' numbers, in rising order.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with opened_image(path) as image:
            values = np.asarray(image.dataobj)
            if is_cifti(image):
                self._maps, self._points = map(image.header.get_axis, (0, 1))
            self._affine = None if is_cifti(image) else image.affine
        shape = values.shape[1:] if self._affine is None else values.shape[:3]
        if values.size != np.prod(shape) or values.ndim < 2 + (self._affine is not None):
            raise InputError("it holds several maps. Give one, with a number for each region.")
        values = np.nan_to_num(values.reshape(shape))
        self._labels = np.rint(values).astype(np.int32)
        self.numbers = np.setdiff1d(self._labels, [0])
        is_whole = np.allclose(values, self._labels, rtol=0, atol=1e-3)
        if not is_whole or not 2 <= len(self.numbers) <= MAX_VARIABLES or self.numbers[0] < 0:
            raise InputError("it is no label image. Give one with a whole number for each region.")

    @cached_property
    def regions(self) -> list[Region]:
        """The regions, each with a name of its own. The table beside the image comes first."""
        listed = {}
        if table := self._table():
            with errors_at(f"its table {table.name!r}"):
                listed = {region.key: region for region in read_regions(table)}
                if unlisted := [it for it in self.numbers if str(it) not in listed]:
                    raise InputError(f"it has no row with the index {unlisted[0]}. Add one.")
        own = getattr(self._maps, "label", [{}])[0] if self._affine is None else {}
        regions = []
        for number, centre in zip(self.numbers.tolist(), self._centres(), strict=True):
            _, name, place, network = listed.get(str(number), Region(None, ""))
            name = name or (own[number][0].strip() if number in own else "") or f"region {number}"
            regions.append(Region(str(number), name, place or centre, network))
        uses = Counter(match_key(region.name) for region in regions)
        return [
            it._replace(name=f"{it.name} ({it.key})") if uses[match_key(it.name)] > 1 else it
            for it in regions
        ]

    def labels_for(self, image: Any) -> Ints:
        """Return the region's number for each voxel, or grayordinate, of an image."""
        if is_cifti(image) != (self._affine is None):
            wanted = "a .dlabel.nii file" if is_cifti(image) else "a NIfTI volume"
            raise InputError(f"an image of its format needs {wanted} as --parcellation.")
        return self._on_grayordinates(image) if is_cifti(image) else self._on_grid(image)

    def _on_grid(self, image: Any) -> Ints:
        from nibabel.nifti1 import Nifti1Image
        from nilearn.image import resample_img

        # The labels are resampled, never the series.
        resampled = resample_img(
            Nifti1Image(self._labels, self._affine),
            target_affine=image.affine,
            target_shape=image.shape[:3],
            interpolation="nearest",
            force_resample=True,
            copy_header=True,
        )
        return np.asarray(resampled.dataobj, np.int32)

    def _on_grayordinates(self, image: Any) -> Ints:
        """Match by structure and vertex, or by voxel: an atlas may cover more or less."""
        ours, theirs = self._points, image.header.get_axis(1)
        meshes_differ = any(theirs.nvertices.get(it, n) != n for it, n in ours.nvertices.items())
        volumes = [axis.affine for axis in (ours, theirs) if axis.affine is not None]
        if meshes_differ or (len(volumes) == 2 and not np.allclose(*volumes)):
            raise InputError("its mesh or grid is not the atlas's. Give an atlas of its density.")
        label_at = dict(zip(_addresses(ours), self._labels.tolist(), strict=True))
        return np.array([label_at.get(address, 0) for address in _addresses(theirs)], np.int32)

    def _centres(self) -> list[Place | None]:
        """Return the centres of mass in millimetres. A CIFTI file does not place its vertices."""
        if self._affine is None:
            return [None] * len(self.numbers)
        voxels = np.nonzero(self._labels)
        regions = np.searchsorted(self.numbers, self._labels[voxels])
        centres = np.array([np.bincount(regions, axis) for axis in voxels]) / np.bincount(regions)
        millimetres = (self._affine[:3, :3] @ centres).T + self._affine[:3, 3]
        return list(map(tuple, millimetres.round(1).tolist()))

    def _table(self) -> Path | None:
        """Find the table of the same name, or the nearest that BIDS lets the image inherit."""
        stem = self.path.name.lower().removesuffix(".gz").removesuffix(".nii")
        stem = self.path.name[: len(stem.removesuffix(".dlabel"))]
        same = [self.path.with_name(stem + suffix) for suffix in (".tsv", ".csv")]
        inherited = [
            table
            for table in self.path.parent.glob("*dseg.tsv")
            if stem.endswith("dseg") and entities(table).items() <= entities(self.path).items()
        ]
        inherited.sort(key=lambda table: -len(table.name))
        return next(filter(Path.is_file, same + inherited), None)


def _addresses(points: Any) -> list[tuple[object, ...]]:
    return [
        (structure, vertex) if vertex >= 0 else tuple(voxel)
        for structure, vertex, voxel in zip(
            points.name.tolist(), points.vertex.tolist(), points.voxel.tolist(), strict=True
        )
    ]
