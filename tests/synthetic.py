"""Writes small JFR files, for what no JVM would record: chosen names and lines, and constants in a circle."""

import struct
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


def write_recording(path, types, pools, events):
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
    sizes = [68 + len(body), 68 + len(declared), 68, 10**18, 10**9, 0, 10**9]
    Path(path).write_bytes(b"FLR\0" + struct.pack(">2H7QI", 2, 0, *sizes, 1) + body)


def write_samples(path, stacks):
    """From lines such as "a/B.main:3;a/B.work:12 5": frames, outermost first, and a number of samples."""
    types = {
        "java.lang.Class": {"name": "java.lang.String"},
        "jdk.types.Method": {
            "type": "java.lang.Class*",
            "name": "java.lang.String",
            "descriptor": "java.lang.String",
        },
        "jdk.types.StackFrame": {
            "method": "jdk.types.Method*",
            "lineNumber": "int",
            "type": "java.lang.String",
        },
        "jdk.types.StackTrace": {"frames": "jdk.types.StackFrame[]"},
        "jdk.ExecutionSample": {"startTime": "long", "stackTrace": "jdk.types.StackTrace*"},
    }
    classes, methods, traces, events = [], [], [], []
    for stack, count in (line.rsplit(" ", 1) for line in stacks.splitlines()):
        frames = []
        for method, line in (frame.rsplit(":", 1) for frame in reversed(stack.split(";"))):
            owner, name = method.rsplit(".", 1)
            classes.append((owner,))
            methods.append((len(classes), name, "()V"))
            frames.append((len(methods), int(line), "Interpreted"))
        traces.append((frames,))
        events += [("jdk.ExecutionSample", 1, len(traces))] * int(count)
    pools = {"java.lang.Class": classes, "jdk.types.Method": methods, "jdk.types.StackTrace": traces}
    write_recording(path, types, pools, events)
