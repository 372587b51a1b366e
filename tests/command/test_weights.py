"""Other writers' recordings of known work give that work's totals."""

import zipfile
from pathlib import Path

import pytest

from conditions import on_jdks
from harness import classes, jars, java, jplumb, jplumb_json, judge, run

SECOND = 1e9


def total(*words):
    return jplumb_json("top", *words)["total"]


@pytest.mark.long
@pytest.mark.parametrize(
    "options",
    ["all,interval=1ms", "event=cpu,interval=1ms,wall", "event=wall,interval=5ms", "interval=1ms,wall=20ms"],
)
def test_the_wall_clock_of_async_profiler(jdk, options):
    with zipfile.ZipFile(jars("async-profiler-*.jar")) as archive:
        library = archive.extract("linux-x64/libasyncProfiler.so")
    run(*java(jdk, f"-agentpath:{library}=start,{options},file=a.jfr", "OtherWriters", 1))
    assert total("--wall", "-I", "OtherWriters.nap", "a.jfr") == pytest.approx(3 * SECOND, rel=0.15)


@pytest.mark.long
@on_jdks(21)
def test_the_wall_clock_and_the_live_heap_of_datadog(jdk):
    options = f"start,wall=10ms,filter=0,memory=65536:L,jfr,file={Path.cwd()}/own.jfr"
    run(*java(jdk, "-cp", f"{classes()}:{jars('ddprof-*')}", "OtherWriters", 160, options))
    dumps = sorted(Path().glob("dump-*.jfr"))
    Path("all.jfr").write_bytes(b"".join(path.read_bytes() for path in dumps))
    assert total("--wall", *dumps) == total("--wall", "all.jfr") == pytest.approx(160 * 3 * SECOND, rel=0.15)
    for inputs in (dumps, ["all.jfr"]):
        assert total("--live", *inputs) == total("--live", dumps[-1]) == pytest.approx(100e6, rel=0.2)


@on_jdks(17, 25, long=(25,))
def test_the_jdks_first_allocation_sample_weighs_what_its_neighbours_do(jdk):
    run(*java(jdk, "-Xmx64m", "Early", "a.jfr"))
    assert total("--alloc", "-I", "Early.large", "a.jfr") == pytest.approx(200e6, rel=0.1)
    assert total("--alloc", "a.jfr") == pytest.approx(220e6, rel=0.15)


def test_idle_parking_can_be_hidden(jdk):
    recorder = "-XX:StartFlightRecording=settings=profile,jdk.ThreadPark#threshold=0ms,filename=a.jfr"
    run(*java(jdk, recorder, "Turns", "lock", "platform", 10, 4000))
    shown, hidden = (jplumb_json("top", "--lock", "-n0", *more, "a.jfr") for more in ([], ["--hide-idle"]))
    idle = judge(Path("a.jfr")).weight("jdk.ThreadPark", "getTask")
    assert 0 < idle <= hidden["idle_ns"] * 1.001 and hidden["total"] == shown["total"] - hidden["idle_ns"]
    assert not any(row["name"].endswith("getTask") for row in hidden["methods"])


def test_a_file_without_samples_names_its_events(jdk):
    event = "+jdk.OSInformation#enabled=true,+jdk.OSInformation#period=beginChunk"
    recorder = f"-XX:StartFlightRecording=settings=none,{event},filename=a.jfr"
    run(*java(jdk, recorder, "Hello"))
    assert "has no samples; its events are jdk.OSInformation" in jplumb("top", "a.jfr", status=1).stderr
