"""The federation of compose.yaml, in network namespaces: a coordinator and three closed sites.

As root, from the repository: ``python -m deploy.namespaces``. It runs PC and DCI, and exits with
status 1 unless they equal the in-process results and no connection gets into a site.
"""

import subprocess
import sys
import time

from deploy.network import Network, isolated_network
from fedpc import Result

SITES = ("site1", "site2", "site3")
PORT = 8443


class Deployment:
    """Simulated data, a study, and a host for each party."""

    def __init__(self, network: Network, variables: int = 15, masked: bool = False) -> None:
        self.network = network
        self.sites: dict[str, subprocess.Popen[str]] = {}
        for host in ("coordinator", *SITES):
            network.add_host(host)
        address = network.address["coordinator"]
        # Under masks, sites answer only about variables that three of them hold.
        hide, masks = (0, "--masked") if masked else (0.2, "")
        self.fedpc(f"simulate --out data --variables {variables} --rows 1000 --hide {hide}")
        self.fedpc(f"study init study --url https://{address}:{PORT} --listen {address} {masks}")
        for site in SITES:
            self.fedpc(f"study invite study {site} --out {site}.invitation")
            network.block_inbound(site)

    def fedpc(self, arguments: str) -> str:
        return self.network.run("coordinator", "fedpc", *arguments.split())

    def serve(self, site: str, runtime: str = "ray", **environment: str) -> None:
        """Start a site and wait for its data to load: Rays that start at once can time out."""
        command = f"fedpc-site serve data/{site}.csv --invitation {site}.invitation"
        options = f"--state {site} --runtime {runtime}"
        log = self.network.folder / f"{site}.log"
        with log.open("w") as errors:
            self.sites[site] = self.network.start(
                site,
                *command.split(),
                *options.split(),
                stdout=errors,
                stderr=errors,
                env=environment,
            )
        while "offers" not in log.read_text():
            if self.sites[site].poll() is not None:
                sys.exit(f"{site} did not start:\n{log.read_text()}")
            time.sleep(0.1)

    def learn(self, method: str) -> Result:
        self.fedpc(f"learn --study study --wait 300 --method {method} --out out")
        return Result.load(self.network.folder / "out")

    def learn_in_process(self, method: str) -> Result:
        """Learn from the same files under the same policy as the sites have."""
        (self.network.folder / "defaults.toml").write_text("# Every key keeps its default.\n")
        sources = " ".join(f"data/{site}.csv" for site in SITES)
        options = f"--runtime inprocess --policy defaults.toml --method {method}"
        self.fedpc(f"learn {sources} {options} --out local")
        return Result.load(self.network.folder / "local")

    def stop(self) -> None:
        for process in self.sites.values():
            process.terminate()
        for process in self.sites.values():
            process.wait()


def main() -> bool:
    with isolated_network() as network:
        deployment, checks = Deployment(network), {}
        for site in SITES:
            way_out = network.connect_seconds(site, "coordinator") is not None
            way_in = network.connect_seconds("coordinator", site) is not None
            checks[f"{site} connects out, and nothing connects in"] = way_out and not way_in
            deployment.serve(site)
        for method in ("pc", "dci"):
            result, local = deployment.learn(method), deployment.learn_in_process(method)
            same = result.complete and result.edges == local.edges
            checks[f"{method} equals the in-process result ({len(local.edges)} pairs)"] = same
        deployment.stop()
    for check, passed in checks.items():
        sys.stdout.write(f"{'ok' if passed else 'FAILED':7}{check}\n")
    return all(checks.values())


if __name__ == "__main__":
    sys.exit(not main())
