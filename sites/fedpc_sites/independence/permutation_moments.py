"""Pearson's statistic, referred to its law given the margins of each stratum.

A cell that expects under one row would swamp the sum with its noise, so the levels that meet in
it are weighted down. The exact mean and variance over all permutations are those of Kazi-Aoual
et al. (1995); without weights they are Haldane's (1940).
"""

import math

from fedpc.base.arrays import Floats, Ints, kernel_part
from fedpc_sites.independence.quadratic_forms import SMOOTH_COUNT, by_coincidences, matched

FEWEST_ROWS = 4
_MOST_COUNTED_DOF = 1.5


@kernel_part
def adjusted_pearson(
    table: Ints, strata: int, r: int, c: int, margins: Floats
) -> tuple[float, float]:
    """Return a statistic and the degrees of freedom of its chi-square law, or two zeros."""
    squares = mean = variance = fewest = 0.0
    # The first cell's count less its mean, with two cumulants.
    surplus = second = third = 0.0
    informative = last = 0
    for start in range(0, strata * r * c, r * c):
        rows = add_up(table, start, r, c, margins)
        if rows < FEWEST_ROWS:
            continue
        rarest_x, rarest_y = _rarest(margins[0], r), _rarest(margins[1], c)
        if rarest_x == rows or rarest_y == rows:
            continue
        n, expected = rows, rarest_x * rarest_y / rows
        lift = 1 / math.sqrt(expected) if expected < 1 else 1.0
        trace_x, spread_x, uneven_x = _weigh(margins[0], margins[2], r, rows, rarest_x * lift)
        trace_y, spread_y, uneven_y = _weigh(margins[1], margins[3], c, rows, rarest_y * lift)
        own = 2 * spread_x * spread_y * n * (n - 3) + uneven_x * uneven_y * (n - 1)
        own *= n / ((n + 1) * (n - 1) ** 2 * (n - 2) * (n - 3))
        if own < 1e-9 * (trace_x * trace_y) ** 2:
            continue
        mean, variance = mean + trace_x * trace_y * n / (n - 1), variance + own
        fewest, informative, last = fewest + expected, informative + 1, start
        p, q = margins[0, 0] / n, margins[1, 0] / n
        own = p * (1 - p) * q * (1 - q) * n * n / (n - 1)
        surplus, second = surplus + table[start] - n * p * q, second + own
        third += own * (1 - 2 * p) * (1 - 2 * q) * n / (n - 2)
        for i in range(r):
            share, weight = margins[0, i] / n, margins[2, i] * n
            for j in range(c):
                excess = table[start + i * c + j] - share * margins[1, j]
                squares += weight * margins[3, j] * excess * excess
    if not informative:
        return 0.0, 0.0
    lumpy = fewest < SMOOTH_COUNT
    if lumpy and r == c == 2:
        if informative == 1:
            return _by_exact_law(table[last:]), 2.0
        counted = by_coincidences(surplus, second, third)
        if 2 * mean * mean < _MOST_COUNTED_DOF * variance and counted >= 0:
            return counted, 2.0
    return matched(squares, mean, variance, lumpy)


@kernel_part
def trend(table: Ints, strata: int, r: int, c: int, margins: Floats) -> tuple[float, float, float]:
    """Return the score of Cochran, Mantel and Haenszel, its variance and its third cumulant.

    The last two rows of `margins` hold the scores of the levels.
    """
    score = second = third = 0.0
    for start in range(0, strata * r * c, r * c):
        n = add_up(table, start, r, c, margins)
        if n < 2:
            continue
        mean_x, second_x, third_x = _moments_of_scores(margins[0], margins[2], r, n)
        mean_y, second_y, third_y = _moments_of_scores(margins[1], margins[3], c, n)
        for i in range(r):
            for j in range(c):
                product = (margins[2, i] - mean_x) * (margins[3, j] - mean_y)
                score += table[start + i * c + j] * product
        second += second_x * second_y / (n - 1)
        third += third_x * third_y * n / ((n - 1) * max(n - 2, 1))
    return score, second, third


