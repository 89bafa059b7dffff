"""A site's notes in words, the same for the analyst and for the data holder."""

from fedpc.names import listed
from fedpc_sites.boundary.messages import Note, Topic

_SENTENCES: dict[Topic, str] = {
    "constant": "treated as unmeasured there, because constant or empty: {columns}.",
    "constant-in-some": "constant or empty in some samples, which abstain on them: {columns}.",
    "identifier": (
        "left out as identifiers, row names or free text: {columns}. To keep one, name it in "
        "--discrete or --continuous; to silence this, in --exclude."
    ),
    "date": "left out as dates or times: {columns}. To silence this, name them in --exclude.",
    "gaps": "missing values, dropped test by test, in: {columns}.",
    "mixed-case": (
        "labels that differ only in upper and lower case count as different levels in: {columns}. "
        "If they mean the same, respell them."
    ),
    "unknown": "no such columns: {columns}.",
    "autocorrelated": (
        "neighbouring rows are strongly correlated. If they are time points, use --test "
        "timeseries: other tests take them as independent and find false edges."
    ),
    "wide": (
        "more columns than rows{in_files}. If the matrix is transposed, with a row for each "
        "variable, turn it round (for arrays, --transpose)."
    ),
    "unnamed": "the columns have no names, so they are matched to other sites' by position.",
    "skipped": "not taken for samples: {files}. --pattern chooses the files.",
    "unreadable": "skipped as unreadable: {files}.",
}


def in_words(note: Note) -> str:
    """Return a sentence that can follow "Site 'north': "."""
    files = listed(note.files, most=5)
    return _SENTENCES[note.topic].format(
        columns=listed(note.columns), files=files, in_files=files and f" in {files}"
    )
