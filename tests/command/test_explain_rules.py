"""`explain`'s rules on synthetic recordings of a minute, for what is slow or hard to make a JVM do."""

from pathlib import Path

import pytest

from findings import blamed, explained
from harness import jplumb_json
from synthetic import write_events

MS, SECOND, MB = 10**6, 10**9, 2**20
WORK = "app/Main.main;app/Main.work"
BY_THE_JDK = [("jdk.GCConfiguration", {})]
SAMPLED = [("jdk.ActiveSetting", {"id": 0, "name": "event", "value": "cpu"})]


def explained_from(*lists):
    write_events("a.jfr", [event for events in lists for event in events], 60 * SECOND)
    return explained("a.jfr")


def repeated(count, event, start=0, **fields):
    """At even steps through the minute. A field can be a function of the step."""
    fields = {"startTime": lambda step: 1 + start + step * 60 * SECOND // count} | fields
    return [
        (event, {name: value(step) if callable(value) else value for name, value in fields.items()})
        for step in range(count)
    ]


def severities(result, rule):
    return [each["severity"] for each in result["findings"] if each["rule"] == rule]


def only(result, rule):
    (finding,) = [each for each in result["findings"] if each["rule"] == rule]
    return finding


def reason_not_judged(result, topic):
    return next(each["reason"] for each in result["not_judged"] if each["topic"].startswith(topic))


@pytest.mark.parametrize(
    "periods, milliseconds, expected",
    [(5, 300, ["problem"]), (1, 300, ["hint"]), (5, 50, ["hint"]), (1, 2, [])],
)
def test_throttling_counts_only_what_the_recording_added(periods, milliseconds, expected):
    readings = repeated(
        60,
        "jdk.ContainerCPUThrottling",
        cpuElapsedSlices=lambda second: 9000 + 10 * second,
        cpuThrottledSlices=lambda second: 8000 + periods * second,
        cpuThrottledTime=lambda second: 500 * SECOND + milliseconds * MS * second,
    )
    assert severities(explained_from(readings), "throttling") == expected


@pytest.mark.parametrize("milliseconds, expected", [(200, ["problem"]), (50, ["hint"]), (1, [])])
def test_native_locks(milliseconds, expected):
    result = explained_from(repeated(100, "profiler.NativeLock", duration=milliseconds * MS, stackTrace=WORK))
    assert severities(result, "native_lock_contention") == expected
    assert not expected or only(result, "native_lock_contention")["method"] == "app.Main.work"


def test_deoptimization_is_found_by_its_count():
    rare = repeated(20, "jdk.Deoptimization", method="app.Main.rare", reason="class_check")
    often = repeated(200, "jdk.Deoptimization", method="app.Main.work", reason="unstable_if")
    assert not severities(explained_from(rare), "jit")
    finding = only(explained_from(rare, often, rare), "jit")
    assert (finding["severity"], finding["method"]) == ("hint", "app.Main.work")
    assert "unstable_if" in str(finding["evidence"])


def test_patterns_and_deoptimization_are_found_by_their_frames():
    callees = {
        "stack_walking": "java/lang/Thread.getStackTrace",
        "hash_collisions": "java/util/HashMap.get;java/util/HashMap$TreeNode.find",
        "factories": "com/fasterxml/jackson/databind/ObjectMapper.<init>",
        "reflection": "java/lang/reflect/Method.invoke",
        "jit": "Deoptimization::uncommon_trap",
    }
    lines = [f"app/Main.main;app/Main.{rule};{callee} 200\n" for rule, callee in callees.items()]
    Path("stacks").write_text("".join(lines))
    assert blamed(explained("stacks"), "hint") >= {(rule, f"Main.{rule}") for rule in callees}


def counts(classes=0, unloaded=0, threads=0, ended=0, buffers=0):
    """Each rises by so much a second."""
    return [
        *repeated(
            60,
            "jdk.ClassLoadingStatistics",
            loadedClassCount=lambda second: 5000 + classes * second,
            unloadedClassCount=lambda second: unloaded * second,
        ),
        *repeated(
            60,
            "jdk.JavaThreadStatistics",
            activeCount=lambda second: 50 + threads * second,
            accumulatedCount=lambda second: 50 + (threads + ended) * second,
        ),
        *repeated(60, "jdk.DirectBufferStatistics", memoryUsed=lambda second: 100 * MB + buffers * second),
    ]


@pytest.mark.parametrize(
    "rises, rules",
    [
        ({"classes": 100}, {"class_leak"}),
        ({"threads": 100}, {"thread_leak"}),
        ({"ended": 100}, {"thread_churn"}),
        ({"buffers": 4 * MB}, {"direct_buffers"}),
        ({"classes": 100, "unloaded": 100, "threads": 1, "ended": 1, "buffers": 1000}, set()),
    ],
)
def test_counts_that_keep_rising(rises, rules):
    assert {rule for rule, _ in blamed(explained_from(counts(**rises)))} == rules


def test_the_levels_of_two_jvms_are_not_taken_for_growth():
    for pid in (1, 2):
        facts = [("jdk.JVMInformation", {"pid": pid}), ("jdk.SafepointBegin", {"duration": 1000})]
        write_events(f"{pid}.jfr", BY_THE_JDK + facts + counts(threads=100), 60 * SECOND)
    assert severities(explained("1.jfr"), "thread_leak")
    both = explained("1.jfr", "2.jfr")
    assert not severities(both, "thread_leak") and "several JVMs" in reason_not_judged(both, "Growth")


@pytest.mark.parametrize(
    "event, fields, rule, severity",
    [
        ("MetaspaceOOM", {"stackTrace": WORK}, "metaspace_full", "problem"),
        ("ZAllocationStall", {"stackTrace": WORK, "duration": 50 * MS}, "gc_stall", "problem"),
        ("ZAllocationStall", {"stackTrace": WORK, "duration": MS}, "gc_stall", "hint"),
        ("ConcurrentModeFailure", {}, "gc_stall", "problem"),
        ("EvacuationFailed", {}, "gc_stall", "hint"),
        ("PromotionFailed", {}, "gc_stall", "hint"),
        ("VirtualThreadSubmitFailed", {"stackTrace": WORK}, "virtual_thread_failure", "problem"),
        ("CodeCacheFull", {}, "jit", "problem"),
    ],
)
def test_alarms(event, fields, rule, severity):
    finding = only(explained_from(repeated(3, f"jdk.{event}", **fields)), rule)
    assert (finding["severity"], finding["method"]) == (severity, "app.Main.work" if fields else "")


def test_what_the_jdks_thresholds_may_hide_is_not_called_fine():
    one_wait = repeated(1, "jdk.JavaMonitorEnter", duration=30 * MS, stackTrace=WORK, monitorClass="app/Lock")
    result = explained_from(BY_THE_JDK, one_wait)
    for topic in ("Lock contention", "Pools of connections", "Files and sockets", "Late safepoints"):
        assert "leaves out short ones" in reason_not_judged(result, topic)
    without_threshold = explained_from(BY_THE_JDK, repeated(5, "jdk.SafepointBegin", duration=20_000))
    assert severities(without_threshold, "late_safepoint") == ["fine"]


def test_a_pool_that_only_samples_show_is_found_beside_one_whose_waits_are_recorded():
    park = "jdk/internal/misc/Unsafe.park"
    permit = f"app/Main.main;app/Main.limit;java/util/concurrent/Semaphore.acquire;{park}"
    queue = f"app/Main.main;app/Main.borrow;java/util/concurrent/ArrayBlockingQueue.take;{park}"
    result = explained_from(
        SAMPLED,
        repeated(60, "jdk.ThreadPark", duration=SECOND, stackTrace=permit),
        repeated(2, "profiler.WallClockSample", samples=1000, stackTrace=lambda step: (permit, queue)[step]),
    )
    assert blamed(result) == {("pool_exhausted", "Main.limit"), ("pool_exhausted", "Main.borrow")}
    assert len(severities(result, "pool_exhausted")) == 2


def test_sockets_and_files_are_told_apart_without_the_jdks_frames():
    result = explained_from(
        repeated(10, "jdk.SocketRead", duration=500 * MS, stackTrace="app/Main.main;app/Main.ask"),
        repeated(100, "jdk.FileWrite", duration=50 * MS, stackTrace="app/Main.main;app/Main.save"),
    )
    assert {each["title"] for each in result["findings"] if each["rule"] == "slow_io"} == {
        "Threads wait for the network in Main.ask",
        "Threads wait for files in Main.save",
    }


def test_a_slow_route_is_found_among_hundreds_that_take_more_time():
    busy = repeated(300 * 40, "jplumb.Span", duration=9 * MS, name=lambda step: f"GET /{step % 300}")
    rare = repeated(
        8, "jplumb.Span", duration=lambda step: 100 * MS if step in (3, 6) else MS, name="GET /rare"
    )
    assert only(explained_from(busy, rare), "slow_route")["routes"] == ["GET /rare"]


def heap(site, whole, collector):
    """A collection and a census each second. Both levels are functions of the second, in megabytes."""
    events, size = [], int(site(59) * MB / 200)
    for second in range(60):
        time, objects = second * SECOND + 1, round(site(second) * MB / size)
        kept = {"startTime": time, "stackTrace": WORK, "objectClass": "[B", "allocationTime": time}
        events += [("profiler.LiveObject", kept | {"allocationSize": size})] * objects
        events += [
            ("jplumb.Census", {"startTime": time, "objects": objects, "heapUsed": int(whole(second) * MB)})
        ]
    allocation = repeated(1, "jdk.ObjectAllocationSample", stackTrace=WORK, objectClass="[B", weight=200 * size)
    return events + allocation + repeated(60, "jplumb.Pause", duration=MS, safepoints=1, collector=collector)


@pytest.mark.parametrize(
    "site, whole, collector, severity, title",
    [
        (lambda at: at / 2, lambda at: 200 + at / 2, "Z", "problem", "The heap keeps growing"),
        (lambda at: at / 10, lambda at: 200 + at / 10, "Z", "hint", "The heap keeps growing"),
        (lambda at: at / 2, lambda at: 200, "Z", "fine", "No method"),
        (lambda at: at / 10, lambda at: 200 + 5 * (at // 15 % 2), "Z", "hint", "The heap may be growing"),
        (lambda at: at / 2, lambda at: 200 + at / 2, "G1New", "hint", "The heap may be growing"),
        (lambda at: at * 9, lambda at: 200 + at * 9, "G1New", "problem", "The heap may be growing"),
        (
            lambda at: min(at, 20 + at / 30),
            lambda at: 200 + min(at, 20),
            "Z",
            "hint",
            "The heap grew, and then",
        ),
    ],
    ids=["leak", "small leak", "turnover", "turnover in noise", "uncollected", "flood", "cache that fills"],
)
def test_the_heap_is_said_to_keep_growing_only_if_that_is_known(site, whole, collector, severity, title):
    finding = only(explained_from(heap(site, whole, collector)), "heap_leak")
    assert finding["severity"] == severity and finding["title"].startswith(title)


@pytest.mark.parametrize("milliseconds", [3, 30])
def test_a_late_thread_is_named_however_short_its_delays(milliseconds):
    delay = milliseconds * MS
    pauses = repeated(1000, "jplumb.Pause", duration=delay + 1000, timeToReach=delay, safepoints=1)
    late = repeated(1000, "jdk.ExecutionSample", start=MS, stackTrace=WORK, sampledThread="late")
    assert ("late_safepoint", "Main.work") in blamed(explained_from(SAMPLED, pauses, late), "problem")


@pytest.mark.parametrize("event, activity", [("SocketRead", "socket"), ("FileWrite", "file")])
def test_slow_tells_sockets_from_files_without_the_jdks_frames(event, activity):
    spans = repeated(10, "jplumb.Span", duration=100 * MS, name="job", eventThread="main")
    calls = repeated(10, f"jdk.{event}", start=MS, duration=98 * MS, stackTrace=WORK, eventThread="main")
    write_events("a.jfr", spans + calls, 60 * SECOND)
    assert jplumb_json("slow", "a.jfr")["requests"][0]["causes"][0]["activity"] == activity
