"""What the default policy and masks cost: real data in studies over HTTPS, against a local run.

Run ``python -m benchmarks.privacy [--quick] [heart | trial | breast_cancer]`` from the repository.
Each site has the default policy, and also lists the question `effect`. --quick leaves out BOSS.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np

from benchmarks.study import scratch_study
from benchmarks.support import print_table, public, run_parts
from fedpc import Result, boss, pc, with_effects
from fedpc_coordinator import Federation
from fedpc_sites import Policy, SiteSettings, read_dictionary

POLICY = Policy(questions=("test", "score", "effect", "detail"))
HEART_NAMES = (
    "age,sex,pain,pressure,cholesterol,high_sugar,ecg,peak_rate,angina,st_depression,slope,ca,"
    "thal,disease"
)
HEART_DICTIONARY = """name,kind,range,levels,missing,tier
age,continuous,18 to 100,,,1
sex,binary,,0=female|1=male,,1
pressure,continuous,60 to 250,,0,2
cholesterol,continuous,50 to 700,,0,2
high_sugar,binary,,0=no|1=yes,,2
disease,binary,,0=no|1=yes,,3
angina,binary,,0=no|1=yes,,4
peak_rate,continuous,40 to 220,,,4
st_depression,continuous,-5 to 10,,,4
"""


def heart(options: argparse.Namespace) -> None:
    if folder := public("heart"):
        with tempfile.TemporaryDirectory() as at:
            (file := Path(at) / "dictionary.csv").write_text(HEART_DICTIONARY)
            dictionary = read_dictionary(file)
        grades = {"0": "no"} | dict.fromkeys("1234", "yes")
        settings = SiteSettings(names=tuple(HEART_NAMES.split(",")), levels={"disease": grades})
        files = {it.suffixes[0][1:]: it for it in sorted(folder.glob("*.data"))}
        compare("heart", files, settings, options, dictionary)


def trial(options: argparse.Namespace) -> None:
    if folder := public("trial"):
        files = {it.stem: it for it in sorted(folder.glob("*.csv"))}
        compare("trial", files, SiteSettings(exclude=("PID",)), options)


def breast_cancer(options: argparse.Namespace) -> None:
    if folder := public("breast-cancer"):
        files = {it.stem: it for it in sorted(folder.glob("*.csv"))}
        compare("breast cancer", files, SiteSettings(), options)


def compare(name: str, files: dict, settings: SiteSettings, options, dictionary=None) -> None:
    os.environ["no_proxy"] = "127.0.0.1"

    def rows(free: Federation) -> Iterator[tuple[object, ...]]:
        knowledge = dictionary and dictionary.knowledge(free.variables, None)
        graph = pc(free, knowledge=knowledge)
        for masked in (False, True)[: 1 + (len(files) > 2)]:
            with scratch_study(masked=masked, dictionary=dictionary) as study:
                for site, file in files.items():
                    study.serve(site, file, POLICY, settings=settings)
                with study.open() as sites:
                    found = pc(sites, knowledge=knowledge)
                    yield "PC, masked" if masked else "PC", *cost(found, graph)
                    if masked:
                        continue
                    yield "effects", *effects(*(with_effects(graph, it) for it in (sites, free)))
        if not options.quick:
            yield by_scores((*compress(free.variables, free.coverage.all(axis=0)),))

    def by_scores(shared: tuple[str, ...]) -> tuple[object, ...]:
        with scratch_study(dictionary=dictionary) as study, local(use=shared) as free:
            for site, file in files.items():
                study.serve(site, file, Policy(variables=shared), settings=settings)
            knowledge = dictionary and dictionary.knowledge(free.variables, None)
            search = partial(boss, knowledge=knowledge)
            graphs = study.run(search), search(free)
        return f"BOSS, {len(shared)} shared variables", *cost(*graphs)

    by_site = dict.fromkeys(files, settings)
    local = partial(
        Federation.open, files, runtime="inprocess", settings=by_site, dictionary=dictionary
    )
    with local() as it:
        headings = name, "edges", "difference", "stopped by a floor", "complete", "warnings added"
        print_table(headings, rows(it))


def cost(found: Result, free: Result) -> tuple[object, ...]:
    """Count the pairs that differ, and the questions that went unanswered only under the policy."""

    def marks(result: Result) -> dict:
        return {
            frozenset((e.a, e.b)): {*zip((e.a, e.b), e.marks, strict=True)} for e in result.present
        }

    def silent(result: Result) -> float:
        abstentions = sum(sum(site.abstentions.values()) for site in result.sites)
        return abstentions / sum(site.queries for site in result.sites)

    ours, theirs = marks(found), marks(free)
    turned = sum(ours[pair] != theirs[pair] for pair in ours.keys() & theirs.keys())
    share = (
        "hidden" if found.settings.get("masked") else f"{max(silent(found) - silent(free), 0):.1%}"
    )
    difference = f"{len(ours.keys() ^ theirs.keys())} edges, {turned} marked otherwise"
    return len(theirs), difference, share, found.complete, len(found.warnings) - len(free.warnings)


def effects(found: Result, free: Result) -> tuple[object, ...]:
    """Compare in standard errors, which are taken as the 95% interval's width over 3.92."""
    both = zip(found.present, free.present, strict=True)
    pairs = [(ours.effect, theirs.effect) for ours, theirs in both if theirs.effect]
    shifts = [
        abs(ours.estimate - theirs.estimate) / (theirs.high - theirs.low) * 3.92 if ours else np.inf
        for ours, theirs in pairs
    ]
    fewer = sum(not ours or ours.samples < theirs.samples for ours, theirs in pairs)
    difference = (
        f"median {np.median(shifts):.3f}, largest {max(shifts):.3f} standard errors; "
        f"{sum(it > 0.1 for it in shifts)} above 0.1"
    )
    added = len(found.warnings) - len(free.warnings)
    return len(pairs), difference, f"a site in {fewer}", found.complete, added


if __name__ == "__main__":
    run_parts(__doc__, heart, trial, breast_cancer)
