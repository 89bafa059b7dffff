"""A federation: sites that answer as one tester.

Each query goes to the sites that hold all its variables, and their answers are combined.
"""

import copy
import math
import weakref
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from itertools import compress
from typing import Any, Self

import numpy as np
from msgspec import Struct

import fedpc_sites
from fedpc.base.arrays import Bools, Floats
from fedpc.base.errors import InputError, RunError
from fedpc.base.files import StrPath
from fedpc.base.names import listed, locate
from fedpc.knowledge.dictionary import Dictionary
from fedpc.queries.batches import Answers, Penalty, Provenance, Queries
from fedpc.queries.draws import draws_at_once
from fedpc.queries.reasons import FIRST_REFUSAL, Reason
from fedpc.queries.replies import Replies
from fedpc.questions import Question, question_type
from fedpc.questions.score import Score
from fedpc.questions.signed import Signed
from fedpc.records.diagnostics import Diagnostic
from fedpc.results.result import SiteEvidence
from fedpc_coordinator.federation.combining import combining_question
from fedpc_coordinator.federation.plans import Policies, SettingsBySite, Sources, plan_sites
from fedpc_coordinator.federation.provenance import provenance
from fedpc_coordinator.federation.reply_cache import ReplyCache
from fedpc_coordinator.federation.reverse_coding import coded_backwards
from fedpc_coordinator.federation.roster import Roster
from fedpc_coordinator.federation.routing import Router, with_total
from fedpc_coordinator.federation.runtimes import Runtime, start_sites
from fedpc_coordinator.federation.score_checks import ScoreChecks
from fedpc_coordinator.federation.site_evidence import evidence_by_site
from fedpc_coordinator.federation.summaries import Summaries
from fedpc_sites.boundary.messages import Request


class Verdict(Struct):
    """One combined test. `p` and `log_p` are None if no site could answer."""

    p: float | None
    log_p: float | None
    sites: list[SiteEvidence]