@kernel_part
def add_up(table: Ints, start: int, r: int, c: int, margins: Floats) -> float:
    """Put a stratum's margins into the first two rows of `margins`, and return its rows."""
    for j in range(c):
        margins[1, j] = 0
    rows = 0
    for i in range(r):
        in_row = 0
        for j in range(c):
            in_row += table[start + i * c + j]
            margins[1, j] += table[start + i * c + j]
        margins[0, i], rows = in_row, rows + in_row
    return float(rows)


@kernel_part
def _rarest(counts: Floats, levels: int) -> float:
    rarest = math.inf
    for k in range(levels):
        rarest = min(rarest, counts[k]) if counts[k] else rarest
    return rarest


@kernel_part
def _weigh(
    counts: Floats, weights: Floats, levels: int, n: float, floor: float
) -> tuple[float, float, float]:
    """Store each level's weight. Return three invariants of the weighted form."""
    mass = centre = squares = cubes = 0.0
    for k in range(levels):
        weight = weights[k] = 1 / max(counts[k], floor)
        own, share = weight * counts[k], counts[k] / n
        mass, centre = mass + own, centre + own * share
        squares += own * own * (1 - 2 * share)
        cubes += own * weight * (1 - 2 * share) ** 2
    trace, of_square = mass - centre, squares + centre * centre
    diagonal = cubes + centre * (2 * mass - 3 * centre) / n
    spread = (n - 1) * of_square - trace * trace
    return trace, spread, n * (n + 1) * diagonal - (n - 1) * (trace * trace + 2 * of_square)


@kernel_part
def _moments_of_scores(
    counts: Floats, scores: Floats, levels: int, n: float
) -> tuple[float, float, float]:
    mean = second = third = 0.0
    for k in range(levels):
        mean += counts[k] * scores[k]
    mean /= n
    for k in range(levels):
        apart = scores[k] - mean
        second, third = second + counts[k] * apart**2, third + counts[k] * apart**3
    return mean, second, third


@kernel_part
def _by_exact_law(cells: Ints) -> float:
    """Return -2 log p for a 2 x 2 table, by the hypergeometric law.

    Tables are ordered by their distance from the expected one. Log p is Lancaster's (1949) mean
    value, over the range from the more extreme tables to the equally extreme.
    """
    a, b, c, d = 1.0 * cells[0], 1.0 * cells[1], 1.0 * cells[2], 1.0 * cells[3]
    top, left, n = a + b, a + c, a + b + c + d
    distance = abs(a * n - top * left)
    # Chances are relative to the table seen, which keeps them in range however extreme it is.
    log_seen = _log_chance(a, top, left, n)
    beyond = tied = 0.0
    k = max(0.0, top + left - n)
    log_chance = _log_chance(k, top, left, n) - log_seen
    while k <= min(top, left) and (log_chance > -30 or k * n <= top * left + distance):
        apart = abs(k * n - top * left)
        if apart > distance:
            beyond += math.exp(log_chance)
        elif apart == distance:
            tied += math.exp(log_chance)
        k += 1
        log_chance += math.log((top - k + 1) * (left - k + 1) / (k * (n - top - left + k)))
    spread = beyond / tied * math.log1p(tied / beyond) if beyond > 1e-200 else 0.0
    return -2 * (log_seen + math.log(beyond + tied) + spread - 1)


@kernel_part
def _log_chance(k: float, top: float, left: float, n: float) -> float:
    log_chance = -math.lgamma(n + 1)
    for margin in (top, left, n - top, n - left):
        log_chance += math.lgamma(margin + 1)
    for cell in (k, top - k, left - k, n - top - left + k):
        log_chance -= math.lgamma(cell + 1)
    return log_chance
