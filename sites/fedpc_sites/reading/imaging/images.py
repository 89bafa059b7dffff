"""From a BOLD image to a table of its regions' mean series."""

import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints
from fedpc.base.errors import InputError, errors_at
from fedpc.base.files import write_atomically
from fedpc_sites.reading.imaging.bids import fits_space, is_in_native_space
from fedpc_sites.reading.imaging.libraries import is_cifti, opened_image
from fedpc_sites.reading.imaging.parcellation import Parcellation
from fedpc_sites.reading.tables.memory import read_memory
from fedpc_sites.reading.tables.table import Table
from fedpc_sites.settings import SiteSettings

# A region with signal in a smaller share of its points is missing, as in XCP-D.
_LEAST_COVERAGE = 0.5
_VALUES_AT_ONCE = 1 << 22
# Part of a cached file's name. Raise it when an image would give other series.
_CACHE_FORMAT = 1


class ImageReader:
    """Reads images with one label image, through a cache if a folder is named for it."""

    def __init__(self, parcellation: Path, cache: str | None) -> None:
        with errors_at(f"--parcellation {parcellation.name!r}"):
            self._parcellation = Parcellation(parcellation)
            self._names = tuple(region.name for region in self._parcellation.regions)
        self._cache = Path(cache) if cache else None

    def tables(self, file: Path) -> list[Table]:
        """Return the image's one table, with a column for each region."""
        self._require_same_space(file)
        mask = _brain_mask(file)
        cached = self._cached_file(file, mask)
        series = _stored(cached) if cached else None
        if series is None:
            series = self._series(file, mask)
            if cached:
                _store(cached, series)
        return read_memory(series.T, SiteSettings(names=self._names))

    def _require_same_space(self, file: Path) -> None:
        if is_in_native_space(file):
            raise InputError("it is in its subject's own space. Give images in the atlas's space.")
        if not fits_space(file, self._parcellation.path):
            raise InputError("its name and the atlas's give different spaces. Use one space.")

    def _series(self, file: Path, mask: Path | None) -> Floats:
        with opened_image(file) as image:
            if len(image.shape) != (2 if is_cifti(image) else 4):
                raise InputError("it is no series of frames. Choose the BOLD runs with --pattern.")
            labels = self._parcellation.labels_for(image)
            inside = _inside(mask, labels.shape) if mask else np.ones(labels.shape, bool)
            return _means(image, labels, inside, self._parcellation.numbers)

    def _cached_file(self, file: Path, mask: Path | None) -> Path | None:
        if not self._cache or not file.is_file():
            return None
        read = filter(None, (file, mask, self._parcellation.path))
        stamps = [(str(it.resolve()), it.stat().st_size, it.stat().st_mtime_ns) for it in read]
        digest = hashlib.sha256(repr((_CACHE_FORMAT, stamps)).encode()).hexdigest()
        return self._cache / f".{digest[:32]}.npy"


def _means(image: Any, labels: Ints, inside: Bools, numbers: Ints) -> Floats:
    """Average each region over its points that have signal in the first frame and lie inside."""
    from scipy.sparse import csr_array

    labels, inside = labels.ravel(order="F"), inside.ravel(order="F")
    first = np.asarray(image.dataobj[0] if is_cifti(image) else image.dataobj[..., 0])
    first = first.ravel(order="F")
    points = np.flatnonzero((labels > 0) & inside & np.isfinite(first))
    regions = np.searchsorted(numbers, labels[points])
    summing = csr_array(
        (np.ones(len(points)), (regions, np.arange(len(points)))), shape=(len(numbers), len(points))
    )
    sums, has_signal = [], np.zeros(len(points), bool)
    for block in _blocks(image):
        values = block[points]
        has_signal |= values.any(axis=1)
        sums.append(summing @ values)
    counts = summing @ has_signal
    sizes = np.bincount(np.searchsorted(numbers, labels[labels > 0]), minlength=len(numbers))
    covered = counts >= np.maximum(_LEAST_COVERAGE * sizes, 1)
    if covered.sum() < 2:
        raise InputError("the atlas's regions lie outside it. Give an atlas in its space.")
    return np.asarray(np.hstack(sums) / np.where(covered, counts, np.nan)[:, None])


def _blocks(image: Any) -> Iterator[np.ndarray]:
    """Yield an image as points by frames. A volume comes a few frames at a time."""
    if is_cifti(image):
        whole = np.asarray(image.dataobj).T
        step = max(1, _VALUES_AT_ONCE // len(whole))
        yield from (whole[:, at : at + step] for at in range(0, whole.shape[1], step))
        return
    voxels = int(np.prod(image.shape[:3]))
    step = max(1, _VALUES_AT_ONCE // voxels)
    for at in range(0, image.shape[3], step):
        yield image.dataobj[..., at : at + step].reshape((voxels, -1), order="F")


def _brain_mask(file: Path) -> Path | None:
    """Return the mask that fMRIPrep wrote for an image."""
    mask = file.with_name(re.sub(r"(_desc-[^_]+)?_bold\.nii", "_desc-brain_mask.nii", file.name))
    return mask if mask != file and mask.is_file() else None


def _inside(mask: Path, shape: tuple[int, ...]) -> Bools:
    with errors_at(f"its brain mask {mask.name!r}"), opened_image(mask) as image:
        if image.shape[:3] != shape:
            raise InputError("it is on another grid. Remove it, or write it again.")
        return np.asarray(image.dataobj).reshape(shape) > 0


def _stored(cached: Path) -> Floats | None:
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(cached, allow_pickle=False))
    return None


def _store(cached: Path, series: Floats) -> None:
    content = io.BytesIO()
    np.save(content, series)
    try:
        write_atomically(cached, content.getvalue(), private=True)
    except OSError as error:
        raise InputError(f"--cache cannot be written: {error.strerror}. Name another.") from None
