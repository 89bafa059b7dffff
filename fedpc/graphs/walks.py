"""What can be reached in a graph that is given by its steps."""

from collections.abc import Callable
from typing import TypeVar

Place = TypeVar("Place")


def reachable(start: Place, onward: Callable[[Place], set[Place]]) -> set[Place]:
    """Return `start`, and all that any number of steps `onward` lead to."""
    seen, frontier = {start}, [start]
    while frontier:
        fresh = onward(frontier.pop()) - seen
        seen |= fresh
        frontier += fresh
    return seen
