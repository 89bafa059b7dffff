"""What an answer rests on: the people with complete rows, and the fewest of them in any group.

All is counted from the data and the query alone, so no test or estimator can get it wrong. Where
a person or cluster has several rows, it counts once.
"""

from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints, kernel, kernel_part
from fedpc.queries.batches import PAD
from fedpc_sites.design.bits import packed, popcount
from fedpc_sites.design.sample import MISSING, Sample


class Support(NamedTuple):
    """Counts of people in each query's complete rows. Counting stops at what is enough.

    Attributes:
        people: All of them.
        rarest: The fewest in a level of a discrete variable, leaving out empty levels.
        apart: For each of its variables, those who differ from the commonest value, if any do.
        varies: For each of its variables, whether any do.
    """

    people: Ints
    rarest: Ints
    apart: Ints
    varies: Bools


class _Census(NamedTuple):
    """A sample with each person's rows side by side, and a plane of bits for each set of rows."""

    values: Floats
    person: Ints
    present: Ints
    levels: Ints
    first_level: Ints


def support_of(
    sample: Sample, variables: Ints, people: Ints, group: int, having: Ints | None = None
) -> Support:
    """Count for each row of `variables`, up to so many `people` in all and a `group` in each.

    Rows count only if they are also complete in the variables of `having`.
    """
    rarest, apart = np.full(len(variables), group), np.full(variables.shape, group)
    found = Support(people.astype(np.int64), rarest, apart, np.ones(variables.shape, bool))
    needed = variables if having is None else np.hstack([variables, having], dtype=np.int32)
    _count(sample.derived(_census), needed, found)
    return found


