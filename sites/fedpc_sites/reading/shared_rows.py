"""Rows that two sites of a local run both hold, as when a pooled file is given beside its parts."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from fedpc.base.errors import InputError
from fedpc_sites.reading.duplicates import repeated_rows
from fedpc_sites.reading.ingestion import frames_as_stored
from fedpc_sites.reading.selection import Selection
from fedpc_sites.reading.sources import sample_files
from fedpc_sites.settings import ColumnChoices, SiteSettings

# These files are read an extra time, so large ones are not compared.
_MOST_BYTES = 4 << 20


def require_rows_of_their_own(
    sites: Mapping[str, tuple[Path, SiteSettings]], shared: ColumnChoices
) -> None:
    """Refuse sites that share rows. A site that cannot be read is left to say so itself."""
    tables, budget = {}, _MOST_BYTES
    for name, (root, settings) in sites.items() if len(sites) > 1 else ():
        with suppress(InputError, OSError):
            files, _ = sample_files(root, settings.pattern, settings.parcellation)
            size = sum(file.stat().st_size for file in files)
            # A pipe can be read only once.
            if size <= budget and all(map(Path.is_file, files)) and not settings.parcellation:
                budget -= size
                if frames := frames_as_stored(root, settings, Selection(settings, shared)):
                    tables[name] = frames
    for name, repeated in zip(tables, repeated_rows(list(tables.values())), strict=True):
        for other in sorted(tables.keys() - {name}) if repeated.any() else ():
            if any(it.any() for it in repeated_rows([tables[name], tables[other]])):
                raise InputError(
                    f"The same rows are given twice, at sites {min(name, other)!r} and "
                    f"{max(name, other)!r}. They would count double. Leave them at one site."
                )
