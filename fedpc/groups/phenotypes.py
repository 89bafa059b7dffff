"""What the sums of a contrast tell of the sites' phenotypes, and how to say it to the analyst."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from fedpc.base.errors import InputError
from fedpc.base.names import listed
from fedpc.groups.edge_queries import pairs, why_silent
from fedpc.pooling.between_sites import site_count
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Replies, Reply
from fedpc.questions.contrast import CODING, Contrast
from fedpc.records.codes import Code
from fedpc.records.diagnostics import Diagnostic
from fedpc.results.result import Edge

_REMEDIES = {
    Reason.NO_PHENOTYPE: "Check the spelling of {asked}. `fedpc-site check` lists the phenotypes "
    "that a site has found, in its participants.tsv or in the table that --participants names.",
    Reason.MIXED_PHENOTYPE: "If the words stand for missing values, write n/a for them.",
    Reason.POLICY_SUBJECTS: "That holds for each group, and for each level of a covariate.",
    Reason.POLICY_CELL: "That holds for each group at each level of a covariate, too.",
}


def require_one_coding(question: Contrast, total: Reply) -> None:
    """Raise an `InputError` unless `by` means the same at all sites."""
    if trouble := _trouble(total, 0):
        raise InputError(
            f"The phenotype {question.by!r} {trouble}. Name the two groups to compare, as in "
            "--groups patient,control. All sites must spell them alike."
        )


def coded_apart(question: Contrast, total: Reply) -> tuple[str, ...]:
    """Return the covariates that no one column can stand for at all sites."""
    return tuple(name for at, name in enumerate(question.covariates, 1) if _trouble(total, at))


def meaning(question: Contrast, total: Reply) -> str:
    """Say what the coefficient is."""
    if question.groups:
        what = f"Subjects whose {question.by} is {question.groups[0]}, minus {question.groups[1]}"
    elif np.rint(total.values["two_labels_0"]).any():
        what = f"Subjects whose {question.by} is later in the alphabet, minus the others"
    else:
        what = f"The change for one unit more of {question.by}"
    covariates = listed([*question.covariates, *question.local], most=50)
    adjusted = f"{covariates} and site" if covariates else "site"
    return f"{what}, in Fisher's z of the partial correlation, adjusted for {adjusted}."


def require_some_estimate(question: Contrast, replies: Replies, edges: list[Edge]) -> None:
    """Raise an `InputError` that says why, if no edge has an effect."""
    if any(edge.effect for edge in edges):
        return
    total = replies.total
    if not total.samples.any():
        reasons = list(map(str, _absences(question, replies))) or [_explained(question, total)]
    elif site_count(total).any():
        reasons = ["There are too few subjects for so many sites and covariates."]
    else:
        cause = "site and covariates" if question.covariates or question.local else "site"
        spelling = f" Check the spelling of {listed(question.groups)}." if question.groups else ""
        reasons = [
            f"No site has subjects who differ in {question.by!r}, apart from what {cause} can "
            f"explain. Groups are compared within sites.{spelling}",
            *map(str, _absences(question, replies)),
        ]
    raise InputError(" ".join(["No edge can be compared.", *reasons]))


def diagnostics(question: Contrast, replies: Replies, edges: list[Edge]) -> Iterator[Diagnostic]:
    total = replies.total
    yield from _absences(question, replies)
    answering = {name: reply for name, reply in replies.by_site.items() if reply.samples.any()}
    if alike := [name for name, reply in answering.items() if not site_count(reply).any()]:
        yield Code.ONE_GROUP(sites=alike, by=question.by)
    if left_out := round(total.values["left_out"].max()):
        outside = ", or are in neither group" if question.groups else ""
        yield Code.SUBJECTS_LEFT_OUT(subjects=left_out, or_group=outside)
    if question.local:
        yield Code.LOCAL_COVARIATES(covariates=list(question.local))
    untested = defaultdict(list)
    for at, edge in enumerate(edges):
        if not edge.effect:
            untested[why_silent(total, at)].append(edge)
    for why, some in untested.items():
        yield Code.NOT_COMPARED(pairs=pairs(some), reason=why)


def _trouble(total: Reply, column: int) -> str | None:
    """Return the end of a sentence on why a column does not compare between sites."""
    sums = (np.rint(total.values[f"{name}_{column}"]) for name in CODING)
    numbers, two_labels, more_labels, checksum, checksum_squared = sums
    if more_labels.any():
        return "has more than two labels"
    if (numbers * two_labels).any():
        return "has numbers at some sites and labels at others"
    if (two_labels * checksum_squared != checksum**2).any():
        return "does not have the same two labels at all sites"
    return None


def _absences(question: Contrast, replies: Replies) -> Iterator[Diagnostic]:
    absent = defaultdict(list)
    for name, reply in replies.by_site.items():
        if not reply.samples.any():
            absent[_explained(question, reply)].append(name)
    for why, names in absent.items():
        yield Code.NO_SUBJECTS(sites=names, explanation=why)


def _explained(question: Contrast, reply: Reply) -> str:
    at = int(reply.reason.argmax())
    asked = listed(map(repr, (*question.phenotypes, *(question.groups or ()))))
    remedy = _REMEDIES.get(Reason(reply.reason[at]), "").format(asked=asked)
    why = why_silent(reply, at)
    return f"{why[0].upper()}{why[1:]}. {remedy}".rstrip()
