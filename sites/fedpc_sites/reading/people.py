"""Counting each person once: stacked imputations, doubled rows, and identifiers that repeat."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.base.errors import InputError
from fedpc.base.names import listed, match_key
from fedpc_sites.reading.duplicates import doubled_rows
from fedpc_sites.reading.frames import Frame
from fedpc_sites.reading.identifiers import PERSON, distinct, numbered, sets_rows_apart
from fedpc_sites.reading.selection import Selection
from fedpc_sites.reading.tables.cells import FEW_LABELS
from fedpc_sites.reading.tables.table import MOST_CODES

# Fewer repeated rows than this share do a test no harm.
_HARMLESS_REPEATS = 0.05
_MOST_IMPUTATIONS = 250
_JOIN = "join them by their identifier into one table."


def each_person_once(frame: Frame, selection: Selection) -> Frame:
    """Complete the design that was declared with what the rows show of it."""
    if selection.infers and not frame.design.keys() & {"imputation", "cluster"}:
        frame = _with_imputation_found(frame, selection)
    if "imputation" in frame.design:
        frame = _in_blocks(frame)
    if selection.infers and frame.imputations == 1:
        keys = filter(_repeats, frame.identifiers.values())
        if (doubled := doubled_rows(frame.values, [*keys, *frame.design.values()])).any():
            frame = frame.take(np.flatnonzero(~doubled)).with_note("doubled")
    if selection.infers and "cluster" not in frame.design:
        frame = _with_cluster_found(frame, selection)
    if "cluster" in frame.design and frame.imputations == 1:
        frame = _with_forms_joined(frame)
    return frame


def require_people_in_one_sample(frames: Sequence[Frame]) -> None:
    """Refuse samples of the same people, whose tests would be combined as if independent."""
    holders = Counter(match_key(name) for frame in frames for name in frame.names)
    if len(frames) > 1 and max(holders.values(), default=0) == 1 and frames[0].file:
        raise InputError(f"its files share no variable. If they are of the same people, {_JOIN}")
    keyed = [(frame, keys) for frame in frames if (keys := _people(frame)) is not None]
    for (one, keys), (other, others) in pairwise(keyed):
        if 2 * np.isin(others, keys).sum() < min(len(keys), len(others)):
            continue
        common = [name for name in one.names if name in other.names]
        values = [it.values[[it.names.index(name) for name in common]] for it in (one, other)]
        where = f"{one.file!r} and {other.file!r}" if one.file != other.file else "two samples"
        if 2 * len(common) < min(len(one.names), len(other.names)):
            raise InputError(f"{where} hold different columns of the same people, so {_JOIN}")
        # Each file may number its own people, so it takes their values to show that they recur.
        first, second = (np.unique(it, return_index=True)[1] for it in (keys, others))
        together = np.hstack([values[0][:, first], values[1][:, second]])
        if sets_rows_apart(np.append(keys[first], others[second]), together):
            raise InputError(
                f"{where} hold the same people or clusters, who would count twice. Stack them into "
                "one sample with their identifier. If they are not the same, use --rows-are "
                "independent."
            )


def _people(frame: Frame) -> Floats | None:
    named = (it for name, it in frame.identifiers.items() if PERSON.fullmatch(match_key(name)))
    keys = frame.design.get("cluster", next(named, None))
    return keys if keys is not None and len(distinct(keys)) > FEW_LABELS else None


def _repeats(keys: Floats) -> bool:
    return FEW_LABELS < len(distinct(keys)) < (1 - _HARMLESS_REPEATS) * np.isfinite(keys).sum()


def _whole_columns(frame: Frame, selection: Selection) -> list[tuple[str, Floats]]:
    """Return the columns of whole numbers of which nobody has said that they are variables."""
    whole = np.asarray(~(frame.values[:, :50] % 1 > 0).any(axis=1) & (frame.rows > 0))
    columns = zip(frame.names, frame.values, whole, strict=True)
    return [(name, it) for name, it, ok in columns if ok and not selection.is_asked_for(name)]


def _with_imputation_found(frame: Frame, selection: Selection) -> Frame:
    """Find a column that cuts the rows into equal blocks, which agree in most measured cells."""
    for name, column in _whole_columns(frame, selection):
        levels, counts = np.unique(column, return_counts=True)
        equal_blocks = not np.ptp(counts) and counts[0] >= 20 and not np.isnan(levels[-1])
        if not (equal_blocks and 2 <= len(levels) <= _MOST_IMPUTATIONS):
            continue
        first, second = (frame.values[:, np.flatnonzero(column == it)[:500]] for it in levels[-2:])
        varied = [len(distinct(it)) > FEW_LABELS for it in first]
        # Between visits, too, some columns stay the same. But others change in nearly every row.
        agreeing = (first[varied] == second[varied]).mean(axis=1)
        if len(agreeing) > 1 and agreeing.min() > 0.25 and agreeing.mean() > 0.5:
            frame = replace(frame.without(name), design={**frame.design, "imputation": column})
            return frame.with_note("imputed", name)
    return frame


def _in_blocks(frame: Frame) -> Frame:
    """Put each imputation's rows together, in one order. Number 0 is the data before imputing."""
    number = frame.design["imputation"]
    numbers = distinct(number)
    gaps = np.isnan(frame.values).sum(axis=0)
    if len(numbers) > 1 and numbers[0] == 0 and gaps[number == 0].sum() > gaps[number == 1].sum():
        numbers = numbers[1:]
    blocks = [np.flatnonzero(number == it) for it in numbers]
    if len(set(map(len, blocks))) != 1:
        raise InputError(
            "its imputations differ in their number of rows. Each must hold every row: in Stata, "
            "use `mi convert flong`."
        )
    kept_apart = [*frame.identifiers.values(), frame.design.get("cluster", number * 0)]
    for keys in kept_apart:
        if len(distinct(keys)) == len(distinct(keys[blocks[0]])):
            order = numbered(keys)
            blocks = [rows[np.argsort(order[rows], kind="stable")] for rows in blocks]
    frame = frame.take(np.concatenate(blocks))
    for role in sorted(frame.design.keys() - {"imputation"}):
        if np.ptp(np.nan_to_num(frame.design[role]).reshape(len(blocks), -1), axis=0).any():
            raise InputError(f"its imputations differ in --{role}. Give each the same rows.")
    return replace(frame, imputations=len(blocks))