def worth(sample: Sample, variable: int, groups: Ints) -> Floats:
    """Return how many people of equal weight each group of rows is worth, by Kish's formula.

    A person weighs as much as their rows in which the variable was observed, and not imputed.
    """
    values = sample.values[variable]
    seen = np.all([it[variable] == values for it in sample.tables], axis=0)
    person = np.arange(sample.rows) if sample.units is None else sample.units
    size = int(person.max()) + 1
    members, member = np.unique(groups.astype(np.int64) * size + person, return_inverse=True)
    weights = np.bincount(member, seen * (1 if sample.weights is None else sample.weights))
    sums, squares = (np.bincount(members // size, it) for it in (weights, weights**2))
    return np.rint(np.divide(sums**2, squares, out=np.zeros(len(sums)), where=squares > 0))


def nearly_filled(values: Floats) -> Bools:
    """Flag the variables with so few gaps that what their values show holds of the sample."""
    return np.asarray(10 * np.isnan(values).sum(axis=1) <= values.shape[1])


def smallest_cells(sample: Sample, variables: Ints) -> Ints:
    """Count the people in the smallest non-empty cell of the discrete `variables`' joint table."""
    census, smallest = sample.derived(_census), np.zeros(len(variables), np.int64)
    codes = sample.derived(_codes_by_person)
    _find_smallest(census.values, census.person, sample.discrete, codes, variables, smallest)
    return smallest


def _by_person(sample: Sample, table: np.ndarray) -> np.ndarray:
    return table if sample.units is None else table.take(np.argsort(sample.units), axis=1)


def _codes_by_person(sample: Sample) -> Ints:
    return _by_person(sample, sample.levels.codes)


def _census(sample: Sample) -> _Census:
    values = _by_person(sample, sample.values)
    person = np.arange(sample.rows) if sample.units is None else np.sort(sample.units)
    present, counts = packed(~np.isnan(values)), np.zeros(len(values), np.int64)
    levels = [present[:0]]
    for variable in np.flatnonzero(sample.discrete):
        counts[variable] = sample.levels.counts[variable]
        codes = sample.derived(_codes_by_person)[variable]
        levels.append(packed(codes == np.arange(counts[variable])[:, None]))
    first_level = np.append(0, np.cumsum(counts))
    return _Census(values, person.astype(np.int64), present, np.vstack(levels), first_level)


@kernel
def _count(census: _Census, queries: Ints, found: Support) -> None:
    values, person, present, levels, first_level = census
    complete = np.empty(present.shape[1], np.uint64)
    for query in range(len(queries)):
        for word in range(len(complete)):
            complete[word] = present[queries[query, 0], word]
        for k in range(1, queries.shape[1]):
            variable = queries[query, k]
            for word in range(len(complete) if variable != PAD else 0):
                complete[word] &= present[variable, word]
        found.people[query] = _people(complete, complete, person, found.people[query])
        enough = found.rarest[query]
        for k in range(found.apart.shape[1]):
            variable = queries[query, k]
            if variable == PAD:
                continue
            rarest, occupied = enough, 0
            for level in range(first_level[variable], first_level[variable + 1]):
                people = _people(complete, levels[level], person, rarest)
                rarest, occupied = people or rarest, occupied + (people > 0)
            found.rarest[query] = min(found.rarest[query], rarest)
            if rarest < enough or occupied < 2:
                apart = _apart(complete, values[variable], person, enough)
                found.apart[query, k], found.varies[query, k] = apart or enough, apart > 0


@kernel_part
def _lowest(word: int, bits: np.uint64) -> int:
    """Return the row of the lowest bit that is set."""
    return 64 * word + popcount(~bits & (bits - np.uint64(1)))


@kernel_part
def _people(rows: Ints, among: Ints, person: Ints, enough: int) -> int:
    count, last = 0, -1
    for word in range(len(rows)):
        bits = rows[word] & among[word]
        while bits and count < enough:
            current = person[_lowest(word, bits)]
            count, last = count + (current != last), current
            bits &= bits - np.uint64(1)
        if count == enough:
            break
    return count


@kernel_part
def _apart(rows: Ints, values: Floats, person: Ints, enough: int) -> int:
    """If fewer than `enough` people differ from some value, one of the first `enough` has it."""
    fewest, tried, last = enough, 0, -1
    for word in range(len(rows)):
        bits = rows[word]
        while bits:
            row = _lowest(word, bits)
            if person[row] != last:
                if tried == enough:
                    return fewest
                fewest = _differing(rows, values, values[row], person, fewest)
                tried, last = tried + 1, person[row]
            bits &= bits - np.uint64(1)
    return fewest


@kernel_part
def _differing(rows: Ints, values: Floats, value: float, person: Ints, enough: int) -> int:
    count, last = 0, -1
    for word in range(len(rows)):
        bits = rows[word]
        while bits:
            if count == enough:
                return count
            row = _lowest(word, bits)
            if values[row] != value and person[row] != last:
                count, last = count + 1, person[row]
            bits &= bits - np.uint64(1)
    return count


@kernel
def _find_smallest(
    values: Floats, person: Ints, discrete: Bools, codes: Ints, queries: Ints, smallest: Ints
) -> None:
    """Split the rows by one variable after another. Only cells that hold a row get a number."""
    total = values.shape[1]
    cell, last = np.empty(total, np.int32), np.empty(total + 1, np.int64)
    # For each cell, a chain of the parts that it splits into: their codes, sizes and successors.
    first, following = np.empty(total + 1, np.int32), np.empty(total + 1, np.int32)
    code_of, size = np.empty(total + 1, np.uint8), np.empty(total + 1, np.int64)
    for query in range(len(queries)):
        cells = 1
        for row in range(total):
            cell[row] = 0
        for variable in queries[query]:
            if variable == PAD:
                continue
            for at in range(cells):
                first[at] = -1
            cells = 0
            for row in range(total):
                if cell[row] < 0 or np.isnan(values[variable, row]):
                    cell[row] = -1
                    continue
                code = codes[variable, row] if discrete[variable] else MISSING
                part = first[cell[row]]
                while part >= 0 and code_of[part] != code:
                    part = following[part]
                if part < 0:
                    part, cells = cells, cells + 1
                    code_of[part], size[part], following[part] = code, 0, first[cell[row]]
                    first[cell[row]], last[part] = part, -1
                cell[row] = part
                size[part] += last[part] != person[row]
                last[part] = person[row]
        smallest[query] = size[0] if cells else 0
        for at in range(cells):
            smallest[query] = min(smallest[query], size[at])
