"""What a fedpc of format 1 knows. Hospitals go on running it, so nothing here may change."""

from fedpc_sites.boundary.messages import Traits

_BOTH = ("test", "score")

QUESTIONS = _BOTH
TESTS = {
    "auto": Traits(questions=_BOTH, conditioning_costs_power=True, linear=True, outdated=True),
    "fisher-z": Traits(takes="numbers", questions=_BOTH, linear=True),
    "chi2": Traits(takes="categories", questions=_BOTH, conditioning_costs_power=True),
    "chi2-adjusted": Traits(
        takes="categories", questions=_BOTH, conditioning_costs_power=True, outdated=True
    ),
    "g2": Traits(takes="categories", questions=_BOTH, conditioning_costs_power=True),
    "mixed": Traits(questions=_BOTH, linear=True, outdated=True),
    "timeseries": Traits(takes="numbers", questions=_BOTH, serial=True),
}
COMBINERS = ("fisher", "tippett", "worsley-friston", "stouffer", "mudholkar-george", "average")
REASONS = (*range(8), *range(16, 27))
TOPICS = (
    *("constant", "constant-in-some", "identifier", "date", "gaps", "mixed-case", "unknown"),
    *("autocorrelated", "wide", "unnamed", "skipped", "unreadable"),
)
POLICY_KEYS = (
    *("variables", "tests", "combiners", "scores", "subsamples", "min_rows", "min_cell"),
    *("max_depth", "max_levels", "rounding", "budget", "expires"),
)
