"""Short ways to open sites, learn a graph and run the programs."""

import contextlib
import io
import sys
from typing import NamedTuple
from unittest import mock

import numpy as np

from fedpc import pc
from fedpc_coordinator import Federation
from fedpc_coordinator.cli import main as fedpc_main
from fedpc_sites.cli import main as site_main

HEART_NAMES = "age,sex,cp,trestbps,chol,fbs,restecg,thalach,exang,oldpeak,slope,ca,thal,num"


def here(sources, **options):
    return Federation.open(sources, runtime="inprocess", **options)


def learn(sources, search=None, **options):
    with here(sources, **options) as sites:
        return pc(sites, **search or {})


def verdict(table, x="x", y="y", given=(), **options):
    with here({"site": table}, **options) as site:
        return site.test(x, y, given)


def drawn(result, rename=None):
    """Return a result's edges in a form that no order of variables changes."""
    rename = rename or {}
    return {
        (
            frozenset(zip((rename.get(e.a, e.a), rename.get(e.b, e.b)), e.marks, strict=True)),
            e.status,
        )
        for e in result.edges
    }


def pairs(result):
    return {frozenset((edge.a, edge.b)) for edge in result.present}


def chain(rows=300, seed=0):
    """Return columns with x -> z -> y."""
    x, z, y = np.random.default_rng(seed).standard_normal((3, rows)).cumsum(axis=0)
    return {"x": x, "z": z, "y": y}


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def run(*words, program="fedpc"):
    """Run a program in this process, as the shell would."""
    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", [program, *map(str, words)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            {"fedpc": fedpc_main, "fedpc-site": site_main}[program]()
        except SystemExit as exit:
            return Outcome(exit.code, out.getvalue(), err.getvalue())
    raise AssertionError("the program did not exit")
