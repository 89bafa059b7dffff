"""A study under faults, with real processes in network namespaces, and a two-node Ray cluster.

As root: ``python -m benchmarks.study_faults [--quick] [--masked] [PART]``. Needs iproute2,
nftables, nginx, tinyproxy, vde-switch and vde-wirefilter. The status is 1 if a graph differs.
"""

import argparse
import json
import os
import secrets
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from statistics import median

import psutil

from deploy.namespaces import PORT, SITES, Deployment
from deploy.network import Network, isolated_network
from fedpc import Result
from fedpc.base.files import write_atomically
from fedpc_sites.boundary.audit import AuditLog
from fedpc_sites.embedded_ray import ray_environment

DELAY_MS = 50
PARTITION_SECONDS = 10
CLUSTER_MODE = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
# In cluster mode Ray looks up the route to a public address to find its own, even when given it.
# So only the command that joins a cluster has that mode, and it is told the answer.
RAY = f"""
import os, sys, ray._private.services, ray.scripts.scripts
own = sys.argv[sys.argv.index("--node-ip-address") + 1]
ray._private.services.get_node_ip_address = lambda address=None: own
os.environ["{CLUSTER_MODE}"] = "0"
ray.scripts.scripts.main()
"""
NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off; client_body_temp_path .; proxy_temp_path .;
    server {{
        listen {port} ssl;
        ssl_certificate study/certificate.pem; ssl_certificate_key study/key.pem;
        location /fedpc {{ client_max_body_size {limit}; proxy_pass https://127.0.0.1:9443; }}
    }}
}}
"""
TIMED_RUNS = """
import sys, fedpc, fedpc_coordinator
for run in range(int(sys.argv[1])):
    with fedpc_coordinator.Federation.of_study("study", wait=300) as sites:
        fedpc.pc(sites).save(f"timed{run}")
