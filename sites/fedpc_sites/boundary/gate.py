"""The gate: the one way from a site's rows to an answer.

`Gate.answer` calls the code that computes a question, never the other way round, so no question
can skip it. It refuses what the policy rules out, voids each sample's part that rests on too few
rows or too small a cell, and lets through only the fields that the question declares.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from fedpc.base.arrays import Bools
from fedpc.queries.batches import PAD, Queries
from fedpc.queries.reasons import FIRST_REFUSAL, Reason
from fedpc.queries.replies import Field, Fields, Reply
from fedpc_sites.answers import Measured, Part, answerer_of
from fedpc_sites.boundary.messages import Request, coarse
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.boundary.support import complete_rows, most_levels, smallest_cells
from fedpc_sites.design.sample import Sample


class Gate:
    """A policy at work on a site's samples."""

    def __init__(self, policy: Policy, samples: Sequence[Sample]) -> None:
        self._policy = policy
        self._few_levels = most_levels(samples) <= policy.max_levels
        self._has_few_levels = bool(self._few_levels.all())

    def answer(self, request: Request, samples: Sequence[Sample]) -> Reply:
        """Answer what the policy allows, from all the site's samples or from a random half."""
        policy, queries = self._policy, request.queries
        if refusal := policy.refusal(request.question, of_halves=queries.draw is not None):
            return request.refused(refusal)
        if self._has_few_levels and queries.given.shape[1] <= policy.max_depth:
            return self._answer_allowed(request, samples)
        reply = request.refused(Reason.ANSWERED)
        reply.reason[~queries.within(self._few_levels)] = Reason.POLICY_LEVELS
        reply.reason[(queries.given != PAD).sum(axis=1) > policy.max_depth] = Reason.POLICY_DEPTH
        if len(allowed := np.flatnonzero(reply.reason == Reason.ANSWERED)):
            part = Request(request.question, queries[allowed])
            reply.fill(allowed, self._answer_allowed(part, samples))
        return reply

    def _answer_allowed(self, request: Request, samples: Sequence[Sample]) -> Reply:
        queries, fields = request.queries, request.question.fields
        answerer = answerer_of(request.question)
        answered_by: dict[object, Bools] = {}

        def parts() -> Iterator[Part]:
            for at, sample in enumerate(map(answerer.rows_of, samples)):
                part = self._screened(answerer.measure(sample, queries), sample, queries, fields)
                if self._policy.min_subjects:
                    subject = at if sample.subject is None else sample.subject
                    answered_by[subject] = answered_by.get(subject, False) | (part.samples > 0)
                yield Part(sample, part)

        (values, *counts), smallest_group, smallest_cell = answerer.pool(parts())
        reply = Reply({name: values[name] for name in fields}, *counts)
        if floor := self._policy.min_subjects:
            subjects = np.sum(list(answered_by.values()), axis=0)
            too_few = (subjects > 0) & (subjects < floor)
            _void(reply, fields, too_few, Reason.POLICY_SUBJECTS)
        if smallest_group is not None:
            # A group of subjects is a cell, too.
            floor = max(self._policy.min_subjects, self._policy.min_cell)
            too_few = (reply.samples > 0) & (smallest_group < floor)
            _void(reply, fields, too_few, Reason.POLICY_SUBJECTS)
        if smallest_cell is not None:
            too_few = (reply.samples > 0) & (smallest_cell < self._policy.min_cell)
            _void(reply, fields, too_few, Reason.POLICY_CELL)
        for array in reply.values.values():
            if not math.isfinite(np.add.reduce(array)):
                _void(reply, fields, (reply.samples > 0) & ~np.isfinite(array), Reason.UNSTABLE)
        return self._blurred(reply, fields)

    def _screened(self, found: Measured, sample: Sample, queries: Queries, fields: Fields) -> Reply:
        """Apply the floors to one sample's part. That columns are collinear tells of them too."""
        policy, (values, rows, reason) = self._policy, found
        if policy.min_cell or policy.min_rows:
            answered = reason == Reason.ANSWERED
            telling = answered | (reason == Reason.COLLINEAR)
            if policy.min_cell and sample.discrete.any():
                small = smallest_cells(sample, queries) < policy.min_cell
                reason[telling & small] = Reason.POLICY_CELL
            few = complete_rows(sample, queries) < max(policy.min_rows, policy.min_cell)
            reason[(telling & few) | (answered & (rows < policy.min_rows))] = Reason.POLICY_ROWS
        part = Reply(values, np.logical_not(reason).astype(np.int32), rows, reason)
        if np.count_nonzero(reason):
            _void(part, fields, part.samples == 0)
        return part

    def _blurred(self, reply: Reply, fields: Fields) -> Reply:
        """Round the rows always, and the values if the policy asks."""
        if step := self._policy.rounding:
            answered = reply.samples > 0
            for name, values in reply.values.items():
                rounded = np.rint(values[answered] / step) * step
                values[answered] = np.clip(rounded, *fields[name].bounds(reply.samples[answered]))
        return Reply(reply.values, reply.samples, coarse(reply.rows), reply.reason)


def _void(reply: Reply, fields: Fields, where: Bools, reason: Reason | None = None) -> None:
    """Leave nothing of these answers but the reason."""
    for name, values in reply.values.items():
        values[where] = fields.get(name, Field()).nothing
    reply.samples[where], reply.rows[where] = 0, 0
    if reason:
        reply.reason[where & (reply.reason < FIRST_REFUSAL)] = reason