def _with_cluster_found(frame: Frame, selection: Selection) -> Frame:
    first = (
        frame.take(np.arange(frame.rows // frame.imputations)) if frame.imputations > 1 else frame
    )
    repeating = [name for name, keys in first.identifiers.items() if _repeats(keys)]
    if repeating:
        name = _widest_cluster(first, repeating)
        keys = frame.identifiers[name]
    else:
        for name, keys in _whole_columns(first, selection):
            if _numbers_units(keys) and sets_rows_apart(keys, first.without(name).values):
                keys, frame = frame.values[frame.names.index(name)], frame.without(name)
                break
        else:
            return frame
    left_out = {own: why for own, why in frame.left_out.items() if own != name}
    frame = replace(frame, design={**frame.design, "cluster": keys}, left_out=left_out)
    return frame.with_note("clustered", name)


def _numbers_units(keys: Floats) -> bool:
    """Tell whether many whole numbers recur, and count from the start or all recur alike."""
    levels, counts = np.unique(keys, return_counts=True)
    if not MOST_CODES < len(levels) <= 0.75 * len(keys) or (levels % 1).any():
        return False
    from_the_start = levels[0] in (0, 1) and levels[-1] < 1.2 * len(levels)
    # A count or score also starts there, but thins out towards its end.
    level = counts[len(counts) * 3 // 4 :].mean() > counts.mean() / 2
    return bool((from_the_start and level) or not np.ptp(counts))


def _widest_cluster(frame: Frame, names: list[str]) -> str:
    """Start from people, and go on to the wider groups whose people are alike."""
    units = {name: numbered(frame.identifiers[name]) for name in names}
    chosen, *others = sorted(
        names, key=lambda name: (not PERSON.fullmatch(match_key(name)), -units[name].max())
    )
    shuffled = np.random.default_rng(0).permutation(frame.rows)
    for name in others:
        one_each = shuffled[np.unique(units[chosen][shuffled], return_index=True)[1]]
        if sets_rows_apart(units[name][one_each], frame.values[:, one_each]):
            if (units[name][one_each][units[chosen]] != units[name]).any():
                raise InputError(
                    f"rows are alike within both {chosen!r} and {name!r}, which cross. Name one "
                    "with --cluster, and make the other a variable with --discrete."
                )
            chosen = name
    return chosen


def _with_forms_joined(frame: Frame) -> Frame:
    """Copy what a person has once, on a row of its own, to their other rows, as REDCap needs."""
    seen, units = ~np.isnan(frame.values), numbered(frame.design["cluster"])
    gapped = np.flatnonzero(~seen.all(axis=1))
    if len(gapped) < 2:
        return frame
    seen = seen[gapped].astype(np.float32)
    by_unit = np.array([np.bincount(units, it) for it in seen], np.float32)
    has = np.sign(by_unit)
    apart = (seen @ seen.T == 0) & (has @ has.T > FEW_LABELS)
    once = apart.any(axis=1) & (by_unit.max(axis=1) == 1)
    if (unjoined := apart & np.outer(~once, ~once)).any():
        names = listed(repr(frame.names[at]) for at in gapped[np.argwhere(unjoined)[0]])
        raise InputError(
            f"the columns {names} are of the same people, but never on one row. Join their forms "
            "by identifier and visit, or --exclude one of the forms."
        )
    if not once.any():
        return frame
    values = frame.values.copy()
    for at in gapped[once]:
        own = np.full(units.max() + 1, np.nan)
        np.fmax.at(own, units, values[at])
        values[at] = own[units]
    kept = seen[~once & apart.any(axis=1)].any(axis=0)
    kept[np.unique(units, return_index=True)[1][np.bincount(units, kept) == 0]] = True
    frame = replace(frame, values=values).take(np.flatnonzero(kept))
    if frame.rows == units.max() + 1:
        notes = {topic: it for topic, it in frame.notes.items() if topic != "clustered"}
        design = {role: it for role, it in frame.design.items() if role != "cluster"}
        frame = replace(frame, design=design, notes=notes)
    return frame.with_note("joined", *(frame.names[at] for at in gapped[once]))
