"""Sites as Ray actors: the same results, restarts, and what crosses the boundary."""

import os
import pickle
import signal
from contextlib import suppress

import networkx as nx
import numpy as np
import psutil
import pyarrow as pa
import pytest
from pyarrow import csv

from fedpc import InputError, RunError, fit, pc
from fedpc.queries.replies import Reply
from fedpc.simulate import random_dag, simulate_sites
from fedpc_coordinator import Federation
from fedpc_sites.boundary.messages import Description
from fedpc_sites.embedded_ray import running_ray
from fedpc_sites.plan import SitePlan
from fedpc_sites.transport.actor import SiteActor
from tests.support import chain, here, learn

LABEL, NUMBER = "MARKER-LABEL", 731.246813


@pytest.fixture(scope="module")
def ray():
    before = dict(os.environ)
    # A notebook opens one federation after another, so this is the process's second Ray.
    with running_ray():
        pass
    with running_ray(workers=2):
        import ray

        assert dict(os.environ) == before
        yield ray


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Two sites, with a marked label and a marked number among their cells."""
    folder, rng = tmp_path_factory.mktemp("sites"), np.random.default_rng(0)
    for name, table in simulate_sites(random_dag(10, degree=3), sites=2, rows=300).items():
        marked = table.append_column("label", pa.array(rng.choice([LABEL, "other"], 300)))
        marked = marked.append_column("number", pa.array([NUMBER, *rng.random(299)]))
        csv.write_csv(marked, folder / f"{name}.csv")
    return sorted(folder.iterdir())


def actors():
    children = psutil.Process().children(recursive=True)
    return [each for each in children if each.is_running() and "ray::SiteActor" in each.name()]


def test_ray_listens_on_loopback_only(ray):
    listening = [
        socket.laddr.ip
        for process in psutil.Process().children(recursive=True)
        for socket in process.net_connections()
        if socket.status == "LISTEN"
    ]
    assert listening
    assert {ip.removeprefix("::ffff:") for ip in listening} <= {"127.0.0.1", "::1"}


def test_a_killed_actor_changes_nothing_and_only_declared_fields_cross(ray, files, monkeypatch):
    received, killed, get = [], [], ray.get

    def recording_get(ticket, **options):
        received.append(get(ticket, **options))
        return received[-1]

    def kill_once(progress):
        if progress.stage == "depth 2" and not killed:
            killed.append(actors()[0])
            killed[0].send_signal(signal.SIGKILL)

    monkeypatch.setattr(ray, "get", recording_get)
    with Federation.open(files) as sites:
        found = pc(sites, progress=kill_once)
    expected = learn(files)
    assert killed
    assert (found.edges, found.separating_sets) == (expected.edges, expected.separating_sets)
    assert ray.is_initialized(), "a Ray that the caller started must be left running"

    # Once for each site of a local run, digests show whether it shares rows with another.
    assert sum(isinstance(message, np.ndarray) for message in received) == len(files)
    assert {type(message) for message in received} == {Description, Reply, np.ndarray, type(None)}
    for reply in (message for message in received if isinstance(message, Reply)):
        assert reply._fields == ("values", "samples", "rows", "reason")
        arrays = reply.values["statistic"], *reply[1:]
        assert len(reply.values) == 1
        assert {(array.ndim, array.dtype.kind in "fiu") for array in arrays} == {(1, True)}
        assert set(reply.rows) <= {0, 256}
    everything = pickle.dumps(received) + found.to_json().encode()
    for marker in (LABEL.encode(), str(NUMBER).encode(), np.float64(NUMBER).tobytes()):
        assert marker not in everything


def test_a_restarted_actor_gets_a_large_table_again_but_refuses_changed_files(ray, tmp_path):
    large, file = pa.table(chain(20_000)), tmp_path / "changing.csv"
    csv.write_csv(pa.table(chain()), file)

    def kill_all():
        for actor in actors():
            with suppress(psutil.NoSuchProcess):
                actor.kill()

    with Federation.open({"large": large}) as sites:
        before = sites.test("x", "y")
        kill_all()
        assert sites.test("x", "y") == before
    with Federation.open({"one file": file}) as sites:
        csv.write_csv(pa.table(chain(50)), file)
        kill_all()
        with pytest.raises(RunError, match="found other data"):
            sites.test("x", "y")


def test_a_fitted_model_is_the_same_and_names_its_levels(ray, files):
    graph = nx.DiGraph([("X1", "label"), ("label", "X2")])
    with Federation.open(files[:1]) as actor, here(files[:1]) as local:
        found = fit(actor, graph)
        assert found == fit(local, graph)
    assert set(found.pooled.families["label"].levels) == {LABEL, "other"}


def test_an_error_in_an_actor_names_the_place_and_quotes_no_cell(ray):
    with pytest.raises(InputError, match=r"Site 'north'.*row 4, column 'x'") as caught:
        Federation.open({"north": {"x": ["1.5", "2.5", "3.5", LABEL], "y": [1.5, 2.5, 0.5, 1.0]}})
    assert LABEL not in repr(caught.value)


def test_an_unforeseen_error_leaves_only_its_type(files, monkeypatch):
    def fail(*_, **__):
        raise KeyError(LABEL)

    monkeypatch.setattr("fedpc_sites.reading.site_data.load", fail)
    error = SiteActor().open(SitePlan("north", files[0]))
    assert isinstance(error, RunError)
    assert "KeyError" in str(error)
    assert LABEL.encode() not in pickle.dumps(error)
    assert (error.__traceback__, error.__context__) == (None, None)
