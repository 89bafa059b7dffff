"""A study on loopback, with real TLS, whose sites run on threads of the test's process."""

import asyncio
import socket
import threading
from concurrent.futures import Future
from contextlib import ExitStack, suppress

from fedpc.simulate import random_dag, simulate_sites
from fedpc_coordinator import Federation
from fedpc_coordinator.study import Study
from fedpc_sites.boundary.audit import AuditLog
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.plan import SitePlan
from fedpc_sites.study.invitation import Invitation, trusting
from fedpc_sites.study.serving import open_for_study
from fedpc_sites.transport.agent import take_part

WAIT = 60


def simulated(variables=10, **options):
    return simulate_sites(random_dag(variables, 2.5, 1), rows=300, seed=1, **options)


def in_process(tables, search, policy=Policy(), **options):  # noqa: B008 - it is frozen
    with Federation.open(tables, runtime="inprocess", policy=policy, **options) as sites:
        return search(sites)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class ServedSite:
    """What `fedpc-site serve` runs. `tamper(answer, batch)` stands in for the site's answer."""

    def __init__(self, invitation, plan, state, tamper=None, once=False, tls=None, accept=None):
        self.lines, self.ended, self.resources = [], Future(), ExitStack()
        self.site = self.resources.enter_context(
            open_for_study(plan, invitation, state, "inprocess", accept)
        )
        if tamper:
            honest = self.site.answer
            self.site.answer = lambda batch: (tamper(honest(batch)[0], batch), None)
        tls = tls or trusting(invitation.authority)
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        work = take_part(invitation, tls, self.site, self.lines.append, once=once)
        self._task = self._runner.get_loop().create_task(work)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _run(self):
        with self._runner, suppress(asyncio.CancelledError):
            try:
                self.ended.set_result(self._runner.get_loop().run_until_complete(self._task))
            except Exception as error:
                self.ended.set_exception(error)

    def stop(self):
        with suppress(RuntimeError):
            self._task.get_loop().call_soon_threadsafe(self._task.cancel)
        self._thread.join(WAIT)
        self.resources.close()


class Consortium:
    """A study with its sites. `lines` is what the coordinator reported."""

    def __init__(self, folder, **terms):
        self.folder, self.served, self.lines = folder, {}, []
        self.study = Study.create(folder / "study", f"https://127.0.0.1:{free_port()}", **terms)

    def invitation(self, name):
        path = self.folder / f"{name}.invitation"
        if not path.exists():
            self.study.invite(name, path)
        return Invitation.read(path)

    def serve(self, name, source, policy=None, invitation=None, settings=None, **options):
        if name in self.served:
            self.served.pop(name).stop()
        plan = SitePlan(name, source, policy=policy, **({"settings": settings} if settings else {}))
        invitation = invitation or self.invitation(name)
        self.served[name] = ServedSite(invitation, plan, self.folder / name, **options)
        return self.served[name]

    def serve_all(self, tables, policy=None):
        for name, table in tables.items():
            self.serve(name, table, policy)

    def open(self, **options):
        options = {"wait": WAIT, "patience": WAIT, "report": self.lines.append} | options
        return Federation.of_study(self.study.folder, **options)

    def run(self, search, **options):
        with self.open(**options) as sites:
            return search(sites)

    def spent(self, name):
        with AuditLog.open(self.folder / name) as log:
            return log.spent()

    def close(self):
        for site in self.served.values():
            site.stop()


def midway(action):
    """Return a `progress` callback that acts once, when the search has begun on depth 2."""
    pending = [action]

    def progress(state):
        if state.stage == "depth 2" and pending:
            pending.pop()()

    return progress
