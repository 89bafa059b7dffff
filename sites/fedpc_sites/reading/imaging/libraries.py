"""nilearn and nibabel, which only the `fmri` extra installs."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fedpc.base.errors import InputError


def require_fmri_extra(purpose: str) -> None:
    if not find_spec("nilearn"):
        raise InputError(f"{purpose} needs nilearn. Install fedpc with its `fmri` extra.")


@contextmanager
def opened_image(path: Path) -> Iterator[Any]:
    """Open a NIfTI or CIFTI file. Its data is read when asked for, so damage can show late."""
    require_fmri_extra("reading an image")
    import nibabel

    if not path.is_file():
        raise InputError("there is no such file. Check the path; with DataLad, get its content.")
    try:
        # An open file lets a compressed image be read in parts without starting again for each.
        yield nibabel.load(path, keep_file_open=True)
    except (InputError, MemoryError):
        raise
    except PermissionError as error:
        raise InputError(f"it cannot be read: {error.strerror}.") from None
    except Exception:
        # nibabel, gzip and the XML parser each have errors of their own, and some quote the file.
        raise InputError("it is damaged, or is no NIfTI or CIFTI image. Copy it again.") from None


def is_cifti(image: Any) -> bool:
    return not hasattr(image, "affine")
