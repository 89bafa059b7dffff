"""Reading users' text files, and writing files whole or not at all."""

import os
import secrets
from pathlib import Path

from fedpc.base.errors import InputError

StrPath = str | os.PathLike[str]


def read_bytes(path: StrPath) -> bytes:
    """Return a file's content, or raise an `InputError` that names the file and the cause."""
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {os.fspath(path)!r}: {error.strerror}.") from None


def decode(content: bytes, encoding: str | None = None) -> tuple[str, str]:
    """Return the text in `content` and its encoding, which is guessed unless it is given.

    Raises:
        UnicodeError: It is not text in that encoding.
    """
    from ftfy import guess_bytes

    text, encoding = (content.decode(encoding), encoding) if encoding else guess_bytes(content)
    if "\0" in text:
        raise UnicodeError
    return text.removeprefix("\N{BYTE ORDER MARK}"), encoding


def read_text(path: StrPath) -> str:
    """Return the text of a file that a user wrote, or raise an `InputError`."""
    try:
        return decode(read_bytes(path))[0]
    except UnicodeError:
        raise InputError(f"{os.fspath(path)!r} is not a text file. Save it as UTF-8.") from None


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
