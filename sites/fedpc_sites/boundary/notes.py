"""A site's remarks on its data, declared once: for its own screen, the wire and the docs."""

from collections.abc import Collection
from typing import NamedTuple

from msgspec import Struct

from fedpc.base.names import counted, listed, match_key
from fedpc.records.diagnostics import NONE_NEEDED


class Note(Struct, frozen=True):
    """One of the `TOPICS`, and the columns, the files or the count of subjects it is about."""

    topic: str
    columns: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    count: int = 0


class Topic(NamedTuple):
    """A kind of remark.

    Attributes:
        sentence: It can follow "Site 'north': ".
        remedy: What to do about it, or that nothing is needed.
        tells: What a study learns from it. None: it stays at the site.
    """

    sentence: str
    remedy: str
    tells: str | None = None


TOPICS = {
    "constant": Topic(
        "constant or empty, so only other sites can test their edges: {columns}.",
        NONE_NEEDED,
        "which columns are constant or empty",
    ),
    "one-level": Topic(
        "the same in every row, so already adjusted for if they are categories: {columns}.",
        NONE_NEEDED,
        "which of those are filled with one label or whole number",
    ),
    "constant-in-some": Topic(
        "constant or empty in some samples, which cannot test their edges: {columns}.",
        NONE_NEEDED,
        "which are so in some samples",
    ),
    "gaps": Topic(
        "missing values, dropped test by test, in: {columns}.",
        NONE_NEEDED,
        "which have missing values",
    ),
    "similar-labels": Topic(
        "labels that differ only by a slip, or in upper and lower case, count as different levels "
        "in: {columns}.",
        "`fedpc-site check` shows them. If they mean the same, respell them.",
        "which have labels that are nearly alike",
    ),
    "codes": Topic(
        "taken as categories, because their numbers act in no order: {columns}.",
        "If they are amounts, say so with --continuous at the site.",
        "which hold numbers that were taken as categories",
    ),
    "clustered": Topic(
        "identifiers repeat, so the rows of each count as one cluster{in_columns}.", NONE_NEEDED
    ),
    "few-clusters": Topic(
        "there are fewer than 10 clusters, so even strong edges are easily missed.",
        "If they are places, such as clinics, name them with --sample-column in place of "
        "--cluster. Each is then tested by itself.",
        "whether there are fewer than 10 clusters",
    ),
    "imputed": Topic("the rows are stacked imputations, numbered{in_columns}.", NONE_NEEDED),
    "doubled": Topic(
        "more rows are exact copies than chance explains, and each counts once.",
        "If they are different people, use --rows-are independent.",
    ),
    "joined": Topic(
        "recorded once for each person, and copied to their other rows: {columns}.", NONE_NEEDED
    ),
    "unmatched": Topic(
        "{count} subjects have no row in the table of participants, so contrasts leave them out.",
        "`fedpc-site check` names them.",
        "whether some subjects lack phenotypes",
    ),
    "unnamed": Topic(
        "the columns have no names, so they are matched to other sites' by position.",
        "Give the columns names, or check that every site has them in one order.",
        "whether the columns have names",
    ),
    "autocorrelated": Topic(
        "the rows are a time series, and this test or search takes them as independent.",
        "Use --test timeseries.",
        "whether the rows are a time series",
    ),
    "wide": Topic(
        "more columns than rows.",
        "If each row is a variable, use --transpose.",
        "whether there are more columns than rows",
    ),
    "skipped": Topic(
        "not taken for samples: {files}.",
        "--pattern chooses the files.",
        "how many were passed over",
    ),
    "unreadable": Topic(
        "skipped as unreadable: {files}.",
        "`fedpc-site check` says what is wrong with each.",
        "how many could not be read",
    ),
    "repeated": Topic(
        "rows that other samples hold too count once{in_files}.",
        NONE_NEEDED,
        "how many repeat others",
    ),
    "zeros": Topic(
        "zeros lie apart from the other values, and count as real in: {columns}.",
        "If they mean that nothing was recorded, use --missing NAME=0; to silence this, --real.",
    ),
    "coded-phenotypes": Topic(
        "phenotypes left out, because they seem to hold missing codes: {columns}.",
        "`fedpc-site check` shows the codes. Declare them with --missing, or use --real.",
    ),
    "spikes": Topic(
        "{count} series have a frame far outside the rest, which alone can make an edge.",
        "`fedpc-site check` names them, and --combine subjects withstands them.",
    ),
    "not-unicode": Topic(
        "the text is not Unicode, and was read as Western European.",
        "If names or labels look garbled, give --encoding, such as cp1250, or save it as UTF-8.",
    ),
    "header-rows": Topic(
        "further rows of headings, below the names, were passed over.", NONE_NEEDED
    ),
    "unlisted": Topic(
        "left out as not in the dictionary: {columns}.", "To keep one, add it to the dictionary."
    ),
    "identifier": Topic(
        "left out as identifiers, row names or free text: {columns}.",
        "To keep one, name it in --discrete or --continuous; to silence this, in --exclude.",
    ),
    "date": Topic(
        "left out as dates or times: {columns}.", "To silence this, name them in --exclude."
    ),
    "unknown": Topic("no such columns: {columns}.", "Check their spelling."),
}


def in_words(note: Note) -> str:
    return " ".join(message_and_remedy(note))


def message_and_remedy(note: Note) -> tuple[str, str]:
    """Return a sentence that can follow "Site 'north': ", and what to do about it."""
    topic, files = TOPICS[note.topic], listed(note.files, most=5)
    message = topic.sentence.format(
        columns=listed(note.columns),
        in_columns=f" in {listed(note.columns)}" * bool(note.columns),
        files=files,
        in_files=files and f" in {files}",
        count=note.count or "some",
    )
    return message, topic.remedy


def for_a_study(notes: tuple[Note, ...], variables: Collection[str]) -> tuple[Note, ...]:
    """Keep what a study may see of the notes. Files are counted: their names can name people."""
    constant = (name for note in notes if note.topic == "constant" for name in note.columns)
    offered = set(map(match_key, (*variables, *constant)))
    return tuple(
        Note(
            note.topic,
            tuple(name for name in note.columns if match_key(name) in offered),
            (counted(len(note.files), "file"),) * bool(note.files),
        )
        for note in notes
        if TOPICS[note.topic].tells
    )
