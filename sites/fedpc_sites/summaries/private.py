"""A differentially private summary. Nothing here sees a row: it has the dictionary, and a curator.

Two rounds of histograms find each variable's centre, spread and scale, and the share of its gaps. A
third finds a length that few rows exceed. The rest of the budget buys the products of the columns.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from fedpc.base.arrays import Floats
from fedpc.knowledge.dictionary import Entry
from fedpc_sites.summaries.curator import Curator, Noisy, concentrated_budget
from fedpc_sites.summaries.format import Block, Matrix

# The shares of the budget: for each round of histograms, for the lengths, and for the products.
_HISTOGRAMS, _LENGTHS, _PRODUCTS = 0.08, 0.03, 0.81
# The first edges, as shares of the range. They crowd towards its foot, where skewed values lie.
_FIRST_EDGES = np.append(0.5 ** np.arange(14, 5, -1), np.arange(1, 32) / 32)
_NORMAL_EDGES = np.linspace(-2, 2, 9)
_NORMAL_QUANTILES = special.ndtri((np.arange(200) + 0.5) / 200)
# How far each round of a fit looks: in spreads for the centre, and in doublings for the spread.
_SEARCH = (2.0, 1.0, 0.3, 0.1)
# The spreads of logarithms from which they differ from the values, and from which values crowd.
_BENT, _CROWDED = 0.1, 0.6
# A difference in misfit that noise could well make.
_DOUBT = 2.0
# A count is taken for more than noise from so many standard deviations on.
_CLEAR = 3.0
# The noise in a correlation below which a measurement gets a square, and then a cube.
_CURVES_BELOW = (0.04, 0.005)
# Curves are scaled down, so that they add little to a row's length, and end where few values lie.
_CURVE_WEIGHT, _CURVES_END = 0.5, 2.5
# A rarer level is scaled as one of this share would be, for the same reason.
_RARE = 0.1
# Squared lengths to choose from, as multiples of the typical one, and the usual choice.
_LENGTH_EDGES, _USUAL_LENGTH = 1.15 ** np.arange(-1, 14), 1.3
# The fewest and the most rows to shrink, in units of the noise on a count of them.
_ROWS_SHRUNK = 2.0, 25.0


class _Measurement(NamedTuple):
    """A line in the values, or in the logarithm of their distance from the foot of the range."""

    entry: Entry
    logarithmic: bool
    centre: float = 0.0
    spread: float = 1.0
    curves: int = 0

    def scaled(self, values: Floats) -> Floats:
        low, high = _range(self.entry)
        share = (np.clip(values, low, high) - low) / (high - low)
        foot = 0.5 / (high - low) if self.entry.kind == "count" else _FIRST_EDGES[0] / 16
        return ((np.log(share + foot) if self.logarithmic else share) - self.centre) / self.spread

    def columns(self, values: Floats) -> list[Floats]:
        line = self.scaled(values)
        line = np.maximum(line, -4) if self.logarithmic else line
        inner = np.clip(line, -_CURVES_END, _CURVES_END)
        square = inner * inner
        curves = (square - 1) / 1.3, inner * (square - 2.7) / 1.7
        return [line, *(_CURVE_WEIGHT * it for it in curves[: self.curves])]

    def block(self, spreads: Floats) -> Block:
        slope = spreads[0] * self.spread * np.ptp(_range(self.entry))
        amount = (float(f"{slope:.6g}"), *[0.0] * self.curves)
        return Block(1, self.curves, () if self.logarithmic else amount)

    @property
    def variances(self) -> Floats:
        return np.array([1.0, *[_CURVE_WEIGHT**2] * self.curves])


class _Category(NamedTuple):
    """An indicator for each level but the reference."""

    entry: Entry
    reference: int
    levels: Floats
    shares: Floats

    def columns(self, values: Floats) -> list[Floats]:
        indicators = (values == self.levels[:, None]) - self.shares[:, None]
        return list(np.where(np.isnan(values), np.nan, indicators / self._units[:, None]))

    def block(self, spreads: Floats) -> Block:
        amount = (self.levels - self.reference) * self._units * spreads
        ordered = self.entry.kind != "nominal" or len(self.levels) == 1
        return Block(len(self.levels), amount=tuple(amount.round(6).tolist()) * ordered)

    @property
    def variances(self) -> Floats:
        return self.shares * (1 - self.shares) / self._units**2

    @property
    def _units(self) -> Floats:
        return np.sqrt(np.maximum(self.shares * (1 - self.shares), _RARE * (1 - _RARE)))


def private_matrix(curator: Curator, entries: Sequence[Entry]) -> Matrix:
    """Spend all of a curator's budget on the correlations of these variables, in its order."""
    first_edges = list(map(_first_edges, entries))
    first = curator.histograms(first_edges, _HISTOGRAMS)
    second_edges = [_closer_edges(*it) for it in zip(entries, first_edges, first, strict=True)]
    second = curator.histograms(second_edges, _HISTOGRAMS)

    noise = second[0].noise
    rows = max(float(np.mean([it.values.sum() for it in second])), noise, 10.0)
    gaps = np.array([a.values[-1] + b.values[-1] for a, b in zip(first, second, strict=True)]) / 2
    gaps = np.minimum(gaps, 0.95 * rows) * (gaps > _CLEAR * noise / math.sqrt(2))
    per_count = noise * math.sqrt(_HISTOGRAMS / len(entries))
    curves = sum(_noise_in_correlations(entries, rows, per_count) < it for it in _CURVES_BELOW)
    variables = [
        _category(entry, a, b)
        if entry.is_category
        else _measurement(entry, (edges, closer), (a, b), rows - lacking)._replace(curves=curves)
        for entry, edges, closer, a, b, lacking in zip(
            entries, first_edges, second_edges, first, second, gaps, strict=True
        )
    ]

    def columns(values: Floats) -> Floats:
        """Return a constant, a flag for each variable with gaps, and the variables' own columns."""
        own = (
            it for each, cells in zip(variables, values, strict=True) for it in each.columns(cells)
        )
        return np.array([np.ones(values.shape[1]), *np.isnan(values[gaps > 0]), *own])

    typical = 1 + sum(it.variances.sum() for it in variables)
    edges = np.sqrt(_LENGTH_EDGES * typical)
    lengths = curator.lengths(columns, edges, _LENGTHS)
    beyond = lengths.values[-2:0:-1].cumsum()[::-1]
    # Shrinking rows biases their products, and the less so, the more columns they have.
    shrunk = lengths.noise * np.clip(typical**1.5 / 4, *_ROWS_SHRUNK)
    longest = edges[np.append(beyond[:-1] < shrunk, True).argmax()]
    return _correlations(curator.products(columns, longest, _PRODUCTS), variables, rows, gaps)


