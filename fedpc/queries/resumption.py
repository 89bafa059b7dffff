"""What a search does so that its run can be taken up again, where the tester keeps its answers."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Resumption:
    """A tester may have one as its attribute `resumption`. The defaults keep nothing.

    Attributes:
        round_size: Turns the most queries that the search wants in its next round into the most
            that it takes. Kept answers fit only the same rounds, which a time limit would change.
        keep: Called when a limit cuts the search short, so that the answers outlast the run.
    """

    round_size: Callable[[int], int] = lambda wanted: wanted
    keep: Callable[[], None] = lambda: None


def resumption_of(tester: object) -> Resumption:
    return getattr(tester, "resumption", Resumption())
