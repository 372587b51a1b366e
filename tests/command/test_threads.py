"""Reading on all cores, and from mapped files, changes no result."""

import gzip
import os
import subprocess
from pathlib import Path

import pytest

from harness import COMMAND, ROOT, jplumb
from synthetic import write_recording


def converted(form, *words, threads=2, **options):
    """The page's title would name the input."""
    environment = os.environ | {"JPLUMB_THREADS": str(threads)}
    result = jplumb("convert", "--title", "a", *words, f"out.{form}", env=environment, **options)
    return Path(f"out.{form}").read_bytes(), result.stderr


@pytest.mark.parametrize("form", ["collapsed", "html", "pprof", "jfr"])
def test_any_number_of_threads_gives_the_same_bytes(recording, form):
    Path("all").mkdir()
    Path("all/cut.jfr").write_bytes(recording.read_bytes()[:-3000])
    Path("all/empty.jfr").touch()
    Path("all/own.jfr").symlink_to(recording)
    for packed in (ROOT / "tests/released").glob("*.jfr.gz"):
        Path("all", packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
    one = converted(form, "all", threads=1)
    assert "empty.jfr is empty" in one[1] or form == "jfr"
    assert converted(form, "all", threads=2) == one == converted(form, "all", threads=16)


def test_any_setting_of_the_threads_works(recording):
    expected = converted("collapsed", recording)
    assert (
        converted("collapsed", recording, threads=0)
        == converted("collapsed", recording, threads=96)
        == expected
    )
    assert "'all' is not a number" in converted("collapsed", recording, threads="all")[1]


def write_many_stacks(path, count, depth):
    """With lines of every length, frames too long for a key, truncated and empty stacks, and unused ones."""
    types = {
        "boolean": {},
        "java.lang.Class": {"name": "java.lang.String"},
        "jdk.types.FrameType": {"description": "java.lang.String"},
        "jdk.types.Method": {
            "type": "java.lang.Class*",
            "name": "java.lang.String",
            "descriptor": "java.lang.String",
        },
        "jdk.types.StackFrame": {
            "method": "jdk.types.Method*",
            "lineNumber": "int",
            "bytecodeIndex": "int",
            "type": "jdk.types.FrameType*",
        },
        "jdk.types.StackTrace": {"truncated": "boolean", "frames": "jdk.types.StackFrame[]"},
        "jdk.ExecutionSample": {"startTime": "long", "stackTrace": "jdk.types.StackTrace*"},
    }
    frames = [(1 + 7 * i % 300, 5 ** (i % 14), 2 ** (i % 53), 1 + i % 2) for i in range(depth + count)]
    stacks = [(int(i % 5 == 0), frames[i : i + i * 31 % depth]) for i in range(count)]
    pools = {
        "java.lang.Class": [("A",)],
        "jdk.types.FrameType": [("Interpreted",), ("Inlined",)],
        "jdk.types.Method": [(1, f"m{i}", "()V") for i in range(1, 301)],
        "jdk.types.StackTrace": stacks,
    }
    used = [i for i in range(count) if i % 11]
    write_recording(path, types, pools, [("jdk.ExecutionSample", 1, i + 1) for i in used])
    expected = []
    for is_truncated, stack in (stacks[i] for i in used):
        root = ["[no_stack]"] if not stack else ["[truncated]"] if is_truncated else []
        expected.append(";".join([*root, *(f"A.m{method}:{line}" for method, line, _, _ in reversed(stack))]))
    return sorted(expected)


@pytest.mark.parametrize("window", [[], ["--to", "1h"]], ids=["read ahead", "read on demand"])
def test_every_stack_of_a_chunk_is_read_whole(window):
    expected = write_many_stacks("a.jfr", 5000, 40)
    for threads in (1, 3):
        lines = converted("collapsed", "--lines", *window, "a.jfr", threads=threads)[0].decode().splitlines()
        found = [stack for stack, count in (line.rsplit(" ", 1) for line in lines) for _ in range(int(count))]
        assert sorted(found) == expected


def test_a_mapped_file_reads_as_a_piped_one(recording):
    Path("a.jfr").write_bytes(b"FLR\0" + bytes(101) + 3 * recording.read_bytes())
    with open("a.jfr") as piped:
        assert converted("collapsed", "-t", "a.jfr")[0] == converted("collapsed", "-t", "-", stdin=piped)[0]


def test_a_file_that_shrinks_while_it_is_read_is_an_error():
    write_many_stacks("a.jfr", 5000, 40)
    words = [COMMAND, "events", "--json", "a.jfr", "ExecutionSample"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as reader:
        reader.stdout.read(1)  # now it waits for the pipe
        os.truncate("a.jfr", 100)
        errors = reader.communicate()[1]
    assert reader.returncode == 1 and b"a file was cut short" in errors
