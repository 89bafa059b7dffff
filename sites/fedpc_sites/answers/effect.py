"""A site's regression coefficient, as terms of the sums that a meta-analysis needs."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from typing import TypeVar

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.pooling.between_sites import site_terms
from fedpc.pooling.random_effects import NORMAL_QUANTILE, Sums, heterogeneity, margin
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Reply
from fedpc.questions.effect import CODINGS, EffectSize
from fedpc.records.effects import Scale
from fedpc_sites.answers import Answerer, Measured, Part, Pooled
from fedpc_sites.answers.subjects import summed
from fedpc_sites.boundary.messages import coarse
from fedpc_sites.boundary.rounding import ERROR, ESTIMATE, EXACT
from fedpc_sites.design.sample import Sample
from fedpc_sites.independence.catalogue import site_test
from fedpc_sites.models.coefficients import Fit, Model, fit

Asked = TypeVar("Asked", bound=EffectSize)

_FITS_KEPT = 1024
_SUMMED = "weight", "weighted"
_TWO_VALUED = ("binary", "labelled", "timed")
_FLAGS = ("penalised", *(f"{role}_{coding}" for role in "xy" for coding in CODINGS))
# The p-value below which a site's samples are taken to differ.
_SAMPLES_DIFFER = 0.05


class EffectAnswerer(Answerer[Asked]):
    scales = dict.fromkeys((*_FLAGS, "start"), EXACT) | {"error": ERROR, "step": ESTIMATE}

    def measure(self, sample: Sample, queries: Queries) -> Measured:
        """Find each coefficient, as a `step` from its `start`, and its standard `error`."""
        size = len(queries)
        numbers: dict[str, Floats] = {name: np.zeros(size) for name in self.scales}
        rows, reason = np.zeros(size, np.int64), np.zeros(size, np.uint8)
        if self.question.one_step and queries.argument is not None:
            numbers["start"][:] = queries.argument
        for at, (x, y, given) in enumerate(queries.triples()):
            found = self._fit(sample, x, y, given, self._model(sample, y, numbers["start"][at]))
            reason[at], rows[at] = found.reason, found.rows or sample.rows
            numbers["error"][at] = found.error
            numbers["step"][at] = found.coefficient - numbers["start"][at]
            numbers["penalised"][at] = found.penalised
            for role, coding in (("x", coding_of(sample, x)), ("y", coding_of(sample, y))):
                if coding:
                    numbers[f"{role}_{coding}"][at] = 1
        return Measured(numbers, rows, reason)

    def terms(self, numbers: dict[str, Floats], queries: Queries) -> dict[str, Floats]:
        """Give each sample the weight 1 / v. `pool` brings in tau²."""
        weight, self._tau2 = numbers["error"] ** -2.0, np.zeros(len(queries))
        if not self.question.one_step and queries.argument is not None:
            self._tau2 = np.maximum(queries.argument, 0)
        weighted = weight * np.where(weight > 0, numbers["start"] + numbers["step"], 0)
        flags = {name: numbers[name] for name in self.question.fields if name in numbers}
        return {"weight": weight, "weighted": weighted, **flags}

    def pool(self, parts: Iterable[Part]) -> Pooled:
        """Make one estimate of the site's samples. The runs of one subject count as one sample."""
        runs: dict[object, list[Reply]] = defaultdict(list)
        surveyed = False
        for at, (sample, reply) in enumerate(parts):
            surveyed |= sample.weights is not None
            runs[at if sample.subject is None else sample.subject].append(reply)
        samples = list(map(_as_one_sample, runs.values()))
        total = summed(samples)
        weight, weighted = (np.array([it.values[name] for it in samples]) for name in _SUMMED)
        if self.question.one_step:
            own = weight.sum(axis=0), weighted.sum(axis=0)
        else:
            # Under sampling weights a variance follows its estimate, so it makes a biased weight.
            shares = coarse(np.array([it.rows for it in samples])) if surveyed else weight
            own = _widened(*_within_site(weight, weighted, shares), self._tau2)
        return Pooled(total._replace(values=total.values | site_terms(*own)))

    def _model(self, sample: Sample, y: int, start: float) -> Model:
        question, of_y = self.question, coding_of(sample, y)
        scale: Scale = "standardised" if question.scale == "standardised" else "slope"
        if of_y == "timed":
            scale = "log hazard"
        elif of_y in _TWO_VALUED and question.scale in ("natural", "per spread"):
            scale = "log odds"
        return Model(
            scale,
            curved=question.curved,
            serial=sample.serial or site_test(question.test).traits.serial,
            start=start if question.one_step else None,
            over_time=question.over_time,
            per_spread=question.scale in ("per spread", "standardised"),
        )

    def _fit(self, sample: Sample, x: int, y: int, given: tuple[int, ...], model: Model) -> Fit:
        # Steps from many starts would trace out the distribution of any other x.
        if model.start is not None and coding_of(sample, x) not in _TWO_VALUED:
            return Fit(Reason.WRONG_KIND)
        return fit_if_suited(sample, x, y, given, model)


