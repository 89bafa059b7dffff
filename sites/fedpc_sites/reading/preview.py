"""A quick look at a source's files, or at their tops, to catch mistakes before Ray starts."""

from pathlib import Path

from fedpc.base.errors import errors_at
from fedpc.knowledge.dictionary import Dictionary
from fedpc_sites.reading.conversion import samples_in
from fedpc_sites.reading.imaging.participants import participants_of
from fedpc_sites.reading.ingestion import errors_in_file
from fedpc_sites.reading.selection import Selection
from fedpc_sites.reading.sources import sample_files
from fedpc_sites.reading.tables.formats import read_file
from fedpc_sites.settings import ColumnChoices, SiteSettings

_FILES_PREVIEWED = 10
_BYTES_READ_WHOLE = 1 << 20


def column_names(
    site: str,
    root: Path,
    settings: SiteSettings,
    shared: ColumnChoices,
    dictionary: Dictionary | None = None,
) -> list[str] | None:
    """Return the study's names for a source's columns, or None if it has too many files to tell.

    Raises:
        InputError: A file that was looked at cannot be read.
    """
    with errors_at(f"Site {site!r}"):
        selection = Selection(settings, shared, dictionary)
        files, _ = sample_files(root, settings.pattern, settings.parcellation)
    if settings.skip_unreadable or settings.parcellation:
        return None
    names: dict[str, None] = {}
    for file in files[:_FILES_PREVIEWED]:
        with errors_in_file(site, root, file):
            small = file.is_file() and file.stat().st_size < _BYTES_READ_WHOLE
            for table in read_file(file, settings, head=not small):
                if small:
                    samples_in(table, settings, selection)
                names |= dict.fromkeys(table.names)
    if len(files) > _FILES_PREVIEWED:
        return None
    with errors_at(f"Site {site!r}"):
        selection.check(list(names), participants_of(root, settings).names)
    return list(map(selection.study_name, names))
