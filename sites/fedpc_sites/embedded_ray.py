"""The one place where Ray is started. It talks to loopback only.

By default Ray asks cloud metadata addresses which cloud it is on, even with usage statistics
off, unless it finds a cluster's bootstrap file in its home. So its processes get a private home
that holds an empty one.
"""

import logging
import os
import secrets
import shutil
import signal
import site
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil

from fedpc.base.errors import RunError
from fedpc.base.files import write_atomically

_QUIET_AND_LOCAL = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Otherwise `uv run` uploads the working directory, data included.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
    # Otherwise actors run at a low priority, and starve on a busy machine.
    "RAY_worker_niceness": "0",
    # Otherwise Ray looks for its own address by the route to a public one, and listens there. A
    # driver that joins a cluster takes the address of its node regardless.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Otherwise a process that retitles itself overwrites its environment, by which it is found.
    "SPT_NOENV": "1",
    # Otherwise SIGTERM prints a stack dump.
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",
}
_OBJECT_STORE_BYTES = 512 << 20
# What those variables set when Ray is imported, for a caller who has imported it already.
_READ_ON_IMPORT = {
    "ENABLE_RAY_CLUSTER": False,
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": False,
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": True,
}
# Three interpreters that `ray.init` has no option against: usage reports, autoscaling, log copying.
_UNUSED = ("start_api_server", "start_monitor", "start_log_monitor")
_VITAL = ("raylet", "gcs_server")

_vital_processes: dict[str, psutil.Process] = {}


def ray_environment(home: Path) -> dict[str, str]:
    """Prepare a private home for Ray's processes, and return the variables that they need."""
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    # What lives in the real home must still be found: packages, and compiled kernels.
    variables = {**_QUIET_AND_LOCAL, "PYTHONUSERBASE": site.getuserbase()}
    with suppress(RuntimeError):
        variables["XDG_CACHE_HOME"] = os.environ.get("XDG_CACHE_HOME") or f"{Path.home()}/.cache"
    # Windows goes by the second.
    return variables | {"HOME": str(home), "USERPROFILE": str(home)}


@contextmanager
def running_ray(address: str | None = None, *, workers: int = 1) -> Iterator[None]:
    """Have Ray for the length of the block: the caller's, a cluster's, or a private one.

    A private Ray starts `workers` processes ahead of need, and leaves none behind.

    Raises:
        RunError: Ray did not start, or the cluster could not be reached.
    """
    imported = "ray" in sys.modules
    if imported and sys.modules["ray"].is_initialized():
        yield
        return
    with ExitStack() as stack:
        home = Path(tempfile.mkdtemp(prefix="fedpc-"))
        stack.callback(shutil.rmtree, home, ignore_errors=True)
        stack.callback(_end_processes_of, home)
        guarded = {} if address else {"RAY_AUTH_MODE": "token"}
        with _environment(_token() | guarded | ray_environment(home)), _keeping_sigterm():
            import ray

            stack.callback(ray.shutdown)
            try:
                with _overriding(ray._private.ray_constants, _READ_ON_IMPORT if imported else {}):
                    if address:
                        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
                    else:
                        stack.callback(_vital_processes.clear)
                        _start_private_ray(workers)
            except Exception as error:  # Ray raises a bare one when it times out.
                doing = f"reach the Ray cluster at {address}" if address else "start Ray"
                raise RunError(f"Could not {doing}: {error}") from error
        yield


def require_living_ray() -> None:
    """Raise a `RunError` if the private Ray has died. A call to it would hang, or exit Python."""
    for name, process in _vital_processes.items():
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                continue
        raise RunError(
            f"Ray's {name} has died, as it may when memory runs out. Run again, or give "
            "--runtime inprocess."
        )


def _start_private_ray(workers: int) -> None:
    import ray
    from ray._raylet import AuthenticationMode, get_authentication_mode  # type: ignore[attr-defined]

    if get_authentication_mode() != AuthenticationMode.TOKEN:
        raise RunError(
            "it was imported with RAY_AUTH_MODE=disabled, which would let any user of this machine "
            "read the rows. Unset that before importing ray, or use the runtime 'inprocess'."
        )
    node = ray._private.node.Node
    skipped = {name: lambda *_, **__: None for name in _UNUSED if hasattr(node, name)}
    with _overriding(node, skipped):
        ray.init(
            "local",
            include_dashboard=False,
            num_cpus=workers,
            num_gpus=0,
            object_store_memory=_OBJECT_STORE_BYTES,
            log_to_driver=False,
            logging_level=logging.ERROR,
        )
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if (name := Path(child.exe()).stem) in _VITAL:
                _vital_processes[name] = child


@contextmanager
def _keeping_sigterm() -> Iterator[None]:
    """Give the caller back the handler that Ray replaces, and any signal that Ray's has caught."""
    handler, caught = signal.getsignal(signal.SIGTERM), False
    try:
        yield
    except SystemExit as exit:
        caught = exit.code == signal.SIGTERM
        raise
    finally:
        if handler is not None and signal.getsignal(signal.SIGTERM) is not handler:
            signal.signal(signal.SIGTERM, handler)
        if caught:
            signal.raise_signal(signal.SIGTERM)


@contextmanager
def _overriding(owner: object, values: Mapping[str, object]) -> Iterator[None]:
    with ExitStack() as stack:
        for name, value in values.items():
            stack.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        yield


@cache
def _token() -> dict[str, str]:
    """Hand Ray the user's token, which keeps the machine's other users out of the actors.

    Ray would make a new one in each private home, but a process keeps the first that it loads. So
    this makes the one in the real home, as a plain `ray.init` does.
    """
    if os.environ.keys() & {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"}:
        return {}
    token = secrets.token_hex(32)
    # A service may have no home, or none that it can write to.
    with suppress(RuntimeError, OSError):
        file = Path.home() / ".ray" / "auth_token"
        if not file.exists():
            write_atomically(file, token, private=True)
        token = file.read_text().strip()
    return {"RAY_AUTH_TOKEN": token}


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


def _end_processes_of(home: Path) -> None:
    """End what Ray's own shutdown misses, as after Ctrl-C. Only its processes have this home."""
    ours = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("HOME") == str(home) and process.pid != os.getpid():
                process.kill()
                ours.append(process)
    psutil.wait_procs(ours, timeout=2)
