"""Whether compiled kernels can be kept. A read-only install with no home has no place for them."""

import logging
import os
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path


@cache
def can_keep_kernels() -> bool:
    """Try numba's own places. Left to itself it would raise, or make a folder named ``~``."""
    from numba.misc.appdirs import user_cache_dir

    chosen, users = os.environ.get("NUMBA_CACHE_DIR"), user_cache_dir("numba", appauthor=False)
    for place in (chosen, str(Path(__file__).with_name("__pycache__")), users):
        if place and not place.startswith("~"):
            with suppress(OSError):
                Path(place).mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryFile(dir=place):
                    return True
    logging.getLogger(__name__).warning(
        "Warning: fedpc has no folder in which to keep its compiled kernels, so every run compiles "
        "them. Set NUMBA_CACHE_DIR to a folder that only you can write to."
    )
    return False
