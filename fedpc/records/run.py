"""What is on record about a run as a whole."""

from msgspec import Struct

from fedpc.records.edges import Edge, SiteEvidence


class SiteSummary(Struct):
    """What a site said of itself (`variables` maps names to kinds), and its traffic in a run.

    `rows` is rounded down. Only a local run with no policy knows the `exact_rows`.
    """

    name: str
    samples: int
    rows: int
    variables: dict[str, str]
    queries: int = 0
    bytes_sent: int = 0
    abstentions: dict[str, int] = {}
    exact_rows: int | None = None


class Stats(Struct):
    """Combined tests asked, round trips to the sites, and seconds by phase."""

    tests: int = 0
    rounds: int = 0
    seconds: dict[str, float] = {}


class DroppedConstraint(Struct):
    """Something that sites saw, and that no structure could satisfy along with the rest."""

    kind: str
    variables: list[str]
    description: str
    sites: list[str]
    log_p: float | None
    evidence: list[SiteEvidence] = []


class Overlap(Struct):
    """What DCI adds. `classes` lists equivalence classes, each by its edges, if asked to."""

    never_together: list[tuple[str, str]]
    constraints: int
    dropped: list[DroppedConstraint]
    classes: list[list[Edge]] | None = None
    classes_complete: bool | None = None
