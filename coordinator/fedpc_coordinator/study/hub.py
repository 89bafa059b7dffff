"""The coordinator's HTTPS server. It holds each site's request until there is work for it."""

import asyncio
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from aiohttp import web

from fedpc.base.errors import RunError
from fedpc.base.names import listed
from fedpc.base.version import VERSION
from fedpc_coordinator.study.connections import Answered, Assignment, SiteConnection
from fedpc_coordinator.study.folder import Listening, Study
from fedpc_coordinator.study.stopwatch import TICK_SECONDS, Stopwatch
from fedpc_sites.boundary import wire
from fedpc_sites.boundary.messages import Description
from fedpc_sites.transport.link import PROXY_LIMIT, TOO_LARGE_HEADER

Report = Callable[[str], None]
Value = TypeVar("Value")

SLOW_SECONDS = 10.0
_FAREWELL_SECONDS = 2.0

# An open port gets junk, of which aiohttp would print every traceback.
_log = logging.getLogger(__name__)
_log.addHandler(logging.NullHandler())


class Hub:
    """Runs on a thread of its own, so that sites are heard while the search computes.

    Attributes:
        roster: In a masked run, what a site gets when it asks for it.
        mismatches: In words, the sites that called with another version.
    """

    def __init__(self, study: Study, report: Report, loop: asyncio.AbstractEventLoop) -> None:
        self._study, self._report, self._loop = study, report, loop
        self._connections: defaultdict[str, SiteConnection] = defaultdict(SiteConnection)
        self._reported: set[str] = set()
        self._finished = False
        self.roster: wire.Roster | None = None
        self.mismatches: dict[str, str] = {}

    def gather(self, wait: float) -> dict[str, Description | None]:
        """Wait for the invited sites. Those that have not joined in time get None."""
        return self._call(self._gather(wait))

    def ask(self, work: Mapping[str, Assignment], patience: float) -> dict[str, Answered | str]:
        """Hand out batches, and return each site's checked answer or why it is lost."""
        return self._call(self._ask(work, patience))

    def finish(self) -> None:
        """Tell the sites that the run has its result."""
        self._call(self._finish())

    def _call(self, work: Coroutine[Any, Any, Value]) -> Value:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()

    async def _gather(self, wait: float) -> dict[str, Description | None]:
        watch, remind_at = Stopwatch(), SLOW_SECONDS
        while True:
            sites = {name: self._connections[name] for name in self._study.sites()}
            absent = [name for name, site in sites.items() if not site.description or site.called]
            waited = watch.seconds()
            if not absent or waited >= wait:
                break
            if waited >= remind_at:
                self._report(f"Still waiting for {listed(absent)} to join ({waited:.0f} s).")
                remind_at *= 2
            await asyncio.sleep(TICK_SECONDS)
        for site in sites.values():
            site.taken = site.description is not None
        return {name: site.description for name, site in sites.items()}

    async def _ask(
        self, work: Mapping[str, Assignment], patience: float
    ) -> dict[str, Answered | str]:
        sites = {name: self._connections[name] for name in work}
        for name, site in sites.items():
            site.assign(work[name])
        watch, remind_at = Stopwatch(), SLOW_SECONDS
        while pending := {name: site for name, site in sites.items() if not site.outcome.done()}:
            waited, invited = watch.seconds(), self._study.sites()
            silent = {name: site.silence.seconds() for name, site in pending.items()}
            for name, site in pending.items():
                if name not in invited:
                    site.lose("its credential was revoked")
                elif silent[name] > patience:
                    site.lose(f"it was silent for {patience:g} s")
            if waited >= remind_at:
                states = (
                    f"{name} ({'silent' if seconds > SLOW_SECONDS / 2 else 'working'})"
                    for name, seconds in silent.items()
                )
                self._report(f"Slow, after {waited:.0f} s: {listed(states)}.")
                remind_at *= 2
            await asyncio.wait([site.outcome for site in pending.values()], timeout=TICK_SECONDS)
        return {name: site.outcome.result() for name, site in sites.items()}

    async def _finish(self) -> None:
        self._finished = True
        for site in self._connections.values():
            site.news.set()
        present = [site for site in self._connections.values() if site.taken and not site.fault]
        deadline = time.monotonic() + _FAREWELL_SECONDS
        while not all(site.told_finished for site in present) and time.monotonic() < deadline:
            await asyncio.sleep(TICK_SECONDS / 10)

    async def _handle(self, request: web.Request) -> web.Response:
        # No byte of a stranger's message is read.
        name = self._caller(request)
        site = self._connections[name]
        try:
            post = wire.decode_post(await _content(request))
            if post.site != name:
                self._report_once(f"Refused: site {name!r} spoke in another site's name.")
                raise web.HTTPForbidden
            if await site.is_second_process(post):
                self._report_once(
                    f"Refused: a second process serves with the invitation of site {name!r}. The "
                    "first goes on. If its data holder did not start both, revoke the invitation."
                )
                raise web.HTTPConflict
            if TOO_LARGE_HEADER in request.headers:
                site.lose(f"a proxy on the way refused its answer as too large. {PROXY_LIMIT}")
            stranger = site.description is None
            site.hear(post)
        except wire.OtherVersion as other:
            self.mismatches[name] = f"runs fedpc {other.version}, and this coordinator {VERSION}"
            self._report_once(
                f"Refused: site {name!r} {self.mismatches[name]}. It can join once both run the "
                "same version."
            )
            # Any order tells the site this version, and stops it.
            return _response(wire.Wait())
        except wire.Malformed as error:
            self._report_once(f"Rejected: site {name!r} sent {error}.")
            site.lose(f"it sent {error}")
            raise web.HTTPBadRequest from None
        if stranger and site.description:
            invited = self._study.sites()
            joined = sum(self._connections[it].description is not None for it in invited)
            self._report(f"Joined: {name} ({joined} of {len(invited)}).")
        idle = isinstance(post.body, wire.Working | wire.Failure)
        order: wire.CoordinatorSays
        if isinstance(post.body, wire.WantRoster) and self.roster:
            order = self.roster
        else:
            order = wire.Wait() if idle else await self._next_order(site)
        # It may have been revoked while it was held.
        self._caller(request)
        return _response(order)

    async def _next_order(self, site: SiteConnection) -> wire.CoordinatorSays:
        with suppress(TimeoutError):
            async with asyncio.timeout(wire.HOLD_SECONDS):
                while not (order := self._order_for(site)):
                    site.news.clear()
                    await site.news.wait()
                return order
        return wire.Wait()

    def _order_for(self, site: SiteConnection) -> wire.CoordinatorSays | None:
        if not self._finished:
            if site.description is None:
                return wire.Introduce()
            if site.assignment:
                return site.assignment.batch
            return wire.Wait() if site.called else None
        if site.told_finished or not site.taken:
            return None
        site.told_finished = True
        return wire.Finished()

    def _caller(self, request: web.Request) -> str:
        scheme, _, credential = request.headers.get("Authorization", "").partition(" ")
        if scheme == "Bearer" and (name := self._study.holder_of(credential)):
            return name
        self._report_once("Refused: a caller whose credential is missing, wrong or revoked.")
        raise web.HTTPUnauthorized(headers={"WWW-Authenticate": "Bearer"})

    def _report_once(self, line: str) -> None:
        if line not in self._reported:
            self._reported.add(line)
            self._report(line)

    @classmethod
    @contextmanager
    def serving(cls, study: Study, where: Listening, report: Report) -> Iterator["Hub"]:
        """Listen for the length of the block, or raise a `RunError`."""
        tls, loop = study.tls(), asyncio.new_event_loop()
        hub = cls(study, report, loop)
        application = web.Application(client_max_size=wire.MAX_POST_BYTES)
        application.router.add_post(wire.PATH, hub._handle)
        runner = web.AppRunner(
            application,
            access_log=None,
            logger=_log,
            auto_decompress=False,
            handler_cancellation=True,
            shutdown_timeout=TICK_SECONDS,
        )
        thread = threading.Thread(target=loop.run_forever, name="fedpc-hub", daemon=True)
        thread.start()
        try:
            hub._call(runner.setup())
            try:
                hub._call(web.TCPSite(runner, where.host, where.port, ssl_context=tls).start())
            except OSError as error:
                raise RunError(
                    f"Cannot listen on {where.host}, port {where.port}: {error.strerror}. Free "
                    "the port, or choose another address with --listen."
                ) from None
            yield hub
        finally:
            hub._call(_shut_down(runner))
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()


def _response(order: wire.CoordinatorSays) -> web.Response:
    return web.Response(body=wire.encode_order(order), content_type=wire.MEDIA_TYPE)


async def _content(request: web.Request) -> bytes:
    try:
        return await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise wire.Malformed("a message beyond the size limit") from None


async def _shut_down(runner: web.AppRunner) -> None:
    """Drop the connections too: TLS would wait for each site's goodbye, and a site for ours."""
    for listener in runner.sites:
        await listener.stop()
    connections = runner.server.connections if runner.server else []
    transports = [connection.transport for connection in connections if connection.transport]
    # A caller in mid-handshake is a task, and not yet one of the server's connections.
    tasks = asyncio.all_tasks() - {asyncio.current_task()}
    for task in tasks:
        task.cancel()
    await runner.cleanup()
    for transport in transports:
        transport.abort()
    await asyncio.sleep(0)
