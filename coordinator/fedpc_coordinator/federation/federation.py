"""A federation: sites that answer as one tester.

Each query goes to the sites that hold all its variables, and their answers are combined.
"""

import copy
import math
import weakref
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import reduce
from typing import Any, Self

import numpy as np
from msgspec import Struct

from fedpc.arrays import Bools, Floats
from fedpc.choices import TESTS, require_choice
from fedpc.combiners import COMBINERS
from fedpc.errors import InputError, RunError
from fedpc.files import StrPath
from fedpc.names import listed, locate
from fedpc.queries import Answers, Provenance, Queries
from fedpc.result import SiteEvidence, SiteSummary
from fedpc_coordinator.federation.plans import Policies, SettingsBySite, Sources, plan_sites
from fedpc_coordinator.federation.roster import Roster
from fedpc_coordinator.federation.routing import Router
from fedpc_coordinator.federation.runtimes import Runtime, start_sites
from fedpc_sites.boundary.messages import Reason, Reply, Request


class Verdict(Struct):
    """One combined test. `p` and `log_p` are None if no site could answer."""

    p: float | None
    log_p: float | None
    sites: list[SiteEvidence]


class Federation:
    """Open sites, with the test and combiner to use. Build one with `open` or `of_study`."""

    def __init__(
        self,
        runtime: AbstractContextManager[Runtime],
        *,
        test: str = "auto",
        combine: str = "fisher",
    ) -> None:
        self._choose(test, combine)
        with ExitStack() as stack:
            self._runtime = stack.enter_context(runtime)
            self._roster = Roster(self._runtime.descriptions)
            self._close = weakref.finalize(self._runtime, stack.pop_all().close)
        self.variables: tuple[str, ...] = self._roster.variables
        self.coverage: Bools = self._roster.coverage
        self.samples: int = sum(site.samples for site in self._runtime.descriptions.values())
        self._router = Router(self._runtime, self._roster)

    @classmethod
    def open(
        cls,
        sources: Sources,
        *,
        test: str = "auto",
        combine: str = "fisher",
        runtime: str = "ray",
        ray_address: str | None = None,
        threads: int | None = None,
        settings: SettingsBySite | None = None,
        policy: Policies = None,
        allow_lost: int = 0,
        **reading: Any,
    ) -> Self:
        """Start a site for each source. Use the federation in a `with` block, or `close` it.

        Args:
            sources: Paths (a folder is a site with many samples; NAME=PATH names a site), or a
                mapping from names to paths, DataFrames, Arrow tables, arrays or lists of those.
            test: The test at the sites. "auto" chooses by the kinds of a query's variables.
            combine: How p-values are combined.
            runtime: "ray" for an actor for each site, or "inprocess".
            ray_address: A running Ray cluster, in place of a private one.
            threads: The cores for each site. By default they share the machine evenly.
            settings: By site name, a `SiteSettings` or the path of a TOML file.
            policy: A `Policy` or the path of a TOML file, for all sites or by site name.
            allow_lost: How many sites may reach the end of their budget or term.
            **reading: Keys of `SiteSettings` for all sites, such as names, use or sample_column.

        Raises:
            InputError: A source or option is wrong.
            RunError: Ray or a site failed.
        """
        plans = plan_sites(sources, reading, settings or {}, test, policy)
        running = start_sites(plans, runtime, ray_address, threads, allow_lost=allow_lost)
        return cls(running, test=test, combine=combine)

    @classmethod
    def of_study(
        cls,
        folder: StrPath,
        *,
        test: str = "auto",
        combine: str = "fisher",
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
            test: As for `open`.
            combine: As for `open`.
            use: Ask about these variables only.
            exclude: Do not ask about these.
            listen: HOST or HOST:PORT, in place of the study's own.
            wait: Seconds to wait for the sites to join. By default there is no limit.
            patience: Seconds after which a silent site is lost; by default 120.
            allow_lost: How many sites may be lost before the run stops.
            journal: Keep the answers until a clean close, and resume from those kept earlier.
            fresh: Discard the answers that an unfinished run left.
            settings: What else a resumed run must share with the first, as JSON values.
            report: Told who has joined, who is slow and who was refused.

        Raises:
            InputError: The study is wrong or busy, or its journal is of other settings or data.
            RunError: Too many sites were lost.
        """
        from fedpc_coordinator.study.run import open_run

        chosen = {"test": test, "combine": combine, "use": use, "exclude": exclude}
        running = open_run(
            folder,
            use=use,
            exclude=exclude,
            listen=listen,
            wait=wait,
            patience=patience,
            allow_lost=allow_lost,
            settings=chosen | (settings or {}) if journal else None,
            fresh=fresh,
            report=report,
        )
        return cls(running, test=test, combine=combine)

    def using(self, *, test: str | None = None, combine: str | None = None) -> Self:
        """Return the same open sites with another test or combiner."""
        other = copy.copy(self)
        other._choose(test or self._test, combine or self._combine)
        other._router = Router(self._runtime, self._roster)
        return other

    def test(self, x: str, y: str, given: Sequence[str] = ()) -> Verdict:
        """Test whether x and y are independent given other variables, all by name."""
        names = [x, y, *([given] if isinstance(given, str) else given)]
        first, second, *rest = positions = locate(names, self.variables, where="The test")
        if len(set(positions)) < len(positions):
            raise InputError(f"A test needs different variables; got {listed(names)}.")
        queries = Queries.of([(first, second, rest)])
        replies = self._exchange(queries)
        log_p = self._combined(replies).log_p.item()
        sites = self._by_site(queries, replies)[0]
        if math.isnan(log_p):
            return Verdict(None, None, sites)
        return Verdict(math.exp(log_p), log_p, sites)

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

    # What follows is the seam that searches use: see `fedpc.queries.Tester` and `Scorer`.

    @property
    def tabulated(self) -> Bools:
        # Plain chi2 and g2 get the textbook search, to be compared with other tools.
        return self._roster.discrete & (self._test in ("auto", "chi2-adjusted"))

    def ask(self, queries: Queries) -> Answers:
        return self._combined(self._exchange(queries))

    def evidence(self, queries: Queries) -> list[list[SiteEvidence]]:
        return self._by_site(queries, self._exchange(queries))

    def gains(self, queries: Queries, penalty: float) -> Floats:
        self._roster.require_one_score()
        replies = self._exchange(queries, penalty)
        # A gain that lacks any sample's part is no difference of the one score.
        whole = [(reply.reason == Reason.ANSWERED) for reply in replies]
        return np.where(np.all(whole, axis=0), sum(reply.statistic for reply in replies), np.nan)

    def gains_by_site(self, queries: Queries, penalty: float) -> list[list[SiteEvidence]]:
        replies = self._exchange(queries, penalty)
        return self._by_site(queries, replies, gains=True)

    def take_provenance(self) -> Provenance:
        record = Provenance(
            settings={"test": self._test, "combine": self._combine, "runtime": self._runtime.name},
            seconds=self._runtime.seconds,
            warnings=self._roster.warnings(self._test),
            shortfalls=list(self._runtime.losses.shortfalls),
        )
        for name, tally in self._router.take_tallies().items():
            site, kinds = self._runtime.descriptions[name], self._roster.kinds_at(name)
            traffic = tally.queries, tally.bytes_sent, tally.abstentions()
            record.sites.append(SiteSummary(name, site.samples, site.rows, kinds, *traffic))
            record.warnings += tally.warnings()
            record.shortfalls += tally.shortfalls()
        return record

    def _choose(self, test: str, combine: str) -> None:
        require_choice("test", test, TESTS)
        require_choice("combine", combine, COMBINERS)
        self._test, self._combine = test, combine

    def _exchange(self, queries: Queries, penalty: float | None = None) -> list[Reply]:
        if not self._close.alive:
            raise RunError("This federation is closed. Use it inside its `with` block.")
        self._roster.require_suited(queries, self._test)
        return self._router.exchange(Request(queries, self._test, self._combine, penalty))

    def _combined(self, replies: list[Reply]) -> Answers:
        combiner = COMBINERS[self._combine]
        statistic = combiner.reduce(reply.statistic for reply in replies)
        samples = reduce(np.add, (reply.samples for reply in replies))
        rows = reduce(np.add, (reply.rows for reply in replies))
        return Answers(combiner.finish(statistic, samples), rows)

    def _by_site(
        self, queries: Queries, replies: list[Reply], *, gains: bool = False
    ) -> list[list[SiteEvidence]]:
        columns = []
        for name, reply in zip(self._runtime.descriptions, replies, strict=True):
            values = reply.statistic if gains else self._combined([reply]).log_p
            constant = self._roster.among(self._roster.noted(name, "constant"))
            reasons = np.where(queries.within(~constant), reply.reason, Reason.CONSTANT)
            answers = zip(values.tolist(), reply.samples.tolist(), reasons.tolist(), strict=True)
            columns.append([_evidence(name, *answer, gains=gains) for answer in answers])
        return [list(row) for row in zip(*columns, strict=True)]


def _evidence(site: str, value: float, samples: int, reason: int, *, gains: bool) -> SiteEvidence:
    if not samples or (gains and reason):
        return SiteEvidence(site, None, 0, Reason(reason).explanation)
    return (
        SiteEvidence(site, None, samples, gain=value)
        if gains
        else SiteEvidence(site, value, samples)
    )
