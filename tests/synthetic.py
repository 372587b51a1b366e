"""Writes small JFR files, for what no JVM would record: chosen names and lines, and constants in a circle."""

import functools
import re
import struct
import zlib
from pathlib import Path

PRIMITIVES = {"long": {}, "int": {}, "java.lang.String": {}}


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def encoded(value):
    """A tuple is a struct, a list an array, and a key is a number like any other."""
    if isinstance(value, str):
        return b"\3" + number(len(value.encode())) + value.encode()
    if isinstance(value, list | tuple):
        return (number(len(value)) if isinstance(value, list) else b"") + b"".join(map(encoded, value))
    return number(value)


def record(*values):
    body = encoded(values)
    size = len(body) + 4
    return bytes([size & 127 | 128, size >> 7 & 127 | 128, size >> 14 & 127 | 128, size >> 21]) + body


def metadata(types, ids):
    strings = {}

    def element(name, attributes, children=()):
        def index(text):
            return strings.setdefault(str(text), len(strings))

        return index(name), [(index(key), index(value)) for key, value in attributes.items()], list(children)

    def field(name, kind):
        pooled, array = str(kind.endswith("*")).lower(), int(kind.endswith("[]"))
        return element(
            "field",
            {"name": name, "class": ids[kind.rstrip("*[]")], "constantPool": pooled, "dimension": array},
        )

    classes = [
        element(
            "class",
            {"name": name, "id": ids[name], "superType": "jdk.jfr.Event" if "startTime" in fields else ""},
            [field(*each) for each in fields.items()],
        )
        for name, fields in types.items()
    ]
    root = element("root", {}, [element("metadata", {}, classes)])
    return record(0, 0, 0, 1, list(strings), root)


def write_recording(path, types, pools, events, length=10**9):
    """A field's type ends in * for a key, or in [] for an array. A pool is a list, whose keys start at 1."""
    types = PRIMITIVES | types
    ids = {name: each for each, name in enumerate(types, 100)}
    declared = metadata(types, ids)
    constants = [(ids[name], list(enumerate(values, 1))) for name, values in pools.items()]
    body = (
        declared
        + record(1, 0, 0, 0, 0, constants)
        + b"".join(record(ids[name], *values) for name, *values in events)
    )
    sizes = [68 + len(body), 68 + len(declared), 68, 10**18, length, 0, 10**9]
    Path(path).write_bytes(b"FLR\0" + struct.pack(">2H7QI", 2, 0, *sizes, 1) + body)


CONSTANTS = {
    "java.lang.Class": {"name": "java.lang.String"},
    "java.lang.Thread": {"javaName": "java.lang.String", "javaThreadId": "long"},
    "jdk.types.Method": {
        "type": "java.lang.Class*",
        "name": "java.lang.String",
        "descriptor": "java.lang.String",
    },
    "jdk.types.StackFrame": {"method": "jdk.types.Method*", "lineNumber": "int", "type": "java.lang.String"},
    "jdk.types.StackTrace": {"frames": "jdk.types.StackFrame[]"},
}


def write_events(path, events, length=10**9):
    """From pairs of a type and its fields, with times in nanoseconds. Threads and classes are given by name, or
    a thread by its name and id. A stackTrace is as in "a/B.main:3;a/B.work:12", outermost frame first."""
    types, pools = dict(CONSTANTS), {}

    def key(kind, value):
        pool = pools.setdefault(kind, [])
        if value not in pool:
            pool.append(value)
        return pool.index(value) + 1

    def frame(text):
        method, line = re.fullmatch(r"(.*?)(?::(\d+))?", text, re.S).groups()
        owner, name = method.rsplit(".", 1)
        return (
            key("jdk.types.Method", (key("java.lang.Class", (owner,)), name, "()V")),
            int(line or 0),
            "Interpreted",
        )

    @functools.cache
    def typed(name, value):
        if name == "stackTrace":
            kind, value = "jdk.types.StackTrace", ([frame(each) for each in reversed(value.split(";"))],)
        elif name == "method":
            return "jdk.types.Method*", frame(value)[0]
        elif name.endswith("Thread"):
            kind = "java.lang.Thread"
            value = value if isinstance(value, tuple) else (value, zlib.crc32(value.encode()))
        elif name.endswith("Class"):
            kind, value = "java.lang.Class", (value,)
        else:
            return "java.lang.String" if isinstance(value, str) else "long", value
        return f"{kind}*", key(kind, value)

    rows = []
    for event, given in events:
        fields = {name: typed(name, value) for name, value in ({"startTime": 1} | given).items()}
        types[event] = {name: kind for name, (kind, _) in fields.items()}
        rows.append((event, *(value for _, value in fields.values())))
    write_recording(path, types, pools, rows, length)


def write_samples(path, stacks):
    """From lines such as "a/B.main:3;a/B.work:12 5": a stack, and a number of samples."""
    lines = (line.rsplit(" ", 1) for line in stacks.splitlines())
    write_events(
        path,
        [("jdk.ExecutionSample", {"stackTrace": stack}) for stack, count in lines for _ in range(int(count))],
    )
