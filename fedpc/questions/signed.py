"""Are x and y independent given Z, where samples may well agree on the direction?

Fisher's method spends two degrees of freedom on each sample, and forgets their signs. Here each
gives a z with a weight w, and the evidence is split in two parts that are independent under the
null: a common effect, (Σwz)² / Σw², and the spread around it. Each gets half of the level.
A site that codes a variable backwards lands in the spread, so it costs power and no validity.
"""

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.base.tails import log_chi2_sf, log_either, log_normal_two_sided
from fedpc.queries.replies import Field, Fields, Reply
from fedpc.questions import Question

# The least share of the level that goes to what has no sign, if there is any such thing.
_UNSIGNED_SHARE = 0.1


class Signed(Question, frozen=True, kw_only=True):
    """Sums over the samples that have a sign, and over those that have something else to tell."""

    discloses = (
        "A signed z, which gives the direction and size of each partial correlation; its weight "
        "and skewness, which tell coarsely how many rows and events stand behind it; and a "
        "p-value for what has no direction."
    )
    uses_test = of_a_search = symmetric = True
    extra_sites = 1

    @property
    def fields(self) -> Fields:
        count = Field(low=0, high=1)
        return {
            "signs": count,
            "score": Field(),  # Σwz
            "variance": Field(low=0),  # Σw²
            "third": Field(),  # Σw³ times the skewness of z
            "squares": Field(low=0),  # Σz², each drawn towards 1 if z is skewed
            "others": count,
            "log_p": Field(high=0),
        }

    def finish(self, reply: Reply) -> Floats:
        """Return the combined log p-values, with NaN where nobody answered."""
        sums = reply.values
        signs, others = np.rint(sums["signs"]), np.rint(sums["others"])
        signed = np.where(signs > 0, _signed_log_p(reply, signs), np.nan)
        if not others.any():
            return signed
        unsigned = log_chi2_sf(np.maximum(-2 * sums["log_p"], 0), 2 * np.maximum(others, 1))
        share = np.clip(1 - signs / np.maximum(reply.samples, 1), _UNSIGNED_SHARE, 0.99)
        return log_either(signed, np.where(others > 0, unsigned, np.nan), share)


def common_z(reply: Reply) -> Floats:
    """Return the z of the common effect, or 0 where there is no sign."""
    return reply.values["score"] / _deviation(reply)


def _deviation(reply: Reply) -> Floats:
    variance = reply.values["variance"]
    return np.sqrt(np.where(variance > 0, variance, np.inf))


def _signed_log_p(reply: Reply, signs: Floats) -> Floats:
    z, skewness = common_z(reply), reply.values["third"] / _deviation(reply) ** 3
    common = np.minimum(log_normal_two_sided(z * _tempering(z * skewness)), 0)
    spread = log_chi2_sf(np.maximum(reply.values["squares"] - z * z, 0), np.maximum(signs - 1, 1))
    return log_either(common, np.where(signs > 1, spread, np.nan), 0.5)


def _tempering(excess: Floats) -> Floats:
    """Shrink a z that lies in its long tail to the signed root of a Poisson count's deviance.

    `excess` is z times its skewness: by what share such a count exceeds its mean.
    """
    factor, far = np.ones(len(excess)), excess > 1e-3
    over = excess[far]
    factor[far] = np.sqrt(2 * ((1 + over) * np.log1p(over) - over)) / over
    return factor
