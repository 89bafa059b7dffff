"""The two programs as processes, from this tree or from the release in git's history."""

import io
import os
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from pathlib import Path

COMMIT = "24c3775"
ROOT = Path(__file__).resolve().parents[1]
_MODULES = {"fedpc": "fedpc_coordinator.cli", "fedpc-site": "fedpc_sites.cli"}


class Version:
    """The code under `root`. Its processes start in the folder given, so no tree shadows it."""

    def __init__(self, root=ROOT):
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
            sys.exit(f"git cannot give the release, commit {COMMIT}. Is this a shallow clone?")
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        return cls(folder)

    def start(self, folder, *words, **streams):
        command = [sys.executable, *map(str, words)]
        return subprocess.Popen(command, cwd=folder, env=self.environment, text=True, **streams)

    def run(self, folder, program, *words):
        """Run a program to its end."""
        with self.start(folder, *_entry(program), *words, stdout=subprocess.DEVNULL) as process:
            if process.wait():
                sys.exit(f"{program} failed.")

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
