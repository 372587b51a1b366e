"""A back end on loopback that answers as it is told, and a `jplumb push` that follows a folder."""

import contextlib
import gzip
import http.server
import os
import subprocess
import threading
import time
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from harness import COMMAND, jplumb
from scenes import decoded

HANG = "hang"


class Post(NamedTuple):
    path: str
    query: dict
    headers: dict
    body: bytes
    time: float

    def decoded(self):
        Path("body").write_bytes(self.body)
        return decoded("jfr" if self.path.endswith("/ingest") else "otlp", "body")


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        body = self.rfile.read(size)
        if len(body) < size:
            return
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        url = urlsplit(self.path)
        post = Post(url.path, dict(parse_qsl(url.query)), self.headers, body, time.monotonic())
        self.server.posts.append(post)
        answer = self.server.answer(post) or (200, {}, b"")
        if answer == HANG:
            self.rfile.read()
            self.close_connection = True
            return
        status, headers, text = answer
        if status == 200:
            self.server.accepted.append(post)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(text)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *_):
        pass


class BackEnd(http.server.ThreadingHTTPServer):
    """`answer` takes a post, and returns None for yes, HANG, or a status, headers and body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.posts, self.accepted = [], []
        self.answer = lambda _: None
        self.url = f"http://127.0.0.1:{self.server_port}"

    def answer_in_turn(self, *answers):
        left = iter(answers)
        self.answer = lambda _: next(left, None)

    def total(self, column=0):
        return sum(s["values"][column] for post in self.accepted for s in post.decoded()["samples"] or [])

    def handle_error(self, *_):
        """Clients get killed."""


@contextlib.contextmanager
def serving(tls=None):
    with BackEnd() as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
            server.url = server.url.replace("http", "https")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def environment(variables):
    """Without the machine's own destinations and proxies."""
    return {"PATH": os.environ["PATH"], "OTEL_SERVICE_NAME": "shop"} | variables


def push(*words, status=0, **variables):
    return jplumb("push", *words, status=status, env=environment(variables)).stderr


@contextlib.contextmanager
def pushing(*words, **variables):
    """Its messages go to push.log."""
    with open("push.log", "a") as log:
        process = subprocess.Popen([COMMAND, "push", *map(str, words)], stderr=log, env=environment(variables))
    try:
        yield process
    finally:
        process.kill()
        process.wait()
