"""numba, set up so that a first run says why it is slow, and later ones start quickly."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

from fedpc.base.kernel_cache import can_keep_kernels


class _Cache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba's own method first imports its whole compiler, which finished code does not need.
        rtsys.initialize(context)
        found = None
        with self._guard_against_spurious_io_errors():
            found = self._load_overload(signature, context)
        if found is None:
            _explain_the_wait()
        return found


@cache
def _explain_the_wait() -> None:
    logging.getLogger(__name__).warning(
        "Compiling fedpc's kernels for this machine. That takes some seconds, and is done once."
    )


def compiled(function: Callable[..., Any], *, kept: bool = False, **options: Any) -> Any:
    """Return the function as numba compiles it at its first call. It may be `kept` on disk."""
    # Sums may be reordered, which lets them vectorise. NaN keeps its meaning.
    options |= {"error_model": "numpy", "fastmath": {"reassoc", "contract"}}
    options["no_cfunc_wrapper"] = True
    dispatcher: Any = numba.njit(**options)(function)
    if kept and can_keep_kernels():
        dispatcher._cache = _Cache(function)
    return dispatcher
