"""Planted faults in real frameworks: `slow` must put each first for its route."""

import signal
import subprocess
import time

import pytest

from conditions import decoded, on_jdks
from harness import COMMAND, LIBRARY, PRODUCT, jplumb, jplumb_json, wait_until
from planted import plant_faults
from services import (
    counts_of,
    first_cause,
    flux_path,
    kotlin_path,
    libraries,
    remote_service,
    routes_in,
    serving,
    shop_jar,
    spring_settings,
)

pytestmark = [pytest.mark.long, pytest.mark.only_jdks(21, 25)]
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


@pytest.mark.longest
def test_each_fault_of_a_spring_boot_service_is_first_for_its_route(jdk):
    with remote_service() as remote:
        words = [jdk / "bin/java", "-XX:+UseParallelGC", "-Xms1g", "-jar", shop_jar("tomcat")]
        with serving([*words, *spring_settings(remote)]) as client:
            plant_faults(client, 50)
            client.reset()
            timed = subprocess.Popen([COMMAND, "-d", "120", "--requests", "-f", "a.jfr", str(client.jvm.pid)])
            wait_until(lambda: "running" in client.jvm.status() and client.jvm.status()["running"], "the start")
            client.ask("/ping/{id}", range(400))  # the attach has discarded the compiled code
            plant_faults(client, 200)
            time.sleep(0.3)
            timed.send_signal(signal.SIGINT)
            assert timed.wait() == 0
    routes = routes_in("a.jfr")
    assert counts_of(routes) == client.counts
    expected = {
        "GET /orders/{id}": ("running", "Orders.total"),
        "GET /stock/{id}": ("waiting", "Orders.count"),
        "GET /search/{id}": ("running", "Routes.validate"),
        "GET /quote/{id}": ("socket", "Routes.askCarrier"),
        "GET /tax/{id}": ("socket", "Routes.tax"),
        "GET /report/{id}": ("paused", "Routes.freeMemory"),
        "GET /cart/{id}": ("paused", "Routes.freeMemory"),
        "GET /verify/{id}": ("running", "Routes.checksum"),
        "GET /wishes/{id}": ("paused", "Routes.checksum"),
        "GET /price/{id}": ("waiting for a core", "Routes.compute"),
    }
    assert {name: first_cause(routes[name]) for name in expected} == expected
    assert routes["GET /cart/{id}"]["causes"][0]["reason"] == "full collection (System.gc())"
    assert routes["GET /wishes/{id}"]["causes"][0]["reason"] == "a thread was late for a safepoint"
    assert routes["GET /search/{id}"]["causes"][0]["callee"] == "java.util.regex.Matcher.matches"
    holder = routes["GET /stock/{id}"]["causes"][0]["meanwhile"][0]
    assert "com.example.shop.Orders.export" in [holder["method"], *holder["callers"]]
    text = jplumb("slow", "a.jfr").stdout
    assert "3,001 queries, where typical requests make 6" in text and "taken to be com.example," in text
    assert jplumb_json("info", "a.jfr")["main_classes"] == ["com.example.shop.Shop"]
    waiting = jplumb_json("top", "--wall", "--hide-idle", "a.jfr")["methods"]
    assert all(row["name"].startswith("com.example.shop.") for row in waiting[:3])


@pytest.mark.parametrize(
    "server", ["tomcat", *(pytest.param(name, marks=pytest.mark.longest) for name in ("jetty", "undertow"))]
)
def test_slow_calls_on_virtual_threads_and_in_asynchronous_servlets(jdk, server):
    with remote_service() as remote:
        words = [jdk / "bin/java", "-XX:TieredStopAtLevel=1", f"-agentpath:{LIBRARY}=start,requests,file=a.jfr"]
        settings = [*spring_settings(remote), "--spring.threads.virtual.enabled=true"]
        with serving([*words, "-jar", shop_jar(server), *settings]) as client:
            for route in ("/quote/{id}", "/tax/{id}", "/pooled/{id}"):
                client.ask(route, range(1))
                client.ask(route, range(200))
            client.ask("/later/{id}", range(20))
            client.ask("/broken/{id}", range(20))
            client.ask("/ping/{id}", range(20), query="?filter")
            time.sleep(0.3)
            jplumb("stop", client.jvm.pid)
    assert counts_of(routes_in("a.jfr")) == client.counts
    routes = routes_in("a.jfr", "--from", f"-{jplumb_json('info', 'a.jfr')['duration_ns']}ns")
    for name, method in {"quote": "askCarrier", "tax": "tax", "pooled": "askCarrier"}.items():
        slowest = routes[f"GET /{name}/{{id}}"]["slowest"]
        assert [first_cause(each) for each in slowest].count(("socket", f"Routes.{method}")) >= 4, name
    assert min(routes["GET /later/{id}"]["median_ns"], routes["GET /ping/{id}"]["median_ns"]) >= 30e6


