"""One run of a study, as a runtime: answers come from the journal, or else from the sites."""

import math
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from fedpc.errors import InputError
from fedpc.files import StrPath
from fedpc.names import listed
from fedpc_coordinator.federation.losses import Losses
from fedpc_coordinator.federation.runtimes import Runtime
from fedpc_coordinator.study.folder import Study
from fedpc_coordinator.study.hub import Hub, Report
from fedpc_coordinator.study.journal import Journal, discard
from fedpc_coordinator.study.narrowing import narrowed
from fedpc_coordinator.study.seats import Answered
from fedpc_sites.boundary import wire
from fedpc_sites.boundary.messages import Description, Reason, Reply, Request
from fedpc_sites.study.storage import held_alone

PATIENCE_SECONDS = 120.0


class _Rounds:
    """Numbers the rounds, and carries each to the sites that have not answered it before."""

    def __init__(
        self,
        hub: Hub,
        journal: Journal | None,
        sites: Mapping[str, Description],
        losses: Losses,
        patience: float,
        report: Report,
    ) -> None:
        self._hub, self._journal, self._sites = hub, journal, sites
        self._losses, self._patience, self._report = losses, patience, report
        self._run = journal.run if journal else secrets.token_hex(8)
        self._number = 0

    def exchange(self, requests: Mapping[str, Request]) -> dict[str, Reply]:
        """Return the replies of the sites that are not lost."""
        self._number += 1
        replies, batches = {}, {}
        for name, request in requests.items():
            batch = wire.batch_of(request, self._run, self._number)
            if self._journal and (kept := self._journal.answer_to(name, batch)):
                replies[name] = wire.reply_of(kept, batch, self._sites[name])
            else:
                batches[name] = batch
        outcomes = self._hub.ask(batches, self._patience)
        answered = {name: each for name, each in outcomes.items() if isinstance(each, Answered)}
        if self._journal:
            # A site may raise its budget, and is then asked again.
            self._journal.record(
                (name, batches[name], answer)
                for name, (answer, reply) in answered.items()
                if not Reason(reply.reason[0]).ends_participation
            )
        for name, cause in outcomes.items():
            if isinstance(cause, str):
                self._losses.record(name, cause)
                self._report(f"Lost: {name}, because {cause}. Going on without it.")
        return replies | {name: each.reply for name, each in answered.items()}


@contextmanager
def open_run(
    folder: StrPath,
    *,
    use: Sequence[str],
    exclude: Sequence[str],
    listen: str | None,
    wait: float | None,
    patience: float | None,
    allow_lost: int,
    settings: Mapping[str, Any] | None,
    fresh: bool,
    report: Report,
) -> Iterator[Runtime]:
    """See `Federation.of_study`. Without `settings`, no journal is kept."""
    started, study = time.perf_counter(), Study(folder)
    if not study.sites():
        raise InputError("This study has no site. Invite one with `fedpc study invite`.")
    where = study.listening(listen)
    with ExitStack() as stack:
        busy = f"Another run of the study {str(study.folder)!r} is going on. Wait for it to end."
        stack.enter_context(held_alone(study.folder, busy))
        journal, journal_open = None, stack.enter_context(ExitStack())
        if settings is not None:
            journal = journal_open.enter_context(Journal.open(study.folder, settings, fresh=fresh))
        hub = stack.enter_context(Hub.serving(study, where, report))
        report(f"Listening on {where.host}, port {where.port}, for {listed(study.sites())}.")
        if where.caution:
            report(f"Warning: {where.caution}")

        joined = hub.gather(math.inf if wait is None else wait)
        sites = {name: description for name, description in joined.items() if description}
        losses = Losses(len(joined), allow_lost, resumable=journal is not None)
        if absent := [name for name in joined if name not in sites]:
            report(f"Did not join: {listed(absent)}.")
        for name in absent:
            losses.record(name, f"it did not join within {wait:g} s")
        if journal:
            journal.admit({name: site.fingerprint for name, site in sites.items()})
            if journal.resumed:
                report("Resuming an unfinished run from its journal.")
        views = narrowed(sites, use, exclude)
        rounds = _Rounds(hub, journal, sites, losses, patience or PATIENCE_SECONDS, report)

        def exchange(requests: Mapping[str, Request]) -> dict[str, Reply]:
            return rounds.exchange(
                {
                    name: replace(asked, queries=asked.queries.renumbered(views[name].positions))
                    for name, asked in requests.items()
                }
            )

        def finish() -> None:
            if journal:
                journal_open.close()
                discard(study.folder)
            hub.finish()

        descriptions = {name: view.description for name, view in views.items()}
        seconds = {"start": time.perf_counter() - started, "load": 0.0}
        yield Runtime("study", descriptions, exchange, seconds, losses, finish)
