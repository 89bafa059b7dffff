"""A sample as one covariance matrix, with a block of columns for each variable.

A discrete variable's block holds its indicators, which makes this the degenerate Gaussian model of
Andrews, Ramsey and Cooper (2019). What reads such a matrix needs no row.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints
from fedpc_sites.design.rows import sampling_of
from fedpc_sites.design.sample import MISSING, Sample
from fedpc_sites.design.scales import SCORES, VALUES, Scales, cumulative_hazard, scales_of
from fedpc_sites.design.standardising import standardised
from fedpc_sites.models.autocorrelation import lagged_covariances, mean_inflation
from fedpc_sites.models.em import expected_moments

# Among gaps, a variable that was seen less often than this tells the sample's score nothing.
_FEWEST_SEEN = 10
# Normal values fall short of perfect agreement with their scores by less than this, over the rows.
_NORMAL_SHORTFALL = 8.0
# With less agreement than this, a few rows would decide every correlation of the values.
_OUTLYING = 0.7
# Numbers with more levels than this count as amounts, which spares many parameters.
_MOST_CODED = 5


class Covariance(NamedTuple):
    """The correlations of a sample's columns, and how much evidence stands behind them.

    Attributes:
        starts: Where each variable's columns start, and where the last one's end. A constant
            variable has none.
        rows: Those of the sample, less the degrees of freedom that cleaning has spent.
        size: How many independent rows stand behind the pair of variables that has the most.
        inflation: For each pair, `size` over its own number of independent rows. None: all are 1.
    """

    correlations: Floats
    starts: Ints
    rows: int
    size: float
    inflation: Floats | None = None


def plain_covariance(sample: Sample) -> Covariance:
    """Take a sample without gaps as it is, and its rows as independent."""
    columns, starts = _columns(sample, standardised(sample.values), sample.discrete, sample.usable)
    correlations = _correlations(expected_moments(columns)[1])
    return Covariance(correlations, starts, sample.rows - sample.regressors, sample.rows)


def serial_covariance(sample: Sample) -> Covariance:
    """Likewise, but take the rows as time points."""
    return plain_covariance(sample)._replace(size=sample.rows / _serial_inflation(sample))


def covariance_of(sample: Sample) -> Covariance:
    """Allow for skew, gaps, weights, clusters, follow-up, imputations and autocorrelation."""
    seen, stacked = ~np.isnan(sample.values), _stacked(sample)
    for table in sample.imputations:
        seen &= table == sample.values
    used = sample.usable & (seen.sum(axis=1) >= min(_FEWEST_SEEN, sample.rows))
    coded = sample.discrete & ~stacked.derived(scales_of).timed
    coded &= ~sample.numeric | (stacked.widths < _MOST_CODED)
    columns, starts = _columns(stacked, _lines(stacked), coded, used)
    correlations = _correlations(expected_moments(columns, stacked.weights)[1])
    size, inflation = independent_rows(sample, seen, used)
    return Covariance(correlations, starts, sample.rows - sample.regressors, size, inflation)


def independent_rows(sample: Sample, seen: Bools, used: Bools) -> tuple[float, Floats | None]:
    """Return the `size` and `inflation` of a `Covariance`, given the cells that were seen."""
    size = float(sample.rows)
    if sample.weights is not None:
        size = sample.weights.sum() ** 2 / (sample.weights @ sample.weights)
    if sample.serial:
        size /= _serial_inflation(sample)
    if (sample.units is None and seen[used].all()) or used.sum() < 2:
        return size, None
    flags = seen.astype(np.float32)
    # A pair that was hardly ever seen together has only the evidence of the starting values.
    inflation = sample.rows / np.maximum(flags @ flags.T, _FEWEST_SEEN, dtype=float)
    if sample.units is not None:
        # The design effect of a slope, from the two correlations within clusters (Moulton 1986).
        sampling = sample.derived(sampling_of)
        excess = sampling.dependence - 1
        inflation *= 1 + np.outer(excess, excess) / max(sampling.most_dependence - 1, 1e-9)
    least = inflation[np.triu(np.outer(used, used), 1)].min()
    return size / least, inflation / least


def _stacked(sample: Sample) -> Sample:
    """Return all imputations as one long table."""
    if not sample.imputations:
        return sample
    repeated = sample.subset(np.tile(np.arange(sample.rows), 1 + len(sample.imputations)))
    return replace(repeated, values=np.hstack(sample.tables), imputations=())


def _lines(sample: Sample) -> Floats:
    """Return each variable on its straighter scale, and an event as its martingale residual."""
    scales = sample.derived(scales_of)
    lines = scales.numbers[np.arange(len(scales.line)), straighter_scales(scales)]
    for event, watched in sample.follow_up.items():
        codes = scales.codes[event]
        lines[event] = (codes == 1) - cumulative_hazard(codes, watched)
    lines[scales.codes == MISSING] = np.nan
    return lines


def straighter_scales(scales: Scales) -> Ints:
    """Choose between values and normal scores, by which correlate more with the other variables.

    Normal values keep their scale, since ranks jitter, and long tails never do.
    """
    size, _, rows = scales.numbers.shape
    scores, values = scales.numbers[:, SCORES], scales.numbers[:, VALUES]
    squares = np.maximum(np.vecdot(scales.numbers, scales.numbers), 1e-9)
    agreement = np.vecdot(scores, values) ** 2 / squares.prod(axis=1)
    line = np.where(agreement > _OUTLYING, VALUES, SCORES)
    unclear = np.flatnonzero((line == VALUES) & (agreement < 1 - _NORMAL_SHORTFALL / rows))
    products = scales.numbers[unclear].reshape(-1, rows) @ scales.numbers.reshape(-1, rows).T
    shared = products.reshape(-1, 2, size, 2) ** 2 / squares / squares[unclear, :, None, None]
    shared[np.arange(len(unclear)), :, unclear] = 0
    # Odds, so that the closest ties count the most: a bend in those does the most harm.
    line[unclear] = (shared / np.maximum(1 - shared, 1e-6)).max(axis=3).sum(axis=2).argmax(axis=1)
    return line


def _columns(sample: Sample, lines: Floats, coded: Bools, used: Bools) -> tuple[Floats, Ints]:
    """Return the used variables' lines, or standardised indicators where they are `coded`."""
    widths = np.where(coded, sample.widths, 1) * used
    starts = np.append(0, np.cumsum(widths))
    columns = lines if (widths == 1).all() else np.repeat(lines, widths, axis=0)
    for variable in np.flatnonzero(coded & used):
        codes = sample.levels.codes[variable]
        counts = np.bincount(codes[codes != MISSING])
        levels = np.argsort(counts, stable=True)[:-1, None]
        share = counts[levels] / counts.sum()
        indicators = ((codes == levels) - share) / np.sqrt(share * (1 - share))
        columns[starts[variable] : starts[variable + 1]] = np.where(
            codes == MISSING, np.nan, indicators
        )
    return columns, starts


def _correlations(covariance: Floats) -> Floats:
    spread = np.sqrt(np.maximum(covariance.diagonal(), 1e-12))
    return covariance / np.outer(spread, spread)


def _serial_inflation(sample: Sample) -> float:
    lagged = lagged_covariances(standardised(sample.values), sample.gaps(), sample.times)
    return mean_inflation(lagged, sample.usable)
