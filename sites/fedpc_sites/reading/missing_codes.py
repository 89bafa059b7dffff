"""Signs that numbers do not mean what they seem to: codes, and identifiers that repeat."""

import re
from collections.abc import Iterable
from itertools import compress, takewhile

import numpy as np
import pyarrow as pa

from fedpc.base.arrays import Floats
from fedpc.base.names import match_key, numeral
from fedpc_sites.reading.tables.arrow import distinct_cells, floats, holds_numbers
from fedpc_sites.reading.tables.cells import FEW_LABELS
from fedpc_sites.reading.tables.literals import ANY_MISSING, looks_numeric

# As in 0, -1 to -9, 7 to 9, 77, 88, 97 to 99, 999.9 and -9999.
_USUAL_CODE = re.compile(r"-[1-9]|-?(9+[5-8]|(6{2,}|7+|8+|9+)(\.9+)?)|0")
_MISSING_LABEL = re.compile(
    r"[-?]+|unk|dk|n/?[akd]|-[0-9]+|no (answer|data|response|reply)|prefer not .*"
    r"|not (recorded|done|asked|answered|assessed|measured|applicable|available|stated|sure)"
    r"|.*(unknown|n.?t know|missing|refus|declin|skipped|unsure|unspecified).*"
)
_WHO = "pat|patient|subj|subject|participant|respondent|individual|person|record|case|nhs"
IDENTIFIER = re.compile(
    rf"(.*[_ .-])?id|mrn|seqn|(e|usubj|study)id|({_WHO}|sample)[_ .-]?(id|no|nr|num(ber|mer)?)"
)
# These too may name people, but a column called "case" or "pid" may as well be a diagnosis.
_PERSON = re.compile(
    rf"{IDENTIFIER.pattern}|pid|(.*[_ .-])?id([_ .-].*|n[or]|num(ber)?)"
    rf"|({_WHO}|child)[_ .-]?(id|no|nr|num(ber|mer)?|code)?"
)
# Whole numbers may be codes if they take so few values, or so many while they count from 0 or 1.
_MOST_CODES, _MOST_CONSECUTIVE_CODES, _ROWS_PER_CODE = 20, 100, 5
# Fewer repeated rows than this share do a test no harm.
_HARMLESS_REPEATS = 0.05
_SMALLEST_HEAP = 3


def says_missing(label: str) -> bool:
    """Tell whether a label is a usual way to say that nothing was recorded."""
    key = match_key(label).removesuffix(".0")
    return bool(_MISSING_LABEL.fullmatch(key) or (key != "0" and _USUAL_CODE.fullmatch(key)))


def has_missing_codes(values: Floats, labels: Iterable[str] = ()) -> bool:
    """Tell whether some numbers look like codes for "not recorded", or are labelled as such."""
    worded = (label for label in labels if not looks_numeric(label))
    return any(map(says_missing, worded)) or bool(likely_missing_codes(values))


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


def may_be_codes(values: Floats) -> bool:
    """Tell whether numbers that pass for a measurement could as well number categories."""
    if any(value % 1 > 0 for value in values[:100].tolist()):
        return False
    part = values[~np.isnan(values)]
    if (part != np.rint(part)).any():
        return False
    distinct = np.unique(part)
    if not FEW_LABELS < len(distinct) <= min(_MOST_CONSECUTIVE_CODES, len(part) / _ROWS_PER_CODE):
        return False
    consecutive = distinct[0] in (0, 1) and distinct[-1] <= len(distinct)
    # Blood pressures are rounded to 5 or 10, and do not start there as codes would.
    rounded = distinct[0] > 10 and not (distinct % 5).any()
    return bool(consecutive or (len(distinct) <= _MOST_CODES and distinct[0] >= 0 and not rounded))


def repeats_people(name: str, column: pa.ChunkedArray, *, left_out: bool) -> bool:
    """Tell whether a column identifies people, by its name or its cells, and many of them recur."""
    named_so = bool(_PERSON.fullmatch(match_key(name)))
    if not (named_so or left_out) or pa.types.is_nested(column.type):
        return False
    if holds_numbers(column):
        values = floats(column)
        counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
    else:
        labels, places = distinct_cells(column)
        filled = [label not in ANY_MISSING for label in labels]
        if not named_so and not all(
            re.fullmatch(r"[\w-]*[0-9][\w-]*", it) for it in compress(labels, filled)
        ):
            return False
        counts = np.bincount(places)[filled]
    return bool(FEW_LABELS < len(counts) < (1 - _HARMLESS_REPEATS) * counts.sum())
