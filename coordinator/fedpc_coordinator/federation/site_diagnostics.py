"""What the analyst should know about the sites, and about how they fit together."""

from collections.abc import Collection, Iterator
from itertools import chain, compress

from msgspec.structs import replace

from fedpc.base.names import listed, match_key
from fedpc.questions import question_type
from fedpc.records.codes import Code
from fedpc.records.diagnostics import Diagnostic
from fedpc_coordinator.federation.roster import Roster
from fedpc_coordinator.federation.site_notes import QUIET, from_notes
from fedpc_sites.boundary.messages import ONE_LEVEL, Description, Traits
from fedpc_sites.boundary.notes import Note


def site_diagnostics(roster: Roster, test: str, asked: Collection[str]) -> Iterator[Diagnostic]:
    """Yield the diagnostics for a run that has `asked` the questions of these names."""
    traits = roster.traits(test)
    yield from from_notes(_without_strata(roster), _beside_the_point(traits, asked))
    if traits.serial and "test" in asked and roster.samples > 1:
        yield Code.ANY_SUBJECT()
    if variants := [names for names in roster.spellings.values() if len(names) > 1]:
        cases = list(map(" = ".join, variants))
        yield Code.SPELLED_APART(cases=cases, variables=(names[0] for names in variants))
    yield from _disagreements(roster)
    shared = roster.coverage.sum(axis=0) > 1
    covered = zip(roster.descriptions, roster.coverage, strict=True)
    apart = [site for site, held in covered if not held[shared].any()]
    if apart and len(roster.descriptions) > 1:
        yield Code.NO_SHARED_VARIABLE(sites=apart)


def _without_strata(roster: Roster) -> dict[str, Description]:
    """Drop from the notes a category that a site has one level of, as a cohort of women has."""
    strata = (roster.positions == ONE_LEVEL) & roster.coverage.any(axis=0)
    descriptions = {}
    for (name, site), own in zip(roster.descriptions.items(), strata, strict=True):
        keys = set(map(match_key, compress(roster.variables, own)))
        constant = tuple(it for it in site.noted("constant") if match_key(it) not in keys)
        notes = [Note("constant", constant)] * bool(constant)
        notes += [note for note in site.notes if note.topic != "constant"]
        descriptions[name] = replace(site, notes=tuple(notes))
    return descriptions


def _beside_the_point(traits: Traits, asked: Collection[str]) -> set[str]:
    """Return the topics of the notes that do not matter to this run."""
    quiet = set(QUIET)
    by_subject = any(question_type(name).by_subject for name in asked)
    if by_subject or set(asked) <= set(traits.honours_design):
        quiet |= {"autocorrelated", "spikes"}
    if traits.serial:
        quiet.add("autocorrelated")
    return quiet


def _disagreements(roster: Roster) -> Iterator[Diagnostic]:
    for design in ("cluster", "weights", "imputation"):
        having = [name for name, site in roster.descriptions.items() if design in site.design]
        if 0 < len(having) < len(roster.descriptions):
            yield Code.DESIGNS_DIFFER(sites=having, option=f"--{design}")
    disputed = {}
    for name, held in zip(roster.variables, roster.held, strict=True):
        discrete = [site for site, variable in held.items() if variable.kind == "discrete"]
        if 0 < len(discrete) < len(held):
            disputed[name] = discrete
    if disputed:
        cases = [f"{name!r} (discrete at {listed(sites)})" for name, sites in disputed.items()]
        yield Code.KINDS_DIFFER(cases=cases, variables=disputed, sites=chain(*disputed.values()))
