"""The mean of one number for each subject, and its test, from sums alone."""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from fedpc.base.arrays import Floats
from fedpc.base.tails import log_t_sf
from fedpc.queries.replies import Field, Reply

# Subjects that agree to the last digit still get a finite p-value.
_SMALLEST_ERROR = 1e-9


class Studentised(NamedTuple):
    """Estimates with their standard errors, whose ratio follows Student's t. NaN: there is none."""

    value: Floats
    error: Floats
    dof: Floats

    @classmethod
    def of(cls, value: Floats, variance: Floats, dof: Floats) -> Self:
        """Keep the estimates that leave a degree of freedom for their `variance`."""
        value = np.where(dof > 0, value, np.nan)
        error = np.sqrt(np.maximum(variance, (_SMALLEST_ERROR * value) ** 2 + 1e-300))
        return cls(value, error, np.maximum(dof, 1.0))

    def log_p(self, beyond: float = 0.0) -> Floats:
        """Test that the truth lies within ±`beyond`."""
        log_p, known = np.full(len(self.value), np.nan), ~np.isnan(self.value)
        size, error, dof = np.abs(self.value[known]), self.error[known], self.dof[known]
        tails = (
            log_t_sf(np.clip((size + it) / error, -1e12, 1e12), dof) for it in (-beyond, beyond)
        )
        log_p[known] = np.minimum(np.logaddexp(*tails), 0)
        return log_p

    def intervals(self) -> Floats:
        """Return a row for each estimate: itself, and the ends of its 95% interval."""
        margin = special.stdtrit(self.dof, 0.975) * self.error
        return np.column_stack([self.value, self.value - margin, self.value + margin])


def mean_fields(name: str) -> dict[str, Field]:
    """Declare the sums of a number and of its square, over subjects."""
    return {name: Field(), f"{name}_squared": Field(low=0)}


def mean_of(reply: Reply, name: str) -> Studentised:
    """Finish the `mean_fields`. It takes two subjects."""
    subjects = np.maximum(reply.samples, 1.0)
    mean = reply.values[name] / subjects
    spread = reply.values[f"{name}_squared"] / subjects - mean * mean
    return Studentised.of(mean, spread / np.maximum(subjects - 1, 1), subjects - 1)
