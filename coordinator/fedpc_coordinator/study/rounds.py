"""The rounds of a study's run: answers come from the journal, or else from the sites."""

import secrets
from collections.abc import Callable, Mapping
from typing import Any

from fedpc.queries.resumption import Resumption
from fedpc_coordinator.federation.losses import Losses
from fedpc_coordinator.study.connections import Answered, Assignment
from fedpc_coordinator.study.hub import Hub, Report
from fedpc_coordinator.study.journal import Journal


class Rounds:
    """Numbers the rounds, and carries each to the sites that have not answered it before."""

    def __init__(
        self, hub: Hub, journal: Journal | None, losses: Losses, patience: float, report: Report
    ) -> None:
        self._hub, self._journal = hub, journal
        self._losses, self._patience, self._report = losses, patience, report
        self._run = journal.run if journal else secrets.token_hex(8)
        self._number = 0

    @property
    def resumption(self) -> Resumption:
        if not (journal := self._journal):
            return Resumption()
        return Resumption(lambda wanted: journal.size_of(self._number + 1, wanted), journal.keep)

    def begin(self) -> tuple[str, int]:
        """Return the run's name and the next round's number."""
        self._number += 1
        return self._run, self._number

    def carry(self, work: Mapping[str, Assignment], final: Callable[[Any], bool]) -> dict[str, Any]:
        """Return the answers, as read, of the sites that are not lost. Keep the `final` ones."""
        contents = {}
        for name, (batch, read) in work.items():
            if self._journal and (kept := self._journal.answer_to(name, batch)):
                contents[name] = read(kept)
        outcomes = self._hub.ask({n: work[n] for n in work if n not in contents}, self._patience)
        answered = {name: each for name, each in outcomes.items() if isinstance(each, Answered)}
        if self._journal:
            self._journal.record(
                (name, work[name].batch, answer)
                for name, (answer, content) in answered.items()
                if final(content)
            )
        for name, cause in outcomes.items():
            if isinstance(cause, str):
                self._losses.record(name, cause)
                self._report(f"Lost: {name}, because {cause}. Going on without it.")
        return contents | {name: each.content for name, each in answered.items()}
