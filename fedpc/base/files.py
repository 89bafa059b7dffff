"""Reading users' text files, and writing files whole or not at all."""

import codecs
import os
import secrets
from contextlib import suppress
from pathlib import Path

from fedpc.base.errors import InputError

StrPath = str | os.PathLike[str]


def read_bytes(path: StrPath) -> bytes:
    """Return a file's content, or raise an `InputError` that names the file and the cause."""
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {os.fspath(path)!r}: {error.strerror}.") from None


def decode(content: bytes, encoding: str | None = None) -> str | None:
    """Return the text in `content`, or None if it is not in that encoding, or a usual one."""
    if not encoding and content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    for candidate in [encoding] if encoding else ["utf-8", "cp1252"]:
        with suppress(UnicodeError):
            return content.decode(candidate).removeprefix("\N{BYTE ORDER MARK}")
    return None


def read_text(path: StrPath) -> str:
    """Return the text of a file that a user wrote, or raise an `InputError`."""
    text = decode(read_bytes(path))
    if text is None or "\0" in text:
        raise InputError(f"{os.fspath(path)!r} is not a text file. Save it as UTF-8.")
    return text


def write_atomically(path: StrPath, content: str | bytes, *, private: bool = False) -> None:
    """Replace a file in one step, so that a crash leaves the old one in place.

    A `private` file is readable by its owner only, from its first byte.
    """
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}")
    mode = 0o600 if private else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
