"""The one place where Ray is started. It talks to loopback only.

By default Ray asks cloud metadata addresses which cloud it is on, even with usage statistics
off, unless it finds a cluster's bootstrap file in its home. So its processes get a private home
that holds an empty one.
"""

import logging
import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil

from fedpc.errors import RunError
from fedpc.files import write_atomically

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
}
_OBJECT_STORE_BYTES = 512 << 20


def ray_environment(home: Path) -> dict[str, str]:
    """Prepare a private home for Ray's processes, and return the variables that they need."""
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        **_QUIET_AND_LOCAL,
        "HOME": str(home),
        # What lives in the real home must still be found: compiled kernels, and packages.
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
        "PYTHONUSERBASE": os.environ.get("PYTHONUSERBASE", str(Path.home() / ".local")),
    }


@contextmanager
def running_ray(address: str | None = None, *, workers: int = 1) -> Iterator[None]:
    """Have Ray for the length of the block: the caller's, a cluster's, or a private one.

    A private Ray starts `workers` processes ahead of need, and leaves none behind.

    Raises:
        RunError: Ray did not start, or the cluster could not be reached.
    """
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield
        return
    with ExitStack() as stack:
        home = Path(tempfile.mkdtemp(prefix="fedpc-"))
        stack.callback(shutil.rmtree, home, ignore_errors=True)
        stack.callback(_end_processes_of, home)
        with _environment(_token() | ray_environment(home)):
            import ray

            stack.callback(ray.shutdown)
            private = {
                "address": "local",
                "include_dashboard": False,
                "num_cpus": workers,
                "num_gpus": 0,
                "object_store_memory": _OBJECT_STORE_BYTES,
            }
            try:
                ray.init(
                    **({"address": address} if address else private),
                    log_to_driver=False,
                    logging_level=logging.ERROR,
                )
            except Exception as error:  # Ray raises a bare one when it times out.
                doing = f"reach the Ray cluster at {address}" if address else "start Ray"
                raise RunError(f"Could not {doing}: {error}") from error
        yield


@cache
def _token() -> dict[str, str]:
    """Hand Ray the user's token, which keeps the machine's other users out of the actors.

    Ray would make a new one in each private home, but a process keeps the first that it loads. So
    this makes the one in the real home, as a plain `ray.init` does.
    """
    if os.environ.keys() & {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"}:
        return {}
    file, token = Path.home() / ".ray" / "auth_token", secrets.token_hex(32)
    # A service may have no home that it can write to.
    with suppress(OSError):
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