def test_slow_calls_on_webflux(jdk):
    expected = {
        "GET /quote/{id}": ("socket", "Quotes.askCarrier"),
        "GET /legacy/{id}": ("waiting", "Quotes.readLegacy"),
        "GET /retry/{id}": ("waiting", "Quotes.retry"),
        "GET /score/{id}": ("running", "Quotes.score"),
        "POST /upload/{id}": ("running", "Quotes.score"),
    }

    def load(count):
        for name in expected:
            client.ask(name.split()[1], range(count), method=name.split()[0])
        client.ask("/broken/{id}", range(10))

    with remote_service() as remote:
        words = [jdk / "bin/java", "-XX:TieredStopAtLevel=1", "-cp", flux_path(), "com.example.quotes.Quotes"]
        with serving([*words, *spring_settings(remote)]) as client:
            load(10)
            client.reset()
            jplumb("start", "--requests", "-f", "a.jfr", client.jvm.pid)
            load(200)
            time.sleep(0.3)
            assert jplumb("stop", client.jvm.pid).stderr.count("skips") == 0
    routes = routes_in("a.jfr")
    assert counts_of(routes) == client.counts
    assert {name: first_cause(routes[name]) for name in expected} == expected


def samples_within(method, *options):
    rows = jplumb_json("top", "-n0", *options, "a.jfr")["methods"]
    return sum(row["total_samples"] for row in rows if row["name"].endswith(method))


@on_jdks(21)
@pytest.mark.parametrize("options", ["--wall=10ms", pytest.param("--requests", marks=pytest.mark.longest)])
def test_the_opentelemetry_agent_leads_from_a_trace_id_to_its_samples(jdk, options):
    (agent,) = [jar for jar in libraries("kotlin") if jar.name.startswith("opentelemetry-javaagent")]
    flags = [
        f"-javaagent:{agent}",
        f"-Dotel.javaagent.extensions={PRODUCT}/lib/jplumb-otel.jar",
        *(f"-Dotel.{signal}.exporter=none" for signal in ("traces", "metrics", "logs")),
        "-XX:TieredStopAtLevel=1",
    ]
    with serving([jdk / "bin/java", *flags, "-cp", kotlin_path(), "com.example.traces.TracesKt"]) as client:
        client.ask("/other/{id}", range(1))
        client.ask("/quote/{id}", range(10))
        client.reset()
        jplumb("start", "-i", "1ms", options, "-f", "a.jfr", client.jvm.pid)
        header = {"traceparent": f"00-{TRACE}-00f067aa0ba902b7-01"}
        client.together(
            lambda: client.ask("/chosen/{id}", range(1), headers=header),
            lambda: client.ask("/other/{id}", range(2)),
        )
        client.ask("/quote/{id}", range(200))
        time.sleep(0.3)
        jplumb("stop", client.jvm.pid)
    chosen = samples_within("chosenWork")
    assert chosen > 100 and samples_within("chosenWork", "--span", TRACE) >= 0.95 * chosen
    assert samples_within("otherWork", "--span", TRACE) <= 0.02 * chosen
    suffix = "/{id}" if options == "--requests" else ""
    routes = routes_in("a.jfr")
    assert counts_of(routes) == {name.replace("/{id}", suffix): count for name, count in client.counts.items()}
    assert first_cause(routes[f"GET /quote{suffix}"]) == ("waiting", "TracesKt.askCarrier")
    span_id = routes[f"GET /chosen{suffix}"]["slowest"][0]["labels"].split("\n")[0].removeprefix("span_id=")
    for form, path in {"pprof": "a.pb.gz", "otlp": "a.otlp"}.items():
        jplumb("convert", "a.jfr", path)
        samples = [each for each in decoded(form, path)["samples"] if "chosenWork" in str(each["frames"])]
        labelled = [each for each in samples if (each["trace"], each["spanId"]) == (TRACE, span_id)]
        assert sum(each["values"][0] for each in labelled) >= 0.95 * chosen
        assert {each["span"] for each in labelled} == {"GET /chosen"}
