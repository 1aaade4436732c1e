"""A speech or chat server on loopback, which answers as a test tells it to."""

import contextlib
import json
import ssl
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

# Given a request, returns a status and the body's chunks. A chunk of None breaks the reply off.
Answer = Callable[[dict[str, Any]], tuple[int, Iterable[bytes | None]]]


@dataclass
class Remote:
    url: str = ""
    requests: list[dict[str, Any]] = field(default_factory=list)  # with "path" and "key" added
    headers: dict[str, str] = field(default_factory=dict)  # sent with each reply
    hung_up: threading.Event = field(default_factory=threading.Event)


@contextlib.contextmanager
def running_remote(answer: Answer, certificate: Path | None = None) -> Iterator[Remote]:
    remote = Remote()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            remote.requests.append(
                request | {"path": self.path, "key": self.headers["Authorization"]}
            )
            status, chunks = answer(request)
            self.close_connection = True
            try:
                self.send_response(status)
                self.send_header("Transfer-Encoding", "chunked")
                for name, value in remote.headers.items():
                    self.send_header(name, value)
                self.end_headers()
                for chunk in chunks:
                    if chunk is None:
                        return
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
                self.wfile.write(b"0\r\n\r\n")
            except ConnectionError:
                remote.hung_up.set()

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        remote.url = f"http{'s' if certificate else ''}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield remote
        finally:
            server.shutdown()
