"""A differentially private summary: its guarantee, its budget, and tests that allow for noise."""

import ast
import inspect
from dataclasses import replace
from functools import cache, partial
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import optimize, special

import fedpc
from fedpc.base.errors import InputError, RunError
from fedpc.formats.writers.methods import methods_paragraph
from fedpc.knowledge.dictionary import Dictionary, Entry
from fedpc.queries.batches import Queries
from fedpc_sites import Policy, summarise
from fedpc_sites.cli import program
from fedpc_sites.plan import SitePlan
from fedpc_sites.summaries import curator
from fedpc_sites.summaries.curator import Curator, concentrated_budget
from fedpc_sites.summaries.people import read_people
from fedpc_sites.summaries.private import private_matrix
from tests.summaries.helpers import CHAIN, chain, opened, pairs_of

ENTRIES = (
    *(Entry(name, "continuous", low=-20, high=20) for name in "abc"),
    Entry("group", "nominal", levels=("red", "green", "blue", "unseen")),
)
OPENDP = curator._gaussian
cost = cache(lambda noise, sensitivity: OPENDP(noise).map(sensitivity))


@pytest.fixture
def write(tmp_path):
    def written(table, name="north", **options):
        options = {"epsilon": 1, "dictionary": Dictionary(ENTRIES)} | options
        return summarise(table, tmp_path / f"{name}.summary", state=tmp_path / "state", **options)

    return written


class SeededNoise:
    """OpenDP's accounting with noise that can be repeated, times a `factor` for each step."""

    def __init__(self, seed, factors=(1, 1, 1, 1)):
        self.rng, self.factors, self.step = np.random.default_rng(seed), factors, 0

    def __call__(self, noise):
        def mechanism(exact):
            self.step += 1
            scale = noise * self.factors[(self.step - 1) % len(self.factors)]
            return np.rint(exact + scale * self.rng.normal(size=len(exact)))

        mechanism.map = partial(cost, noise)
        return mechanism


def steps_of(values, entries, epsilon):
    """Return the calls that a real release makes, each as a function of a curator."""
    watched = mock.Mock(wraps=Curator(values, epsilon, 1e-6))
    private_matrix(watched, entries)
    return [lambda holder, it=it: getattr(holder, it[0])(*it.args) for it in watched.method_calls]


def audited_epsilon(epsilon, trials):
    """Tell two tables apart by every step's output, and return the epsilon that this shows.

    They differ by one person far outside the rest. The attack is the best linear one, and epsilon
    is that of a Gaussian mechanism whose outputs lie as many standard deviations apart.
    """
    entries, without = ENTRIES[:2], np.random.default_rng(0).normal(size=(2, 60))
    tables = without, np.column_stack([without, [1e6, -1e6]])
    steps = steps_of(without, entries, epsilon)

    def outputs(values):
        holder = Curator(values, epsilon, 1e-6)
        found = (step(holder) for step in steps)
        parts = (it if isinstance(it, list) else [it] for it in found)
        return [np.hstack([it.values.ravel() for it in part]) for part in parts]

    with mock.patch.object(curator, "_gaussian", SeededNoise(0, [0])):
        shifts = [b - a for a, b in zip(*map(outputs, tables), strict=True)]
    seen = np.array(
        [[list(map(np.dot, outputs(it), shifts)) for _ in range(trials)] for it in tables]
    )
    spread = np.sqrt(seen.var(axis=1).mean(axis=0)) + 1e-9
    apart = min(np.linalg.norm(np.diff(seen.mean(axis=1), axis=0) / spread), 30)

    def excess(bound):
        tails = special.log_ndtr(np.array([apart, -apart]) / 2 - bound / apart)
        return np.exp(tails[0]) - np.exp(bound + tails[1]) - 1e-6

    return optimize.brentq(excess, 0, 1e4)


def test_an_audit_finds_nearly_the_stated_epsilon_in_opendps_own_noise():
    # The true figure is 37 and the standard error 3. Chance fails this once in millions of runs.
    assert 22 < audited_epsilon(40, trials=150) < 40 * 1.4


