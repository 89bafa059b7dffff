"""Each subject's partial correlation, and the sums over subjects that other questions share."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
from scipy import special

from fedpc.base.arrays import Floats, Ints
from fedpc.pooling.between_sites import site_terms
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Field, Reply, merged
from fedpc.questions.subjects import OWN_LEVEL, Subjects
from fedpc_sites.answers import Answerer, Measured, Part, Pooled
from fedpc_sites.boundary.messages import coarse
from fedpc_sites.boundary.rounding import ESTIMATE, EXACT
from fedpc_sites.design.sample import Sample
from fedpc_sites.independence.fisher_z import FisherZ

_SHOWS = -special.ndtri(OWN_LEVEL / 2)
CORRELATION_SCALES = {"error": EXACT, "z": ESTIMATE}


class SubjectsAnswerer(Answerer[Subjects]):
    scales = CORRELATION_SCALES

    def measure(self, sample: Sample, queries: Queries) -> Measured:
        found = transformed_correlations(sample, queries)
        if self.question.in_detail:
            # Not kept: the lagged covariances of all subjects would fill the memory.
            own = FisherZ(sample, time_series=True).signed(queries)
            found.values["own_test"] = np.where(own.reason == Reason.ANSWERED, own.z, 0.0)
        return found

    def pool(self, parts: Iterable[Part]) -> Pooled:
        total = summed(_terms(runs) for _, runs in by_subject(parts))
        if self.question.in_detail:
            total.values.update(site_terms(total.samples.astype(float), total.values["z"]))
        return Pooled(total)


def _terms(runs: Reply) -> Reply:
    subject = mean_terms(runs, "z")
    if "own_test" in runs.values:
        combined = np.abs(runs.values["own_test"]) / np.sqrt(np.maximum(runs.samples, 1))
        subject.values["showing"] = (combined > _SHOWS) * 1.0
    return subject


def transformed_correlations(sample: Sample, queries: Queries) -> Measured:
    """Return z, the atanh of each query's partial correlation in one sample."""
    found = sample.derived(FisherZ).correlations(queries)
    if not sample.numeric.all():
        found.reason[~queries.within(sample.numeric)] = Reason.WRONG_KIND
    numbers = {"error": nominal_error(found.rows), "z": np.arctanh(found.value)}
    return Measured(numbers, found.rows, found.reason)


def nominal_error(rows: Ints) -> Floats:
    """Return about the standard error of a correlation. The gate rounds in these units."""
    return np.maximum(coarse(rows), 1.0).astype(float) ** -0.5


def by_subject(parts: Iterable[Part]) -> Iterator[Part]:
    """Add up the runs and visits of each subject, beside one of their samples."""
    waiting: dict[str, Part] = {}
    for sample, reply in parts:
        if sample.subject is None:
            yield Part(sample, reply)
        elif earlier := waiting.get(sample.subject):
            waiting[sample.subject] = Part(sample, summed([earlier.reply, reply]))
        else:
            waiting[sample.subject] = Part(sample, reply)
    yield from waiting.values()


def mean_terms(runs: Reply, *names: str) -> Reply:
    """Turn the sums over one subject's runs into that subject's terms of the `mean_fields`."""
    means: dict[str, Floats] = {
        name: runs.values[name] / np.maximum(runs.samples, 1) for name in names
    }
    squares = {f"{name}_squared": mean * mean for name, mean in means.items()}
    return Reply(means | squares, np.minimum(runs.samples, 1), runs.rows, runs.reason)


def summed(replies: Iterable[Reply]) -> Reply:
    """Add up replies in whatever fields they have."""
    first = next(replies := iter(replies))
    return merged(chain([first], replies), dict.fromkeys(first.values, Field()))
