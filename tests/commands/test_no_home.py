"""An account with no home runs, or is told what it needs."""

import pwd
import tempfile

import pytest

from fedpc.base.kernel_cache import writable_kernel_folder
from fedpc_coordinator.study import Study
from fedpc_sites.embedded_ray import ray_environment
from tests.support import run


@pytest.fixture(autouse=True)
def homeless(tmp_path, monkeypatch):
    for name in ("HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME", "NUMBA_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    monkeypatch.chdir(tmp_path)
    writable_kernel_folder.cache_clear()
    yield
    writable_kernel_folder.cache_clear()


def test_a_read_only_install_compiles_afresh_and_says_so(tmp_path, monkeypatch, caplog):
    def read_only(**_):
        raise PermissionError

    monkeypatch.setattr(tempfile, "TemporaryFile", read_only)
    assert not writable_kernel_folder()
    assert "NUMBA_CACHE_DIR" in caplog.text and not list(tmp_path.iterdir())


def test_rays_cache_is_never_a_folder_named_tilde(tmp_path):
    assert "XDG_CACHE_HOME" not in ray_environment(tmp_path)


@pytest.mark.parametrize("home", [None, "/dev/null"])
def test_a_site_asks_for_a_state_folder(home, monkeypatch):
    Study.create("study", "https://localhost").invite("north", "invitation")
    if home:
        monkeypatch.setenv("HOME", home)
    outcome = run("key", "--invitation", "invitation", program="fedpc-site")
    assert outcome.status == 2 and "give --state DIR" in outcome.err
