"""Whether a variable is discrete or continuous, judged over all of a site's samples."""

from collections.abc import Sequence

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.base.errors import InputError
from fedpc.base.names import match_key
from fedpc_sites.boundary.messages import Kind, Variable
from fedpc_sites.boundary.support import nearly_filled
from fedpc_sites.reading.frames import Frame
from fedpc_sites.reading.identifiers import sets_rows_apart
from fedpc_sites.reading.selection import Selection
from fedpc_sites.reading.tables.table import MAX_LEVELS, MOST_CODES

# Whole numbers that take at most this many values are categories.
MOST_DISCRETE_VALUES = 10


def variable_of(
    name: str, parts: Sequence[Floats], numeric: bool, declared: Kind | None
) -> Variable:
    kind = declared if numeric else "discrete"
    if kind is None:
        return Variable(name, "discrete" if _few_and_whole(parts) else "continuous", numeric)
    if kind == "discrete" and any(
        len(_distinct([part], MAX_LEVELS)) > MAX_LEVELS for part in parts
    ):
        raise InputError(
            f"column {name!r} has more than the limit of {MAX_LEVELS} levels. Group its values, "
            "or use --continuous or --exclude."
        )
    return Variable(name, kind, numeric)


def is_one_level(constant: Floats) -> bool:
    """Tell whether a constant column could be a category that all of a sample's people share."""
    return bool(nearly_filled(constant[None])[0]) and _few_and_whole([constant])


def are_codes(at: int, tables: Sequence[Floats]) -> bool:
    """Tell whether a variable's few numbers act on the others in no order, as those of wards do."""
    if not 3 < len(_distinct([table[at] for table in tables], MOST_CODES)) <= MOST_CODES:
        return False
    largest = max(tables, key=lambda table: table.shape[1])
    return sets_rows_apart(largest[at], np.delete(largest, at, axis=0))


def require_numbers_throughout(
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


def _few_and_whole(parts: Sequence[Floats]) -> bool:
    # The first value mostly tells.
    if any(value % 1 > 0 for value in parts[0][:1].tolist()):
        return False
    values = _distinct(parts, MOST_DISCRETE_VALUES)
    return len(values) <= MOST_DISCRETE_VALUES and bool((values == np.rint(values)).all())


def _distinct(parts: Sequence[Floats], most: int) -> Floats:
    """Return the distinct values, stopping early once there are more than `most`."""
    seen = np.empty(0)
    for values in (parts[0][: 4 * most], *parts):
        seen = np.union1d(seen, values[~np.isnan(values)])
        if len(seen) > most:
            break
    return seen
