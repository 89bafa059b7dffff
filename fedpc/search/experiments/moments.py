"""The experiments' moments, gathered from the sites and brought to one scale."""

from collections.abc import Collection
from math import comb
from typing import NamedTuple

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints
from fedpc.base.errors import InputError
from fedpc.queries.batches import Queries
from fedpc.queries.replies import Reply
from fedpc.questions import Respondent
from fedpc.questions.moments import CROSS, MEANS, OWN, POWERS, Moments
from fedpc.search.experiments.refusals import require_no_copies, require_whole_reply
from fedpc.search.run import SearchRun

# The covariances of all experiments take 400 MB at most.
_MOST_CELLS = 50_000_000


class Experiments(NamedTuple):
    """The first axis is the experiment. Column `POWERS * v + k` is variable v to the power k + 1.

    Attributes:
        varies: Whether each variable does. The moments of a constant are all 0.
        kurtosis: Each variable's, in the mean of the experiments in which it varies.
    """

    sizes: Floats
    means: Floats
    covariances: Floats
    varies: Bools
    kurtosis: Floats


def gather(
    run: SearchRun, sites: Respondent, references: Collection[str] = ()
) -> tuple[list[str], Experiments]:
    """Return the sites' names, the references first and then the largest, and their moments.

    Raises:
        InputError: The sites are not one experiment each, or one cannot give all its moments.
    """
    size, count = len(run.variables), run.tester.coverage.any(axis=1).sum()
    if count < 2 or run.tester.samples > count:
        raise InputError(
            "--experiments compares two or more sites of one sample each. Give each experiment "
            "as a SOURCE of its own, as in conditions/*.csv."
        )
    if count * (POWERS * size) ** 2 > _MOST_CELLS:
        raise InputError(
            f"{size:,} variables in {count:,} experiments are more than --experiments can hold. "
            "Choose fewer variables with --use."
        )
    pairs = Queries.marginal(*np.nonzero(~np.eye(size, dtype=bool)))
    question = Moments(test=sites.test_name)
    rounds = [sites.inquire(question, batch).by_site for batch in run.batches(pairs, timed=False)]
    if not rounds[0]:
        raise InputError("--experiments compares the sites' own moments, which masks hide.")
    replies = {name: Reply.joined([it[name] for it in rounds]) for name in rounds[0]}
    own = {name: _own(name, reply, pairs, run.variables) for name, reply in replies.items()}
    names = sorted(own, key=lambda name: (name not in references, -own[name].size, name))
    data = _on_one_scale(_Own(*map(np.array, zip(*map(own.get, names), strict=True))))
    require_no_copies(data.sizes, data.covariances[:, ::POWERS, ::POWERS], run.variables)
    return names, data


class _Own(NamedTuple):
    """A site's moments on its own scale, or those of all sites, stacked."""

    size: Floats
    scale: Floats
    centre: Floats
    means: Floats
    covariance: Floats


def _own(site: str, reply: Reply, pairs: Queries, names: tuple[str, ...]) -> _Own:
    told = reply.values["scale"] > 0
    require_whole_reply(site, reply, pairs, told, names)
    x, y, values = pairs.x[told], pairs.y[told], {k: it[told] for k, it in reply.values.items()}
    scale, centre = np.zeros((2, len(names)))
    means, covariance = np.zeros((len(names), POWERS)), np.zeros((len(names), POWERS) * 2)
    scale[x], centre[x] = values["scale"], values["centre"]
    for (i,), name in MEANS.items():
        means[x, i] = values[name]
    for (i, j), name in OWN.items():
        covariance[x, i, x, j] = covariance[x, j, x, i] = values[name]
    for (i, j), name in CROSS.items():
        covariance[x, i, y, j] = values[name]
    return _Own(values["size"].min(), scale, centre, means, covariance)


def _on_one_scale(own: _Own) -> Experiments:
    """Rewrite the powers of each site's u as those of a u + b, which is standardised over all."""
    varies, each = own.scale > 0, np.arange(own.scale.shape[1])
    weights = own.size[:, None] * varies / np.maximum(own.size @ varies, 1)
    variances = np.einsum("svivi->svi", own.covariance)
    mean = own.centre + own.scale * own.means[..., 0]
    middle = (weights * mean).sum(axis=0)
    spread = np.sqrt((weights * (own.scale**2 * variances[..., 0] + (mean - middle) ** 2)).sum(0))
    spread[spread == 0] = 1
    a, b = own.scale / spread, (own.centre - middle) / spread * varies
    terms = np.zeros((*a.shape, POWERS, POWERS + 1))
    for power, lower in zip(*np.tril_indices(POWERS, 1, POWERS + 1), strict=True):
        terms[..., power, lower] = comb(power + 1, lower) * a**lower * b ** (power + 1 - lower)
    # A variable that is discrete anywhere has no higher powers.
    curved = ((variances[..., 1] > 0) | ~varies).all(axis=0)
    terms[:, each[~curved], 1:] = 0
    constant, linear = terms[..., 0], terms[..., 1:]
    means = constant + np.einsum("svij,svj->svi", linear, own.means)
    covariances = np.einsum("svia,svawb,swjb->sviwj", linear, own.covariance, linear, optimize=True)
    columns = POWERS * len(each)
    return Experiments(
        own.size.astype(float),
        means.reshape(-1, columns),
        np.ascontiguousarray(covariances.reshape(-1, columns, columns)),
        varies,
        np.where(curved, _kurtosis(own, each, variances), 3.0),
    )


def _kurtosis(own: _Own, each: Ints, variances: Floats) -> Floats:
    """The centred square, u^2 - 2 m u, has the variance (kurtosis - 1) sigma^4."""
    mean, skew = own.means[..., 0], own.covariance[:, each, 0, each, 1]
    of_square = variances[..., 1] - 4 * mean * skew + 4 * mean**2 * variances[..., 0]
    ratios = of_square / np.maximum(variances[..., 0], 1e-9) ** 2
    return 1 + ratios.sum(axis=0) / np.maximum(np.count_nonzero(own.scale, axis=0), 1)
