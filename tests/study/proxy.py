"""An HTTP proxy on loopback that tunnels to one address, and can lose what comes back."""

import select
import socket
import socketserver
import threading
from collections import Counter
from contextlib import contextmanager, suppress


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
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