@pytest.mark.parametrize(
    ("factors", "holds"),
    [((1, 1, 1, 1), True), ((0.5,) * 4, False), *((1 - it, False) for it in np.eye(4))],
)
def test_the_audit_fails_when_the_noise_is_halved_or_a_step_has_none(monkeypatch, factors, holds):
    concentrated_budget(20, 1e-6)
    monkeypatch.setattr(curator, "_gaussian", SeededNoise(1, factors))
    assert (audited_epsilon(20, trials=600 if holds else 50) <= 20) == holds


def test_the_audit_fails_when_rows_are_not_shrunk(monkeypatch):
    concentrated_budget(20, 1e-6)
    monkeypatch.setattr(curator, "_gaussian", SeededNoise(1))
    monkeypatch.setattr(curator, "_bounded", lambda it, most: np.trunc(it * curator._STEPS / most))
    assert audited_epsilon(20, trials=50) > 20


def test_the_rows_reach_the_file_only_through_the_noise(write, tmp_path, monkeypatch):
    """Given the same noisy sums, very different tables give the same bytes."""
    concentrated_budget(1, 1e-6)
    released, source = [], tmp_path / "rows.csv"

    def replayed(noise):
        def mechanism(exact):
            released.append(first.pop(0) if first else OPENDP(noise)(exact))
            assert len(released[-1]) == len(exact)
            return released[-1]

        mechanism.map = OPENDP(noise).map
        return mechanism

    monkeypatch.setattr(curator, "_gaussian", replayed)
    usual = chain(1, gaps=0.2)
    others = (
        usual[:1],
        usual.assign(a=5.0, b=np.nan, group="purple"),
        pd.concat([usual, usual]).assign(c=-999, d=1),
    )
    files = set()
    for table in (usual, *others):
        first = released[:4]
        table.to_csv(source, index=False)
        write(source, new_release=True)
        files.add((tmp_path / "north.summary").read_bytes())
    assert len(files) == 1


@pytest.mark.parametrize("odd", ['"7,5"', "<5", "inf", "2020-01-01"])
def test_one_cell_neither_stops_a_release_nor_changes_how_others_are_read(tmp_path, odd):
    rows = "".join(f"1.{125 + at},0.{at}\n" for at in range(20))
    (tmp_path / "rows.csv").write_text(f"a,b\n{rows}{odd},0.5\n")
    plan = SitePlan.own(tmp_path / "rows.csv", None, {}, None)
    people = read_people(plan, replace(plan, dictionary=Dictionary(ENTRIES[:2])).selection())
    np.testing.assert_allclose(people.values[0], [*np.arange(1125, 1145) / 1000, np.nan])
    assert people.departures == ["a: no finite number in 1 row."]


@pytest.mark.parametrize(
    ("cell", "setting"), [(b"7,5", {"decimal": ","}), (b"\xe9", {"encoding": "cp1252"})]
)
def test_what_one_cell_could_tip_is_not_guessed(write, tmp_path, cell, setting):
    (tmp_path / "rows.csv").write_bytes(b"a;b;c;group\n1;2;3;red\n4;5;%b;blue\n" % cell)
    with pytest.raises(InputError, match=f"--{next(iter(setting))}"):
        write(tmp_path / "rows.csv")
    write(tmp_path / "rows.csv", **setting)


def test_two_files_do_not_show_that_their_rows_are_equal(write, tmp_path):
    for name in ("all", "healthy"):
        chain(1, rows=50).to_csv(tmp_path / f"{name}.csv", index=False)
    assert write(tmp_path / "all.csv").matrices != write(tmp_path / "healthy.csv").matrices


def test_every_method_of_the_curator_returns_only_what_was_noised():
    (holder,) = ast.parse(inspect.getsource(Curator)).body
    methods = [it for it in holder.body if isinstance(it, ast.FunctionDef) and it.name[0] != "_"]
    assert methods and all("self._noised(" in ast.unparse(it) for it in methods)
    spent = Curator(np.zeros((1, 5)), 1, 1e-6)
    spent.histograms([np.zeros(1)], 0.6)
    with pytest.raises(RunError, match="more than its guarantee"):
        spent.histograms([np.zeros(1)], 0.6)


