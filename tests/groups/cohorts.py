"""Subjects with a known truth, for the tests and the benchmarks."""

import re
from collections import Counter

import numpy as np
import pandas as pd
from scipy.io import loadmat

from tests.support import pairs

NAMES = ("a", "b", "c", "d")


def subject(rng, weight=0.5, *, rows=120, noise="standard_normal"):
    """Return a run of a -> b -> c, and d apart. `weight` is that of b -> c."""
    a, b, c, d = getattr(rng, noise)((4, rows))
    b = b + 0.6 * a
    return pd.DataFrame(dict(zip(NAMES, (a, b, c + weight * b, d), strict=True)))


def dealt(subjects, sites=3):
    return {f"site{at}": subjects[at::sites] for at in range(sites)}


def z_of(run, x, y, given=()):
    """Return the atanh of a partial correlation, from the inverse of the correlations."""
    precision = np.linalg.inv(run[[x, y, *given]].corr())
    return np.arctanh(-precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1]))


def write_sites(root, runs, people):
    """Write a folder for each site in the table `people`, with its participants.tsv."""
    people = people.assign(participant_id=[f"sub-{at:03}" for at in range(len(people))])
    for site, own in people.groupby("site"):
        (root / site).mkdir(exist_ok=True)
        table = own.drop(columns="site").dropna(axis=1, how="all")
        table.to_csv(root / site / "participants.tsv", sep="\t", index=False, na_rep="n/a")
        for at, name in own.participant_id.items():
            runs[at].to_csv(root / site / f"{name}_timeseries.tsv", sep="\t", index=False)
    return [root / site for site in people.site.unique()]


def _numbered(series):
    return pd.DataFrame(series).rename(columns=lambda at: f"X{at + 1}")


def known_networks(data, collection):
    """Yield each public simulation's name, its subjects, and the arcs that any of them has."""
    if collection == "feedbacks":
        for truth in sorted((data / collection).glob("*.truth.txt")):
            name = truth.name.removesuffix(".truth.txt")
            subjects = [pd.read_csv(it, sep="\t") for it in sorted(truth.with_name(name).iterdir())]
            yield name, subjects, set(re.findall(r"(\w+) --> (\w+)", truth.read_text()))
        return
    for number in (1, 2, 3, 6, 8, 13, 21):
        if number <= 3:
            stored = loadmat(data / "netsim" / f"sim{number}.mat")
            series, net = np.split(stored["ts"], 50), stored["net"]
        else:
            files = (data / "netsim-hard" / f"sim{number}{end}.npy" for end in ("", "-truth"))
            series, net = map(np.load, files)
        arcs = {(f"X{a + 1}", f"X{b + 1}") for a, b in np.argwhere(net.any(axis=0)) if a != b}
        yield f"sim{number}", list(map(_numbered, series)), arcs


def arrows(result):
    edges = (edge.pointing_right() for edge in result.present)
    return {(edge.a, edge.b) for edge in edges if edge.symbol == "-->"}


def marked(result, arcs):
    """Count a result's missed and false edges, and its arrows on the edges that go one way."""
    found, true = pairs(result), set(map(frozenset, arcs))
    one_way = {(a, b) for a, b in arcs if (b, a) not in arcs}
    return Counter(
        missed=len(true - found),
        false=len(found - true),
        one_way=len(one_way),
        right=len(one_way & arrows(result)),
        reversed=sum((b, a) in one_way for a, b in arrows(result)),
    )
