"""Reads `jplumb explain`, and compares it with Mission Control's rules."""

from collections import defaultdict

from harness import ROOT, jars, jplumb_json, run, tools_jdk

# For each rule of Mission Control's that has warned: ours, of which one must have a finding too.
COUNTERPARTS = {
    "ApplicationHalts": {"gc", "explicit_gc", "safepoint", "late_safepoint"},
    "CompareCpu": {"competing_processes"},
    "Exceptions": {"exceptions"},
    "FullGc": {"gc", "explicit_gc"},
    "GcStall": {"gc_stall"},
    "HeapContent": {"heap_contents"},
    "HighGc": {"gc", "explicit_gc"},
    "HighJvmCpu": {"hot_spot", "regex", "warm_up"},
    "IncreasingLiveSet": {"heap_leak"},
    "JavaBlocking": {"lock_contention"},
    "LongGcPause": {"gc", "explicit_gc"},
    "LowOnPhysicalMemory": {"machine_memory"},
    "MethodProfiling": {"hot_spot", "regex"},
    "SocketRead": {"slow_io"},
    "SystemGc": {"explicit_gc"},
    "VMOperations": {"safepoint", "late_safepoint", "gc", "explicit_gc"},
}
# docs/findings.md says why these have none.
WITHOUT_COUNTERPART = {"GcInvertedParallelism", "PID1Rule", "PasswordsInEnvironment", "DynamicAgents"}


def explained(*words):
    result = jplumb_json("explain", *words)
    for finding in result["findings"]:
        assert finding["title"] and finding["severity"] in ("problem", "hint", "fine")
        assert finding["severity"] == "fine" or all(finding[part] for part in ("cost", "evidence", "advice"))
    ranks = [("problem hint fine".index(each["severity"]), -each["share"]) for each in result["findings"]]
    assert ranks == sorted(ranks)
    return result


def blamed(result, *severities):
    """Each rule with a finding, and its method without the package."""
    return {
        (each["rule"], ".".join(each["method"].split(".")[-2:]))
        for each in result["findings"]
        if each["severity"] in (severities or ("problem", "hint"))
    }


def problems(result):
    return [each for each in result["findings"] if each["severity"] == "problem"]


def warnings_of_mission_control(*paths):
    class_path = jars("common-*", "flightrecorder*", "lz4-*")
    words = ["-XX:TieredStopAtLevel=1", "-cp", class_path, ROOT / "tests/judges/JmcRules.java", *paths]
    warnings = defaultdict(set)
    for line in run(tools_jdk() / "bin/java", *words).stdout.splitlines():
        path, severity, rule, _ = line.split("\t")
        warnings[path] |= {rule} if severity == "WARNING" else set()
    return warnings


def missed(warnings, result):
    """Mission Control's warnings that `explain` lacks."""
    ours = {rule for rule, _ in blamed(result)}
    says_truncated = any("truncated" in note for note in result["trust"]["notes"])
    others = warnings - WITHOUT_COUNTERPART - ({"StackdepthSetting"} if says_truncated else set())
    return {rule for rule in others if not COUNTERPARTS.get(rule, set()) & ours}
