"""The notes that a site's values call for: gaps, doubtful columns, and the shape of the rows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np

from fedpc_sites.boundary.messages import Variable
from fedpc_sites.boundary.notes import Note
from fedpc_sites.design.sample import Sample
from fedpc_sites.reading.frames import Frame
from fedpc_sites.reading.missing_codes import has_missing_codes, likely_missing_codes
from fedpc_sites.reading.selection import Selection

_AMPLE_CLUSTERS = 10


def gaps_note(samples: list[Sample], names: Iterable[str]) -> Note:
    """Name the variables that have gaps, and count the rows that have any."""
    gapped = [sample for sample in samples if sample.has_gaps.any()]
    flags = np.any([sample.has_gaps for sample in samples], axis=0)
    rows = sum(int(sample.gaps().any(axis=0).sum()) for sample in gapped)
    return Note("gaps", tuple(compress(names, flags)), count=rows)


def outlying_columns(
    frames: list[Frame], variables: Sequence[Variable], samples: list[Sample], selection: Selection
) -> tuple[list[str], list[str]]:
    """Return the variables with undeclared missing codes, and those whose zeros lie apart."""
    recoded, labels = set(), defaultdict[str, set[str]](set)
    for name, meaning in (item for frame in frames for item in frame.meanings.items()):
        if meaning.recoded or not meaning.numeric:
            recoded.add(name)
        labels[name].update(meaning.levels.values())
    coded, zeros = [], []
    for at, name in enumerate(variable.name for variable in variables):
        if name not in recoded and not selection.is_real(name):
            parts = [sample.values[at] for sample in samples if sample.usable[at]]
            parts = parts or [sample.values[at] for sample in samples]
            values = np.concatenate(parts) if len(parts) > 1 else parts[0]
            suspects = likely_missing_codes(values)
            if (suspects or labels[name]) and has_missing_codes(values, labels[name]):
                coded.append(name)
            elif 0 in suspects and variables[at].kind == "continuous":
                zeros.append(name)
    return coded, zeros


def frame_notes(frames: list[Frame], samples: list[Sample]) -> list[Note]:
    """Gather what was noted while the files were read, and the notes on their shapes."""
    topics = defaultdict[str, dict[str, None]](dict)
    for frame, sample in zip(frames, samples, strict=True):
        wide = len(frame.names) > sample.rows and (frame.unnamed or not sample.serial)
        signs = {"autocorrelated": sample.serial, "unnamed": frame.unnamed, "wide": wide}
        for topic, columns in (
            dict.fromkeys(compress(signs, signs.values()), ()) | frame.notes
        ).items():
            topics[topic] |= dict.fromkeys(columns)
        for name, meaning in frame.meanings.items():
            if meaning.note:
                topics[meaning.note][name] = None
    units = [len(np.unique(sample.units)) for sample in samples if sample.units is not None]
    if 0 < sum(units) < _AMPLE_CLUSTERS:
        topics["few-clusters"] = {}
    return [Note(topic, tuple(columns)) for topic, columns in topics.items()]
