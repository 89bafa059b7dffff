"""Where compiled kernels are kept. A read-only install with no home has no place for them."""

import logging
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

_MONTH = 30 * 24 * 3600

# Each is called once, when the process next has to compile a kernel that can be kept.
before_compiling: list[Callable[[], object]] = []


def kernel_folders() -> list[Path]:
    """Return the folders that may hold kernels: the chosen one, or the install's and the user's."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "fedpc")]
    folders = [Path(__file__).with_name("__pycache__") / "kernels"]
    with suppress(RuntimeError):
        caches = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        folders.append(Path(caches, "fedpc", "kernels"))
    return folders


@cache
def writable_kernel_folder() -> Path | None:
    """Return the folder for new kernels, or warn that there is none."""
    for folder in kernel_folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=folder):
                return folder
    logging.getLogger(__name__).warning(
        "Warning: fedpc has no folder in which to keep its compiled kernels, so every run compiles "
        "them. Set NUMBA_CACHE_DIR to a folder that only you can write to."
    )
    return None


def drop_outdated(kernel: str, digest: str, folder: Path) -> None:
    """Delete a kernel's old versions. Recent ones may serve another install or another branch."""
    for file in folder.glob(f"{kernel}-*"):
        with suppress(OSError):
            if digest not in file.name and time.time() - file.stat().st_mtime > _MONTH:
                file.unlink()
