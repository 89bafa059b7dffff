"""What a site holds: its variables, decided once over all its samples, and those samples."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from fedpc.arrays import Floats
from fedpc.errors import InputError, errors_at
from fedpc.names import listed, match_key, natural_key
from fedpc_sites.boundary.messages import Description, Variable, coarse
from fedpc_sites.boundary.notes import Note
from fedpc_sites.reading.frames import Frame
from fedpc_sites.reading.gathering import Frames, cohort_of, read_frames
from fedpc_sites.reading.selection import Selection
from fedpc_sites.reading.sources import Source
from fedpc_sites.reading.tables.table import MAX_LEVELS, require_few_columns
from fedpc_sites.settings import ColumnChoices, SiteSettings
from fedpc_sites.statistics.sample import Sample, varies

# Whole numbers that take at most this many values are categories.
MOST_DISCRETE_VALUES = 10
# Rows are plainly a time series if neighbours correlate this much in most variables.
PLAIN_AUTOCORRELATION = 0.22


@dataclass(frozen=True)
class Holdings:
    """A site's data, and for the data holder's eyes the columns and files not offered.

    Attributes:
        remarks: Sentences that name subjects, and never leave the site.
    """

    description: Description
    samples: list[Sample]
    withheld: list[str]
    unreadable: dict[str, str]
    remarks: list[str]


def load(site: str, source: Source, settings: SiteSettings, shared: ColumnChoices) -> Holdings:
    """Read a source and decide its variables.

    Raises:
        InputError: The message names site, file, cause and remedy, and quotes no cell.
    """
    with errors_at(f"Site {site!r}"):
        selection = Selection(settings, shared)
    found = read_frames(site, source, settings, selection)
    with errors_at(f"Site {site!r}"):
        return _holdings(found, selection)


def _holdings(found: Frames, selection: Selection) -> Holdings:
    frames, strays = _without_strays(found.frames)
    columns = list(dict.fromkeys(name for frame in frames for name in frame.columns))
    unknown = selection.check(columns)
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
    _require_numbers_throughout(frames, labelled, selection)
    variables = tuple(
        _variable(name, [table[at] for table in tables], match_key(name) not in labelled, selection)
        for at, name in enumerate(name for name in offered if name not in left_out)
    )
    discrete = np.array([variable.kind == "discrete" for variable in variables], bool)
    numeric = np.array([variable.numeric for variable in variables], bool)
    cohort = cohort_of(found, frames, [Sample.of(table, discrete, numeric) for table in tables])
    samples = cohort.samples

    names = np.array([variable.name for variable in variables], object)
    about_columns: dict[str, Iterable[str]] = {
        **{topic: [n for n in left_out if left_out[n] == topic] for topic in left_out.values()},
        "constant-in-some": names[~varying.all(axis=0)],
        "gaps": names[np.any([sample.has_gaps for sample in samples], axis=0)],
        "mixed-case": sorted({name for frame in frames for name in frame.mixed_case}),
        "unknown": unknown,
    }
    notes = [Note(topic, columns=tuple(about)) for topic, about in about_columns.items()]
    notes.append(Note("skipped", files=(*found.skipped, *strays)))
    notes.append(Note("unreadable", files=tuple(found.unreadable)))
    notes = [note for note in notes if note.columns or note.files] + _shape_notes(frames, samples)
    notes += cohort.notes
    rows = int(coarse(np.array([sum(sample.rows for sample in samples)]))[0])
    return Holdings(
        Description(variables, len(samples), rows, tuple(notes)),
        samples,
        [name for name in columns if not selection.is_offered(name)],
        found.unreadable,
        cohort.remarks,
    )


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


def _require_numbers_throughout(
    frames: list[Frame], labelled: set[str], selection: Selection
) -> None:
    """Refuse a column that holds measurements in one file and only words in another."""
    for frame in frames if labelled else ():
        for name, values in zip(frame.names, frame.values, strict=True):
            key = match_key(name)
            if key not in labelled or name in frame.labelled or selection.declared_kind(name):
                continue
            if len(_distinct([values], MOST_DISCRETE_VALUES)) > MOST_DISCRETE_VALUES:
                file = next(it.file for it in frames if key in map(match_key, it.labelled))
                raise InputError(
                    f"column {name!r} holds words in {repr(file) if file else 'one sample'} and "
                    "numbers elsewhere. Declare the words missing codes in the site's settings, "
                    "or use --discrete or --exclude."
                )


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


def _variable(name: str, parts: Sequence[Floats], numeric: bool, selection: Selection) -> Variable:
    kind = selection.declared_kind(name) or (None if numeric else "discrete")
    if kind is None:
        values = _distinct(parts, MOST_DISCRETE_VALUES)
        few = len(values) <= MOST_DISCRETE_VALUES and (values == np.rint(values)).all()
        return Variable(name, "discrete" if few else "continuous", numeric)
    if kind == "discrete" and any(
        len(_distinct([part], MAX_LEVELS)) > MAX_LEVELS for part in parts
    ):
        raise InputError(
            f"column {name!r} has more than the limit of {MAX_LEVELS} levels. Group its values, "
            "or use --continuous or --exclude."
        )
    return Variable(name, kind, numeric)


def _distinct(parts: Sequence[Floats], most: int) -> Floats:
    """Return the distinct values, stopping early once there are more than `most`."""
    seen = np.empty(0)
    for values in (parts[0][: 4 * most], *parts):
        seen = np.union1d(seen, values[~np.isnan(values)])
        if len(seen) > most:
            break
    return seen


def _shape_notes(frames: list[Frame], samples: list[Sample]) -> list[Note]:
    smooth = bool(
        np.median([_autocorrelation(sample) for sample in samples[:20]]) > PLAIN_AUTOCORRELATION
    )
    wide = [
        frame.file
        for frame, sample in zip(frames, samples, strict=True)
        if len(frame.names) > sample.rows and (frame.unnamed or not smooth)
    ]
    notes = [Note("autocorrelated")] if smooth else []
    if any(frame.unnamed for frame in frames):
        notes.append(Note("unnamed"))
    return notes + ([Note("wide", files=tuple(filter(None, dict.fromkeys(wide))))] if wide else [])


def _autocorrelation(sample: Sample) -> float:
    """Return the median correlation of neighbouring rows, less what chance could give."""
    series = sample.values[np.flatnonzero(~sample.discrete & sample.usable)[:20], :1000]
    series = series[varies(series)]
    if not series.size:
        return 0.0
    centred = np.nan_to_num(series - np.nanmean(series, axis=1, keepdims=True))
    centred /= np.abs(centred).max(axis=1, keepdims=True)
    lag_one = (centred[:, 1:] * centred[:, :-1]).sum(axis=1) / (centred**2).sum(axis=1)
    return float(np.median(lag_one) - 1 / np.sqrt(series.shape[1]))
