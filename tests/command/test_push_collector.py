"""`jplumb push` against a real OpenTelemetry Collector."""

import contextlib
import json
import shutil
import socket
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from back_end import pushing
from harness import CACHE, ROOT, java, judge_all, running, wait_until

pytestmark = pytest.mark.longest
SERVICES = ["cart", "search", "täxes"]


@pytest.fixture(scope="module")
def collector():
    """Unoptimized, which halves the minutes that it takes to build."""
    if not shutil.which("go"):
        pytest.skip("Go is missing")
    flags = ["-buildvcs=false", "-gcflags=all=-N -l -dwarf=false", "-ldflags=-s -w"]
    subprocess.run(
        ["go", "-C", ROOT / "tests/judges/collector", "build", *flags, "-o", CACHE / "go/"], check=True
    )
    return CACHE / "go/collector"


@contextlib.contextmanager
def collecting(collector, address):
    with open("collected", "a") as output:
        process = subprocess.Popen([collector, address], stdout=output)
    try:
        yield
    finally:
        process.terminate()
        process.wait()


def collected():
    return [json.loads(line) for line in Path("collected").read_text().split("\n")[:-1]]


def wait_for_each_service():
    before = len(collected())
    wait_until(lambda: len({p["resource"]["service.name"] for p in collected()[before:]}) == 3, "all services")


def test_three_jvms_through_an_outage_and_kills(collector, jdk):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    def start_pushers(stack):
        words = ["--label", "zone=a b"]
        endpoint = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{address}",
            "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip",
        }
        return [
            stack.enter_context(pushing(*words, name, OTEL_SERVICE_NAME=name, **endpoint)) for name in SERVICES
        ]

    def files(name):
        return sorted(Path(name).glob("*.jfr"))

    kills = 3
    with contextlib.ExitStack() as outer:
        jvms = []
        for name in SERVICES:
            Path(name).mkdir()
            jvms.append(
                outer.enter_context(running(java(jdk, "Busy", agent=f"start,loop=1s,file={name}/%n.jfr")))
            )
        with collecting(collector, address):
            for _ in range(kills):
                with contextlib.ExitStack() as doomed:
                    start_pushers(doomed)
                    wait_for_each_service()
            pushers = start_pushers(outer)
            wait_for_each_service()
        before = len(files("cart"))
        wait_until(lambda: len(files("cart")) >= before + 4, "files to pile up")
        with collecting(collector, address):
            wait_for_each_service()
            for jvm in jvms:
                jvm.finish()
            for pusher in pushers:
                pusher.terminate()
                assert pusher.wait() == 0

    assert "trying again" in Path("push.log").read_text()
    for name in SERVICES:
        profiles = [p for p in collected() if p["resource"]["service.name"] == name]
        jvm = profiles[0]["resource"]["jplumb_jvm"]
        assert all(p["resource"] == {"service.name": name, "zone": "a b", "jplumb_jvm": jvm} for p in profiles)
        times_got = Counter(profile["id"] for profile in profiles)
        assert times_got.total() - len(times_got) <= kills + 1
        totals = {profile["id"]: profile["total"] for profile in profiles}
        assert sum(totals.values()) == sum(len(each.samples) for each in judge_all(files(name))) > 100
