"""How the tests ask a build what a release has promised. tests/released/make.py asks the release the same."""

import gzip
import json
import os
from collections import defaultdict
from pathlib import Path

from harness import ROOT, classes, run, running, usual_jdk

RELEASED = ROOT / "tests/released"
KINDS = ["cpu", "wall", "alloc", "live", "lock", "holders", "trace"]
MODIFIED = 1_700_000_000 * 10**9  # a journal knows a file by its size and this time
# A journal's name holds a hash of the URL, so that is fixed, and the tests' server stands in as its proxy.
URLS = {"otlp": "http://back-end.invalid", "pyroscope": "http://back-end.invalid/ingest"}
NO_OPTION = "not-an-option"

JSON_COMMANDS = [
    *(f"info {name}.jfr" for name in ("cpu", "wall", "live", "lock", "counted", "spans", "jfrsync")),
    *(f"top --{kind} {kind}.jfr" for kind in KINDS if kind != "holders"),
    "top --holders lock.jfr",
    "top --threads --lines cpu.jfr",
    "top counted.jfr",
    "diff cpu.jfr chunks.jfr",
    "slow spans.jfr",
    "slow trace.jfr",
    "annotate cpu.jfr Mix.first",
]


def promised(name):
    return json.loads((RELEASED / f"{name}.json").read_text())


def unpack(name):
    path = Path(f"{name}.jfr")
    path.write_bytes(gzip.decompress((RELEASED / f"{name}.jfr.gz").read_bytes()))
    os.utime(path, ns=(MODIFIED, MODIFIED))
    return path


def totals_of(build, path):
    """The warnings, the count of each type of event, and the samples and total of each kind."""

    def ask(*words):
        return json.loads(run(build / "bin/jplumb", *words, "--json", path, status=None).stdout or "null")

    info = ask("info")
    tops = {kind: ask("top", f"--{kind}") for kind in KINDS}
    kinds = {
        top["kind"]: {key: top[key] for key in ("samples", "total", "unit")} for top in tops.values() if top
    }
    return {"warnings": info["warnings"], "events": info["events"], "kinds": kinds}


def command_accepts(build, command, option):
    """Options are read in turn, and a wrong one ends the command before it comes to --help."""
    return run(build / "bin/jplumb", *command.split(), option, "--help", status=None).returncode == 0


def agent_accepts(build, options):
    """The agent names the first option that it refuses."""
    agent = f"-agentpath:{build}/lib/libjplumb.so={options},{NO_OPTION}"
    return f"'{NO_OPTION}'" in run(usual_jdk() / "bin/java", agent, "-version", status=None).stderr


def fields_of(value):
    """The types at each path, such as .methods[].name. A null has none."""
    names = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}
    found = defaultdict(set)

    def visit(path, item):
        found[path] |= set() if item is None else {names[type(item)]}
        for key, each in item.items() if isinstance(item, dict) else ():
            visit(f"{path}.{key}", each)
        for each in item if isinstance(item, list) else ():
            visit(f"{path}[]", each)

    visit("", value)
    return {path: "|".join(sorted(types)) for path, types in found.items()}


def json_fields(build):
    """Of each command that has --json."""

    def ask(*words):
        return fields_of(json.loads(run(build / "bin/jplumb", *words, "--json").stdout))

    for path in RELEASED.glob("*.jfr.gz"):
        unpack(path.name.removesuffix(".jfr.gz"))
    fields = {line: ask(*line.split()) for line in JSON_COMMANDS}
    agent = f"-agentpath:{build}/lib/libjplumb.so=start,all,trace=Busy.none,file=status.jfr"
    with running([usual_jdk() / "bin/java", "-cp", classes(), agent, "Busy"]) as jvm:
        fields["status while recording"] = ask("status", jvm.pid)
        run(build / "bin/jplumb", "stop", jvm.pid)
        fields["status after stop"] = ask("status", jvm.pid)
    return fields
