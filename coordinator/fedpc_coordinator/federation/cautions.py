"""What the analyst should know about the sites, and about how they fit together."""

from collections.abc import Collection, Iterator

from fedpc.base.names import listed
from fedpc.questions import question_type
from fedpc_coordinator.federation.roster import Roster
from fedpc_sites.boundary.messages import Traits


def cautions(roster: Roster, test: str, asked: Collection[str], *, in_study: bool) -> Iterator[str]:
    """Yield the cautions for a run that has `asked` the questions of these names."""
    traits = roster.traits(test)
    by_subject = any(question_type(name).by_subject for name in asked)
    yield from roster.remarks(_beside_the_point(roster, traits, by_subject))
    if traits.serial and "test" in asked and roster.samples > 1:
        yield (
            "With p-values combined, an edge says that some subject has it, so graphs grow with "
            "the cohort. For the population's graph, use --combine subjects --min-effect 0.05."
        )
    if variants := [" = ".join(names) for names in roster.spellings.values() if len(names) > 1]:
        yield f"Names that differ in case are one variable: {listed(variants)}."
    yield from _disagreements(roster, in_study)
    shared = roster.coverage.sum(axis=0) > 1
    for site, covered in zip(roster.descriptions, roster.coverage, strict=True):
        if len(roster.descriptions) > 1 and not (covered & shared).any():
            yield (
                f"Site {site!r} shares no variable with the others, so nothing is combined "
                "with it. If only its names differ, `rename` them in its settings."
            )


def _beside_the_point(roster: Roster, traits: Traits, by_subject: bool) -> set[str]:
    """Return the topics of the notes that do not matter to this run."""
    quiet = {"gaps", "unknown"}
    if by_subject:
        quiet |= {"autocorrelated", "skewed", "curved", "spikes"}
    if traits.serial:
        quiet.add("autocorrelated")
    if not traits.linear:
        quiet |= {"skewed", "curved"}
    # Columns without names are a danger only where the sites differ in width.
    widths = {
        len(description.variables) + len(roster.noted(site, "constant"))
        for site, description in roster.descriptions.items()
    }
    return quiet | {"unnamed"} if len(widths) == 1 else quiet


def _disagreements(roster: Roster, in_study: bool) -> Iterator[str]:
    remedy = (
        "Ask the data holders to settle it with `discrete` or `continuous` in their settings."
        if in_study
        else "Settle it with --discrete or --continuous."
    )
    for name, held in zip(roster.variables, roster.held, strict=True):
        discrete = [site for site, variable in held.items() if variable.kind == "discrete"]
        if 0 < len(discrete) < len(held):
            yield (
                f"Sites disagree on the kind of {name!r}: discrete at {listed(discrete)}, "
                f"continuous elsewhere. {remedy}"
            )
