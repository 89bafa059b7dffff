"""Parts of a site's data: random halves for model averaging, and pilots of large samples.

Halves are drawn without replacement: repeated rows make null p-values too small, and combining
multiplies that. The draw comes from the site's own secret, because a coordinator that knew
which rows were drawn could single one out.
"""

import hmac
from collections.abc import Callable, Sequence

import numpy as np

from fedpc_sites.design.sample import Sample
from fedpc_sites.design.scales import SCORES, scales_of

# With this many subjects, a site leaves out whole subjects: they are its independent units.
MANY_SUBJECTS = 5


def half_of(
    samples: Sequence[Sample],
    secret: bytes,
    draw: int,
    *,
    in_time: bool,
    guarded: Callable[[Sample], Sample] = lambda sample: sample,
) -> list[Sample]:
    """Return half of the subjects, or else of each `guarded` sample's units, rows or time."""
    rng = np.random.default_rng(list(hmac.digest(secret, str(draw).encode(), "sha256")))
    subjects = [at if it.subject is None else it.subject for at, it in enumerate(samples)]
    distinct = list(dict.fromkeys(subjects))
    if len(distinct) >= MANY_SUBJECTS:
        drawn = {distinct[at] for at in _half(len(distinct), rng)}
        return [it for it, subject in zip(samples, subjects, strict=True) if subject in drawn]
    halves = []
    for sample in map(guarded, samples):
        if sample.units is not None:
            chosen = np.isin(sample.units, _half(int(sample.units.max(initial=-1)) + 1, rng))
            halves.append(sample.subset(np.flatnonzero(chosen)))
            continue
        rows = sample.rows
        stretch = np.arange(_half_size(rows)) + rng.integers(rows - _half_size(rows) + 1)
        halves.append(sample.subset(stretch if in_time or sample.serial else _half(rows, rng)))
    return halves


def systematic_part(sample: Sample, step: int) -> Sample:
    """Return every so many rows, in an order that their values alone decide."""
    ranks = sample.derived(scales_of).numbers[:, SCORES].view(np.uint32)
    keys = ranks.sum(axis=0, dtype=np.uint32) * np.uint32(2_654_435_761)
    return sample.subset(np.sort(np.argsort(keys)[::step]))


def _half(size: int, rng: np.random.Generator) -> np.ndarray:
    return np.sort(rng.permutation(size)[: _half_size(size)])


def _half_size(size: int) -> int:
    return (size + 1) // 2
