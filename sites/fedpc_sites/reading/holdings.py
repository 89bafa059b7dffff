"""What a site holds: its variables, decided once over all its samples, and those samples."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from fedpc.base.arrays import Floats
from fedpc.base.errors import InputError, errors_at
from fedpc.base.names import counted, listed, match_key, natural_key
from fedpc.knowledge.dictionary import Dictionary
from fedpc_sites.boundary.messages import Description, coarse
from fedpc_sites.boundary.notes import Note
from fedpc_sites.design.sample import Sample, varies
from fedpc_sites.reading.dictionary.departures import Finding
from fedpc_sites.reading.frames import Frame
from fedpc_sites.reading.imaging.participants import participants_of
from fedpc_sites.reading.ingestion import Frames, read_frames
from fedpc_sites.reading.kinds import require_numbers_throughout, variable_of
from fedpc_sites.reading.noting import doubtful_columns, gaps_note, shape_notes
from fedpc_sites.reading.selection import Selection
from fedpc_sites.reading.sources import Source
from fedpc_sites.reading.subjects import cohort_of
from fedpc_sites.reading.tables.cells import Meaning
from fedpc_sites.reading.tables.table import require_few_columns
from fedpc_sites.settings import ColumnChoices, SiteSettings
from fedpc_sites.statistics.shapes import odd_shapes


@dataclass(frozen=True)
class Holdings:
    """A site's description and samples. All else is for the data holder's eyes only.

    Attributes:
        withheld: The columns that are not offered.
        unreadable: The error of each file that was skipped.
        remarks: Sentences that name subjects.
        meanings: For each sample, what its variables' values stand for.
        findings: How the columns compare with the dictionary.
    """

    description: Description
    samples: list[Sample]
    withheld: list[str]
    unreadable: dict[str, str]
    remarks: list[str]
    meanings: list[list[Meaning]]
    dictionary: Dictionary | None
    findings: list[Finding]

    def in_label_order(self) -> list[Sample]:
        """Return the samples with labels that have no declared order ranked alphabetically.

        Then "no" and "yes" give one sign at every site, whichever a file has first.
        """
        return list(map(_in_label_order, self.samples, self.meanings))

    def require_no_departures(self, site: str) -> None:
        """Raise an `InputError` that names columns and counts only, so that anyone may read it."""
        if departures := Counter(it.column for it in self.findings if it.departs):
            columns = listed(f"{name} ({count})" for name, count in departures.items())
            raise InputError(
                f"Site {site!r} has {counted(departures.total(), 'departure')} from the "
                f"dictionary, in: {columns}. `fedpc-site check` with --dictionary or --invitation "
                "lists each with its remedy."
            )


def load(
    site: str,
    source: Source,
    settings: SiteSettings,
    shared: ColumnChoices,
    dictionary: Dictionary | None = None,
    *,
    complete: bool = False,
) -> Holdings:
    """Read a source and decide its variables.

    Args:
        complete: Whether lacking a variable of the dictionary is a departure, or only noted.

    Raises:
        InputError: The message names site, file, cause and remedy, and quotes no cell.
    """
    with errors_at(f"Site {site!r}"):
        selection = Selection(settings, shared, dictionary)
    found = read_frames(site, source, settings, selection)
    # Arrow would keep the memory of the tables for its own later use.
    pa.default_memory_pool().release_unused()
    with errors_at(f"Site {site!r}"):
        return _holdings(found, selection, complete)


def _holdings(found: Frames, selection: Selection, complete: bool) -> Holdings:
    frames, strays = _without_strays(found.frames)
    columns = list(dict.fromkeys(name for frame in frames for name in frame.columns))
    participants = participants_of(found.root, found.settings)
    unknown, lacking = selection.check(columns, participants.names), selection.lacking(columns)
    left_out = {name: why for frame in frames for name, why in frame.left_out.items()}
    offered = _spellings(name for frame in frames for name in frame.names if name not in left_out)
    require_few_columns(len(offered))
    tables = [_aligned(frame, offered) for frame in frames]
    varying = np.array([varies(table) for table in tables])
    kept = varying.sum(axis=0) > 0
    left_out |= {name: "constant" for name, keep in zip(offered, kept, strict=True) if not keep}
    if not kept.all():
        tables, varying = [table[kept] for table in tables], varying[:, kept]

    labelled = {match_key(name) for frame in frames for name in frame.labelled}
    require_numbers_throughout(frames, labelled, selection)
    meanings = [{match_key(name): it for name, it in own.meanings.items()} for own in frames]
    kinds = {key: it.kind for own in meanings for key, it in own.items() if it.kind}
    declared = {
        name: selection.declared_kind(name) or kinds.get(match_key(name))
        for name in offered
        if name not in left_out
    }
    variables = tuple(
        variable_of(name, [table[at] for table in tables], match_key(name) not in labelled, kind)
        for at, (name, kind) in enumerate(declared.items())
    )
    discrete = np.array([variable.kind == "discrete" for variable in variables], bool)
    numeric = np.array([variable.numeric for variable in variables], bool)
    samples = [Sample.of(table, discrete, numeric) for table in tables]
    cohort = cohort_of(found, frames, samples, participants)
    samples = cohort.samples

    names = np.array([variable.name for variable in variables], object)
    about_columns: dict[str, Iterable[str]] = {
        **{topic: [n for n in left_out if left_out[n] == topic] for topic in left_out.values()},
        "constant-in-some": names[~varying.all(axis=0)],
        **doubtful_columns(frames, variables, samples, declared),
        **{str(topic): odd for topic, odd in odd_shapes(samples, names.tolist()).items()},
        "unknown": (*unknown, *([] if complete else lacking)),
    }
    notes = [Note(topic, columns=tuple(about)) for topic, about in about_columns.items()]
    notes.append(gaps_note(samples, names))
    notes.append(Note("skipped", files=(*found.skipped, *strays)))
    notes.append(Note("unreadable", files=tuple(found.unreadable)))
    notes = [note for note in notes if note.columns or note.files] + shape_notes(frames, samples)
    notes += cohort.notes
    rows = int(coarse(np.array([sum(sample.rows for sample in samples)]))[0])
    keys, plain = list(map(match_key, names)), Meaning()
    return Holdings(
        Description(variables, len(samples), rows, tuple(notes), cleaning=found.cleaning),
        samples,
        [name for name in columns if not selection.is_offered(name)],
        found.unreadable,
        cohort.remarks,
        [[own.get(key, plain) for key in keys] for own in meanings],
        selection.dictionary,
        _findings(frames, lacking if complete else []),
    )


def _in_label_order(sample: Sample, meanings: list[Meaning]) -> Sample:
    unordered = {at: it.levels for at, it in enumerate(meanings) if it.recoded and not it.numeric}
    if not unordered:
        return sample
    values = sample.values.copy()
    for at, levels in unordered.items():
        for rank, code in enumerate(sorted(levels, key=lambda code: natural_key(levels[code]))):
            values[at, sample.values[at] == code] = rank
    return replace(sample, values=values)


def _findings(frames: list[Frame], lacking: list[str]) -> list[Finding]:
    several = len({frame.file for frame in frames}) > 1
    findings = [
        finding._replace(words=f"in {frame.file}, {finding.words}") if several else finding
        for frame in frames
        for finding in frame.findings
    ]
    absent = "no such column. Give its local name under [rename], or list it in `absent`."
    return [*dict.fromkeys(findings), *(Finding(name, absent) for name in lacking)]


def _without_strays(frames: list[Frame]) -> tuple[list[Frame], list[str]]:
    """Set aside the few files that share no column with the many: phenotypes, say."""
    if len({frame.file for frame in frames}) < 3:
        return frames, []
    keys = [set(map(match_key, frame.columns)) for frame in frames]
    counts = Counter(key for held in keys for key in held)
    usual = {key for key, count in counts.items() if count > len(frames) / 2}
    belongs = [not usual or bool(usual & held) for held in keys]
    kept = [frame for frame, stays in zip(frames, belongs, strict=True) if stays]
    if len(widths := {len(frame.columns) for frame in kept if frame.unnamed}) > 1:
        odd = Counter(len(frame.columns) for frame in kept).most_common()[-1][0]
        files = [frame.file for frame in kept if len(frame.columns) == odd]
        raise InputError(
            f"its files have no header and differ in width ({listed(map(str, sorted(widths)))} "
            f"columns; see {listed(files, most=3)}), so their columns cannot be matched. If they "
            "hold one row for each variable, use --transpose."
        )
    return kept, [frame.file for frame, stays in zip(frames, belongs, strict=True) if not stays]


def _spellings(names: Iterable[str]) -> list[str]:
    """Return each name once, in its most common spelling, in natural order."""
    by_use = sorted(Counter(names).items(), key=lambda item: (-item[1], item[0]), reverse=True)
    return sorted({match_key(name): name for name, _ in by_use}.values(), key=natural_key)


def _aligned(frame: Frame, names: list[str]) -> Floats:
    if frame.names == names:
        return frame.values
    position = {match_key(name): at for at, name in enumerate(frame.names)}
    aligned = np.full((len(names), frame.values.shape[1]), np.nan)
    for at, key in enumerate(map(match_key, names)):
        if key in position:
            aligned[at] = frame.values[position[key]]
    return aligned
