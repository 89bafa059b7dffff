"""A site's part of the regression of its subjects' partial correlations on their phenotypes."""

from collections.abc import Iterable

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.pooling.between_sites import site_terms
from fedpc.pooling.cross_products import TOLERANCE, adjusted
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Reply
from fedpc.questions.contrast import Contrast
from fedpc_sites.answers import Answerer, Groups, Measured, Part, Pooled
from fedpc_sites.answers.subjects import (
    CORRELATION_SCALES,
    by_subject,
    mean_terms,
    summed,
    transformed_correlations,
)
from fedpc_sites.design.phenotypes import (
    Design,
    basis_of,
    design_of,
    entries,
    mixes_numbers_and_words,
)
from fedpc_sites.design.sample import Sample


class ContrastAnswerer(Answerer[Contrast]):
    scales = CORRELATION_SCALES

    def measure(self, sample: Sample, queries: Queries) -> Measured:
        return transformed_correlations(sample, queries)

    def pool(self, parts: Iterable[Part]) -> Pooled:
        question, everyone = self.question, list(by_subject(parts))
        listed = [(entries(sample, question), runs) for sample, runs in everyone]
        phenotypes = [values for values, _ in listed if values]
        subjects = [mean_terms(runs, "z") for values, runs in listed if values]
        size = len(everyone[0].reply.reason)
        if not subjects or mixes_numbers_and_words(phenotypes):
            reason = Reason.MIXED_PHENOTYPE if subjects else Reason.NO_PHENOTYPE
            return Pooled(Reply.abstaining(question.fields, size, reason))

        total = summed(subjects)._replace(values={name: np.zeros(size) for name in question.fields})
        total.values["left_out"] += (len(everyone) - len(subjects)) * (total.samples > 0)
        groups = Groups(*np.zeros((3, size), np.int64))
        z = np.column_stack([subject.values["z"] for subject in subjects])
        answered = np.column_stack([subject.samples > 0 for subject in subjects])
        # A region can be empty in some subjects, so each set of subjects has its own design.
        sets, set_of_query = np.unique(answered, axis=0, return_inverse=True)
        for at in np.flatnonzero(sets.any(axis=1)):
            alike, present = set_of_query.ravel() == at, np.flatnonzero(sets[at])
            design = design_of([phenotypes[it] for it in present], len(question.columns))
            groups.smallest[alike] = design.smallest_group
            groups.smallest_cell[alike] = design.smallest_cell
            groups.parameters[alike] = design.own.shape[1] + design.columns.shape[1]
            for name, values in self._sums(design, z[np.ix_(alike, present)]).items():
                total.values[name][alike] = values
        return Pooled(total, groups)

    def _sums(self, design: Design, z: Floats) -> dict[str, Floats | float]:
        """Return the fields for a query-by-subject table of z."""
        z = _without(z, design.own)
        columns = np.broadcast_to(design.columns, (len(z), *design.columns.shape))
        table = np.concatenate([columns, z[:, :, None]], axis=2)
        scatter = np.einsum("qsi,qsj->qij", table, table)
        weight, weighted, *_ = adjusted(scatter)
        codings = enumerate(design.codings)
        return {
            **{name: scatter[:, i, j] for name, (i, j) in self.question.products.items()},
            "spent": design.own.shape[1],
            "smaller": design.smaller,
            "sandwich": _sandwich(design, z),
            **site_terms(weight, weighted),
            **{f"{name}_{at}": value for at, coding in codings for name, value in coding.items()},
        }


def _sandwich(design: Design, z: Floats) -> Floats:
    """Return the middle of the site's own robust variance (HC2; MacKinnon and White 1985)."""
    fitted, covariates = basis_of(design.columns), basis_of(design.columns[:, 1:])
    by = _without(design.columns.T[:1], covariates)[0]
    freedom = 1 - (design.own**2).sum(axis=1) - (fitted**2).sum(axis=1)
    weights = np.divide(by**2, freedom, out=np.zeros(len(by)), where=freedom > TOLERANCE)
    return np.asarray(np.einsum("qs,s->q", _without(z, fitted) ** 2, weights))


def _without(rows: Floats, basis: Floats) -> Floats:
    # Unlike BLAS, einsum gives a query the same digits whatever else the batch holds.
    return np.asarray(rows - np.einsum("qk,sk->qs", np.einsum("qs,sk->qk", rows, basis), basis))
