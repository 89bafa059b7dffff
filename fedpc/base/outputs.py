"""Writing a command's files: all of them or none, and never over what it did not write itself.

Beside the files, a hidden folder holds a ledger of which command wrote each, with a digest of the
content. New files are drafted there, and one rename commits them all. Should the process die while
it moves them into place, the next write to the folder completes the move.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fedpc.base.errors import InputError
from fedpc.base.files import write_atomically

_HIDDEN, _LEDGER = ".fedpc", "written.json"


@dataclass(frozen=True)
class Outputs:
    """A folder as one command may write to it.

    Attributes:
        force: Replace files whoever wrote them.
        adopted: Files that are the command's own if the ledger does not list them.
    """

    folder: Path
    command: str
    force: bool = False
    adopted: Collection[str] = ()

    def require_free(self, *names: str) -> None:
        """Raise an `InputError` unless these files can be written. Ask before any long work."""
        nearest = next(it for it in (self.folder, *self.folder.absolute().parents) if it.exists())
        if not nearest.is_dir():
            raise InputError(f"--out: {str(nearest)!r} is a file. Name a folder.")
        if not os.access(nearest, os.W_OK):
            raise InputError(f"--out: {str(nearest)!r} is not writable. Name another folder.")
        for name in names:
            path = self.folder / name
            if path.exists() and not path.is_file():
                raise InputError(f"--out: {str(path)!r} is not a plain file. Choose another --out.")
            if path.exists() and not (self.force or self.owns(name)):
                raise InputError(
                    f"{str(path)!r} exists, and is not as `fedpc {self.command}` wrote it. Choose "
                    "another --out, or add --force to replace it."
                )

    def owns(self, name: str) -> bool:
        """Tell whether the file is there just as this command wrote it."""
        if not (path := self.folder / name).is_file():
            return False
        entries = [it[name] for it in map(self._ledger, (".", "ready")) if name in it]
        if not entries:
            return name in self.adopted
        return [self.command, _digest(path.read_bytes())] in entries

    def writer_of(self, name: str) -> str | None:
        """Return the command that last wrote a file."""
        return self._ledger(".").get(name, [None])[0]

    def write(self, files: Mapping[str, str | bytes], outdated: Collection[str] = ()) -> None:
        """Write the files, and remove those among the `outdated` that are the command's own."""
        from filelock import FileLock

        self.require_free(*files)
        hidden = self.folder / _HIDDEN
        hidden.mkdir(parents=True, exist_ok=True)
        with FileLock(hidden / "lock"):
            self._move_into_place()
            shutil.rmtree(hidden / "draft", ignore_errors=True)
            try:
                self._draft(files, [it for it in outdated if it not in files and self.owns(it)])
                (hidden / "draft").rename(hidden / "ready")
            finally:
                shutil.rmtree(hidden / "draft", ignore_errors=True)
                self._move_into_place()

    def _draft(self, files: Mapping[str, str | bytes], removed: list[str]) -> None:
        draft, ledger = self.folder / _HIDDEN / "draft", self._ledger(".")
        (draft / "files").mkdir(parents=True)
        for name, content in files.items():
            encoded = content.encode() if isinstance(content, str) else content
            ledger[name] = [self.command, _digest(encoded)]
            try:
                write_atomically(draft / "files" / name, encoded)
            except OSError as error:
                raise OSError(error.errno, error.strerror, self.folder / name) from None
        for name in removed:
            write_atomically(draft / "removed" / name, "")
        write_atomically(draft / _LEDGER, json.dumps(ledger))

    def _move_into_place(self) -> None:
        ready = self.folder / _HIDDEN / "ready"
        for marker in ready.glob("removed/*"):
            (self.folder / marker.name).unlink(missing_ok=True)
        for file in sorted(ready.glob("files/*")):
            file.replace(self.folder / file.name)
        with suppress(FileNotFoundError):
            (ready / _LEDGER).replace(self.folder / _HIDDEN / _LEDGER)
        shutil.rmtree(ready, ignore_errors=True)

    def _ledger(self, place: str) -> dict[str, list[str]]:
        with suppress(OSError, ValueError):
            return json.loads((self.folder / _HIDDEN / place / _LEDGER).read_bytes())
        return {}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
