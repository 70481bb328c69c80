"""A proxy between workers and Postgres, so that each lane can have outages of its own."""

import select
import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit


class Cable(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, database_url: str) -> None:
        super().__init__(("127.0.0.1", 0), Relay)
        url = urlsplit(database_url)
        self.postgres = (url.hostname, url.port or 5432)
        self.url = url._replace(netloc=f"{url.username}:{url.password}@127.0.0.1:{self.server_address[1]}").geturl()
        # While this is set, every connection ends, with whatever it was carrying.
        self.is_cut = False
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Relay(BaseRequestHandler):
    server: Cable

    def handle(self) -> None:
        with suppress(ConnectionError), socket.create_connection(self.server.postgres) as postgres:
            other = {self.request: postgres, postgres: self.request}
            for end in other:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not self.server.is_cut:
                for end in select.select(list(other), [], [], 0.5)[0]:
                    data = end.recv(1 << 16)
                    if not data or self.server.is_cut:
                        return
                    other[end].sendall(data)
