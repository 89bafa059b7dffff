"""The sites' notes on their own data, as one diagnostic for each topic."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from fedpc.base.names import listed
from fedpc.records.codes import named_sites
from fedpc.records.diagnostics import Diagnostic
from fedpc_sites.boundary.messages import Description
from fedpc_sites.boundary.notes import Note, message_and_remedy

QUIET = ("gaps", "one-level", "unknown", "unnamed")


def from_notes(
    descriptions: Mapping[str, Description], quiet: Collection[str] = QUIET
) -> Iterator[Diagnostic]:
    """Yield a diagnostic for each topic that is not among the `quiet` ones."""
    topics: dict[str, list[tuple[str, Note]]] = defaultdict(list)
    for site, description in descriptions.items():
        for note in description.notes:
            if note.topic not in quiet:
                topics[note.topic].append((site, note))
    for topic, notes in topics.items():
        sites = list(dict.fromkeys(site for site, _ in notes))
        columns = [(name, site) for site, note in notes for name in note.columns]
        files = [(name, site) for site, note in notes for name in note.files]
        count = sum(note.count for _, note in notes)
        joint = Note(topic, _placed(columns, sites), _placed(files, sites), count)
        message, remedy = message_and_remedy(joint)
        variables = list(dict(columns))
        yield Diagnostic(topic, f"{named_sites(sites)}: {message}", remedy, sites, variables)


def _placed(found: list[tuple[str, str]], sites: list[str]) -> tuple[str, ...]:
    """Name each item once, and say where it is unless that is at all these sites.

    >>> _placed([("age", "north"), ("age", "south"), ("bmi", "south")], ["north", "south"])
    ('age', "bmi (at 'south')")
    """
    places = defaultdict(list)
    for item, site in found:
        places[item].append(site)
    return tuple(
        item if where == sites else f"{item} (at {listed(map(repr, where), most=3)})"
        for item, where in places.items()
    )
