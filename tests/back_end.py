"""A back end on loopback that answers as it is told, and a `jplumb push` that follows a folder.

Where Pyroscope is stricter than the protocols, so is this: it refuses an OTLP profile that has no period, and
its compaction keeps one of all the profiles with equal labels and an equal millisecond."""

import contextlib
import functools
import gzip
import http.server
import json
import os
import subprocess
import tempfile
import threading
import time
from collections import Counter
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

import pytest

from harness import CACHE, COMMAND, MILLISECOND, jplumb, run

JUDGE = CACHE / "go/profilejudge"
HANG = "hang"


@functools.lru_cache(maxsize=256)
def decode(body, form, *words):
    if not JUDGE.exists():
        pytest.skip("Go is missing")
    with tempfile.NamedTemporaryFile() as file:
        file.write(body)
        file.flush()
        return json.loads(run(JUDGE, form, file.name, *words).stdout)


class Post(NamedTuple):
    path: str
    query: dict
    headers: dict
    body: bytes
    time: float

    @property
    def is_jfr(self):
        return self.path.endswith("/ingest")

    def decoded(self):
        return decode(self.body, "jfr", self.query["sampleRate"]) if self.is_jfr else decode(self.body, "otlp")

    def labels(self):
        if not self.is_jfr:
            return self.decoded()["resource"]
        service, _, pairs = self.query["name"].removesuffix("}").partition("{")
        return {"service.name": service} | dict(pair.split("=") for pair in pairs.split(",") if pair)

    def millisecond(self):
        if not self.is_jfr:
            return self.decoded()["time"] // MILLISECOND
        return int(self.query["from"]) * (1000 if len(self.query["from"]) <= 10 else 1)

    def totals(self):
        """As Pyroscope shows them, by the profile's name and its type of value."""
        profile = self.decoded()
        if self.is_jfr:
            return Counter(profile["totals"])
        total = sum(sample["values"][0] for sample in profile["samples"])
        if (profile["types"][0], profile["periodType"]) == ("samples/count", "cpu/nanoseconds"):
            return Counter({"process_cpu:cpu/nanoseconds": total * profile["period"]})
        return Counter({f"{profile['periodType'].split('/')[0]}:{profile['types'][0]}": total})

    def refusal(self):
        if not self.is_jfr and JUDGE.exists():
            profile = self.decoded()
            if not profile["period"] or profile["periodType"].startswith("/"):
                return 400, {}, b"the profile has no name"
        return None


def sum_of(posts, column=0):
    return sum(sample["values"][column] for post in posts for sample in post.decoded()["samples"] or [])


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
        answer = self.server.answer(post) or post.refusal() or (200, {}, b"")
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

    def compacted(self):
        rows = {}
        for post in self.accepted:
            rows.setdefault((frozenset(post.labels().items()), post.millisecond()), post)
        return list(rows.values())

    def whole(self):
        """The accepted posts. Compaction must not drop any: it would lose a part, or hide a repeat."""
        assert len(self.compacted()) == len(self.accepted)
        return self.accepted

    def total(self, column=0):
        return sum_of(self.whole(), column)

    def shown(self):
        return sum((post.totals() for post in self.whole()), Counter())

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
