"""Proxies on loopback: one that tunnels and can lose responses, and one that ends TLS."""

import http.client
import http.server
import select
import socket
import socketserver
import threading
from collections import Counter
from contextlib import closing, contextmanager, suppress

from fedpc_sites.study.invitation import host_and_port, trusting


class _Tunnel(socketserver.StreamRequestHandler):
    def handle(self):
        request = b"".join(iter(self.rfile.readline, b"\r\n"))
        self.server.requests.append(request.decode())
        with suppress(OSError), socket.create_connection(self.server.target) as target:
            for end in (target, self.connection):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {target: self.connection, self.connection: target}
            while True:
                ready = select.select(list(other), [], [])[0][0]
                content = ready.recv(1 << 16)
                if not content or (ready is target and self.server.cuts.acquire(blocking=False)):
                    return
                self.server.carried["down" if ready is target else "up"] += len(content)
                other[ready].sendall(content)


@contextmanager
def proxy_to(target):
    """Each release of the proxy's `cuts` drops one response, with its connection."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Tunnel) as proxy:
        proxy.target, proxy.requests, proxy.cuts = target, [], threading.Semaphore(0)
        proxy.carried, proxy.daemon_threads = Counter(), True
        yield from _serving(proxy)


class _Forward(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        with suppress(OSError):
            if status := self.server.refusal(content):
                self.send_error(status)
                return
            with closing(self.server.connect()) as upstream:
                upstream.request("POST", self.path, content, dict(self.headers))
                response = upstream.getresponse()
                self.send_response_only(response.status)
                for header in response.getheaders():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(response.read())

    def log_message(self, *_):
        pass


@contextmanager
def reverse_proxy(study, invitation, port):
    """Stand at a study's address, before a coordinator on `port`. Set its `refusal(content)`."""
    with http.server.ThreadingHTTPServer(host_and_port(study.url), _Forward) as proxy:
        proxy.socket = study.tls().wrap_socket(proxy.socket, server_side=True)
        tls, proxy.refusal = trusting(invitation.authority), lambda content: None
        proxy.connect = lambda: http.client.HTTPSConnection("127.0.0.1", port, context=tls)
        yield from _serving(proxy)


def _serving(proxy):
    threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield proxy
    finally:
        proxy.shutdown()