"""


def logged(network: Network) -> list[int]:
    """Return the size of each batch that the first site was charged for."""
    with AuditLog.open(network.folder / "site1") as log:
        return [len(entry.queries) for entry in log.entries()]


def paused_midway(network: Network, arguments: str) -> "subprocess.Popen[str]":
    """Start `fedpc learn`, and freeze it as it begins on depth 2."""
    result = network.folder / "out" / "result.json"
    result.unlink(missing_ok=True)
    command = "fedpc", "learn", *arguments.split(), "--out", "out"
    run = network.start("coordinator", *command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    reached = any(line.startswith("depth 2") for line in run.stderr)
    run.send_signal(signal.SIGSTOP)
    if not reached or result.exists():
        sys.exit("The search could not be caught midway.")
    return run


def same_graph(result: Result, expected: Result) -> bool:
    """Under masks there is no evidence by site to compare."""
    if result.settings.get("masked"):
        return result.complete and list(map(str, result.edges)) == list(map(str, expected.edges))
    return result.complete and result.edges == expected.edges


def faults(network: Network, quick: bool, masked: bool) -> bool:
    deployment = Deployment(network, 60, masked)
    expected = deployment.learn_in_process("pc")
    for site in SITES:
        deployment.serve(site, "ray" if site == "site1" or not quick else "inprocess")

    def kill_site(run: subprocess.Popen) -> None:
        deployment.sites["site1"].kill()
        deployment.sites["site1"].wait()
        deployment.serve("site1")

    def kill_actor(run: subprocess.Popen) -> None:
        family = psutil.Process(deployment.sites["site1"].pid).children(recursive=True)
        (actor,) = (each for each in family if "ray::SiteActor" in " ".join(each.cmdline()))
        actor.kill()

    def kill_coordinator(run: subprocess.Popen) -> None:
        run.kill()
        run.wait()
        deployment.learn("pc")

    def kill_raylet(run: subprocess.Popen) -> None:
        site = deployment.sites["site1"]
        (raylet,) = (it for it in psutil.Process(site.pid).children() if it.name() == "raylet")
        raylet.kill()
        run.send_signal(signal.SIGCONT)
        site.wait(), run.wait()
        deployment.serve("site1")
        deployment.learn("pc")

    def partition(run: subprocess.Popen) -> None:
        with network.unplugged("site1"):
            run.send_signal(signal.SIGCONT)
            time.sleep(PARTITION_SECONDS)

    def move_behind_proxy(run: subprocess.Popen) -> None:
        network.add_host("proxy")
        (network.folder / "proxy.conf").write_text(f"Port 3128\nConnectPort {PORT}\n")
        network.start("proxy", "tinyproxy", "-d", "-c", "proxy.conf", stdout=subprocess.DEVNULL)
        deployment.sites["site1"].terminate()
        deployment.sites["site1"].wait()
        network.run("site1", "ip", "route", "add", "blackhole", network.address["coordinator"])
        deployment.serve("site1", https_proxy=f"http://{network.address['proxy']}:3128")

    def survives(name: str, fault: Callable[[subprocess.Popen], None]) -> bool:
        before = sum(logged(network))
        run = paused_midway(network, "--study study --wait 300")
        done, started = sum(logged(network)) - before, time.monotonic()
        fault(run)
        run.send_signal(signal.SIGCONT)
        run.communicate(timeout=600)
        seconds, result = time.monotonic() - started, Result.load(network.folder / "out")
        same = same_graph(result, expected)
        asked, needed = sum(logged(network)) - before, expected.sites[0].queries
        print(
            f"| {name} | {done / needed:.0%} | {'same' if same else 'DIFFERENT'} "
            f"| {asked - needed} | {seconds:.0f} |",
            flush=True,
        )
        return same

    print("| fault | struck at | graph | questions charged twice | seconds to the result |")
    print("| --- | ---: | --- | ---: | ---: |")
    outcomes = [
        survives("site killed and restarted", kill_site),
        survives("its actor killed", kill_actor),
        survives("its raylet killed, and both commands run again", kill_raylet),
        survives("coordinator killed and restarted", kill_coordinator),
        survives(f"{PARTITION_SECONDS} s partition", partition),
        survives("site moved behind an HTTP proxy", move_behind_proxy),
    ]
    deployment.stop()
    return all(outcomes)


def operation(network: Network, quick: bool, masked: bool) -> bool:
    """Show what the analyst reads after each mishap, and that the run then reaches its graph."""
    (network.folder / "study").mkdir()
    subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=64m", "study", "study"], cwd=network.folder, check=True
    )
    deployment = Deployment(network, 60, masked)
    expected, outcomes = deployment.learn_in_process("pc"), []
    for site in SITES:
        deployment.serve(site, "inprocess")

    def learn(options: str = "") -> "subprocess.Popen[str]":
        command = f"fedpc learn --study study --out out {options}".split()
        return network.start(
            "coordinator", *command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )

    def show(name: str, run: subprocess.Popen, status: int) -> None:
        run.send_signal(signal.SIGCONT)
        message = run.communicate(timeout=300)[1].splitlines()[-1]
        outcomes.append(run.returncode == status)
        if not run.returncode:
            outcomes.append(same_graph(Result.load(network.folder / "out"), expected))
            message = "Same graph." if outcomes[-1] else "DIFFERENT graph."
        print(f"| {name} | {run.returncode} | {message} |", flush=True)

    print("| event | status | outcome |\n| --- | ---: | --- |")
    run = paused_midway(network, "--study study --patience 10")
    time.sleep(25)
    show("the coordinator sleeps for 25 s, with --patience 10", run, 0)

    run, ballast = paused_midway(network, "--study study"), network.folder / "study" / "ballast"
    with suppress(OSError):
        ballast.write_bytes(bytes(64 << 20))
    show("the study's disk fills", run, 1)
    ballast.unlink()
    show("the same command, with room", learn(), 0)

    for limit, status in (("8k", 1), ("8m", 0)):
        (network.folder / "nginx.conf").write_text(NGINX.format(port=PORT, limit=limit))
        command = "nginx", "-e", os.devnull, "-p", network.folder, "-c", "nginx.conf"
        proxy = network.start("coordinator", *command)
        show(f"behind nginx, which allows {limit}", learn("--listen 127.0.0.1:9443"), status)
        proxy.terminate()
        proxy.wait()
    deployment.stop()
    return all(outcomes)


def delay(network: Network, quick: bool, masked: bool) -> bool:
    """Each run has new connections, so TCP's slow start is counted."""
    deployment = Deployment(network, 60, masked)
    expected, same = deployment.learn_in_process("pc"), []
    for site in SITES:
        deployment.serve(site, "ray" if site == "site1" and not quick else "inprocess")

    def round_seconds() -> float:
        repeats, before = 2 if quick else 6, len(logged(network))
        network.run("coordinator", "python", "-c", TIMED_RUNS, repeats)
        results = [Result.load(network.folder / f"timed{run}") for run in range(repeats)]
        same.extend(same_graph(result, expected) for result in results)
        # The first run also loads the coordinator's kernels.
        seconds = median(result.stats.seconds["search"] for result in results[1:])
        return seconds * repeats / (len(logged(network)) - before)

    near = round_seconds()
    network.delay("coordinator", DELAY_MS)
    far, trip = round_seconds(), network.connect_seconds("site2", "coordinator")
    print("| round trip | a round without delay | with | added | added, in round trips |")
    print("| ---: | ---: | ---: | ---: | ---: |")
    times = " | ".join(f"{1000 * seconds:.0f} ms" for seconds in (trip, near, far, far - near))
    print(f"| {times} | {(far - near) / trip:.2f} |")
    deployment.stop()
    return all(same)


