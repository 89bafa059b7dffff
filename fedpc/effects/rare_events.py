"""One odds ratio for all samples, where each has too few events for an estimate of its own.

With few events a sample's variance follows its estimate, and the weighted mean is biased: of 30
samples with 4 events each, it can make an odds ratio of 2 from none. Scores are unbiased however
few the events. So the samples' scores are added up, in the steps of Newton's method, which gives
the logistic regression of all rows with each sample's own intercept and covariate slopes.
"""

from copy import deepcopy
from dataclasses import replace

import numpy as np

from fedpc.base.arrays import Bools
from fedpc.effects.causal_graph import Sites
from fedpc.pooling.random_effects import Sums
from fedpc.queries.batches import Queries
from fedpc.queries.replies import Replies
from fedpc.questions.effect import EffectSize

# A sample's 1 / v is about the smallest cell of its table, so this is the usual rule of five.
_FEWEST_IN_A_CELL = 5
_FEWEST_EVENTS = 8
_MOST_STEPS = 12
# In a sample's standard errors.
_LONGEST_STEP, _NEAR, _SETTLED = 1.0, 0.1, 1e-4
# The share of the first information at which a likelihood has no peak left.
_FLAT = 0.01


def has_small_cells(sums: Sums) -> Bools:
    """Tell, from sums for two binaries with w = 1 / v, where several samples are sparse.

    The fewer the samples, the wider the interval beside the bias, and the smaller cells will do.
    """
    fewest = np.minimum(sums.samples, _FEWEST_IN_A_CELL)
    return (sums.samples > 1) & (sums.weight < fewest * sums.samples)


def has_few_events(sites: Sites, queries: Queries, sums: Sums, chosen: Bools) -> Bools:
    """Flag the `chosen` logistic fits whose several samples have a handful of events each.

    No site counts them out. But at a risk p, log odds have (p (1 - p))² times a slope's weight.
    """
    few = chosen & (sums.samples > 1)
    if len(at := np.flatnonzero(few)):
        slopes = sites.inquire(EffectSize(test=sites.test_name, scale="slope"), queries[at]).total
        enough = _FEWEST_EVENTS * slopes.samples / np.maximum(slopes.rows, 1)
        few[at] = sums.weight[at] < enough**2 * slopes.values["weight"]
    return few


def common_fit(
    sites: Sites, queries: Queries, sums: Sums, before: Replies, chosen: Bools
) -> tuple[Replies, Bools]:
    """Replace the `chosen` replies by the last step's. Also flag the fits that have no maximum."""
    question, replies = EffectSize(test=sites.test_name, one_step=True), deepcopy(before)
    estimate, moving = sums.mean, chosen.copy()
    last_step = np.full(len(chosen), np.nan)
    for _ in range(_MOST_STEPS):
        if not len(at := np.flatnonzero(moving)):
            break
        latest = sites.inquire(question, replace(queries[at], argument=estimate[at]))
        replies.total.fill(at, latest.total)
        for name, reply in latest.by_site.items():
            replies.by_site[name].fill(at, reply)
        stepped, error = question.finish(latest.total), np.sqrt(sums.samples[at] / sums.weight[at])
        step = (stepped.mean - estimate[at]) / error * (stepped.weight > 0)
        estimate[at] += error * np.clip(step, -_LONGEST_STEP, _LONGEST_STEP)
        # Sites that round take their steps from a grid, and the last ones can go to and fro.
        rocking = (step * last_step[at] < 0) & (np.abs(step) < _NEAR)
        moving[at], last_step[at] = (np.abs(step) > _SETTLED) & ~rocking, step
    # Far out, a step is so small beside its own error that it rounds to nothing.
    flat = replies.total.values["weight"] < _FLAT * sums.weight
    return replies, moving | (chosen & flat & (replies.total.samples > 0))