def weakest_correlation(
    entries: Sequence[Entry], rows: int, epsilon: float | None, delta: float
) -> float:
    """Return about the correlation that this site alone shows 4 times in 5, at a level of 0.01."""
    per_count = 0.0 if epsilon is None else (2 * concentrated_budget(epsilon, delta)) ** -0.5
    noise = _noise_in_correlations(entries, max(rows, 1), per_count)
    noise *= 1 + _CURVE_WEIGHT**2 * sum(noise < it for it in _CURVES_BELOW)
    return float(special.ndtri([0.995, 0.8]).sum() * math.sqrt(1 / max(rows, 1) + noise**2))


def _noise_in_correlations(entries: Sequence[Entry], rows: float, per_count: float) -> float:
    columns = 1 + sum(max(len(entry.levels) - 1, 1) for entry in entries)
    return _USUAL_LENGTH * columns * per_count / math.sqrt(2 * _PRODUCTS) / rows


def _range(entry: Entry) -> tuple[float, float]:
    assert entry.high is not None
    return entry.low or 0.0, entry.high


def _first_edges(entry: Entry) -> Floats:
    if entry.is_category:
        return np.arange(1, len(entry.levels)) - 0.5
    low, high = _range(entry)
    return _between_values(entry, low + _FIRST_EDGES * (high - low))


def _between_values(entry: Entry, edges: Floats) -> Floats:
    low, high = _range(entry)
    edges = np.unique(np.floor(edges) + 0.5 if entry.kind == "count" else edges)
    return (
        inner
        if len(inner := edges[(low < edges) & (edges < high)])
        else np.array([low / 2 + high / 2])
    )


