"""Why a query got no answer: the data could not give one, or a site would not."""

from enum import IntEnum

from fedpc.queries.batches import DETERMINED


class Reason(IntEnum):
    """Why a query got no answer. Values are stored and sent: add to them, and change none."""

    ANSWERED = 0
    NOT_MEASURED = 1
    CONSTANT = 2
    TOO_FEW_ROWS = 3
    COLLINEAR = 4
    SPARSE = 5
    WRONG_KIND = 6
    GAPS = 7
    UNSTABLE = 8
    NO_PHENOTYPE = 9
    MIXED_PHENOTYPE = 10
    TOO_FEW_SUBJECTS = 11
    TOO_MANY_PARAMETERS = 12
    RARE_LEVEL = 13
    NOT_SUMMARISED = 14
    POLICY_ROWS = 16
    POLICY_CELL = 17
    POLICY_TEST = 18
    POLICY_DEPTH = 19
    POLICY_LEVELS = 20
    BUDGET_SPENT = 21
    EXPIRED = 22
    LOST = 23
    POLICY_COMBINER = 24
    POLICY_SCORE = 25
    POLICY_SUBSAMPLE = 26
    NOT_OPTED_IN = 27
    UNKNOWN_QUESTION = 28
    POLICY_ROUNDING = 29
    POLICY_SUBJECTS = 30
    POLICY_SITES = 31
    MASKS_REQUIRED = 32
    SMALL_ROSTER = 33
    UNPINNED_PEER = 34
    CHANGED_ROSTER = 35
    WRONG_ROSTER = 36
    POLICY_PHENOTYPE = 37
    POLICY_RARE_LEVEL = 38
    SINGLE_SUBJECTS = 39
    SOLVABLE_SUMS = 40

    @property
    def is_refusal(self) -> bool:
        """Tell whether the data could have answered. A refusal makes a result incomplete."""
        return self >= FIRST_REFUSAL

    @property
    def ends_participation(self) -> bool:
        """Tell whether the site turned the whole batch away, and will answer no more."""
        return self in _FINAL

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self]


FIRST_REFUSAL = Reason.POLICY_ROWS
_FINAL = {
    *(Reason.BUDGET_SPENT, Reason.EXPIRED, Reason.MASKS_REQUIRED, Reason.SMALL_ROSTER),
    *(Reason.UNPINNED_PEER, Reason.CHANGED_ROSTER, Reason.WRONG_ROSTER),
}

_EXPLANATIONS = {
    Reason.ANSWERED: "answered",
    Reason.NOT_MEASURED: "a variable is not measured there",
    Reason.CONSTANT: "a variable is empty, constant or nearly so in the usable rows",
    Reason.TOO_FEW_ROWS: "too few complete rows",
    Reason.COLLINEAR: DETERMINED,
    Reason.SPARSE: "the table is too sparse",
    Reason.WRONG_KIND: "the test does not suit the kinds of these variables",
    Reason.GAPS: "a score needs columns without missing values",
    Reason.UNSTABLE: "the fit gives no finite answer",
    Reason.NO_PHENOTYPE: "no subject there has all the phenotypes that were asked for",
    Reason.MIXED_PHENOTYPE: "a phenotype there holds both numbers and words",
    Reason.TOO_FEW_SUBJECTS: "too few subjects",
    Reason.TOO_MANY_PARAMETERS: "too few people for so many parameters or levels",
    Reason.RARE_LEVEL: "a level has too few people in the usable rows",
    Reason.NOT_SUMMARISED: "the summary does not hold a variable on the scale that this needs",
    Reason.POLICY_RARE_LEVEL: "the site's policy forbids a level with so few people",
    Reason.SINGLE_SUBJECTS: (
        "the site's `min_subjects` rules out --bootstrap, tippett and worsley-friston, which "
        "single out subjects"
    ),
    Reason.SOLVABLE_SUMS: "with so few sites, the sums could be solved for one site's numbers",
    Reason.POLICY_ROWS: "the site's policy asks for more rows per test",
    Reason.POLICY_CELL: "the site's policy forbids a cell with so few rows",
    Reason.POLICY_TEST: "the site's policy does not allow this test",
    Reason.POLICY_DEPTH: "the site's policy limits the size of a conditioning set",
    Reason.POLICY_LEVELS: "the site's policy limits the levels of a variable",
    Reason.BUDGET_SPENT: "the site's query budget is spent",
    Reason.EXPIRED: "the site's term in the study has ended",
    Reason.LOST: "the site was lost",
    Reason.POLICY_COMBINER: "the site's policy does not allow this way of combining",
    Reason.POLICY_SCORE: "the site's policy does not allow scores, which GES and BOSS need",
    Reason.POLICY_SUBSAMPLE: "the site's policy does not allow subsamples, which --bootstrap needs",
    Reason.NOT_OPTED_IN: "the site's policy does not list this under `questions` or `tests`",
    Reason.UNKNOWN_QUESTION: "this question or test is not installed at the site",
    Reason.POLICY_ROUNDING: "the site's policy rounds its answers, which this question rules out",
    Reason.POLICY_SUBJECTS: "the site's policy asks for more subjects behind an answer",
    Reason.POLICY_PHENOTYPE: "the site's policy does not list a column under `phenotypes`",
    Reason.POLICY_SITES: "too few sites hold these variables, or can answer, to hide each in a sum",
    Reason.MASKS_REQUIRED: "the site answers only in a study made with --masked",
    Reason.SMALL_ROSTER: "the study has fewer sites than the site's policy asks of a masked sum",
    Reason.UNPINNED_PEER: "another site's key is not among the peers in the site's policy",
    Reason.CHANGED_ROSTER: "the sites have changed, or their data has, without its consent",
    Reason.WRONG_ROSTER: "the roster misdescribes the site, or lists a key twice or a bad one",
}
