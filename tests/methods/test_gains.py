"""What sites answer for a score and for a half, against direct computation."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import multivariate_t, zscore

from fedpc import boss, compare, ges
from fedpc.queries.batches import Queries
from fedpc.simulate import LinearGaussian, random_dag
from fedpc_sites.design.sample import Sample
from fedpc_sites.design.subsampling import half_of
from fedpc_sites.models.em import expected_moments
from tests.methods.helpers import cut, federation, gaussian_bic, multinomial_bic, study

TRIPLES = [(0, 1, ()), (4, 2, (0,)), (2, 4, (0,)), (1, 3, (4, 0)), (3, 0, (1, 2, 4))]
QUERIES = Queries.of(TRIPLES)


def differences(bic, tables):
    def local(y, parents):
        return sum(bic(table, f"X{y + 1}", [f"X{z + 1}" for z in parents]) for table in tables)

    return [local(y, (x, *given)) - local(y, given) for x, y, given in TRIPLES]


@pytest.mark.parametrize(
    ("discrete", "bic"),
    [
        ((), gaussian_bic),
        (("X1", "X2", "X4"), gaussian_bic),
        (("X1", "X2", "X3", "X4", "X5"), multinomial_bic),
    ],
    ids=["gaussian", "mixed", "multinomial"],
)
def test_a_gain_is_a_difference_of_the_samples_summed_bic(discrete, bic):
    tables = [cut(table, *discrete) for table in study(5, sites=3, rows=300)[1].values()]
    sites = federation({"one": tables[0], "two": tables[1:]})
    bic = partial(bic, penalty=2.0)
    assert sites.gains(QUERIES, 2.0) == pytest.approx(differences(bic, tables))
    second = [row[1].gain for row in sites.gains_by_site(QUERIES, 2.0)]
    assert second == pytest.approx(differences(bic, tables[1:]))


def test_a_time_series_is_scored_at_one_effective_size():
    table = LinearGaussian.random(random_dag(5, 2)).sample(400, autocorrelation=0.7)
    series = np.array([column - np.mean(column) for column in map(np.array, table.columns)])
    lagged = [(series[:, k:] * series[:, :-k]).sum(axis=1) for k in range(1, 40)]
    mean = (lagged / (series**2).sum(axis=1)).mean(axis=1)
    size = 400 / (1 + 2 * mean @ mean)
    assert size == pytest.approx(400 * (1 - 0.49) / (1 + 0.49), rel=0.25)
    expected = differences(partial(gaussian_bic, size=size), [table])
    assert federation([table], "timeseries").gains(QUERIES, 1) == pytest.approx(expected, abs=1e-3)


def test_a_column_that_is_constant_in_one_sample_adds_nothing_there():
    first, second = study(5, sites=2)[1].values()
    second = second.set_column(0, "X1", pa.array(np.full(len(second), 0.5)))
    found = federation({"site": [first, second]}).gains(Queries.of(TRIPLES[:2]), 1)
    without = gaussian_bic(second, "X3", ["X5"]) - gaussian_bic(second, "X3", [])
    assert found == pytest.approx(np.add(differences(gaussian_bic, [first])[:2], [0, without]))


def test_bdeu_is_that_of_pgmpy():
    scores = pytest.importorskip("pgmpy.structure_score")
    tables = list(study(5, sites=2, rows=300, kind="discrete")[1].values())

    def theirs(table, y, parents):
        return scores.BDeu(table.to_pandas().astype(str)).local_score(y, tuple(parents))

    for some in (tables[:1], tables):
        assert federation(some).gains(QUERIES, "bayesian") == pytest.approx(
            differences(theirs, some)
        )


def test_bge_is_the_product_of_the_rows_predictive_densities():
    (table,) = study(5, sites=1, rows=60)[1].values()

    def evidence(names):
        """Update a normal-Wishart prior row by row."""
        rows = zscore(np.column_stack([table[name] for name in names]))
        mean, scatter, total = np.zeros(len(names)), np.eye(len(names)) / 2, 0.0
        for seen, row in enumerate(rows):
            weight, dof = 1 + seen, 3 + seen
            total += multivariate_t.logpdf(row, mean, scatter * (weight + 1) / weight / dof, dof)
            scatter = scatter + weight / (weight + 1) * np.outer(row - mean, row - mean)
            mean = mean + (row - mean) / (weight + 1)
        return total

    def family(table, y, parents):
        return evidence([y, *parents]) - (evidence(parents) if parents else 0)

    found = federation([table], "fisher-z").gains(QUERIES, "bayesian")
    assert found == pytest.approx(differences(family, [table]))


@pytest.mark.parametrize("search", [ges, boss])
@pytest.mark.parametrize("kind", ["continuous", "discrete"])
def test_the_bayesian_score_finds_the_true_class(search, kind):
    dag, tables = study(6, 2, kind=kind, rows=3000)
    result = search(federation(tables), score="bayesian")
    assert (compare(result, dag).shd, result.settings["score"]) == (0, "bayesian")


def test_em_maximises_the_likelihood_of_what_was_seen():
    """With one column incomplete, the maximum is its regression on the complete ones."""
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(3, 4000)).cumsum(axis=0) / 2
    seen, weights = columns[0] < 0.3, rng.integers(1, 4, 4000)
    repeated, kept = np.repeat(columns, weights, axis=1), np.repeat(seen, weights)
    design = np.column_stack([np.ones(len(kept)), *repeated[:2]])
    fit = np.linalg.lstsq(design[kept], repeated[2, kept])[0]
    columns[2, ~seen] = np.nan
    means, covariance = expected_moments(columns, weights)
    assert means[2] == pytest.approx(fit @ design.mean(axis=0), abs=2e-3)
    assert covariance[2, :2] == pytest.approx(np.cov(repeated[:2], ddof=0) @ fit[1:], abs=2e-3)


def numbered(rows):
    values = np.arange(rows, dtype=float)[None]
    return Sample.of(values, np.array([False]), np.array([True]))


def rows_drawn(rows, draw, secret=b"", in_time=False):
    (half,) = half_of([numbered(rows)], secret, draw, in_time=in_time)
    return half.values[0].astype(int).tolist()


def test_a_half_repeats_no_row_and_follows_the_draw_and_the_secret():
    half = rows_drawn(101, 7)
    assert len(half) == len(set(half)) == 51
    assert half == rows_drawn(101, 7)
    assert half not in (rows_drawn(101, 8), rows_drawn(101, 7, b"another secret"))


def test_a_half_of_a_series_is_a_stretch_and_of_many_samples_whole_ones():
    stretches = {tuple(rows_drawn(100, draw, in_time=True)) for draw in range(8)}
    assert len(stretches) > 1
    assert all(it == tuple(range(it[0], it[0] + 50)) for it in stretches)
    samples = [numbered(20) for _ in range(8)]
    half = half_of(samples, b"", 1, in_time=False)
    assert len(set(map(id, half))) == 4
    assert set(map(id, half)) < set(map(id, samples))


def test_tests_and_gains_come_from_the_half_that_each_query_names():
    tables = study(5, sites=2, rows=200)[1]
    # Sites that order or lack columns differently make the router renumber and split the batch.
    tables["site2"] = tables["site2"].select([4, 2, 0, 1, 3])
    partial_tables = tables | {"site2": tables["site2"].drop_columns("X4")}
    draws = np.array([3, 9, 3, 9, 3], np.int32)
    asked = replace(QUERIES, draw=draws)
    gains, log_p = federation(tables).gains(asked, 1), federation(partial_tables).ask(asked).log_p
    for draw in (3, 9):
        rows, chosen = rows_drawn(200, draw), draws == draw
        expected = differences(gaussian_bic, [table.take(rows) for table in tables.values()])
        assert gains[chosen] == pytest.approx(np.array(expected)[chosen])
        halves = federation({name: table.take(rows) for name, table in partial_tables.items()})
        assert log_p[chosen] == pytest.approx(halves.ask(QUERIES[chosen]).log_p)