def fit_if_suited(sample: Sample, x: int, y: int, given: tuple[int, ...], model: Model) -> Fit:
    """A sample whose x or y is nominal has no one coefficient, but does tell of its coding."""
    if coding_of(sample, y) == "nominal" or (coding_of(sample, x) == "nominal" and not model.level):
        return Fit(Reason.ANSWERED)
    if model.over_time and model.scale != "log hazard":
        return Fit(Reason.WRONG_KIND)
    if model.start is not None and not model.scale.startswith("log"):
        return Fit(Reason.WRONG_KIND)
    return sample.derived(_remembering_fit)(x, y, given, model)


def coding_of(sample: Sample, variable: int) -> str | None:
    if variable in sample.follow_up:
        return "timed"
    if not sample.discrete[variable]:
        return None
    if sample.levels.counts[variable] > 2:
        return "stepped" if sample.numeric[variable] else "nominal"
    return "binary" if sample.numeric[variable] else "labelled"


def _remembering_fit(sample: Sample) -> Callable[..., Fit]:
    """Each regression is asked for twice, the second time with tau²."""
    return lru_cache(_FITS_KEPT)(partial(fit, sample))


def _as_one_sample(runs: list[Reply]) -> Reply:
    total = summed(runs)
    values = {
        name: sums if name in _SUMMED else sums / np.maximum(total.samples, 1)
        for name, sums in total.values.items()
    }
    return total._replace(values=values, samples=np.minimum(total.samples, 1))


def _within_site(weight: Floats, weighted: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Pool a sample-by-query table: by its `shares`, or by random effects where samples differ."""
    plain = _sums(weight, weighted)
    differ = plain.agreement < _SAMPLES_DIFFER
    random = _sums(*_widened(weight, weighted, heterogeneity(plain)[0] * differ))
    shares, divisor = shares * (weight > 0), np.where(weight > 0, weight, 1)
    shares = shares / np.where(plain.parts, shares.sum(axis=0, dtype=float), 1)
    mean = np.where(differ, random.mean, (shares * weighted / divisor).sum(axis=0))
    variance = (shares**2 / divisor).sum(axis=0)
    variance = np.where(differ, (margin(random) / NORMAL_QUANTILE) ** 2, variance)
    precision = 1 / np.where(plain.parts, variance, np.inf)
    return precision, precision * mean


def _widened(weight: Floats, weighted: Floats, tau2: Floats) -> tuple[Floats, Floats]:
    return weight / (1 + tau2 * weight), weighted / (1 + tau2 * weight)


def _sums(weight: Floats, weighted: Floats) -> Sums:
    return Sums(*(terms.sum(axis=0) for terms in site_terms(weight, weighted).values()))