def cluster(network: Network, quick: bool, masked: bool) -> bool:
    """The driver is on the head node. Two sites' files exist only on the other."""
    if masked:
        sys.exit("Masks are for studies. A Ray cluster is one trust domain.")
    deployment = Deployment(network, variables=30)
    network.add_host("worker")
    head = network.address["coordinator"]
    (network.folder / "private").mkdir()
    home = network.folder / "home"
    write_atomically(home / ".ray" / "auth_token", secrets.token_hex(32), private=True)
    os.environ |= ray_environment(home)

    def start_node(host: str, sites: tuple[str, ...], role: str, first: str = ":") -> None:
        resources = json.dumps({f"site:{site}": 1 for site in sites})
        script = (
            f"{first} && exec python -u -c {shlex.quote(RAY)} start {role} "
            f"--node-ip-address {network.address[host]} "
            f"--resources '{resources}' --num-cpus 1 --num-gpus 0 "
            "--object-store-memory 200000000 --disable-usage-stats --block"
        )
        joining = {CLUSTER_MODE: "1"} if nodes else {}
        nodes.append(network.start(host, "sh", "-c", script, env=joining, stdout=subprocess.PIPE))
        if not any("Ray runtime started" in line for line in nodes[-1].stdout):
            sys.exit(f"Ray did not start on {host}.")

    nodes: list[subprocess.Popen] = []
    start_node("coordinator", SITES[:1], "--head --include-dashboard false")
    only_here = "mount -t tmpfs private private && cp data/site[23].csv private"
    start_node("worker", SITES[1:], f"--address {head}:6379", only_here)
    sources = f"data/site1.csv private/site2.csv private/site3.csv --ray-address {head}:6379"
    outcomes = [not any((network.folder / "private").iterdir())]
    print("| on two Ray nodes | outcome |\n| --- | --- |")
    for method in ("pc",) if quick else ("pc", "dci"):
        deployment.fedpc(f"learn {sources} --method {method} --out out")
        result = Result.load(network.folder / "out")
        outcomes.append(result.edges == deployment.learn_in_process(method).edges)
        print(f"| {method} | {'same as' if outcomes[-1] else 'DIFFERENT from'} in-process |")

    run = paused_midway(network, sources)
    worker = psutil.Process(nodes.pop().pid)
    for process in (worker, *worker.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    run.send_signal(signal.SIGCONT)
    message = run.communicate(timeout=300)[1].splitlines()[-1]
    outcomes.append(run.returncode == 1 and "site2" in message)
    print(f"| a node dies midway | status {run.returncode}. {message} |")
    nodes.pop().terminate()
    return all(outcomes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = {part.__name__: part for part in (faults, operation, delay, cluster)}
    parser.add_argument("part", nargs="?", choices=parts, default="faults")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--masked", action="store_true")
    chosen = parser.parse_args()
    with isolated_network() as made:
        sys.exit(not parts[chosen.part](made, chosen.quick, chosen.masked))
