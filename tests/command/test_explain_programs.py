"""`explain` on real programs: a service with planted faults, and healthy ones."""

import threading
import time

import pytest

from findings import blamed, explained, missed, problems, warnings_of_mission_control
from harness import LIBRARY, ROOT, jplumb, real_program, run
from planted import leak, plant_constant_faults, plant_faults, shop
from services import libraries, path_of, plain_server, serving

pytestmark = [pytest.mark.long, pytest.mark.only_jdks(21, 25)]
EVERYTHING = f"-agentpath:{LIBRARY}=start,all,requests,exceptions,nativemem,file=a.jfr"
BY_THE_JDK = "-XX:StartFlightRecording=settings=profile,filename=jdk.jfr"


def set_off_all_faults(client):
    # The heap's first level must be from a full collection too, or garbage in it can hide the leak.
    client.ask("/report/{id}", [25])
    is_done = threading.Event()

    def plant():
        try:
            client.ask("/ping/{id}", range(400))  # the attach has discarded the compiled code
            plant_constant_faults(client, 200)
            plant_faults(client, 200)
        finally:
            is_done.set()

    client.together(plant, lambda: leak(client, is_done.is_set))
    time.sleep(0.3)


def test_each_planted_fault_is_found_in_our_recording_and_in_the_jdks(jdk):
    with shop(jdk) as client:
        plant_faults(client, 50)
        run(jdk / "bin/jcmd", client.jvm.pid, "JFR.start", "name=a", "settings=profile")
        jplumb("start", "--all", "--requests", "--exceptions", "--nativemem", "-f", "a.jfr", client.jvm.pid)
        set_off_all_faults(client)
        jplumb("stop", client.jvm.pid)
        run(jdk / "bin/jcmd", client.jvm.pid, "JFR.stop", "name=a", "filename=jdk.jfr")
    ours, theirs = explained("a.jfr"), explained("jdk.jfr")
    in_both = {
        ("pool_exhausted", "Orders.count"),
        ("explicit_gc", "Routes.freeMemory"),
        ("lock_contention", "Storefront.refreshRates"),
        ("heap_leak", "Storefront.remember"),
    }
    assert blamed(ours, "problem") >= in_both | {
        ("slow_route", "Orders.total"),
        ("slow_route", "Routes.validate"),
        ("slow_route", "Routes.askCarrier"),
        ("slow_route", "Routes.tax"),
        ("late_safepoint", "Routes.checksum"),
        ("exceptions", "Storefront.isNumber"),
        ("native_leak", "Storefront.compress"),
    }
    by_method = {each["method"].rsplit(".")[-1]: each for each in reversed(ours["findings"])}
    assert "3,001 queries" in by_method["total"]["title"]
    assert "regular expressions" in by_method["validate"]["title"]
    assert "Orders.export" in by_method["count"]["evidence"][0]
    # On a machine that others crowd, the lack of cores is theirs too.
    (cores,) = [
        each
        for each in ours["findings"]
        if each["rule"] in ("too_few_cores", "competing_processes") and each["routes"]
    ]
    assert "GET /price/{id}" in cores["routes"]
    assert cores["rule"] == "competing_processes" or "lambda$batch" in cores["method"]
    assert not [each for each in problems(ours) if each["method"].endswith(".browse")]

    slow_calls = {("slow_io", "Routes.askCarrier"), ("slow_io", "Routes.tax"), ("regex", "Routes.validate")}
    assert blamed(theirs) >= in_both | slow_calls
    assert {"exceptions", "late_safepoint"} <= {rule for rule, _ in blamed(theirs)}
    warnings = warnings_of_mission_control("jdk.jfr")["jdk.jfr"]
    # Whether other processes fill the machine, as our rule asks, differs from run to run.
    assert "Exceptions" in warnings and missed(warnings, theirs) <= {"CompareCpu"}


def check_healthy():
    for path in ("a.jfr", "jdk.jfr"):
        result = explained(path)
        assert problems(result) == [] and len(blamed(result, "fine")) >= 3, path


@pytest.mark.parametrize("name, rounds", [("javac", 2), ("h2", 12), ("rhino", 12)])
def test_a_healthy_program_has_no_problem(jdk, name, rounds):
    run(*real_program(jdk, name, rounds, EVERYTHING, BY_THE_JDK), input="")
    check_healthy()


@pytest.mark.longest
def test_a_healthy_compiler_of_kotlin_has_no_problem(jdk):
    kotlin = libraries("kotlin")
    runtime = path_of(jar for jar in kotlin if jar.name.startswith(("kotlin-stdlib", "kotlinx-")))
    compiler = ["-cp", path_of(kotlin), "org.jetbrains.kotlin.cli.jvm.K2JVMCompiler", "-no-stdlib"]
    source = ROOT / "tests/workloads/services/kotlin/Traces.kt"
    run(jdk / "bin/java", EVERYTHING, BY_THE_JDK, *compiler, "-cp", runtime, "-d", "classes", source)
    check_healthy()


@pytest.mark.parametrize("server", ["tomcat", "jetty12", pytest.param("netty", marks=pytest.mark.longest)])
def test_a_healthy_server_has_no_problem(jdk, server):
    quiet = "-Xlog:jfr+startup=off"
    with serving(plain_server(jdk, server, EVERYTHING, BY_THE_JDK, quiet)) as client:
        client.together(*[lambda: client.ask("/orders/{id}", range(1000))] * 4)
        client.jvm.process.terminate()
        client.jvm.process.wait()
    check_healthy()
