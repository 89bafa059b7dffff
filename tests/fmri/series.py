"""Time series with a known truth, for the tests and the benchmarks."""

import math

import networkx as nx
import numpy as np
import pandas as pd
from scipy import signal
from scipy.io import loadmat

from fedpc.queries.batches import Queries
from fedpc_coordinator import Federation
from tests.fmri.sites import write_tsv


def abide_series(folder):
    return [np.loadtxt(file) for file in sorted(folder.glob("*/*.1D"))]


def strangers(series, rng):
    """Make 30 samples in which every column comes from another person, so all are independent."""
    length = min(map(len, series))

    def one_region(subject):
        start = rng.integers(len(subject) - length + 1)
        return subject[start : start + length, rng.choice(np.flatnonzero(subject.std(axis=0)))]

    return [np.column_stack([one_region(subject) for subject in series]) for _ in range(30)]


def write_smooth_runs(folder, rng, *, subjects, frames, confounds, smoothness, moved=0.0):
    """Write 40 independent regions and slow confounds. A share of frames `moved`, in threes."""

    def slow(width, lag_one):
        noise = rng.standard_normal((frames, width))
        return pd.DataFrame(signal.lfilter([1], [1, -lag_one], noise, axis=0)).round(3)

    for subject in range(subjects):
        jolts = np.convolve(rng.random(frames) < moved / 3, np.ones(3), "same")
        table = slow(confounds, 0.9).add_prefix("c").assign(framewise_displacement=jolts)
        write_tsv(table, folder / f"sub-{subject}_desc-confounds_timeseries.tsv")
        write_tsv(slow(40, smoothness).add_prefix("r"), folder / f"sub-{subject}_timeseries.tsv")


def rejections(samples, test, given, **options):
    """Return the share of pairs of columns rejected at 0.05, given some further columns."""
    with Federation.open({"all": samples}, runtime="inprocess", test=test, **options) as site:
        free = len(site.variables) - given
        triples = [(x, y, range(free, free + given)) for x in range(free) for y in range(x)]
        return np.mean(site.ask(Queries.of(triples)).log_p < math.log(0.05))


def netsim(file):
    """Return a simulation's true graph, and its 50 subjects dealt to five sites."""
    stored = loadmat(file)
    dag = nx.DiGraph((f"X{a + 1}", f"X{b + 1}") for a, b in np.argwhere(stored["net"][0] > 0))
    subjects = np.split(stored["ts"], 50)
    return dag, {f"site{at}": subjects[at::5] for at in range(5)}
