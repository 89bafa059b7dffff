"""Array types, and the decorator that compiles a loop over them."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with numba, cached on disk. Kernels release the GIL, so threads can share work."""
    return _compiled(function, kept=True, nogil=True)


def kernel_part(function: Function) -> Function:
    """Compile a function that only kernels call and that makes no array, which is far quicker."""
    return _compiled(function, no_cpython_wrapper=True, _nrt=False)


def kernel_with_arrays(function: Function) -> Function:
    """Compile a function that only kernels call, and that makes arrays."""
    return _compiled(function, no_cpython_wrapper=True)


def kernel_step(function: Function) -> Function:
    """Compile a part of a kernel. Inlining spares the reference counting of its arrays."""
    return _compiled(function, inline="always")


def _compiled(function: Function, **options: Any) -> Function:
    from fedpc.base.compiling import compiled

    return cast(Function, compiled(function, **options))
