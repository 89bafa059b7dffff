"""One run of a study, as a runtime."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from fedpc.base.errors import InputError
from fedpc.base.files import StrPath
from fedpc.base.names import listed
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Reply
from fedpc_coordinator.federation.losses import Losses
from fedpc_coordinator.federation.roster import Roster
from fedpc_coordinator.federation.runtimes import Runtime
from fedpc_coordinator.study.connections import Assignment
from fedpc_coordinator.study.folder import Study
from fedpc_coordinator.study.hub import Hub, Report
from fedpc_coordinator.study.journal import Journal, discard
from fedpc_coordinator.study.masked import MaskedSums, require_maskable, roster_of
from fedpc_coordinator.study.rounds import Rounds
from fedpc_coordinator.study.variable_selection import narrowed
from fedpc_sites.boundary import wire
from fedpc_sites.boundary.messages import Request
from fedpc_sites.study.storage import held_alone

PATIENCE_SECONDS = 120.0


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
    if masked := study.terms.masked:
        require_maskable(len(study.sites()), allow_lost)
    where = study.listening(listen)
    with ExitStack() as stack:
        busy = f"Another run of the study {str(study.folder)!r} is going on. Wait for it to end."
        stack.enter_context(held_alone(study.folder, busy))
        journal, journal_open = None, stack.enter_context(ExitStack())
        if settings is not None:
            journal = journal_open.enter_context(
                Journal.open(study.folder, settings, report, fresh)
            )
        hub = stack.enter_context(Hub.serving(study, where, report))
        report(f"Listening on {where.host}, port {where.port}, for {listed(study.sites())}.")
        if where.caution:
            report(f"Warning: {where.caution}")

        joined = hub.gather(math.inf if wait is None else wait)
        sites = {name: description for name, description in joined.items() if description}
        losses = Losses(len(joined), allow_lost, resumable=journal is not None, needs_all=masked)
        if absent := [name for name in joined if name not in sites]:
            report(f"Did not join: {listed(absent)}.")
        for name in absent:
            cause = hub.mismatches.get(name, f"did not join within {wait:g} s")
            losses.record(name, f"it {cause}")
        hub.roster = roster_of(sites) if masked else None
        if journal:
            journal.admit({name: site.fingerprint for name, site in sites.items()})
            if journal.resumed:
                report("Resuming an unfinished run from its journal.")
        views = narrowed(sites, use, exclude)
        rounds = Rounds(hub, journal, losses, patience or PATIENCE_SECONDS, report)

        def exchange(requests: Mapping[str, Request]) -> dict[str, Reply]:
            work, round = {}, rounds.begin()
            for name, asked in requests.items():
                request = replace(asked, queries=asked.queries.renumbered(views[name].positions))
                read = partial(wire.reply_of, request=request, site=sites[name])
                work[name] = Assignment(wire.Ask.of(request, *round), read)
            # A site may raise its budget, and is then asked again.
            return rounds.carry(work, lambda reply: not Reason(reply.reason[0]).ends_participation)

        def finish() -> None:
            if journal and not journal.kept:
                journal_open.close()
                discard(study.folder)
            hub.finish()

        descriptions = {name: view.description for name, view in views.items()}
        seconds = {"start": time.perf_counter() - started, "load": 0.0}
        summed = None
        if hub.roster:
            summed = MaskedSums(hub.roster, sites, Roster(descriptions).variables, rounds, losses)
        dictionary = study.terms.dictionary
        yield Runtime(
            "study",
            descriptions,
            exchange,
            seconds,
            losses,
            finish,
            summed,
            dictionary,
            rounds.resumption,
        )
