"""The gate: the one way from a site's rows to an answer.

`Gate.answer` calls the code that computes a question, never the other way round, so no question
can skip it. It refuses what the policy rules out, voids each sample's part that rests on too few
people, rounds the rest, and lets through only the fields that the question declares.
"""

import hmac
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fedpc.base.arrays import Bools
from fedpc.queries.batches import PAD, Queries
from fedpc.queries.reasons import FIRST_REFUSAL, Reason
from fedpc.queries.replies import Field, Fields, Reply
from fedpc_sites.answers import Answerer, Part, Pooled, answerer_of
from fedpc_sites.boundary.floors import Floors, heed_all_of_z
from fedpc_sites.boundary.messages import Description, Request, coarse
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.boundary.rounding import rounded
from fedpc_sites.design.sample import Sample

if TYPE_CHECKING:
    from fedpc_sites.summaries.format import Matrix


class Gate:
    """A policy at work on a site's samples.

    Attributes:
        floored: For each sample and column, the `Reason` why a floor stops all its questions.
    """

    def __init__(
        self, policy: Policy, site: Description, samples: Sequence[Sample], secret: bytes = b""
    ) -> None:
        self._policy, self._site, self._floors = policy, site, Floors(policy)
        self._few_levels = np.ones(len(samples[0].discrete), bool)
        for sample in samples if samples[0].discrete.any() else ():
            self._few_levels &= sample.levels.counts <= policy.max_levels
        self._has_few_levels = bool(self._few_levels.all())
        self._jitter = policy.masked * int.from_bytes(hmac.digest(secret, b"jitter", "sha256")[:8])
        alone = [self._floors.of_columns(sample) for sample in samples]
        self.floored = np.where(self._few_levels, alone, Reason.POLICY_LEVELS)

    def answer(self, request: Request, samples: Sequence[Sample]) -> Reply:
        """Answer what the policy allows, from all the site's samples or from a random half."""
        policy, queries = self._policy, request.queries
        if refusal := policy.refusal(request, self._site):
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

    def summarise(self, samples: Sequence[Sample]) -> "list[Matrix]":
        """Return the correlations that a summary without noise may hold."""
        from fedpc_sites.summaries.plain import plain_matrices

        fewest = self._policy.fewest_subjects(self._site.has_subjects())
        return plain_matrices(samples, self._policy, self._floors, fewest)

    def for_halves(self, sample: Sample) -> Sample:
        """Return what random halves of a sample's rows may be drawn from."""
        return self._floors.for_halves(sample)

    def _answer_allowed(self, request: Request, samples: Sequence[Sample]) -> Reply:
        answerer, fields = answerer_of(request.question), request.question.fields
        if len(request.queries) > 1 and answerer.cells_of(request.queries):
            each = (request.queries[at : at + 1] for at in range(len(request.queries)))
            asked = (Request(request.question, queries) for queries in each)
            return Reply.joined([self._answer_allowed(it, samples) for it in asked])
        fewest = self._policy.fewest_subjects(self._site.has_subjects(request.question))
        answered_by: dict[object, Bools] = {}

        def parts() -> Iterator[Part]:
            for at, sample in enumerate(map(self._floors.visible, map(answerer.rows_of, samples))):
                part = self._part(answerer, sample, request.queries)
                if fewest:
                    subject = at if sample.subject is None else sample.subject
                    answered_by[subject] = answered_by.get(subject, False) | (part.rows > 0)
                yield Part(sample, part)

        pooled = answerer.pool(parts())
        values, *counts = pooled.reply
        reply = Reply({name: values[name] for name in fields}, *counts)
        if fewest:
            subjects = np.sum(list(answered_by.values()), axis=0)
            _void(reply, fields, (subjects > 0) & (subjects < fewest), Reason.POLICY_SUBJECTS)
        for too_few, reason in self._small_groups(pooled, fewest):
            _void(reply, fields, (reply.samples > 0) & too_few, reason)
        for array in reply.values.values():
            if not math.isfinite(np.add.reduce(array)):
                _void(reply, fields, (reply.samples > 0) & ~np.isfinite(array), Reason.UNSTABLE)
        return reply._replace(rows=coarse(reply.rows))

    def _part(self, answerer: Answerer[Any], sample: Sample, queries: Queries) -> Reply:
        """Measure one sample, apply the floors, round, and only then bring in the parameters."""
        if shown := answerer.cells_of(queries):
            sample = self._floors.in_large_cells(sample, shown)
        tables = self._site.tests[answerer.question.test].conditioning_costs_power
        tables = tables and answerer.tabulates(sample)
        weighted = answerer.may_weigh_for_drop_out
        asked, short = self._floors.screen(sample, queries, tables=tables, weighted=weighted)
        if (step := self._policy.rounding) and queries.argument is not None:
            # What is measured cannot follow an argument in steps that would undo the rounding.
            grid = 2 * step * answerer.argument_units(sample, queries)
            asked = replace(asked, argument=np.rint(queries.argument / grid) * grid)
        numbers, rows, reason = answerer.measure(sample, asked)
        if short is not None:
            # A floor overrules the sample's own reason, which would tell of the same few people.
            np.copyto(reason, short, where=short > 0)
        if floor := self._policy.min_rows:
            # A fit may leave out rows that are complete.
            reason[(reason == Reason.ANSWERED) & (rows > 0) & (rows < floor)] = Reason.POLICY_ROWS
        if self._policy.masked and queries.given.size:
            # A part that ignores some of Z is in another sum too, so it hides no other site's.
            rows = rows * heed_all_of_z(sample, queries, asked)
        if step:
            jitter = self._jitter * (not answerer.stays_on_the_grid)
            discrete = sample.discrete[queries.x], sample.discrete[queries.y]
            numbers = rounded(numbers, answerer.scales, step, discrete=discrete, jitter=jitter)
        answered = np.logical_not(reason)
        part = Reply(answerer.terms(numbers, queries), answered.astype(np.int32), rows, reason)
        if np.count_nonzero(reason):
            _void(part, answerer.question.fields, ~answered)
        return part

    def _small_groups(self, pooled: Pooled, fewest: int) -> Iterator[tuple[Bools, Reason]]:
        """Apply the floors to a regression whose rows are subjects."""
        if groups := pooled.groups:
            policy = self._policy
            yield (
                (groups.smallest < max(fewest, policy.min_level, policy.min_cell))
                | (pooled.reply.samples < groups.parameters * policy.rows_per_parameter),
                Reason.POLICY_SUBJECTS,
            )
            yield groups.smallest_cell < policy.min_cell, Reason.POLICY_CELL


def _void(reply: Reply, fields: Fields, where: Bools, reason: Reason | None = None) -> None:
    """Leave nothing of these answers but the reason."""
    for name, values in reply.values.items():
        values[where] = fields.get(name, Field()).nothing
    reply.samples[where], reply.rows[where] = 0, 0
    if reason:
        reply.reason[where & (reply.reason < FIRST_REFUSAL)] = reason
