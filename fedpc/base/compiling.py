"""numba, with a cache that is never stale and that several processes fill without repeating work.

numba's own cache looks at one source file, and so misses a change to a helper or a constant in
another. Here a compiled kernel's file is named after a digest of all that went into it. This
takes some of numba's private names, so pyproject.toml admits only the versions that were tried.
"""

import hashlib
import inspect
import logging
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from enum import EnumMeta
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, cast

import llvmlite
import numba
import numpy as np
from numba.core import serialize, sigutils, types
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher
from numba.core.runtime.nrt import rtsys

from fedpc.base.files import write_atomically
from fedpc.base.kernel_cache import (
    before_compiling,
    drop_outdated,
    kernel_folders,
    writable_kernel_folder,
)

_LIBRARIES = ("numba", "numpy")


def compiled(function: Callable[..., Any], *, kept: bool = False, **options: Any) -> Any:
    """Return the function as numba compiles it at its first call. It may be `kept` on disk."""
    # Sums may be reordered, which lets them vectorise. NaN keeps its meaning.
    options |= {"error_model": "numpy", "fastmath": {"reassoc", "contract"}}
    options["no_cfunc_wrapper"] = True
    if options.get("no_cpython_wrapper"):
        options["pipeline_class"] = _PartCompiler
    dispatcher: Any = numba.njit(**options)(function)
    if isinstance(dispatcher, Dispatcher):
        _ignore_literals(dispatcher)
        if kept:
            _Cache(dispatcher)
    return dispatcher


def _ignore_literals(kernel: Any) -> None:
    """numba would compile a function once more for each constant that a caller passes to it."""
    template = kernel.get_call_template
    kernel.get_call_template = lambda args, kws: template(tuple(map(types.unliteral, args)), kws)


class _Part(JITCodeLibrary):
    """The code of a function that only kernels call, left for them to optimise and assemble.

    numba would do both for it and all its callees, and again at each level of callers.
    """

    # It has no machine code, and so no place in which numba could note its environment.
    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _PartCompiler(Compiler):
    def compile_extra(self, func: Callable[..., Any]) -> Any:
        self.state.library = _Part(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)


class _Cache(NullCache):
    """One kernel's files, one for each signature."""

    def __init__(self, kernel: Any) -> None:
        self._kernel, self._compile = kernel, kernel.compile
        self._name = f"{kernel.py_func.__module__}.{kernel.py_func.__name__}"
        kernel._cache, kernel.compile = self, self._compile_alone

    def _compile_alone(self, signature: Any) -> Any:
        # Locks are taken from callers down to callees, so no two can wait for each other.
        with global_compiler_lock, self._turn(signature):
            return self._compile(signature)

    def _turn(self, signature: Any) -> AbstractContextManager[Any]:
        """Wait for any process that is compiling the same, whose work can then be loaded."""
        if self._stored(signature) or not (folder := writable_kernel_folder()):
            return nullcontext()
        from filelock import FileLock

        _explain_the_wait()
        while before_compiling:
            before_compiling.pop()()
        return FileLock(folder / f"{self._file_name(signature)}.lock")

    def load_overload(self, signature: Any, context: Any) -> Any:
        # A damaged file is compiled again.
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            if file := self._stored(signature):
                rtsys.initialize(context)
                return CompileResult._rebuild(context, *pickle.loads(file.read_bytes()))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals and (folder := writable_kernel_folder()):
            drop_outdated(self._name, self._version, folder)
            content = serialize.dumps(result._reduce())
            # A full disk need not stop the run.
            with suppress(OSError):
                write_atomically(folder / self._file_name(signature), content)

    def _stored(self, signature: Any) -> Path | None:
        name = self._file_name(signature)
        return next((it / name for it in kernel_folders() if (it / name).is_file()), None)

    def _file_name(self, signature: Any) -> str:
        machine = self._kernel.targetctx.codegen().magic_tuple()
        arguments = tuple(sigutils.normalize_signature(signature)[0])
        return f"{self._name}-{self._version}-{_digest((machine, arguments))}"

    @cached_property
    def _version(self) -> str:
        libraries = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        return _digest((libraries, vars(numba.config)["BOUNDSCHECK"], self._kernel))


@cache
def _explain_the_wait() -> None:
    logging.getLogger(__name__).warning(
        "Compiling kernels for this machine, which can take a minute. Later runs reuse them."
    )


def _digest(value: Any) -> str:
    return hashlib.sha256(repr(list(_ingredients(value, (), set()))).encode()).hexdigest()[:20]


def _ingredients(value: Any, names: tuple[str, ...], seen: set[Any]) -> Iterator[object]:
    """Spell out all of a value that compiled code can depend on, given the names that it uses."""
    parts: Any = ()
    if isinstance(value, FunctionType | ModuleType) and (value, names) in seen:
        yield value.__name__
    elif isinstance(value, Dispatcher):
        parts = value.targetoptions, value.locals, value.py_func
    elif isinstance(value, FunctionType) and not value.__module__.startswith(_LIBRARIES):
        seen.add((value, names))
        names = tuple(_names_in(value.__code__))
        used = {name: value.__globals__[name] for name in names if name in value.__globals__}
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        parts = value.__module__, value.__code__, value.__defaults__, enclosed, used
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames, value.co_exceptiontable
        parts = value.co_consts
    elif isinstance(value, ModuleType):
        yield value.__name__
        seen.add((value, names))
        if not value.__name__.startswith(_LIBRARIES):
            parts = [(name, vars(value)[name]) for name in names if name in vars(value)]
    elif isinstance(value, types.Dispatcher):
        parts = [value.dispatcher]
    elif isinstance(value, types.BaseTuple):
        parts = getattr(value, "instance_class", None), *cast(Any, value)
    elif isinstance(value, types.Type):
        yield str(value)
    elif isinstance(value, tuple | list):
        parts = type(value), *value
    elif isinstance(value, dict):
        parts = value.items()
    elif isinstance(value, set | frozenset):
        parts = sorted(value, key=repr)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif callable(value) and hasattr(value, "__name__"):
        yield value.__name__, getattr(value, "__module__", None), getattr(value, "_fields", None)
        parts = list(value) if isinstance(value, EnumMeta) else _hidden_parts(value)
    else:
        yield value
    for part in parts:
        yield list(_ingredients(part, names, seen))


def _hidden_parts(value: Any) -> list[Any]:
    """Return the function behind an intrinsic, or the defaults of a named tuple."""
    inner = inspect.unwrap(value)
    return [inner if inner is not value else getattr(value, "_field_defaults", None)]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
