"""A source's files as frames: each row once, and cleaned."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fedpc.base.errors import InputError, errors_at
from fedpc_sites.reading.conversion import samples_in
from fedpc_sites.reading.duplicates import marks_of, repeated_rows
from fedpc_sites.reading.frames import Frame
from fedpc_sites.reading.imaging.denoising import Cleaner
from fedpc_sites.reading.imaging.progress import with_progress
from fedpc_sites.reading.selection import Selection
from fedpc_sites.reading.sources import Source, is_path, patterns_on_offer, sample_files
from fedpc_sites.reading.tables.formats import read_file
from fedpc_sites.reading.tables.memory import read_memory
from fedpc_sites.settings import SiteSettings


@dataclass
class Frames:
    """A source's samples, and the files that gave none.

    Attributes:
        root: The source's file or folder, or None for data in memory.
        unreadable: Each such file's error.
        repeated: The files, or tables in memory, whose rows other samples hold too.
        cleaning: The steps of cleaning, in plain words.
    """

    root: Path | None
    settings: SiteSettings
    frames: list[Frame] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)
    repeated: list[str] = field(default_factory=list)
    cleaning: tuple[str, ...] = ()


class _Origin(NamedTuple):
    """A file, or a table in memory, and its samples."""

    label: str
    file: Path | None
    frames: list[Frame]


@contextmanager
def errors_in_file(site: str, root: Path, file: Path) -> Iterator[None]:
    """Name the file in any error, and say how to go on without it if it is one of a folder."""
    try:
        yield
    except InputError as error:
        remedy = ""
        if file != root:
            remedy = f"{patterns_on_offer(root)} --skip-unreadable goes on without such files."
        raise InputError(
            f"Site {site!r}, file {file_label(root, file)!r}: {error}{remedy}"
        ) from None


def file_label(root: Path, file: Path) -> str:
    return file.name if file == root else file.relative_to(root).as_posix()


def read_frames(site: str, source: Source, settings: SiteSettings, selection: Selection) -> Frames:
    """Read and clean every sample of a source."""
    found = Frames(Path(source) if is_path(source) else None, settings)
    if found.root:
        origins = list(_files(site, found.root, found, selection))
    else:
        with errors_at(f"Site {site!r}"):
            origins = [
                _Origin(f"table {number}", None, samples_in(table, settings, selection))
                for number, table in enumerate(read_memory(source, settings), start=1)
            ]
    cleaner = Cleaner(found.root, settings)
    for label, file, frames in _each_row_once(origins, found) if len(origins) > 1 else origins:
        with _reading(site, file, found):
            cleaned = cleaner.cleaned(frames, file)
            found.frames += [replace(frame, file=label if file else "") for frame in cleaned]
    if not found.frames:
        raise InputError(f"No file could be read. {next(iter(found.unreadable.values()))}")
    found.cleaning = cleaner.steps
    return found


def _files(site: str, root: Path, found: Frames, selection: Selection) -> Iterator[_Origin]:
    settings = found.settings
    with errors_at(f"Site {site!r}"):
        files, skipped = sample_files(root, settings.pattern, settings.parcellation)
        images = None
        if settings.parcellation:
            from fedpc_sites.reading.imaging.images import ImageReader

            images = ImageReader(Path(settings.parcellation), settings.cache)
    if settings.participants and root.is_dir():
        table = Path(settings.participants).resolve()
        files, skipped = ([it for it in some if it.resolve() != table] for some in (files, skipped))
        if not files:
            raise InputError(f"Site {site!r}: its folder holds only the table of participants.")
    found.skipped = [file_label(root, file) for file in skipped]
    for file in with_progress(site, files) if images else files:
        label = file_label(root, file)
        with _reading(site, file, found):
            tables = images.tables(file) if images else read_file(file, settings)
            frames = [it for table in tables for it in samples_in(table, settings, selection)]
            yield _Origin(label, file, frames)


@contextmanager
def _reading(site: str, file: Path | None, found: Frames) -> Iterator[None]:
    """Name the source in any error. That of a file is only recorded under --skip-unreadable."""
    root = found.root
    if not (root and file and found.settings.skip_unreadable):
        with errors_in_file(site, root, file) if root and file else errors_at(f"Site {site!r}"):
            yield
        return
    try:
        yield
    except InputError as error:
        label = file_label(root, file)
        found.unreadable[label] = f"Site {site!r}, file {label!r}: {error}"


def _each_row_once(origins: list[_Origin], found: Frames) -> Iterator[_Origin]:
    """Blank the rows that another origin has too, and leave out the samples that this empties."""
    marks = [
        np.hstack([marks_of(it.values, it.names, it.labelled) for it in origin.frames])
        for origin in origins
    ]
    for origin, repeated in zip(origins, repeated_rows(marks), strict=True):
        if not repeated.any():
            yield origin
            continue
        found.repeated.append(origin.label)
        ends = np.cumsum([frame.rows for frame in origin.frames])
        blanked = (
            replace(frame, values=np.where(again, np.nan, frame.values))
            for frame, again in zip(origin.frames, np.split(repeated, ends[:-1]), strict=True)
        )
        if frames := [frame for frame in blanked if not np.isnan(frame.values).all()]:
            yield origin._replace(frames=frames)
