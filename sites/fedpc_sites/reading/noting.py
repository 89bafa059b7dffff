"""The notes that a site's values call for: gaps, doubtful columns, and the shape of the rows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np

from fedpc_sites.boundary.messages import Kind, Variable
from fedpc_sites.boundary.notes import Note
from fedpc_sites.design.sample import Sample, varies
from fedpc_sites.reading.frames import Frame
from fedpc_sites.reading.missing_codes import has_missing_codes, may_be_codes

# Rows are plainly a time series if neighbours correlate this much in most variables.
PLAIN_AUTOCORRELATION = 0.22


def gaps_note(samples: list[Sample], names: Iterable[str]) -> Note:
    """Name the variables that have gaps, and count the rows that have any."""
    gapped = [sample for sample in samples if sample.has_gaps.any()]
    flags = np.any([sample.has_gaps for sample in samples], axis=0)
    rows = sum(int(sample.gaps().any(axis=0).sum()) for sample in gapped)
    return Note("gaps", tuple(compress(names, flags)), count=rows)


def doubtful_columns(
    frames: list[Frame],
    variables: Sequence[Variable],
    samples: list[Sample],
    declared: dict[str, Kind | None],
) -> dict[str, Iterable[str]]:
    """Return the columns that may not mean what they were taken to, by the topic of the doubt."""
    doubts: dict[str, dict[str, None]] = defaultdict(dict)
    recoded, labels = set(), defaultdict[str, set[str]](set)
    for frame in frames:
        doubts["repeats"] |= dict.fromkeys(frame.repeating)
        for name, meaning in frame.meanings.items():
            if meaning.note:
                doubts[meaning.note][name] = None
            if meaning.recoded:
                recoded.add(name)
            elif meaning.numeric:
                labels[name].update(meaning.levels.values())
    for at, variable in enumerate(variables):
        if variable.name not in recoded:
            parts = [sample.values[at] for sample in samples]
            values = np.concatenate(parts) if len(parts) > 1 else parts[0]
            if has_missing_codes(values, labels[variable.name]):
                doubts["missing-codes"][variable.name] = None
            elif (
                variable.kind == "continuous"
                and not declared[variable.name]
                and may_be_codes(values)
            ):
                doubts["many-codes"][variable.name] = None
    return {**doubts}


def shape_notes(frames: list[Frame], samples: list[Sample]) -> list[Note]:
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
    if headed := [frame.file for frame in frames if frame.headings]:
        notes.append(Note("header-rows", files=tuple(filter(None, dict.fromkeys(headed)))))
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
