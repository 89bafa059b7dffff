"""Series taken from NIfTI and CIFTI images, against nilearn's masker and plain means."""

import os

import numpy as np
import pytest
from nibabel import cifti2
from nilearn.maskers import NiftiLabelsMasker

from fedpc import InputError, pc, with_strengths
from fedpc_sites.atlas import Region, read_atlas
from fedpc_sites.reading.imaging import images
from tests.fmri.images import (
    AFFINE,
    LABELS,
    NAMES,
    NUMBERS,
    SPACE,
    bold,
    cortex,
    painted,
    save,
    save_cifti,
    volume_atlas,
)
from tests.fmri.sites import held, series_of
from tests.support import here


@pytest.fixture
def atlas(tmp_path):
    return volume_atlas(tmp_path / "atlas")


@pytest.fixture
def site(tmp_path):
    return tmp_path / "fmriprep"


def test_volumes_give_the_series_of_nilearn_s_masker(site, atlas, monkeypatch):
    monkeypatch.setattr(images, "_VALUES_AT_ONCE", 7 * LABELS.size)
    files = [bold(site, subject) for subject in (1, 2)]
    for space in ("space-T1w", "space-MNI152NLin6Asym"):
        bold(site, 1, space=space)
    save(LABELS, files[0].with_name(f"sub-1_task-rest_{SPACE}_boldref.nii.gz"))
    holdings = held(site, parcellation=atlas)
    assert [sample.subject for sample in holdings.samples] == ["sub-1", "sub-2"]
    for at, file in enumerate(files):
        expected = NiftiLabelsMasker(atlas, standardize=None, reports=False).fit_transform(file)
        assert series_of(holdings, NAMES, at) == pytest.approx(expected, rel=1e-6)


def test_only_voxels_with_signal_count_and_a_poorly_covered_region_is_missing(site, atlas):
    values, mask = painted(LABELS, 1), np.ones(LABELS.shape, np.uint8)
    values[0, 0], values[0, 1], mask[2, 0], mask[4:, :3] = 0, np.nan, 0, 0
    save(mask, bold(site, 1, values).with_name(f"sub-1_task-rest_{SPACE}_desc-brain_mask.nii.gz"))
    bold(site, 2)
    found = series_of(held(site, parcellation=atlas), NAMES)
    good = (mask > 0) & (values[..., 0] > 0)
    for at in (0, 1):
        assert found[:, at] == pytest.approx(values[good & (NUMBERS[at] == LABELS)].mean(axis=0))
    assert np.isnan(found[:, 2]).all()


def test_an_atlas_names_and_places_its_regions(atlas):
    assert read_atlas(atlas) == [
        Region("2", "x", (8, -14, 6), "net0"),
        Region("5", "z", (0, -14, 6), "net1"),
        Region("9", "y", (-8, -14, 6), "net1"),
    ]
    table = atlas.with_name("atlas-Slabs_dseg.tsv")
    table.write_text("index\tname\n2\tPole\n5\tpole\n9\tInsula\n")
    assert [it.name for it in read_atlas(atlas)] == ["Pole (2)", "pole (5)", "Insula"]
    table.write_text("index\tname\n2\ta\n5\tb\n")
    with pytest.raises(InputError, match="no row with the index 9"):
        read_atlas(atlas)
    table.unlink()
    assert read_atlas(atlas)[0].name == "region 2"


def test_surfaces_are_matched_by_vertex_and_voxel(site, tmp_path):
    thalamus = cifti2.BrainModelAxis.from_mask(np.ones((2, 2, 1)), "thalamus_left", AFFINE)
    key = {number: (name, (0, 0, 0, 1)) for number, name in zip(NUMBERS, NAMES, strict=True)}
    # The atlas has the medial wall, and lists its structures in another order.
    points = thalamus + cortex(range(12), "right") + cortex(range(12))
    labels = np.array([[9] * 4 + [5] * 12 + [0] * 4 + [2] * 8], "f4")
    axes = (cifti2.LabelAxis(["parcels"], [key]), points)
    atlas = save_cifti(labels, axes, tmp_path / "slabs.dlabel.nii")
    own = np.array([0] * 2 + [2] * 8 + [5] * 10 + [9] * 4)
    values, file = painted(own, 1), site / "sub-1_task-rest_space-fsLR_den-91k_bold.dtseries.nii"

    def write(size):
        halves = cortex(range(2, 12), size=size) + cortex(range(10), "right", size)
        save_cifti(values.T, (cifti2.SeriesAxis(0, 2, 60), halves + thalamus), file)

    write(12)
    bold(site, 1)
    holdings = held(site, parcellation=atlas)
    expected = np.column_stack([values[own == number].mean(axis=0) for number in NUMBERS])
    assert len(holdings.samples) == 1
    assert series_of(holdings, NAMES) == pytest.approx(expected)
    write(20)
    with pytest.raises(InputError, match="mesh or grid"):
        held(site, parcellation=atlas)


def test_the_cache_is_used_until_the_image_changes(site, atlas, tmp_path):
    file, cache = bold(site, 1), tmp_path / "cache"

    def read():
        return series_of(held(site, parcellation=atlas, cache=cache), NAMES)

    first, stamp = read(), file.stat()
    content = file.read_bytes()
    file.write_bytes(bytes(len(content)))
    os.utime(file, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert (read() == first).all()
    file.write_bytes(content)
    os.utime(file, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    next(cache.iterdir()).write_bytes(b"\x93NUMPY")
    assert (read() == first).all()
    bold(site, 1, 2 * painted(LABELS, 1))
    assert read() == pytest.approx(2 * first)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda file, atlas: file.write_bytes(file.read_bytes()[:9000]), "sub-1.*damaged"),
        (lambda file, atlas: save(LABELS, file), "no series of frames"),
        (
            lambda file, atlas: save(painted(LABELS, 1), file, AFFINE + np.eye(4, k=3) * 500),
            "outside",
        ),
        (lambda file, atlas: file.rename(str(file).replace(SPACE, "space-T1w")), "own space"),
        (
            lambda file, atlas: file.rename(str(file).replace("2009cAsym", "6Asym")),
            "different spaces",
        ),
        (lambda file, atlas: save(LABELS / 7, atlas), "no label image"),
        (lambda file, atlas: save(np.stack([LABELS] * 2, -1), atlas), "several maps"),
        (lambda file, atlas: atlas.unlink(), "--parcellation.*no such file"),
    ],
)
def test_a_bad_image_or_atlas_is_named(site, atlas, spoil, message):
    spoil(bold(site, 1), atlas)
    with pytest.raises(InputError, match=message):
        held(site, parcellation=atlas)


def test_images_without_an_atlas_ask_for_one(site):
    file = bold(site, 1)
    (site / "notes.txt").write_text("Scanned in May.")
    for source in (site, file):
        with pytest.raises(InputError, match="--parcellation"):
            held(source)


def test_images_with_their_confounds_left_in_are_warned_of(site, atlas):
    for subject in (1, 2):
        table = bold(site, subject).with_name(
            f"sub-{subject}_task-rest_desc-confounds_timeseries.tsv"
        )
        np.savetxt(table, np.sin(np.arange(60)), header="trans_x", comments="")
    for confounds in ([], ["motion"]):
        with here([site], parcellation=atlas, confounds=confounds, combine="subjects") as sites:
            warnings = with_strengths(pc(sites), sites).warnings
        assert any("No confounds" in warning for warning in warnings) != bool(confounds)
