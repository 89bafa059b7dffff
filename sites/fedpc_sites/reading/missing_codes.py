"""Signs that some numbers are codes for "not recorded"."""

import re
from collections.abc import Iterable
from itertools import takewhile

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.base.names import match_key, numeral
from fedpc_sites.reading.tables.cells import FEW_LABELS
from fedpc_sites.reading.tables.literals import looks_numeric

# As in 0, -1 to -9, 7 to 9, 77, 88, 97 to 99, 999.9 and -9999.
_USUAL_CODE = re.compile(r"-[1-9]|-?(9+[5-8]|(6{2,}|7+|8+|9+)(\.9+)?)|0")
_MISSING_LABEL = re.compile(
    r"[-?]+|unk|dk|n/?[akd]|-[0-9]+|no (answer|data|response|reply)|prefer not .*"
    r"|not (recorded|done|asked|answered|assessed|measured|applicable|available|stated|sure)"
    r"|.*(unknown|n.?t know|missing|refus|declin|skipped|unsure|unspecified).*"
)
_SMALLEST_HEAP = 3


def says_missing(label: str) -> bool:
    """Tell whether a label is a usual way to say that nothing was recorded."""
    key = match_key(label).removesuffix(".0")
    return bool(_MISSING_LABEL.fullmatch(key) or (key != "0" and _USUAL_CODE.fullmatch(key)))


def has_missing_codes(values: Floats, labels: Iterable[str] = ()) -> bool:
    """Tell whether some numbers are labelled as codes, or can hardly be anything else.

    A zero may be real, and so may a lone outlier that happens to be 88.
    """
    if any(says_missing(label) for label in labels if not looks_numeric(label)):
        return True
    if not (codes := likely_missing_codes(values)):
        return False
    rest, counts = np.unique(
        values[~np.isnan(values) & ~np.isin(values, codes)], return_counts=True
    )
    steps = np.diff(rest)
    for code in filter(None, codes):
        recurs = np.count_nonzero(values == code) >= _SMALLEST_HEAP
        if 0 < code < 10:
            # Doses and counts thin out towards their end, and a scale of answers does not.
            certain = recurs and (steps == 1).all() and counts[-1] >= max(3, counts.max() / 10)
        else:
            adjoins = rest[0] - code == 1 and not (steps % 1).any()
            alone = code <= -9 < 0 <= rest[0] or re.fullmatch(r"-?9{3,}(\.9+)?", numeral(code))
            certain = (recurs and not adjoins) or bool(alone)
        if certain:
            return True
    return False


def likely_missing_codes(values: Floats) -> list[float]:
    """Return the values at either end that look like codes, and lie apart from the rest.

    >>> likely_missing_codes(np.array([-9, 1, 2, 3, 4, 5, 98, 99.0]))
    [-9.0, 98.0, 99.0]
    >>> likely_missing_codes(np.arange(10.0))
    []
    """
    ends = [float(end.reduce(values, initial=np.nan)) for end in (np.fmin, np.fmax)]
    heaps = [end for end in ends if _is_far_heap(end, values)]

    def is_code(value: float) -> bool:
        return value in heaps or bool(_USUAL_CODE.fullmatch(numeral(value + 0.0)))

    coded_ends = set(filter(is_code, ends))
    # Counts and categories start at 0, and go on to 1.
    if not coded_ends or (coded_ends == {0} and (values == 1).any()):
        return []
    distinct = np.unique(values[~np.isnan(values)])
    low = sum(1 for _ in takewhile(lambda value: value <= 0 and is_code(value), distinct))
    high = sum(1 for _ in takewhile(lambda value: value > 0 and is_code(value), distinct[::-1]))
    # In a column of 0, 1 and 9, the zero is one of the rest.
    low -= bool(low and distinct[low - 1] == 0 and len(distinct) <= FEW_LABELS)
    rest = distinct[low : len(distinct) - high]
    if len(rest) < 2:
        return []
    quartiles = np.percentile(values[(values >= rest[0]) & (values <= rest[-1])], [25, 75])
    gaps = np.diff(distinct)
    apart = gaps > max(quartiles[1] - quartiles[0], 2 * np.median(np.diff(rest)))
    # A lone negative number needs no distance from amounts that have none.
    apart |= (
        (distinct[:-1] < 0) & (distinct[1:] >= 0) & (len(rest) > 2) & (len(distinct) > 2 * low + 3)
    )
    below = max((at + 1 for at in range(low) if apart[at]), default=0)
    above = min(
        (at + 1 for at in range(len(gaps) - high, len(gaps)) if apart[at]), default=len(distinct)
    )
    return [*distinct[:below].tolist(), *distinct[above:].tolist()]


def _is_far_heap(end: float, values: Floats) -> bool:
    """Tell whether a measurement's end recurs, and is its only negative value or lies far out."""
    if end % 1 or np.count_nonzero(values == end) < _SMALLEST_HEAP:
        return False
    rest = values[(values != end) & ~np.isnan(values)]
    if not len(rest):
        return False
    low, high = rest.min(), rest.max()
    far = end < 0 <= low or max(low - end, end - high) > high - low
    return far and len(np.unique(rest)) > FEW_LABELS