class Federation:
    """Open sites, with the test and combiner to use. Build one with `open` or `of_study`.

    Attributes:
        question: What `ask` and `test` put to the sites.
        dictionary: The variables that the sites are held to, if any were agreed.
        randomised: The variables that were assigned by chance. Every search takes note of them.
    """

    def __init__(
        self,
        runtime: AbstractContextManager[Runtime],
        *,
        test: str = "auto",
        combine: str = "fisher",
        min_effect: float | None = None,
    ) -> None:
        self._choose(test, combine, min_effect)
        with ExitStack() as stack:
            self._runtime = stack.enter_context(runtime)
            self._roster = Roster(self._runtime.descriptions)
            self._roster.traits(test)
            self._summaries = Summaries(self._runtime.descriptions)
            self._close = weakref.finalize(self._runtime, stack.pop_all().close)
        self.variables: tuple[str, ...] = self._roster.variables
        self.dictionary: Dictionary | None = self._runtime.dictionary
        self.randomised = self._roster.randomised
        self.effect_scale = self._summaries.effect_scale
        self.coverage: Bools = self._roster.coverage
        self.resumption = self._runtime.resumption
        self.samples: int = self._roster.samples
        sizes = ((it.rows, len(it.variables)) for it in self._roster.descriptions.values())
        self.draws_at_once = min(draws_at_once(*size) for size in sizes)
        self._caches: dict[object, ReplyCache] | None = None
        self._left_out: set[str] = set()
        self._start_counting()

    @classmethod
    def open(
        cls,
        sources: Sources,
        *,
        test: str = "auto",
        combine: str = "fisher",
        min_effect: float | None = None,
        runtime: str = "ray",
        ray_address: str | None = None,
        threads: int | None = None,
        settings: SettingsBySite | None = None,
        policy: Policies = None,
        dictionary: Dictionary | StrPath | None = None,
        allow_lost: int = 0,
        **reading: Any,
    ) -> Self:
        """Start a site for each source. Use the federation in a `with` block, or `close` it.

        Args:
            sources: Paths (a folder is a site with many samples; NAME=PATH names a site), or a
                mapping from names to paths, DataFrames, Arrow tables, arrays or lists of those.
            test: The test at the sites. "auto" suits any kinds of variable, and any design.
            combine: How p-values are combined.
            min_effect: With "subjects", the smallest partial correlation of interest.
            runtime: "ray" for an actor for each site, or "inprocess".
            ray_address: A running Ray cluster, in place of a private one.
            threads: The cores for each site. By default they share the machine evenly.
            settings: By site name, a `SiteSettings` or the path of a TOML file.
            policy: A `Policy` or the path of a TOML file, for all sites or by site name.
            dictionary: The study's variables, or the path of their table.
            allow_lost: How many sites may reach the end of their budget or term.
            **reading: Keys of `SiteSettings` for all sites, such as names, use or sample_column.

        Raises:
            InputError: A source or option is wrong.
            RunError: Ray or a site failed.
        """
        if not isinstance(dictionary, Dictionary | None):
            dictionary = fedpc_sites.read_dictionary(dictionary)
        plans = plan_sites(sources, reading, settings or {}, test, policy, dictionary)
        running = start_sites(plans, runtime, ray_address, threads, allow_lost=allow_lost)
        return cls(running, test=test, combine=combine, min_effect=min_effect)

    @classmethod
    def of_study(
        cls,
        folder: StrPath,
        *,
        test: str | None = None,
        combine: str | None = None,
        min_effect: float | None = None,
        use: Sequence[str] = (),
        exclude: Sequence[str] = (),
        listen: str | None = None,
        wait: float | None = None,
        patience: float | None = None,
        allow_lost: int = 0,
        journal: bool = True,
        fresh: bool = False,
        settings: dict[str, Any] | None = None,
        report: Callable[[str], None] = lambda line: None,
    ) -> Self:
        """Listen on a study's port, and wait for the invited sites to connect.

        Args:
            folder: Made by `fedpc study init`.
            test: As for `open`. A masked study has its own, which is then the default.
            combine: Likewise.
            min_effect: As for `open`.
            use: Ask about these variables only.
            exclude: Do not ask about these.
            listen: HOST or HOST:PORT, in place of the study's own.
            wait: Seconds to wait for the sites to join. By default there is no limit.
            patience: Seconds after which a silent site is lost; by default 120.
            allow_lost: How many sites may be lost before the run stops.
            journal: Keep the answers until a run has finished, and resume from those kept earlier.
            fresh: Set aside the answers that an unfinished run left.
            settings: What else a resumed run must share with the first, as JSON values.
            report: Told who has joined, who is slow and who was refused.

        Raises:
            InputError: The study is wrong or busy, or its journal is of other settings or data.
            RunError: Too many sites were lost.
        """
        from fedpc_coordinator.study import Study
        from fedpc_coordinator.study.masked import agreed_choices
        from fedpc_coordinator.study.run import open_run

        test, combine = agreed_choices(Study(folder).terms, test, combine)
        chosen = {"test": test, "combine": combine, "min_effect": min_effect}
        running = open_run(
            folder,
            use=use,
            exclude=exclude,
            listen=listen,
            wait=wait,
            patience=patience,
            allow_lost=allow_lost,
            settings={**chosen, "use": use, "exclude": exclude, **(settings or {})}
            if journal
            else None,
            fresh=fresh,
            report=report,
        )
        return cls(running, test=test, combine=combine, min_effect=min_effect)

    def using(
        self,
        *,
        test: str | None = None,
        combine: str | None = None,
        min_effect: float | None = None,
    ) -> Self:
        """Return the same open sites with another test or combiner."""
        other = copy.copy(self)
        if min_effect is None and combine in (None, self._combine):
            min_effect = self._options.get("min_effect")
        other._choose(test or self.test_name, combine or self._combine, min_effect)
        self._roster.traits(other.test_name)
        other._start_counting()
        return other

    def remembering(self) -> Self:
        """Return the same open sites, which keep their replies, also for `without`."""
        other = self.using()
        if not self._runtime.masked_sum:
            other._caches = defaultdict(lambda: ReplyCache(len(self.variables)))
        return other

    def without(self, site: str) -> Self:
        """Return the same open sites, less the answers of one."""
        if self._runtime.masked_sum:
            raise InputError("Under masks, a total without one site would give that site away.")
        names = list(self._runtime.descriptions)
        if site not in names or len({*self._left_out, site}) == len(names):
            raise InputError(f"Cannot leave out {site!r} from the sites {listed(names)}.")
        other = self.remembering() if self._caches is None else self.using()
        other._left_out = {*self._left_out, site}
        other.coverage = self.coverage & np.not_equal(names, site)[:, None]
        other.samples = self.samples - self._runtime.descriptions[site].samples
        return other

    def test(self, x: str, y: str, given: Sequence[str] = ()) -> Verdict:
        """Test whether x and y are independent given other variables, all by name."""
        names = [x, y, *([given] if isinstance(given, str) else given)]
        first, second, *rest = positions = locate(names, self.variables, where="The test")
        if len(set(positions)) < len(positions):
            raise InputError(f"A test needs different variables; got {listed(names)}.")
        queries = Queries.of([(first, second, rest)])
        replies = self.inquire(self.question, queries)
        log_p = self.question.finish(replies.total).item()
        (sites,) = evidence_by_site(self._roster, self.question, queries, replies)
        if math.isnan(log_p):
            return Verdict(None, None, sites)
        return Verdict(math.exp(log_p), log_p, sites)

    def inquire(self, question: Question, queries: Queries) -> Replies:
        """Put any question to the sites that hold each query's variables."""
        if not self._close.alive:
            raise RunError("This federation is closed. Use it inside its `with` block.")
        self._summaries.require_answers(question, queries)
        self._roster.require_design_honoured(question, queries)
        if question.uses_test:
            self._roster.require_suited(question, queries)
        self._asked[question.name] = question.discloses
        request = Request(question, queries)
        if self._caches is None or not len(queries):
            return self._router.exchange(request)
        if not question.of_a_search or queries.draw is not None or queries.argument is not None:
            by_site = self._router.exchange(request).by_site
        else:
            # A site that is lost takes its earlier answers with it.
            cache = self._caches[question, self._router.sites, len(self._runtime.losses.reasons)]
            by_site = cache.replies(request, self._router.exchange)
        kept = {name: it for name, it in by_site.items() if name not in self._left_out}
        return with_total(kept, question)

    def require_offer(self, question: str) -> None:
        """Try a question once, so that a long search does not end in every site's refusal."""
        self._try(question)

    def offers(self, question: str) -> bool:
        """Tell whether every site that is asked has opted in to a question."""
        try:
            return bool(self._try(question).total.reason[0] != Reason.NOT_OPTED_IN)
        except InputError:
            return False

    def _try(self, question: str) -> Replies:
        x, y = np.argsort(~self.coverage[self.coverage.sum(axis=1).argmax()], kind="stable")[:2]
        asked = question_type(question)(test=self.test_name)
        return self.using().inquire(asked, Queries.of([(x, y, ())]))

    def levels(self) -> dict[str, list[str]] | None:
        """Return the levels of each discrete variable, over all sites. A study tells none."""
        return self._runtime.levels and self._roster.levels(self._runtime.levels)

    def close(self) -> None:
        """Stop the sites, and Ray if it was started for them."""
        try:
            if self._close.alive and not self._runtime.losses.stopped_the_run:
                self._runtime.finish()
        finally:
            self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        if failure:
            self._close()
        else:
            self.close()

    # What follows is the seam that searches use: see `fedpc.queries.batches.Tester` and `Scorer`.

    @property
    def tabulated(self) -> Bools:
        return self._roster.discrete & self._roster.traits(self.test_name).conditioning_costs_power

    @property
    def serial(self) -> bool:
        return any(it.has_subjects(self.question) for it in self._runtime.descriptions.values())

    def ask(self, queries: Queries) -> Answers:
        total, _, collinear = self.inquire(self.question, queries)
        log_p = self.question.finish(total)
        return Answers(log_p, total.rows, total.reason >= FIRST_REFUSAL, collinear)

    def evidence(self, queries: Queries) -> list[list[SiteEvidence]]:
        return evidence_by_site(
            self._roster, self.question, queries, self.inquire(self.question, queries)
        )

    @property
    def checks_scores(self) -> bool:
        return "score" in self._roster.traits(self.test_name).honours_design

    def gains(self, queries: Queries, penalty: Penalty) -> Floats:
        return Score.finish(self._scores(queries, penalty).total)

    def likelihood_gains(self, queries: Queries) -> tuple[Floats, Floats]:
        total = self._scores(queries, None).total
        return Score.finish(total), total.values["parameters"]

    def gains_by_site(self, queries: Queries, penalty: Penalty) -> list[list[SiteEvidence]]:
        question = Score(test=self.test_name, penalty=penalty)
        return evidence_by_site(self._roster, question, queries, self._scores(queries, penalty))

    def scorer_of(self, variables: Bools) -> Self | None:
        """Return the sites that hold all these variables, if one trial shows that they score."""
        if (key := variables.tobytes()) not in self._scorers:
            holding = np.asarray(self.coverage[:, variables].all(axis=1))
            pair = Queries.marginal(*np.flatnonzero(variables)[:2, None])
            trial = self.using()._only(holding)
            self._scorers[key] = self._only(holding) if trial._scores_pair(pair) else None
            # The result tells what the trial cost and disclosed. Its refusals are no news.
            for name, tally in trial._router.tallies.items():
                self._router.tallies[name].add_traffic(tally)
                if tally.answered:
                    self._asked |= trial._asked
        return self._scorers[key]

    def may_be_empty(self, site: str) -> Bools:
        """Flag a site's constant columns, unless they are known to be filled."""
        noted = self._runtime.descriptions[site].noted
        return self._roster.among({*noted("constant")} - {*noted("one-level")})

    def review(self, edges: Queries) -> list[Diagnostic]:
        return list(coded_backwards(self, edges)) if isinstance(self.question, Signed) else []

    def take_provenance(self) -> Provenance:
        chosen = {"test": self.test_name, "combine": self._combine, "runtime": self._runtime.name}
        record = provenance(self._runtime, self._roster, self._router, self._asked, chosen)
        record.settings |= self._options
        if self._of_scores:
            losses, every_row = self._runtime.losses, self.checks_scores
            record.diagnostics += self._of_scores.diagnostics(losses, every_row=every_row)
        self._start_counting()
        return record

    def _choose(self, test: str, combine: str, min_effect: float | None) -> None:
        self.question = combining_question(test, combine, min_effect)
        self.test_name, self._combine = test, combine
        self._options = {} if min_effect is None else {"min_effect": min_effect}

    def _start_counting(self) -> None:
        self._router = Router(self._runtime, self._roster)
        self._of_scores: ScoreChecks | None = ScoreChecks(self._roster)
        self._asked: dict[str, str] = {}
        self._scorers: dict[bytes, Self | None] = {}

    def _only(self, sites: Bools) -> Self:
        """Return some of the sites as a guide, whose scores need no checks: tests follow them."""
        other = copy.copy(self)
        other._router = self._router.to(compress(self._runtime.descriptions, sites))
        other._of_scores, other.coverage = None, self.coverage[sites]
        other.samples = sum(self._runtime.descriptions[it].samples for it in other._router.sites)
        return other

    def _scores_pair(self, pair: Queries) -> bool:
        # Under masks, totals over different sites could be subtracted.
        with suppress(InputError):
            return not (self._runtime.masked_sum or np.isnan(self.gains(pair, 1.0)).any())
        return False

    def _scores(self, queries: Queries, penalty: Penalty | None) -> Replies:
        if self.question.by_subject:
            raise InputError(
                "A search by scores makes no tests, so subjects cannot be its unit. Use --method "
                "pc, or drop --combine subjects."
            )
        if self._of_scores:
            self._of_scores.require_every_variable(masked=bool(self._runtime.masked_sum))
        # NumPy's numbers cannot be sent.
        plain = penalty if isinstance(penalty, str | None) else float(penalty)
        replies = self.inquire(Score(test=self.test_name, penalty=plain), queries)
        if self._of_scores:
            self._of_scores.watch(queries, replies)
        return replies
