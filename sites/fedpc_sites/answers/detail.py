"""An effect for one level of x, or a step for any x, and what lets sites compare their labels."""

import hashlib

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.base.names import match_key
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.questions.detail import LABEL_FIELDS, Detail
from fedpc_sites.answers import Measured
from fedpc_sites.answers.effect import EffectAnswerer, fit_if_suited
from fedpc_sites.boundary.rounding import EXACT
from fedpc_sites.design.sample import Sample
from fedpc_sites.models.coefficients import Fit, Model

_SYNONYMS = {"no": "0", "n": "0", "false": "0", "yes": "1", "y": "1", "true": "1"}


class DetailAnswerer(EffectAnswerer[Detail]):
    scales = EffectAnswerer.scales | dict.fromkeys(LABEL_FIELDS, EXACT)

    def argument_units(self, sample: Sample, queries: Queries) -> Floats:
        """Return a power of two near the log odds that go with a quarter of x's spread."""
        if self.question.level or not self.question.one_step:
            return np.ones(len(queries))
        values = np.where(sample.usable[queries.x, None], sample.values[queries.x], 0.0)
        return 0.5 ** np.frexp(2 * np.nanstd(values, axis=1))[1]

    def measure(self, sample: Sample, queries: Queries) -> Measured:
        found = super().measure(sample, queries)
        for role, variables in (("x", queries.x), ("y", queries.y)):
            for at in np.flatnonzero(sample.discrete[variables]):
                labels = dict.fromkeys(map(match_key, sample.levels_of(variables[at]).values()))
                spelt = repr([_SYNONYMS.get(label, label) for label in labels])
                checksum = hashlib.sha256(spelt.encode()).digest()[0]
                found.values[f"{role}_levels"][at] = len(labels)
                found.values[f"{role}_checksum"][at] = checksum
                found.values[f"{role}_checksum_squared"][at] = checksum**2
        return found

    def _fit(self, sample: Sample, x: int, y: int, given: tuple[int, ...], model: Model) -> Fit:
        if places := self.question.level:
            labels = sample.levels_of(x) if sample.discrete[x] else {}
            values, distinct = list(labels), len(set(map(match_key, labels.values())))
            if not max(places) < distinct == len(values) or places[0] == places[1]:
                return Fit(Reason.WRONG_KIND)
            model = model._replace(level=(values[places[0]], values[places[1]]))
        return fit_if_suited(sample, x, y, given, model)
