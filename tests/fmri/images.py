"""Small images with known series, named as fMRIPrep names them."""

import json

import nibabel
import numpy as np
from nibabel import cifti2

AFFINE = np.array([[-4.0, 0, 0, 10], [0, 4, 0, -20], [0, 0, 4, 0], [0, 0, 0, 1]])
NUMBERS, NAMES = (2, 5, 9), ("x", "z", "y")
# Three slabs of 2 x 4 x 2 voxels, on a floor of background.
LABELS = np.zeros((6, 4, 3), np.int16)
LABELS[:, :, 1:] = np.repeat(NUMBERS, 2)[:, None, None]
SPACE = "space-MNI152NLin2009cAsym"


def save(values, file, affine=AFFINE):
    file.parent.mkdir(parents=True, exist_ok=True)
    nibabel.save(nibabel.Nifti1Image(values, affine), file)
    return file


def volume_atlas(folder):
    """Write the atlas at twice the images' resolution, with its x axis the other way round."""
    fine = LABELS.repeat(2, 0).repeat(2, 1).repeat(2, 2)[::-1]
    affine = np.array([[2.0, 0, 0, -11], [0, 2, 0, -21], [0, 0, 2, -1], [0, 0, 0, 1]])
    file = save(fine, folder / f"atlas-Slabs_{SPACE}_dseg.nii.gz", affine)
    rows = "".join(f"{n}\t{name}\tnet{n % 2}\n" for n, name in zip(NUMBERS, NAMES, strict=True))
    (folder / "atlas-Slabs_dseg.tsv").write_text(f"index\tname\tnetwork\n0\tnothing\t\n{rows}")
    return file


def painted(labels, seed, frames=60):
    """Return each point's series: its region's, on a baseline and with noise."""
    rng = np.random.default_rng(seed)
    series = np.zeros((max(NUMBERS) + 1, frames))
    series[list(NUMBERS)] = rng.standard_normal((3, frames)).cumsum(axis=0)
    return (100 + series[labels] + rng.standard_normal((*labels.shape, frames))).astype("f4")


def bold(root, subject, values=None, space=SPACE):
    stem = root / f"sub-{subject}" / "func" / f"sub-{subject}_task-rest_{space}_desc-preproc_bold"
    file = save(painted(LABELS, subject) if values is None else values, stem.with_suffix(".nii.gz"))
    stem.with_suffix(".json").write_text(json.dumps({"RepetitionTime": 2}))
    return file


def cortex(vertices, side="left", size=12):
    return cifti2.BrainModelAxis.from_surface(np.array(vertices), size, f"cortex_{side}")


def save_cifti(values, axes, file):
    file.parent.mkdir(parents=True, exist_ok=True)
    cifti2.Cifti2Image(values, axes).to_filename(file)
    return file
