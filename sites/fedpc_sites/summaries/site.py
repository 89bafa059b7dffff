"""A summary in the place of its site. It gives the same replies, so no search knows of it."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from msgspec import structs

from fedpc.base.arrays import Floats, Ints
from fedpc.base.errors import InputError
from fedpc.base.names import listed
from fedpc.queries.batches import Queries
from fedpc.queries.reasons import FIRST_REFUSAL, Reason
from fedpc.queries.replies import Field, Reply
from fedpc_sites.answers import Measured, Part, answerer_of
from fedpc_sites.answers.moments import numbers_of
from fedpc_sites.boundary.messages import Request, Variable
from fedpc_sites.boundary.notes import Note
from fedpc_sites.independence.catalogue import site_test
from fedpc_sites.reading.selection import Selection
from fedpc_sites.summaries.format import Summary, coding_of
from fedpc_sites.summaries.partial import Correlations

# The tests that a summary can imitate, and whether they use its curves.
_CURVED = {"auto": True, "flexible": True, "fisher-z": False, "mixed": False, "timeseries": False}
# Pooling asks a sample only whose it is, and whether it has weights.
_A_PERSON_APART: Any = SimpleNamespace(subject=None, weights=None)


class SummarySite:
    """Answers from a summary, for the variables that are selected. No policy is left to apply."""

    def __init__(self, summary: Summary, selection: Selection) -> None:
        site, self.floored = summary.site, list[str]()
        assert site.summary
        names = [variable.name for variable in site.variables]
        unknown = selection.check([*names, *site.noted("constant")], ())

        def is_used(name: str) -> bool:
            return selection.is_offered(name) and not selection.is_unlisted(name)

        chosen = [at for at, name in enumerate(names) if is_used(name)]
        variables = [_as_selected(site.variables[at], selection) for at in chosen]
        codings = {it: site.summary.codings.get(it) for it in map(names.__getitem__, chosen)}
        _require_same_terms(codings, selection, site.summary.kind)
        notes = [
            structs.replace(note, columns=tuple(map(selection.study_name, kept)))
            for note in site.notes
            if (kept := list(filter(is_used, note.columns))) or not note.columns
        ]
        self._measures: dict[str, Callable[[Correlations, Any, Queries], Measured]] = {
            "test": _test,
            "signed": _signed,
            "score": _score,
            "effect": self._effect,
        }
        if any(block.mean is not None for it in summary.matrices for block in it.blocks):
            self._measures["moments"] = _moments
        self.description = structs.replace(
            site,
            variables=tuple(variables),
            notes=(*notes, *[Note("unknown", unknown)] * bool(unknown)),
            questions=tuple(self._measures),
            tests={it: site_test(it).traits for it in _CURVED if site.serial or it != "timeseries"},
        )
        discrete = np.array([it.kind == "discrete" for it in variables], bool)
        self._samples = [Correlations(matrix, chosen, discrete) for matrix in summary.matrices]

    def answer(self, request: Request) -> Reply:
        question, queries = request.question, request.queries
        if not self.description.knows(question) or queries.draw is not None:
            return request.refused(Reason.UNKNOWN_QUESTION)
        answerer, fields = answerer_of(question), question.fields
        parts = []
        for sample in self._samples:
            numbers, rows, reason = self._measures[question.name](sample, question, queries)
            answered = reason == Reason.ANSWERED
            terms = {
                name: np.where(answered, values, fields.get(name, Field()).nothing)
                for name, values in answerer.terms(numbers, queries).items()
            }
            reply = Reply(
                terms, answered.astype(np.int32), (rows * answered).astype(np.float32), reason
            )
            parts.append(Part(_A_PERSON_APART, reply))
        total = answerer.pool(parts).reply
        return total._replace(values={name: total.values[name] for name in fields})

    def marks(self) -> Ints:
        """There is no row to mark. The coordinator compares summaries by their origin."""
        return np.empty((2, 0), np.uint64)

    def levels(self) -> dict[str, list[str]]:
        """Name none: a summary holds no label."""
        return {}

    def close(self) -> None:
        """Release nothing: a summary holds no thread."""

    def _effect(self, sample: Correlations, question: Any, queries: Queries) -> Measured:
        numbers: dict[str, Floats] = {
            it: np.zeros(len(queries)) for it in answerer_of(question).scales
        }
        rows, reason = np.zeros(len(queries), np.int64), np.zeros(len(queries), np.uint8)
        variables = self.description.variables
        plain = question.scale != "standardised"
        for at, (x, y, given) in enumerate(queries.triples()):
            codings = [_coding(variables[it], sample.straight[it]) for it in (x, y)]
            found = sample.slope(x, y, list(given), curved=question.curved, plain=plain)
            reason[at], rows[at] = found.reason, found.rows or sample.rows
            numbers["error"][at], numbers["step"][at] = found.error, found.coefficient
            if "nominal" in codings and found.reason == Reason.NOT_SUMMARISED:
                reason[at] = Reason.ANSWERED
            elif codings[1] in ("binary", "labelled") and question.scale in (
                "natural",
                "per spread",
            ):
                reason[at] = Reason.NOT_SUMMARISED
            for role, coding in zip("xy", codings, strict=True):
                if coding:
                    numbers[f"{role}_{coding}"][at] = 1
        return Measured(numbers, rows, reason)


def _test(sample: Correlations, question: Any, queries: Queries) -> Measured:
    found = sample.test(queries, curved=_CURVED[question.test])
    return Measured({"evidence": np.abs(found.log_p)}, found.rows, found.reason)


def _signed(sample: Correlations, question: Any, queries: Queries) -> Measured:
    found = sample.test(queries, curved=_CURVED[question.test])
    simple = (sample.straight[queries.x] == 1) & (sample.straight[queries.y] == 1)
    numbers = {
        "z": found.z,
        "evidence": np.where(simple, np.nan, np.abs(found.log_p)),
        "variance": found.information * simple,
        "skewness": np.zeros(len(queries)),
    }
    return Measured(numbers, found.rows, found.reason)


def _score(sample: Correlations, question: Any, queries: Queries) -> Measured:
    model, withheld = sample.model, sample.withheld(queries)
    assert model.inflation is not None
    found = model.families(queries, bayesian=question.penalty == "bayesian")
    numbers = {
        "with_x": found.with_x,
        "without_x": found.without_x,
        "parameters": found.parameters,
        "log_size": np.full(len(queries), np.log(max(model.size, np.e))),
        "inflation": model.inflation[queries.x, queries.y],
    }
    reason = np.maximum(found.reason, withheld * (withheld >= FIRST_REFUSAL))
    return Measured(numbers, sample.rows * (found.parameters > 0), reason)


def _moments(sample: Correlations, question: Any, queries: Queries) -> Measured:
    told = np.array([it.mean is not None or not it.width for it in sample.blocks])
    reason = np.where(queries.within(told), sample.withheld(queries), Reason.NOT_SUMMARISED)
    rows = np.full(len(queries), sample.rows)
    return Measured(numbers_of(sample.powers, queries), rows, reason.astype(np.uint8))


def _coding(variable: Variable, columns: int) -> str | None:
    if variable.kind == "continuous":
        return None
    if columns > 1:
        return "stepped" if variable.numeric else "nominal"
    return "binary" if variable.numeric else "labelled"


def _as_selected(variable: Variable, selection: Selection) -> Variable:
    if (wanted := selection.declared_kind(variable.name)) not in (None, variable.kind):
        raise InputError(
            f"it was summarised with {variable.name!r} as {variable.kind}, which cannot be changed "
            f"now. Drop --{wanted}, or ask for a new summary."
        )
    randomised = variable.randomised or selection.is_randomised(variable.name)
    return structs.replace(
        variable, name=selection.study_name(variable.name), randomised=randomised
    )


def _require_same_terms(codings: dict[str, str | None], selection: Selection, kind: str) -> None:
    if selection.roles or any(selection.study_name(it) in selection.follow_up for it in codings):
        raise InputError(
            "a summary cannot allow for clusters, weights, imputations or follow-up. Declare those "
            "in the settings of the sites that have them."
        )
    entries = {name: entry for name in codings if (entry := selection.entry(name))}
    others = [name for name, entry in entries.items() if codings[name] != coding_of(entry)]
    if others and kind in ("plain", "private"):
        raise InputError(
            f"it was not summarised under this dictionary's kinds, units and levels of: "
            f"{listed(others)}. Ask the data holder to summarise with --dictionary and this file."
        )
