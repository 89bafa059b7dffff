"""Hosts in network namespaces on one bridge, with no route out. Needs root, iproute2, nftables."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_INSIDE = "FEDPC_IN_NAMESPACES"
_NO_WAY_IN = """
table inet site {
    chain input {
        type filter hook input priority 0; policy drop
        iifname lo accept
        tcp flags & (syn | ack) != syn accept
    }
}
"""


class Network:
    """Hosts by name. Each has an interface eth0, whose other end bears the host's name."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.address: dict[str, str] = {}
        _ip("link add bridge0 up type bridge")

    def add_host(self, host: str) -> None:
        self.address[host] = f"10.77.0.{len(self.address) + 1}"
        _ip(
            f"netns add {host}",
            f"link add {host} up master bridge0 type veth peer name eth0 netns {host}",
            f"-n {host} address add {self.address[host]}/24 dev eth0",
            f"-n {host} link set eth0 up",
            f"-n {host} link set lo up",
        )

    def start(self, host: str, *command: object, **options: Any) -> "subprocess.Popen[str]":
        """Start a program on a host. `env` adds to an environment that names no proxy."""
        usual = {name: value for name, value in os.environ.items() if "_proxy" not in name.lower()}
        usual["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{usual['PATH']}"
        options["env"] = usual | options.get("env", {})
        arguments = ["ip", "netns", "exec", host, *map(str, command)]
        return subprocess.Popen(arguments, cwd=self.folder, text=True, **options)

    def run(self, host: str, *command: object, stdin: str = "") -> str:
        """Run a program on a host to its end, and return its output."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = self.start(host, *command, **pipes)
        output, errors = process.communicate(stdin, timeout=600)
        if process.returncode:
            raise RuntimeError(f"{command} failed on {host}:\n{errors}")
        return output

    def block_inbound(self, host: str) -> None:
        self.run(host, "nft", "-f", "-", stdin=_NO_WAY_IN)

    def connect_seconds(self, source: str, target: str) -> float | None:
        """Time TCP's handshake with a port that is open at the target. None: no way through."""
        address = repr((self.address[target], 9))
        listen = f"import socket; s = socket.create_server({address}); print(flush=True); input()"
        connect = (
            f"import socket, timeit; reach = lambda: socket.create_connection({address}, 2)\n"
            "try: print(min(timeit.repeat(reach, number=1)))\n"
            "except TimeoutError: pass"
        )
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        with self.start(target, sys.executable, "-c", listen, **pipes) as listener:
            listener.stdout.readline()
            seconds = self.run(source, sys.executable, "-c", connect)
            listener.communicate("\n")
        return float(seconds) if seconds else None

    @contextmanager
    def unplugged(self, host: str) -> Iterator[None]:
        """Lose every packet to and from a host, with no error to either side."""
        _ip(f"link set {host} nomaster")
        yield
        _ip(f"link set {host} master bridge0")

    def delay(self, host: str, milliseconds: int) -> None:
        """Delay a host's packets in each direction. Needs vde-switch and vde-wirefilter."""
        _ip(
            "link add bridge1 up type bridge",
            *(f"tuntap add {tap} mode tap" for tap in ("near", "far")),
            "link set near up master bridge1",
            "link set far up master bridge0",
            f"link set {host} master bridge1",
        )
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        hub = self.folder / "hub"
        switch = ["vde_switch", "--daemon", "--hub", "--tap", "near", "--sock", hub]
        subprocess.run(switch, check=True, stdin=subprocess.DEVNULL, **quiet)
        wire = ["wirefilter", "-v", f"{hub}:tap://far", "-d", str(milliseconds)]
        # It runs for as long as its input stays open.
        self._wire = subprocess.Popen(wire, stdin=subprocess.PIPE, **quiet)


@contextmanager
def isolated_network() -> Iterator[Network]:
    """Run this program again in namespaces of its own, so that all it starts ends with it."""
    if os.geteuid():
        sys.exit("Network namespaces need root.")
    if _INSIDE not in os.environ:
        unshare = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"]
        command = [*unshare, sys.executable, *sys.orig_argv[1:]]
        os.execvpe("unshare", command, os.environ | {_INSIDE: "1"})
    # A namespace's first process ignores the signals for which it has no handler.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    subprocess.run(["mount", "-t", "tmpfs", "run", "/run"], check=True)
    # No name server is asked but one on loopback.
    if Path("/etc/resolv.conf").exists():
        subprocess.run(["mount", "--bind", os.devnull, "/etc/resolv.conf"], check=True)
    with tempfile.TemporaryDirectory(prefix="fedpc-", ignore_cleanup_errors=True) as folder:
        # Whatever a killed process leaves behind goes with this folder.
        os.environ["TMPDIR"] = folder
        yield Network(Path(folder))


def _ip(*commands: str) -> None:
    for command in commands:
        subprocess.run(["ip", *command.split()], check=True)
