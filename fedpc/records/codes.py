"""Every kind of diagnostic, with its wording. To add one, add a member to `Code` and call it.

>>> found = Code.ORIENTATION_CONFLICT(pairs=[("a", "b"), ("b", "c")])
>>> found.code, found.variables
('orientation-conflict', ['a', 'b', 'c'])
>>> found.message[:61]
'Findings conflict on the direction of 2 edges: a - b, b - c. '
"""

from collections.abc import Iterable
from enum import Enum, unique
from string import Formatter
from typing import Any

from fedpc.base.names import counted, listed
from fedpc.records.diagnostics import NONE_NEEDED, Diagnostic

INCOMPLETE = True
_SPARSER = "Lower --fdr or --alpha for a sparser graph."


@unique
class Code(Enum):
    """A message, a remedy, and whether the result is then incomplete. Never rename a member.

    In a message, `{cases}` lists the first few items, `{cases:3}` the first three, and
    `{cases:edge}` counts them, or writes a number, with that noun. `{Sites}` is "Site 'north'"
    or "Sites 'north', 'south'".
    """

    # Options.
    OPTION_IGNORED = ("{reason}, so {option} is ignored.{instead}", "Drop the option.")
    NOT_IN_ATLAS = (
        "The atlas has no row for {variables:variable} ({variables}).",
        "Its index or name column must hold their names.",
    )

    # Limits on a search.
    TEST_BUDGET = (
        "The budget of {budget:test} ran out at {stage}, so some edges or marks may be false.",
        "Raise --max-tests to go further, or lower --fdr or --alpha.",
        INCOMPLETE,
    )
    GAIN_BUDGET = (
        "The budget of {budget:gain} ran out: this is a partial result.",
        "Raise --max-tests to go further, or raise --penalty. In DCI, give --no-guide.",
        INCOMPLETE,
    )
    SOLVER_BUDGET = (
        "The solver's default budget ran out before every pair and mark was decided.",
        "Give a --time-limit, which takes the place of that budget, to go further.",
        INCOMPLETE,
    )
    TIME_LIMIT = (
        "The time limit of {seconds} s was reached at {stage}: this is a partial result.",
        "Raise --time-limit to go further.",
        INCOMPLETE,
    )
    INTERRUPTED = (
        "Interrupted at {stage}: this is a partial result.",
        "Run the command again to go further.",
        INCOMPLETE,
    )
    DEPTH_LIMIT = (
        "Conditioning sets were limited to size {size}, and larger ones might remove more edges.",
        "Raise --max-depth to go further.",
        INCOMPLETE,
    )
    PATH_LIMIT = (
        "Paths to possible separators were limited to length {length}, and longer ones might "
        "remove more edges.",
        "Raise --max-path-length to go further.",
        INCOMPLETE,
    )
    PARENT_LIMIT = (
        "Variables were limited to {bound:parent}, and more might raise the score of {variables}.",
        "Raise --max-parents to go further.",
        INCOMPLETE,
    )
    TOO_MANY_TRIPLES = (
        "The graph is too dense to test every collider: only the {reach} strongest neighbours of "
        "each variable were tried.",
        _SPARSER,
        INCOMPLETE,
    )
    TOO_MANY_PATHS = (
        "The graph is too dense to test every discriminating path, so some marks stay circles.",
        _SPARSER,
        INCOMPLETE,
    )
    TOO_MANY_PARENT_SETS = (
        "The graph is so dense around {variables} that only their smallest and largest parent "
        "sets were tried.",
        "Raise --penalty for a sparser graph.",
        INCOMPLETE,
    )
    COLLIDERS_UNTESTED = (
        "A limit left no room to test colliders, so they rest on one separating set each.",
        "Raise the limit that was reached.",
    )

    # What a search found.
    NEVER_TOGETHER = (
        "{pairs:pair} untested ({pairs}): no site measured both.",
        "--method dci can reason about such pairs.",
    )
    UNTESTED = (
        "{pairs:pair} untested ({pairs}): no site had enough usable rows, or was allowed to "
        "answer.",
        "Read these pairs as unknown. `fedpc test X Y` gives each site's reason.",
    )
    UNDECIDED = (
        "Left {edges:edge} undecided, because the sites withheld every test of {variables}, "
        "which might explain them.",
        "Ask the data holders to merge its levels or to allow it. To learn a graph without it, "
        "use --exclude.",
        INCOMPLETE,
    )
    ABSENCE_IN_DOUBT = (
        "The absence of {pairs:edge} is in doubt, because a site withheld its part of the "
        "deciding test. The most strongly associated come first: {pairs:30}.",
        "Do not read these pairs as independent. `fedpc test X Y` shows which site withholds.",
        INCOMPLETE,
    )
    WEAK_SEPARATION = (
        "Kept {cases:edge} that only a test on far fewer rows would remove, because its "
        "conditioning variables are rarely recorded or a site withheld its part: {cases}.",
        "Read these edges as possibly indirect.",
    )
    BLANKET_UNTESTED = (
        "Kept {pairs:edge} that neither end could test on enough rows given its whole blanket: "
        "{pairs}.",
        "Read these edges as possibly indirect.",
    )
    NEAR_COPIES = (
        "Some variables are copies, or nearly: {pairs}. The data cannot tell which of a pair holds "
        "an edge, so {outcome}.",
        "Consider --exclude for one of each pair.",
    )
    DETERMINISTIC = (
        "Some variables are functions of others. Where the finer variable tells more about a "
        "neighbour, it alone keeps that edge.",
        NONE_NEEDED,
    )
    KNOWLEDGE_CYCLE = (
        "Removed {pairs:edge} ({pairs}): the knowledge forbids one direction, and the other would "
        "close a cycle.",
        "Check the knowledge about these pairs.",
    )
    ORIENTATION_CONFLICT = (
        "Findings conflict on the direction of {pairs:edge}: {pairs}. The knowledge or the surer "
        "finding stands, or else the mark stays open.",
        "Knowledge of the order in time can settle them.",
    )
    CONSTRAINTS_DROPPED = (
        "Dropped {dropped} of {constraints:constraint}, in conflict with surer ones or with the "
        "knowledge: {cases:3}.",
        "Trust the marks there less. The report lists each one with its evidence.",
    )
    CONSTANT_IN_SCORE = (
        "These are constant in the rows that the score uses, and so get no edge: {variables}.",
        "Read their pairs as unknown.",
    )
    UNSCORED = (
        "Passed over {changes:change} that some sample could not or may not score, mostly "
        "involving {variables}. A gain needs every sample's part, so edges there may be missing "
        "or false.",
        "Drop --test: the default test settles what the score cannot.",
    )

    # The bootstrap, and the sensitivity analysis.
    BOOTSTRAP_UNFINISHED = (
        "Only {finished} of {runs:run} on half of the data finished, so {outcome}.",
        "Allow more time, or ask for fewer runs.",
        INCOMPLETE,
    )
    BOOTSTRAP_LIMITED = (
        "A limit on sets, parents or tests cut {runs:subsampled run} short. They count as they "
        "stood.",
        "Raise --max-depth, --max-parents or --max-tests.",
        INCOMPLETE,
    )
    HALVES_UNTESTED = (
        "{pairs:pair} untested ({pairs}): half of the data was mostly too little, for the test or "
        "for the sites' policy.",
        "A run without --bootstrap can test these pairs.",
    )
    SITE_NEEDED = (
        "{Sites} cannot be left out in the sensitivity analysis, because the others cannot be "
        "searched alone.",
        "Read the graph as resting on each such site.",
    )
    NO_SITE_LEFT_OUT = (
        "The sensitivity analysis leaves out no site: under masks, a total without one would give "
        "that site's answers away.",
        "With --effects, each edge has a test of whether the sites differ.",
    )

    # The sites, and how they fit together.
    SITE_LOST = (
        "{Sites} was lost: {cause}.",
        "Later tests rest on the other sites alone. Run again once every site can answer.",
        INCOMPLETE,
    )
    REFUSED = (
        "Some queries were not fully answered, because {reason}: {cases:8}.",
        "A test then rests on the other samples, if any. The data holders decide what a site "
        "answers.",
        INCOMPLETE,
    )
    COLLINEAR = (
        "{Sites} abstained from tests in which some columns determine another, mostly "
        "involving {variables:8}.",
        "If one is a copy or is derived from the others, --exclude it.",
    )
    SPELLED_APART = ("Names that differ in case are one variable: {cases:8}.", NONE_NEEDED)
    KINDS_DIFFER = (
        "Sites disagree on the kind of {cases}. Elsewhere each is continuous.",
        "Settle it with --discrete or --continuous. In a study, each data holder does that.",
    )
    DESIGNS_DIFFER = (
        "{Sites}: the answers allow for {option}, and those of the other sites do not.",
        "If the others' rows were collected in the same way, declare it in their settings too.",
    )
    NO_SHARED_VARIABLE = (
        "{Sites}: no variable is shared with another site, so nothing is combined.",
        "If only the names differ, `rename` them in the site's settings. If the files hold "
        "different columns of the same people, join them by identifier into one table.",
    )
    CODED_BACKWARDS = (
        "{Sites} disagrees in sign with the rest on all the edges of {variables}.",
        "Check for a variable that is coded backwards, or whose two labels are in another "
        "alphabetical order. That makes no false edge, but costs power and spoils pooled effects.",
    )
    ANY_SUBJECT = (
        "With p-values combined, an edge says that some subject has it, so graphs grow with the "
        "cohort.",
        "For the population's graph, use --combine subjects --min-effect 0.05.",
    )

    # Searches by scores.
    EVERYTHING_SHIFTS = (
        "Nearly every variable shifts between sites ({shifts:shift}), as when instruments differ, "
        "so no arrow comes from a shift.",
        "If the sites are not experiments on one system, drop --experiments.",
    )
    IDLE_TARGETS = (
        "The data show no shift in these declared targets: {cases:8}.",
        "Check the file of targets. If it is right, the experiment was too weak to tell much.",
    )
    REFUTED = (
        "These pairs are dependent but have no edge, because an experiment moved one variable and "
        "left the other as it was: {pairs}.",
        "Look for a hidden common cause, or for causes that act through their product.",
    )
    SCORE_LOST_A_SITE = (
        "A score needs every site, so the search stopped when one was lost.",
        "Run the search again without that site.",
        INCOMPLETE,
    )
    COMPLETE_ROWS = (
        "The score of this test uses complete rows only, which {cost}. Values are missing in "
        "{columns}.",
        "Drop --test: the default score uses every row.",
    )

    # A graph that is taken as given.
    HIDDEN_NODES = (
        "No site measures these nodes, so they count as hidden: {variables:8}.",
        "If a site does measure one, spell its name as the site does.",
    )
    UNSETTLED_PAIRS = (
        "The graph does not settle {pairs:pair}, taken here as not joined: {pairs:8}.",
        "If you believe in such an edge, draw it in the graph.",
    )
    INCOMPLETE_GRAPH = (
        "The graph comes from a search that is incomplete.",
        "See that search's own warnings.",
    )
    LEARNED_GRAPH = (
        "The graph comes from a search. If that used these data, tests of the graph are too "
        "lenient, and intervals too narrow.",
        "Confirm the findings on other data.",
    )
    UNCHECKED = (
        "No site could answer {pairs:test} of {tests}, so these pairs are unchecked: {pairs:8}.",
        "`fedpc test X Y` gives each site's reason.",
    )
    NOTHING_IMPLIED = (
        "The graph implies no independence among the measured variables, so no data can refute it.",
        NONE_NEEDED,
    )
    SEVERAL_ANSWERS = (
        "The graph allows {answers:answer}, and the data cannot tell which holds.",
        "Report them all, or give the open edges a direction.",
    )

    # Effects.
    EFFECTS_REFUSED = (
        "The edges have no effects. {refusal}",
        "The graph stands without them.",
        INCOMPLETE,
    )
    NO_EFFECT = ("No effect for {pairs:8}: {reason}.", "The edges stand without their effects.")
    SELECTED_EFFECTS = (
        "The same data chose the edges and estimated their effects, so weak effects look "
        "stronger, and intervals narrower, than new data would make them.",
        "Confirm the effects on other data.",
    )
    EVENLY_SPACED = (
        "A slope counts the steps of these variables' codes: {variables:8}.",
        "If their levels have no order, declare them nominal in a dictionary.",
    )
    ALPHABETICAL_LABELS = (
        "Labels count in alphabetical order, as no = 0 and yes = 1. The sites do not compare "
        "theirs, but no effect differs between them: {variables:8}.",
        "A dictionary fixes the order. Sites that list `detail` in `questions` can compare labels.",
    )
    SEPARATION = (
        "In some sample the exposure predicts the outcome perfectly (separation), so a weak prior "
        "kept its estimate finite: {pairs:8}.",
        NONE_NEEDED,
    )
    ONE_STAGE = (
        "Events are too few to average the sites' own estimates, which are rough, so one model was "
        "fitted to all rows: {pairs:8}.",
        NONE_NEEDED,
    )
    ONE_SITE = (
        "Only one site answered, so the interval allows for no difference between sites: "
        "{pairs:8}.",
        "Read these effects as that site's alone.",
    )
    HETEROGENEITY = (
        "These effects differ between sites, so their mean may hold at none: {cases:8}.",
        "Report each site's own effect. If a site has the opposite sign, check its coding.",
    )
    CURVED_COVARIATES = (
        "Covariates enter as straight lines, and these estimates would differ with curves: "
        "{cases:8}.",
        "Use --curves to adjust in that way.",
    )
    HAZARDS_NOT_PROPORTIONAL = (
        "The hazard ratio changes during follow-up, so the estimate is its average: {cases:8}.",
        "Report it as an average, or end the follow-up earlier.",
    )

    # Fitted models.
    FAMILY_NOT_FITTED = (
        "{Sites} could not fit {variables:8}, which rest on the other sites' rows.",
        "A site needs a variable and all its parents, with two values of each in enough rows.",
    )
    UNNAMED_LEVELS = (
        "Levels are numbered in each site's own order, and sites cannot be pooled: {variables:8}.",
        "A study's dictionary names the levels.",
    )
    ONE_OF_SEVERAL_DAGS = (
        "{note}",
        "The model predicts as well as the others, but its arrows need not be causes.",
    )

    # Subjects, and groups of them.
    FEW_SUBJECTS = (
        "There are only {subjects:subject}, so real edges are easily missed.",
        "A table counts as one subject, unless --sample-column or --sample-length splits it.",
    )
    CONFOUNDS_LEFT_IN = (
        "{Sites}: No confounds were regressed out of fMRIPrep's images, so motion and drift can "
        "make and hide edges.",
        "Try --confounds motion,wm_csf,high_pass there.",
    )
    ARROWS_IN_BOLD = (
        "Arrows come from colliders. In BOLD series those replicate little better than chance.",
        "Read the edges as undirected, or use --orient skew.",
    )
    SKEW_UNTESTED = (
        "Skew could not be compared among subjects for {pairs}: {reason}.",
        "Read these edges as undirected.",
    )
    LEFT_SKEW = (
        "Withheld {pairs:arrow}: the series are skewed to the left, which turns the rule round.",
        "If the signal's sign is inverted, restore it.",
    )
    TOO_LITTLE_SKEW = (
        "Skew oriented no edge. Real BOLD series often have too little.",
        "Read the edges as undirected.",
    )
    NO_SUBJECTS = (
        "{Sites} gave nothing. {explanation}",
        "`fedpc-site check` shows the subjects and phenotypes that a site has.",
    )
    ONE_GROUP = (
        "{Sites}: the subjects are of one group only, or do not differ in {by!r} beyond the "
        "covariates, so they tell nothing of the difference.",
        NONE_NEEDED,
    )
    SUBJECTS_LEFT_OUT = (
        "Left out {subjects:subject} who lack a phenotype{or_group}.",
        "To keep them, complete the sites' tables of participants.",
    )
    LOCAL_COVARIATES = (
        "Each site adjusted for {covariates} with coefficients of its own, because there are more "
        "than two labels, or sites spell them differently.",
        NONE_NEEDED,
    )
    NOT_COMPARED = (
        "Could not compare {pairs}: {reason}.",
        "Read the differences on these edges as unknown.",
    )

    def __init__(self, template: str, remedy: str, incomplete: bool = False) -> None:
        self.template, self.remedy, self.incomplete = template, remedy, incomplete
        self.code = self.name.lower().replace("_", "-")

    def __call__(
        self,
        *,
        sites: Iterable[str] = (),
        variables: Iterable[str] = (),
        pairs: Iterable[tuple[str, str]] = (),
        **values: Any,
    ) -> Diagnostic:
        """Fill in the message. The members of `pairs` count among the variables concerned."""
        sites, pairs = list(dict.fromkeys(sites)), list(pairs)
        variables = list(dict.fromkeys([*variables, *(name for pair in pairs for name in pair)]))
        values |= {"Sites": named_sites(sites), "variables": variables}
        message = _Wording().format(self.template, pairs=list(map(" - ".join, pairs)), **values)
        return Diagnostic(self.code, message, self.remedy, sites, variables)


def named_sites(sites: list[str]) -> str:
    """Start a sentence. Under masks, nobody knows which site it is about."""
    return f"Site{'s' * (len(sites) > 1)} {listed(map(repr, sites))}" if sites else "Some site"


def leave_complete(diagnostics: Iterable[Diagnostic]) -> bool:
    """Tell whether none of these makes a result incomplete."""
    return {it.code for it in Code if it.incomplete}.isdisjoint(it.code for it in diagnostics)


class _Wording(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec[:1].isalpha():
            return counted(len(value) if isinstance(value, list) else value, format_spec)
        if isinstance(value, list):
            return listed(value, most=int(format_spec or 5))
        return f"{value:,}" if isinstance(value, int) else str(value)
