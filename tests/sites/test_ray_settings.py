"""Ray is started on loopback, with a token and a private home, or not at all."""

import ntpath
import os
import posixpath
import subprocess
import sys
from unittest import mock

import pytest

from fedpc_sites.embedded_ray import ray_environment

# Ray is not really started: its `init` prints what it would have gone by.
SCRIPT = """
from fedpc_sites import embedded_ray

def stand_in(start):
    def starting(*arguments):
        import ray
        services = ray._private.services
        services.node_ip_address_from_perspective = lambda address: "the network's"
        ray.init = lambda *_, **__: print(
            services.get_node_ip_address(), ray._private.node.auth_utils.is_token_auth_enabled()
        )
        start(*arguments)
    return starting

embedded_ray._start_private_ray = stand_in(embedded_ray._start_private_ray)
{first}
with embedded_ray.running_ray():
    pass
"""


@pytest.mark.parametrize(
    ("first", "mode", "expected"),
    [
        ("import ray", "token", "127.0.0.1 True"),
        ("", "disabled", "127.0.0.1 True"),
        ("import ray", "disabled", "Could not start Ray: it was imported with RAY_AUTH_MODE"),
    ],
)
def test_what_the_caller_did_first_opens_nothing(first, mode, expected):
    command = [sys.executable, "-c", SCRIPT.format(first=first)]
    environment = os.environ | {"RAY_AUTH_MODE": mode}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert expected in (done.stdout or done.stderr)


@pytest.mark.parametrize("paths", [posixpath, ntpath])
def test_the_private_home_is_the_home_on_every_platform(tmp_path, paths):
    with mock.patch.dict(os.environ, ray_environment(tmp_path)):
        assert os.access(paths.expanduser("~/ray_bootstrap_config.yaml"), os.R_OK)