def _closer_edges(entry: Entry, edges: Floats, counts: Noisy) -> Floats:
    """Set edges around the counts that stand clear of the noise."""
    if entry.is_category:
        return edges
    clear = np.maximum(counts.values[:-1] - 2 * counts.noise, 1e-9)
    clear[counts.values[:-1].argmax()] += 2 * counts.noise
    bounds = np.hstack([_range(entry)[0], edges, _range(entry)[1]])
    shares = np.append(0, clear.cumsum()) / clear.sum()
    inner = np.interp(special.ndtr(_NORMAL_EDGES * 0.8), shares, bounds)
    return _between_values(entry, inner)


def _category(entry: Entry, first: Noisy, second: Noisy) -> _Category:
    counts = np.maximum((first.values + second.values)[:-1] / 2, first.noise / 2)
    reference = 0 if len(counts) == 2 else int(counts.argmax())
    levels = np.delete(np.arange(len(counts)), reference)
    return _Category(entry, reference, levels.astype(float), counts[levels] / counts.sum())


def _measurement(
    entry: Entry, edges: Sequence[Floats], counts: Sequence[Noisy], seen: float
) -> _Measurement:
    """Fit a normal law to the histograms, on the logarithmic scale if that is clearly better."""

    def fitted(logarithmic: bool) -> tuple[float, _Measurement]:
        scale = _Measurement(entry, logarithmic)
        cuts, ends = list(map(scale.scaled, edges)), scale.scaled(np.array(_range(entry)))

        observed = np.hstack([it.values[:-1] for it in counts])
        centre = float(np.median(cuts[1]))
        spread = max(np.subtract(*np.quantile(cuts[1], [0.8, 0.2])) / 2, 1e-5 * np.ptp(ends))
        for reach in _SEARCH:
            steps = np.linspace(-reach, reach, 9)
            centres, spreads = (
                it.ravel() for it in np.meshgrid(centre + spread * steps, spread * 2**steps)
            )
            below = (special.ndtr((it - centres[:, None]) / spreads[:, None]) for it in cuts)
            expected = np.hstack([np.diff(it, prepend=0, append=1) for it in below]) * seen
            misfits = np.square((expected - observed) / counts[0].noise).sum(axis=1)
            centre, spread = centres[misfits.argmin()], spreads[misfits.argmin()]
        # Values pile up at an end of the range that the fitted law reaches past.
        values = np.clip(centre + spread * _NORMAL_QUANTILES, *ends)
        found = float(max(values.std(), spread / 8))
        return misfits.min(), scale._replace(centre=values.mean(), spread=found)

    (straight, plain), (bent, logarithmic) = fitted(False), fitted(True)
    # Values that crowd at the foot of their range are skewed unless the counts say otherwise.
    margin = -_DOUBT if logarithmic.spread > _CROWDED else _DOUBT + 0.1 * straight
    return logarithmic if logarithmic.spread > _BENT and bent + margin < straight else plain


def _correlations(
    products: Noisy, variables: list[_Measurement | _Category], rows: float, gaps: Floats
) -> Matrix:
    """Divide each product by the rows that have both variables, and tell how large its error is."""
    gapped = np.flatnonzero(gaps)
    first = 1 + len(gapped)
    both = np.zeros((len(gaps), len(gaps)))
    both[np.ix_(gapped, gapped)] = products.values[1:first, 1:first]
    both = np.clip(both, 0, np.minimum.outer(gaps, gaps))
    np.fill_diagonal(both, gaps)
    pairs = np.maximum(rows - np.add.outer(gaps, gaps) + both, 0.01 * rows)

    owner = np.repeat(np.arange(len(variables)), [len(it.variances) for it in variables])
    seen = pairs.diagonal()[owner] / rows
    means = products.values[0, first:] / (rows * seen)
    covariance = products.values[first:, first:] / pairs[np.ix_(owner, owner)]
    covariance -= np.outer(means, means)
    errors = np.sqrt(products.noise / rows * (1 + means**2)) / seen
    # A variance is at least its own noise, which then counts as nearly all of it.
    spreads = np.sqrt(np.maximum(covariance.diagonal(), math.sqrt(2) * errors**2))
    # Pairs that rest on different rows also disagree by chance.
    errors = ((errors / spreads) ** 4 + (1 / seen - 1) / rows) ** 0.25
    blocks = [it.block(spreads[owner == at]) for at, it in enumerate(variables)]
    correlations = covariance / np.outer(spreads, spreads)
    return Matrix.of(
        round(rows), blocks, errors, correlations, pairs.round() if gaps.any() else None
    )
