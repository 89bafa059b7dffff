"""A keyed digest of all that a site's answers depend on."""

import hmac
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from msgspec import json, structs

from fedpc.base.version import VERSION
from fedpc_sites.boundary.messages import Description
from fedpc_sites.boundary.policy import Policy

if TYPE_CHECKING:
    from fedpc_sites.design.sample import Sample


def fingerprint(
    secret: bytes, description: Description, samples: Sequence["Sample"], policy: Policy
) -> str:
    """Digest the data, the rules and the software. A new budget or term changes no answer.

    The audit log repeats an answer, a journal resumes and a mask is used again only under the same
    fingerprint. So none of them outlasts an upgrade, which may compute other values.
    """
    rules = structs.replace(policy, budget=0, expires=None)
    layouts = [
        (it.values.shape, it.subject, it.regressors, dict(it.phenotypes), list(it.follow_up))
        for it in samples
    ]
    design = description.design, description.serial
    outline = [VERSION, description.variables, design, rules, layouts]
    digest = hmac.new(secret, json.encode(outline), "sha256")
    for sample in samples:
        digest.update(np.ascontiguousarray(sample.values).data)
        of_rows = sample.times, sample.units, sample.weights, *sample.follow_up.values()
        for array in (*of_rows, *sample.imputations):
            digest.update(b"" if array is None else array.tobytes())
    return digest.hexdigest()[:32]