def test_releases_add_up_and_asking_again_costs_nothing(write, tmp_path):
    source, policy = tmp_path / "rows.csv", Policy(epsilon_budget=2.5)
    chain(1).to_csv(source, index=False)
    first = write(source, policy=policy)
    assert write(source, "again", policy=policy) == first
    chain(1)[1:].to_csv(source, index=False)
    with pytest.raises(InputError, match="the table has changed"):
        write(source, policy=policy)
    assert write(source, policy=policy, new_release=True) != first
    with pytest.raises(InputError, match="spent 2 of the policy's `epsilon_budget`"):
        write(source, policy=policy, epsilon=0.6)
    audit = CliRunner().invoke(program, ["audit", "--state", str(tmp_path / "state")])
    assert "spent epsilon 2 and delta 2e-06" in audit.output
    with pytest.raises(InputError, match="given twice"):
        opened([tmp_path / "north.summary", tmp_path / "again.summary"])


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (chain(1), {"dictionary": None}, "needs a --dictionary"),
        (chain(1), {"dictionary": Dictionary((Entry("a", "count"), ENTRIES[1]))}, "none for: a"),
        (chain(1), {"epsilon": float("nan")}, "--epsilon must be"),
        (chain(1), {"cluster": "group"}, "cannot carry its design"),
        (chain(1).assign(id=np.arange(1000) // 2), {}, "'id' repeats"),
        ([chain(1), chain(2)], {}, "one sample"),
    ],
)
def test_a_release_without_a_true_guarantee_is_refused(write, table, options, message):
    with pytest.raises(InputError, match=message):
        write(table, **options)


def test_private_summaries_give_the_graph_its_effects_and_its_guarantee(
    write, tmp_path, monkeypatch
):
    concentrated_budget(1, 1e-6)
    monkeypatch.setattr(curator, "_gaussian", SeededNoise(2))
    for seed, name in enumerate(("north", "south")):
        write(chain(seed, rows=6000, gaps=0.1), name)
    with opened(sorted(tmp_path.glob("*.summary"))) as sites:
        assert pairs_of(fedpc.boss(sites)) == CHAIN
        result = fedpc.pc(sites, alpha=0.001)
        known = fedpc.Knowledge(tiers=[["group"], ["a"], ["b"], ["c"]])
        edges = fedpc.with_effects(fedpc.pc(sites, knowledge=known, alpha=0.001), sites).present
    assert pairs_of(result) == CHAIN
    (effect,) = (it.effect for it in edges if {it.a, it.b} == {"b", "c"})
    assert effect.common.low < -0.7 < effect.common.high < -0.5
    assert result.settings["privacy"]["south"] == {"epsilon": 1, "delta": 1e-6}
    assert "north, south had differential privacy" in methods_paragraph(result)


def test_noise_far_above_the_sampling_error_rejects_few_nulls(write, tmp_path, monkeypatch):
    concentrated_budget(1, 1e-6)
    monkeypatch.setattr(curator, "_gaussian", SeededNoise(3))
    z, *noise = np.random.default_rng(3).normal(size=(25, 4000))
    table = pd.DataFrame([z, *(z / 2 + noise)]).T.add_prefix("x")
    write(
        table, dictionary=Dictionary(tuple(Entry(it, "continuous", low=-9, high=9) for it in table))
    )
    with opened([tmp_path / "north.summary"]) as sites:
        log_p = sites.ask(
            Queries.of([(x, y, (0,)) for x in range(1, 25) for y in range(1, x)])
        ).log_p
    assert 0.005 < np.mean(log_p < np.log(0.05)) < 0.08


def test_check_forecasts_without_spending(tmp_path):
    chain(1).drop(columns="group").to_csv(tmp_path / "rows.csv", index=False)
    lines = "".join(f"{name},continuous,-20 to 20\n" for name in "abc")
    (tmp_path / "dictionary.csv").write_text(f"name,kind,range\n{lines}")

    def weakest(epsilon):
        files = str(tmp_path / "rows.csv"), "--dictionary", str(tmp_path / "dictionary.csv")
        shown = CliRunner().invoke(program, ["check", *files, "--epsilon", epsilon]).output
        assert "not differential" not in " ".join(shown.split())
        return float(" ".join(shown.split()).split("could show is about ")[1].split()[0])

    assert 3.4 / 1000**0.5 <= weakest("50") < weakest("1") < weakest("0.5") < 0.5
