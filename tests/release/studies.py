"""The stored study brought to life on loopback, and a stand-in for its coordinator."""

import json
import shutil
import socket
import ssl
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from click.testing import CliRunner
from msgspec import msgpack

from fedpc_coordinator.study import Study
from fedpc_sites.cli import program

STORED = Path(__file__).with_name("stored")
SITES = ("site1", "site2")
UNFINISHED = ("pc", "ges")


def free_url():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"https://127.0.0.1:{probe.getsockname()[1]}"


def amend(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_text()) | fields, indent=2) + "\n")


def revive(folder, *, logs=True):
    """Copy the stored study, with a free port and a certificate that is current."""
    unwanted = shutil.ignore_patterns(*[] if logs else ["audit.sqlite"])
    shutil.copytree(STORED, folder, dirs_exist_ok=True, ignore=unwanted)
    donor = Study.create(folder / "donor", free_url())
    donor.invite("donor", folder / "donor" / "invitation")
    authority = json.loads((folder / "donor" / "invitation").read_text())["authority"]
    for name in ("certificate.pem", "key.pem"):
        shutil.copy(folder / "donor" / name, folder / "study")
    for path in (folder / "study" / "study.json", *folder.glob("*.invitation")):
        amend(path, url=donor.url, authority=authority)
    return folder


def serve_words(folder, site):
    return [
        *("serve", folder / f"{site}.csv", "--invitation", folder / f"{site}.invitation"),
        *("--state", folder / site, "--runtime", "inprocess", "--threads", 1),
    ]


def learn_words(folder, method):
    study = ("--study", folder / "study", "--wait", 200)
    return ["learn", *study, "--method", method, "--out", folder / "out"]


@contextmanager
def serving(version, folder, *words, sites=SITES):
    with ExitStack() as stack:
        for site in sites:
            command = *serve_words(folder, site), *words
            stack.enter_context(version.running(folder, "fedpc-site", *command))
        yield


def audit(state, *flags):
    """Return what `fedpc-site audit` prints."""
    shown = CliRunner().invoke(program, ["audit", "--state", str(state), *flags])
    assert shown.exit_code == 0, shown.exception
    return shown.stdout


def kind_of(message):
    return msgpack.decode(message)["body"]["type"]


@contextmanager
def standing_in(folder, respond):
    """Have site1 reach `respond(path, headers, body)`, which gives a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            content = self.rfile.read(int(self.headers["Content-Length"]))
            status, body = respond(self.path, self.headers, content)
            self.send_response(status)
            self.send_header("Content-Type", "application/vnd.msgpack")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(folder / "study" / "certificate.pem", folder / "study" / "key.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        amend(folder / "site1.invitation", url=f"https://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
