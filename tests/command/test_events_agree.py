"""`jplumb events --json` against `jfr print --json`, field by field."""

import json
import re
import struct
from collections import defaultdict
from datetime import datetime
from decimal import Decimal

import pytest

from harness import MILLISECOND, VERSIONS, java, jplumb, run, tools_jdk, version_of

TIME = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d)(?::([\d.]+))?(Z|[+-]\d\d:\d\d)")
DURATION = re.compile(r"PT(?=[-\d])(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?[\d.]+)S)?")
NOT_AVAILABLE, FOREVER = -(2**63), 2**63 - 1


class Time(int):
    """Nanoseconds since 1970."""


class Duration(int):
    """Nanoseconds."""


def parsed(value):
    """What a string of either program stands for."""
    if not isinstance(value, str):
        return value
    if time := TIME.fullmatch(value):
        minute = int(datetime.fromisoformat(time[1] + time[3].replace("Z", "+00:00")).timestamp())
        return Time((minute + Decimal(time[2] or 0)) * 10**9)
    if duration := DURATION.fullmatch(value):
        hours, minutes, seconds = (Decimal(part or 0) for part in duration.groups())
        nanoseconds = int((hours * 3600 + minutes * 60 + seconds) * 10**9)
        return None if nanoseconds <= NOT_AVAILABLE else Duration(min(nanoseconds, FOREVER))
    return None if value.startswith("-999999999-01-01T") else value


def differences(ours, theirs, path):
    """The JDK converts ticks with the first chunk's clock, and we with each chunk's own."""
    if ours == theirs and type(ours) is type(theirs) and not isinstance(ours, dict | list):
        return
    ours, theirs = parsed(ours), parsed(theirs)
    if isinstance(ours, dict) and isinstance(theirs, dict) and list(ours) == list(theirs):
        for key in ours:
            yield from differences(ours[key], theirs[key], f"{path}.{key}")
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for pair in zip(ours, theirs, strict=True):
            yield from differences(*pair, path)
    elif isinstance(theirs, Time | Duration) and isinstance(ours, int):
        if abs(ours - theirs) > (MILLISECOND if isinstance(theirs, Time) else 1):
            yield path, ours, theirs
    elif isinstance(theirs, float) and isinstance(ours, float):
        if (
            struct.pack("f", ours) != struct.pack("f", theirs) or len(repr(theirs)) > 15
        ):  # Java 8 to 18 add digits
            yield path, ours, theirs
    elif ours is not None or theirs is not None:
        yield path, *(value if isinstance(value, int) else str(value)[:300] for value in (ours, theirs))


def is_unsigned(ours, theirs):
    """Before JDK 21, `jfr` printed large unsigned numbers as negative ones."""
    return isinstance(ours, int) and isinstance(theirs, int) and ours - theirs in (2**32, 2**64)


def in_order(events):
    """Events of one instant are told apart by their plain fields."""

    def key(event):
        plain = [value for value in event.values() if isinstance(parsed(value), str) or type(value) is bool]
        return parsed(event["startTime"]), parsed(event.get("duration")) or 0, str(plain)

    return sorted(events, key=key)


def compare(path, jfr):
    """Returns the types that were compared."""
    ours, theirs = defaultdict(list), defaultdict(list)
    for line in jplumb("events", "--json", path, "*").stdout.split("\n")[:-1]:
        event = json.loads(line)
        ours[event.pop("eventType")].append(event)
    printed = run(
        jfr,
        "-J-Dfile.encoding=UTF-8",
        "-J-Dstdout.encoding=UTF-8",
        "print",
        "--json",
        "--stack-depth",
        2048,
        path,
    )
    for event in json.loads(printed.stdout, strict=False)["recording"]["events"]:
        theirs[event["type"]].append(event["values"])
    assert {name: len(events) for name, events in ours.items()} == {
        name: len(each) for name, each in theirs.items()
    }
    found = {
        where: values
        for name in ours
        for pair in zip(in_order(ours[name]), in_order(theirs[name]), strict=True)
        for where, *values in differences(*pair, name)
        if version_of(jfr.parent.parent) >= 21 or not is_unsigned(*values)
    }
    assert found == {}
    return set(ours)


@pytest.mark.parametrize(
    "jdk",
    [
        pytest.param(each, marks=pytest.mark.long if each == VERSIONS[-1] else pytest.mark.longest)
        for each in VERSIONS
    ],
    indirect=True,
)
def test_a_recording_by_the_jdk(jdk):
    run(*java(jdk, "-Xmx64m", "EveryEvent", "a.jfr", "all"), env={})
    types = compare("a.jfr", jdk / "bin/jfr")
    assert len(types) > 80 and {"shop.Order", "jdk.ThreadDump", "jdk.GCHeapSummary", "jdk.FileForce"} <= types


@pytest.mark.long
def test_a_recording_of_ours(jdk):
    options = "start,all,wall=10ms,exceptions,nativemem,trace=HeapLeaks.show,chunktime=1s,file=a.jfr"
    run(*java(jdk, "-Xmx64m", "HeapLeaks", 0, agent=options), input="2\n")
    types = compare("a.jfr", tools_jdk() / "bin/jfr")
    assert {"jdk.ExecutionSample", "profiler.WallClockSample", "jplumb.Ledger", "jplumb.Census"} <= types
