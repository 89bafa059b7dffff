"""Samples as a cohort: whose they are, and what their holder should know about them."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fedpc.base.errors import InputError
from fedpc.base.names import counted, listed
from fedpc_sites.boundary.notes import Note
from fedpc_sites.design.sample import Sample
from fedpc_sites.reading.frames import Frame
from fedpc_sites.reading.imaging.participants import MOST_NAMED, Participants, people_of
from fedpc_sites.reading.imaging.spikes import worst_spike
from fedpc_sites.reading.ingestion import Frames


class Cohort(NamedTuple):
    """Samples with their subjects. The `remarks` are for the data holder's eyes only."""

    samples: list[Sample]
    notes: list[Note]
    remarks: list[str]


def cohort_of(
    found: Frames, frames: list[Frame], samples: list[Sample], participants: Participants
) -> Cohort:
    """Give each frame's sample its subject, phenotypes and regressors, and look for spikes."""
    if len(samples) < 2 and not found.settings.participants:
        participants = Participants()
    people, remarks = people_of(frames, participants.phenotypes), list(participants.remarks)
    samples = [
        replace(sample, subject=subject, phenotypes=phenotypes or {}, regressors=frame.regressors)
        for sample, frame, (subject, phenotypes) in zip(samples, frames, people, strict=True)
    ]
    notes = [Note("repeated", files=tuple(found.repeated))] if found.repeated else []
    if participants.coded:
        notes.append(Note("coded-phenotypes", columns=tuple(participants.coded)))
    labels = _labels(frames)
    if not found.settings.rows_are:
        _require_different_runs(frames, samples)
    subjects = {it.subject or label: it for it, label in zip(people, labels, strict=True)}
    if len(subjects) < len(samples):
        remarks.append(f"The samples are of {counted(len(subjects), 'subject')}.")
    unmatched = [name for name, person in subjects.items() if person.phenotypes is None]
    if unmatched and participants.phenotypes:
        notes.append(Note("unmatched", count=len(unmatched)))
        remarks.append(f"No phenotypes for: {listed(unmatched, MOST_NAMED)}.")
    if found.cleaning:
        remarks.append(f"Cleaning: {'; '.join(found.cleaning)}.")
    worst = (worst_spike(sample) if sample.serial else None for sample in samples)
    if spikes := {at: it for at, it in zip(labels, worst, strict=True) if it}:
        notes.append(Note("spikes", count=len(spikes)))
        places = (f"{at} (row {it.row}, in {it.variables} variables)" for at, it in spikes.items())
        remarks.append(f"Spikes: {listed(places, MOST_NAMED)}.")
    return Cohort(samples, notes, remarks)


def _require_different_runs(frames: list[Frame], samples: list[Sample]) -> None:
    """Refuse series of one subject, or of one file name, that rise and fall together."""
    alike = defaultdict(list)
    for frame, sample in zip(frames, samples, strict=True):
        if sample.serial and sample.rows > 50 and len(sample.values) > 2:
            signs = np.nan_to_num(np.sign(np.diff(sample.values[:24])))
            steps = (signs - signs.mean(axis=1, keepdims=True)).ravel()
            alike[sample.subject or Path(frame.file).name, sample.rows].append((frame.file, steps))
    for files, steps in (zip(*runs, strict=True) for runs in alike.values()):
        together = np.triu(np.inner(steps, steps), 1) > 0.4 * len(steps[0])
        for one, other in np.argwhere(together):
            if files[one] != files[other]:
                raise InputError(
                    f"{files[one]!r} and {files[other]!r} are versions of one run, which would "
                    "count twice. Choose one version with --pattern."
                )


def _labels(frames: list[Frame]) -> list[str]:
    """Name each sample by its file, and by its subject or place if the file holds several."""
    by_file: dict[str, list[Frame]] = {}
    for frame in frames:
        by_file.setdefault(frame.file, []).append(frame)
    return [
        file if file and len(own) == 1 else f"{file} sample {frame.subject or place}".strip()
        for file, own in by_file.items()
        for place, frame in enumerate(own, start=1)
    ]
