"""A sample's regression coefficient, as terms of the sums that a meta-analysis needs."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache, partial

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Field, Reply, merged
from fedpc.questions.effect import CODINGS, EffectSize
from fedpc_sites.answers import Answerer, Measured, Part, Pooled
from fedpc_sites.boundary.rounding import ERROR, ESTIMATE, EXACT
from fedpc_sites.design.sample import Sample
from fedpc_sites.independence.catalogue import site_test
from fedpc_sites.models.coefficients import Fit, fit

_FITS_KEPT = 1024
_TWO_VALUED = ("binary", "labelled")
_FLAGS = ("penalised", *(f"{role}_{coding}" for role in "xy" for coding in CODINGS))


class EffectAnswerer(Answerer[EffectSize]):
    scales = dict.fromkeys((*_FLAGS, "start"), EXACT) | {"error": ERROR, "step": ESTIMATE}

    def measure(self, sample: Sample, queries: Queries) -> Measured:
        """Find each coefficient, as a `step` from its `start`, and its standard `error`."""
        size = len(queries)
        numbers: dict[str, Floats] = {name: np.zeros(size) for name in self.scales}
        rows, reason = np.zeros(size, np.int64), np.zeros(size, np.uint8)
        if self.question.one_step and queries.argument is not None:
            numbers["start"][:] = queries.argument
        for at, (x, y, given) in enumerate(queries.triples()):
            found = self._fit(sample, x, y, tuple(given), numbers["start"][at])
            reason[at], rows[at] = found.reason, found.rows or sample.rows
            numbers["error"][at] = np.sqrt(found.variance)
            numbers["step"][at] = found.coefficient - numbers["start"][at]
            numbers["penalised"][at] = found.penalised
            for role, coding in (("x", _coding(sample, x)), ("y", _coding(sample, y))):
                if coding:
                    numbers[f"{role}_{coding}"][at] = 1
        return Measured(numbers, rows, reason)

    def terms(self, numbers: dict[str, Floats], queries: Queries) -> dict[str, Floats]:
        """Give each sample the weight 1 / v. `pool` brings in tau²."""
        weight, tau2 = numbers["error"] ** -2.0, np.zeros(len(queries))
        if not self.question.one_step and queries.argument is not None:
            tau2 = np.maximum(queries.argument, 0)
        weighted = weight * np.where(weight > 0, numbers["start"] + numbers["step"], 0)
        flags = {name: numbers[name] for name in _FLAGS}
        return {"weight": weight, "weighted": weighted, "tau2": tau2, **flags}

    def pool(self, parts: Iterable[Part]) -> Pooled:
        """The runs of one subject are no independent samples, so they count as one."""
        runs: dict[object, list[Reply]] = defaultdict(list)
        for at, (sample, reply) in enumerate(parts):
            runs[at if sample.subject is None else sample.subject].append(reply)
        return Pooled(merged(map(_as_one_sample, runs.values()), self.question.fields))

    def _fit(self, sample: Sample, x: int, y: int, given: tuple[int, ...], argument: float) -> Fit:
        test, of_x, of_y = site_test(self.question.test), _coding(sample, x), _coding(sample, y)
        scale: str = self.question.scale
        if scale == "natural":
            scale = "log odds" if of_y in _TWO_VALUED else "slope"
        model = {"serial": test.traits.serial, "curved": test.curved}
        if self.question.one_step:
            # Steps from many starts would trace out the distribution of any other x.
            if scale != "log odds" or of_x not in _TWO_VALUED:
                return Fit(Reason.WRONG_KIND)
            return fit(sample, x, y, given, scale, start=argument, **model)
        if "nominal" in (of_x, of_y):
            return Fit(Reason.ANSWERED)
        return sample.derived(_remembering_fit)(x, y, given, scale, **model)


def _remembering_fit(sample: Sample) -> Callable[..., Fit]:
    """Each regression is asked for twice, the second time with tau²."""
    return lru_cache(_FITS_KEPT)(partial(fit, sample))


def _coding(sample: Sample, variable: int) -> str | None:
    if not sample.discrete[variable]:
        return None
    if sample.levels.counts[variable] > 2:
        return "stepped" if sample.numeric[variable] else "nominal"
    return "binary" if sample.numeric[variable] else "labelled"


def _as_one_sample(runs: list[Reply]) -> Reply:
    total = merged(runs, dict.fromkeys(runs[0].values, Field()))
    means = {name: sums / np.maximum(total.samples, 1) for name, sums in total.values.items()}
    precision = total.values["weight"]
    coefficient = total.values["weighted"] / np.where(precision > 0, precision, 1)
    weight = precision / (1 + means["tau2"] * precision)
    terms = {
        "weight": weight,
        "weighted": weight * coefficient,
        "weighted_squares": weight * coefficient**2,
        "weight_squares": weight**2,
    }
    return total._replace(values={**means, **terms}, samples=np.minimum(total.samples, 1))
