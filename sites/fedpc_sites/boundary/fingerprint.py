"""A keyed digest of all that a site's answers depend on."""

import hmac
from collections.abc import Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING

import numpy as np
from msgspec import json

from fedpc_sites.boundary import released
from fedpc_sites.boundary.messages import Description
from fedpc_sites.boundary.policy import Policy

if TYPE_CHECKING:
    from fedpc_sites.design.sample import Sample


def fingerprint(
    secret: bytes, description: Description, samples: Sequence["Sample"], policy: Policy
) -> str:
    """Digest the data and the rules. A new budget or term changes no answer.

    Under a policy of format 1 this is the digest of format 1, so that an upgraded site can resume.
    """
    variables = [
        {"name": it.name, "kind": it.kind, "numeric": it.numeric} for it in description.variables
    ]
    rules = {key: getattr(policy, key) for key in released.POLICY_KEYS}
    shapes = [sample.values.shape for sample in samples]
    outline: list[object] = [variables, rules | {"budget": 0, "expires": None}, shapes]
    if additions := policy.additions:
        outline += [additions, [(it.subject, it.regressors, dict(it.phenotypes)) for it in samples]]
    randomised = [it.name for it in description.variables if it.randomised]
    if description.design or description.serial or randomised:
        timed = [list(sample.follow_up) for sample in samples]
        outline.append([description.design, description.serial, randomised, timed])
    if policy.masked:
        # No mask may cover two different values, and another version may compute others.
        outline.append(version("fedpc"))
    digest = hmac.new(secret, json.encode(outline), "sha256")
    for sample in samples:
        digest.update(np.ascontiguousarray(sample.values).data)
        of_rows = sample.times, sample.units, sample.weights, *sample.follow_up.values()
        for array in (*of_rows, *sample.imputations):
            digest.update(b"" if array is None else array.tobytes())
    return digest.hexdigest()[:32]
