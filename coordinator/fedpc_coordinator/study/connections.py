"""What the coordinator knows of one site during a run."""

import asyncio
from collections.abc import Callable
from typing import Any, NamedTuple

from fedpc_coordinator.study.stopwatch import TICK_SECONDS, Stopwatch
from fedpc_sites.boundary import wire
from fedpc_sites.boundary.messages import Description

# A site that lives speaks within this time: three heartbeats, or its longest pause.
ROLL_CALL_SECONDS = 6.0


class Answered(NamedTuple):
    """An answer as it came, for the journal, and as it was read."""

    answer: wire.AnyAnswer
    content: Any


class Assignment(NamedTuple):
    """A batch, and how to read its answer or raise `Malformed`."""

    batch: wire.AnyBatch
    read: Callable[[wire.AnyAnswer], Any]


class SiteConnection:
    """Lives on the hub's event loop.

    Attributes:
        taken: The run has begun with this site, whose description is now fixed.
        fault: Why the site is lost to this run.
        outcome: Of the batch that is out: its answer, or the fault.
        news: Set when a held request should be looked at again.
        called: Another process claims to be this site, and the known one has yet to speak up.
    """

    def __init__(self) -> None:
        self.description: Description | None = None
        self.taken = self.told_finished = self.called = False
        self.fault: str | None = None
        self.silence = Stopwatch()
        self.assignment: Assignment | None = None
        self.outcome: asyncio.Future[Answered | str] = asyncio.Future()
        self.news = asyncio.Event()
        self._last_fingerprint = ""

    def assign(self, assignment: Assignment) -> None:
        self.assignment, self.outcome = assignment, asyncio.Future()
        # Silence counts from here: a site has no need to speak while the search thinks.
        self.silence = Stopwatch()
        self.news.set()
        if self.fault:
            self._settle(self.fault)

    async def is_second_process(self, post: wire.Post) -> bool:
        """Tell a second process from the site restarted with other data: the first still speaks."""
        if self.fault or not self.description or post.fingerprint == self.description.fingerprint:
            return False
        known, waited, self.called = self.description.fingerprint, Stopwatch(), True
        self.news.set()
        while self.called and waited.seconds() < ROLL_CALL_SECONDS:
            self.silence = Stopwatch()
            await asyncio.sleep(TICK_SECONDS)
        return not self.called and self._last_fingerprint == known

    def hear(self, post: wire.Post) -> None:
        """Take in a message, or raise `Malformed`. One that is repeated or late does nothing."""
        self.silence, self.called, self._last_fingerprint = Stopwatch(), False, post.fingerprint
        body = post.body
        if isinstance(body, wire.Greeting) and not self.taken:
            self.description = body.site
        if self.description is None:
            return
        if post.fingerprint != self.description.fingerprint:
            self.lose("its data or policy changed during the run")
        elif isinstance(body, wire.Failure):
            self.lose("it failed to answer, and its own log says why")
        elif isinstance(body, wire.AnyAnswer) and self.assignment:
            batch, read = self.assignment
            if (body.run, body.number) == (batch.run, batch.number):
                self._settle(Answered(body, read(body)))

    def lose(self, cause: str) -> None:
        """Before the run begins, a site may put things right and join again."""
        if self.taken:
            self.fault = self.fault or cause
            self._settle(self.fault)
        else:
            self.description = None
        self.news.set()

    def _settle(self, outcome: Answered | str) -> None:
        self.assignment = None
        if not self.outcome.done():
            self.outcome.set_result(outcome)
