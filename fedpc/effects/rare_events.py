"""One odds or hazard ratio for all samples, where each has too few events for one of its own.

With few events a sample's variance follows its estimate, and the weighted mean is biased: of 30
samples with 4 events each, it can make an odds ratio of 2 from none. Scores are unbiased however
few the events. So the samples' scores are added up, in the steps of Newton's method, which gives
the regression of all rows with each sample's own baseline and covariate slopes.
"""

from copy import deepcopy
from dataclasses import replace

import numpy as np
from msgspec import structs

from fedpc.base.arrays import Bools, Floats
from fedpc.effects.causal_graph import Sites
from fedpc.pooling.random_effects import margin
from fedpc.queries.batches import Queries
from fedpc.queries.replies import Replies
from fedpc.questions.detail import Detail
from fedpc.questions.effect import EffectSize

# A sample's 1 / v is about the smallest cell of its table, so this is the usual rule of five.
_FEWEST_IN_A_CELL = 5
_FEWEST_EVENTS, _AMPLE_FOR_A_BINARY, _AMPLE = 8, 24, 100
# A bias of this share of an interval's half costs it less than a point of its coverage.
_HARMLESS = 0.125
_MOST_STEPS = 12
# In a sample's standard errors.
_LONGEST_STEP, _NEAR, _SETTLED = 1.0, 0.1, 1e-3
# The share of the first information at which a likelihood has no peak left.
_FLAT = 0.01

_ENDLESS = "the exposure separates the outcomes in every sample, so there is no finite estimate"
_NOT_OFFERED = (
    "the samples have too few events for estimates of their own, and a fit to all of them needs "
    "every site to list `detail` in its `questions`"
)


def in_one_stage(
    sites: Sites,
    question: EffectSize,
    queries: Queries,
    first: Replies,
    ratios: Bools,
    binary: Bools,
) -> tuple[Replies, Bools, dict[int, str]]:
    """Fit to all samples at once those of the `ratios` that need it. `binary` describes x.

    Returns:
        The `first` replies with the last steps in their places; those places; and why some
        regressions get no number.
    """
    sums, samples = question.finish(first.total), first.total.samples
    several, events = ratios & (samples > 1) & (sums.weight > 0), np.full(len(queries), np.inf)
    if several.any():
        # No site counts its events, but each adds about 1 to the weight of a standardised ratio.
        total = sites.inquire(structs.replace(question, scale="per spread"), queries[several]).total
        events[several] = total.values["weight"] / np.maximum(total.samples, 1)
    # The fewer the samples, the wider the interval beside the bias, and the fewer events will do.
    small_cells = sums.weight < np.minimum(samples, _FEWEST_IN_A_CELL) * samples
    rare = several & ((events < np.minimum(samples, _FEWEST_EVENTS)) | (binary & small_cells))
    # With some more events, and many more if x may be skewed, the mean is checked against the fit.
    tried = rare | (events < np.where(binary, _AMPLE_FOR_A_BINARY, _AMPLE))
    stepped, stepping = deepcopy(first), structs.replace(question, scale="natural", one_step=True)
    harmless = _HARMLESS * margin(sums) * ~rare
    endless = _step(sites, stepping, queries, stepped, tried & binary, harmless)
    barred = tried & ~binary
    if barred.any() and sites.offers("detail"):
        endless |= _step(
            sites, Detail(**structs.asdict(stepping)), queries, stepped, barred, harmless
        )
        barred[:] = False
    moved = np.abs(question.finish(stepped.total).mean - sums.mean) > harmless
    rare |= moved & ~endless
    replies = deepcopy(first)
    replies.fill(at := np.flatnonzero(rare), stepped.of(at))
    why = {at: _NOT_OFFERED if barred[at] else _ENDLESS for at in at[(barred | endless)[at]]}
    return replies, rare, why


def _step(
    sites: Sites,
    question: EffectSize,
    queries: Queries,
    replies: Replies,
    chosen: Bools,
    harmless: Floats,
) -> Bools:
    """Replace the `chosen` replies by the last step's, and flag the fits that have no maximum.

    A fit ends early if it stays within a `harmless` distance of where it began.
    """
    sums, moving = question.finish(replies.total), chosen.copy()
    estimate, weight, samples = sums.mean, sums.weight.copy(), replies.total.samples.copy()
    began, last_step = sums.mean, np.full(len(chosen), np.nan)
    for _ in range(_MOST_STEPS):
        if not len(at := np.flatnonzero(moving)):
            break
        latest = sites.inquire(question, replace(queries[at], argument=estimate[at]))
        replies.fill(at, latest)
        stepped, error = question.finish(latest.total), np.sqrt(samples[at] / weight[at])
        step = (stepped.mean - estimate[at]) / error * (stepped.weight > 0)
        estimate[at] += error * np.clip(step, -_LONGEST_STEP, _LONGEST_STEP)
        # Sites that round take their steps from a grid, and the last ones can go to and fro.
        rocking = (step * last_step[at] < 0) & (np.abs(step) < _NEAR)
        moving[at], last_step[at] = (np.abs(step) > _SETTLED) & ~rocking, step
        moving[at] &= np.abs(stepped.mean - began[at]) >= harmless[at]
    # Far out, a step is so small beside its own error that it rounds to nothing.
    return moving | (chosen & (replies.total.values["weight"] < _FLAT * weight))
