import os
import time

import pytest

import attribution
import back_end
import harness
from browsers import browser, chromium_browser, firefox_browser, page, playwright, show  # noqa: F401


def pytest_collection_modifyitems(items):
    """A chosen JDK takes the place of the nearest of VERSIONS, and the cases for the others are left out."""
    chosen = harness.CHOSEN_VERSION
    nearest = min(harness.VERSIONS, key=lambda version: abs(version - chosen))

    def applies(item):
        given = item.callspec.params if hasattr(item, "callspec") else {}
        is_in_range = all(mark.args[0] <= chosen <= mark.args[1] for mark in item.iter_markers("only_jdks"))
        return is_in_range and given.get("jdk", given.get("version", nearest)) == nearest

    if chosen:
        items[:] = filter(applies, items)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("JAVA_TOOL_OPTIONS", raising=False)


@pytest.fixture
def jdk(request):
    """The usual one, unless the test is given versions."""
    version = harness.CHOSEN_VERSION or getattr(request, "param", None)
    if version and version not in harness.jdks():
        pytest.skip(f"JDK {version} is missing")
    return harness.jdks()[version] if version else harness.usual_jdk()


@pytest.fixture
def server():
    with back_end.serving() as each:
        yield each


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    """Two seconds of one of our own, in several chunks."""
    path = tmp_path_factory.mktemp("shared") / "own.jfr"
    harness.run(
        *harness.java(harness.usual_jdk(), "Mix", 2.2, agent=f"start,interval=1ms,chunktime=1s,file={path}")
    )
    return path


@pytest.fixture(scope="session")
def lock_recording(tmp_path_factory):
    """Every kind, of threads that wait for two locks."""
    path = tmp_path_factory.mktemp("shared") / "locks.jfr"
    options = f"start,all,wall=5ms,alloc=4k,file={path}"
    harness.run(*harness.java(harness.usual_jdk(), "Contention", "platform", 20, agent=options))
    return path


@pytest.fixture(scope="session")
def leak_recording(tmp_path_factory):
    """Every kind, of a leak beside a cache and garbage, in several chunks."""
    path = tmp_path_factory.mktemp("shared") / "leak.jfr"
    options = f"start,all,alloc=64k,chunktime=1s,file={path}"
    harness.run(*harness.java(harness.usual_jdk(), "Allocations", "slow", 5, agent=options))
    return path


@pytest.fixture(scope="session")
def jdk_recording(tmp_path_factory):
    """One by the JDK's recorder, with CPU, allocation and lock samples."""
    path = tmp_path_factory.mktemp("shared") / "jdk.jfr"
    recorder = f"-XX:StartFlightRecording=settings=profile,filename={path}"
    harness.run(*harness.java(harness.usual_jdk(), recorder, "-Devents=true", "Mix", 1.5))
    return path


@pytest.fixture(scope="session")
def late_recording(tmp_path_factory):
    """Several chunks of TwoLoops, which was compiled before the agent came."""
    path = tmp_path_factory.mktemp("shared") / "late.jfr"
    words = harness.java(harness.usual_jdk(), "-Xmx128m", "-XX:+UseParallelGC", "TwoLoops", 1.5, 2.2)
    attribution.record_late(words, path, "--chunktime", "1s")
    return path


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """CI must not pass by lacking a JDK, a judge or a privilege. Only the public recordings may be absent,
    and then their tests have no cases."""
    report = yield
    if report.skipped and os.environ.get("CI") and "empty parameter set" not in str(report.longrepr):
        report.outcome = "failed"
    return report


class ClockStepped(Exception):
    """pyproject.toml has a test run again after this failure, and after no other."""


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Tests compare the times in files with the time of day, which a host may step as it pauses the machine."""

    def offset():
        return max(time.time_ns() - time.monotonic_ns() for _ in range(3))  # preemption only lowers it

    before = offset()
    try:
        return (yield)
    except Exception as error:
        if abs(step := offset() - before) > 10 * harness.MILLISECOND:
            raise ClockStepped(f"the time of day stepped by {step / 1e9:+.3f} s during the test") from error
        raise
