"""Makes the files beside it with a release, which is built in SOURCE/build. See README.md.

Usage: PYTHONPATH=tests python tests/released/make.py SOURCE"""

import gzip
import json
import os
import re
import sys
import tempfile
import time
from pathlib import Path

from back_end import environment, serving, sum_of
from harness import classes, run, running, usual_jdk
from release import RELEASED, URLS, agent_accepts, command_accepts, json_fields, totals_of, unpack

SOURCE = Path(sys.argv[1]).resolve()
BUILD = SOURCE / "build"

# The agent's options, the program, and its input.
RECORDINGS = {
    "cpu": ("interval=2ms", "Mix 1", ""),
    "wall": ("event=wall,interval=20ms", "Contention platform 10", ""),
    "alloc": ("alloc=256k", "Allocations weights 50", ""),
    "live": ("live,alloc=512k", "Allocations slow 3", ""),
    "lock": ("lock,wall=10ms", "Contention platform 10", ""),
    "trace": ("trace=Calls.sometimesSlow,wall=10ms", "Calls", "50"),
    "counted": ("event=Calls*.get,interval=4", "Calls", "200"),
    "spans": ("interval=2ms,wall=10ms", "Spans waiting", "go"),
    "jfrsync": ("jfrsync=+jdk.GarbageCollection+jdk.GCPhasePause", "Allocations leak 20", ""),
    "chunks": ("interval=2ms,wall=50ms,chunktime=1s", "Mix 2.5", ""),
}
PRIVATE = {"channel", "recording", "runlist"}  # between the command and the agent of one build
VALUES = ["=1s", "=16m", "=100", "=23", "=5", "=50/s", "=A.b"]


def save(name, value):
    (RELEASED / f"{name}.json").write_text(json.dumps(value, indent=1, sort_keys=True) + "\n")


def java(name, options, program):
    agent = f"-agentpath:{BUILD}/lib/libjplumb.so=start,{options},file={name}.jfr"
    return [usual_jdk() / "bin/java", "-cp", f"{classes()}:{BUILD}/lib/jplumb.jar", agent, *program.split()]


def make_recordings():
    for name, (options, program, text) in RECORDINGS.items():
        run(*java(name, options, program), input=text)
    with running(java("killed", "interval=2ms", "Busy")):
        time.sleep(2.5)
    names = [*RECORDINGS, "killed"]
    for name in names:
        (RELEASED / f"{name}.jfr.gz").write_bytes(gzip.compress(Path(f"{name}.jfr").read_bytes(), mtime=0))
    save("totals", {name: totals_of(BUILD, unpack(name)) for name in names})


def make_journal(name, url, requests):
    """The back end takes so many requests, and then stops the push. It wants them small, so lanes are split."""
    file = unpack(name)
    with serving() as server:

        def push():
            variables = environment({"http_proxy": server.url})
            run(BUILD / "bin/jplumb", "push", "--to", url, file, status=None, env=variables)

        def clear_journals():
            for journal in Path().glob(".jplumb-sent-*"):
                journal.unlink()

        clear_journals()
        server.answer = lambda _: (200, {}, b"")
        push()
        limit = max(len(post.body) for post in server.accepted) * 9 // 10
        if requests:
            clear_journals()
            server.accepted.clear()
            server.answer = lambda post: (
                401 if len(server.accepted) == requests else 413 if len(post.body) > limit else 200,
                {},
                b"",
            )
            push()
        (journal,) = Path().glob(".jplumb-sent-*")
        return {
            "recording": name,
            "url": url,
            "name": journal.name,
            "bytes": journal.read_bytes().hex(),
            "accepted": accepted_by_kind(server.accepted),
        }


def accepted_by_kind(posts):
    """Counts of samples. This release gives OTLP counts of both kinds."""
    if posts[0].is_jfr:
        return {"cpu": sum_of(posts, 0), "wall": sum_of(posts, 1)}
    return {
        kind: sum_of(post for post in posts if post.decoded()["periodType"].startswith(kind))
        for kind in ("cpu", "wall")
    }


def make_journals():
    cases = {
        "concluded": ("chunks", 0),
        "early": ("chunks", 1),
        "late": ("chunks", 4),
        "jfrsync": ("jfrsync", 0),
    }
    save(
        "journals",
        {
            f"{protocol}-{case}": make_journal(name, url, requests)
            for protocol, url in URLS.items()
            for case, (name, requests) in cases.items()
        },
    )


def make_options():
    """Tries every name of the option table everywhere, so that those which the help leaves out are held too."""
    table = (SOURCE / "src/base/option_table.c").read_text()
    rows = re.findall(r'^    (?:\{|[A-Z]+\()"([\w-]+)", (?:"(-\w)")?(.*)', table, re.MULTILINE)
    rows = [row for row in rows if row[0] not in PRIVATE]
    commands = ["", *re.findall(r"^  jplumb (\w+)", run(BUILD / "bin/jplumb", "help").stdout, re.MULTILINE)]

    def accepted(name, rest, accepts):
        choices = re.search(r'"\|?([a-z]+(?:\|[a-z]+)+)"', rest)
        if choices:
            return [each for word in choices[1].split("|") if accepts(each := f"{name}={word}")]
        bare = [name] if accepts(name) else []
        values = VALUES if re.search(r'"\[?[A-Z]', rest) else []
        return bare + next(([name + value] for value in values if accepts(name + value)), [])

    by_command = {
        command: sorted(
            {
                option
                for name, flag, rest in rows
                for spelling in filter(None, [f"--{name}", flag])
                for option in accepted(spelling, rest, lambda each, c=command: command_accepts(BUILD, c, each))
            }
        )
        for command in commands
    }
    words = {each for name, _, rest in rows for each in accepted(name, rest, lambda o: agent_accepts(BUILD, o))}
    strings = []  # as few as hold them all, since each takes a JVM
    for word in sorted(words):
        fitting = next((each for each in strings if agent_accepts(BUILD, ",".join([*each, word]))), None)
        if fitting:
            fitting.append(word)
        else:
            strings.append([word])
    save(
        "options",
        {
            "commands": {command: " ".join(options) for command, options in by_command.items()},
            "agent": [",".join(each) for each in strings],
        },
    )


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    make_recordings()
    make_journals()
    make_options()
    save("fields", json_fields(BUILD))
