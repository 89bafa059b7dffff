"""The two programs as processes, from this tree or from the release in git's history."""

import io
import os
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from pathlib import Path

COMMIT = "f15634d"
ROOT = Path(__file__).resolve().parents[2]
WAIT = 300
_MODULES = {"fedpc": "fedpc_coordinator.cli", "fedpc-site": "fedpc_sites.cli"}


class NoRelease(Exception):
    """The release is not in git's history here, as in a shallow clone."""


class Version:
    """The code under `root`. Its processes start in the folder given, so no tree shadows it."""

    def __init__(self, root=ROOT):
        self.root = root
        paths = os.pathsep.join(str(root / part) for part in ("", "sites", "coordinator"))
        self.environment = os.environ | {"PYTHONPATH": paths, "no_proxy": "127.0.0.1"}
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)

    @classmethod
    def released(cls, folder):
        """Unpack the release into a folder."""
        command = ["git", "-C", ROOT, "archive", COMMIT, "fedpc", "sites", "coordinator"]
        try:
            archive = subprocess.run(command, capture_output=True, check=True).stdout
        except (OSError, subprocess.CalledProcessError):
            raise NoRelease(f"git cannot give commit {COMMIT}, the release") from None
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        return cls(folder)

    def python(self, folder, *words, status=0):
        """Run Python to its end, and return what it printed."""
        command = [sys.executable, *map(str, words)]
        done = subprocess.run(
            command, cwd=folder, env=self.environment, capture_output=True, text=True, timeout=WAIT
        )
        assert done.returncode == status, done.stderr
        return done.stdout

    def run(self, folder, program, *words, status=0):
        return self.python(folder, *_entry(program), *words, status=status)

    def start(self, folder, *words, **streams):
        command = [sys.executable, *map(str, words)]
        return subprocess.Popen(command, cwd=folder, env=self.environment, text=True, **streams)

    @contextmanager
    def running(self, folder, program, *words, **streams):
        """Keep a program running during a block."""
        with self.start(folder, *_entry(program), *words, **streams) as process:
            try:
                yield process
            finally:
                process.terminate()


def _entry(program):
    return "-c", f"from {_MODULES[program]} import main; main()"
